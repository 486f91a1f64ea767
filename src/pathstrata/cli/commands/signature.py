"""Build a prognostic or diagnostic gene signature from one or more cohorts."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import pathstrata as ps
from pathstrata.cli import files, options, terminal
from pathstrata.parameters.signatures import SignatureParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_out(parser, "DIR")
    options.add_outcome(parser)
    parser.add_argument("--stratify", metavar="COLUMN", help="select and judge within each value, such as a treatment")
    parser.add_argument(
        "--validate",
        metavar="DATA",
        type=Path,
        action="append",
        default=[],
        help="a cohort that only judges the result; may be repeated",
    )
    options.add_gene_sets(parser)
    options.add_parameters(parser, SignatureParameters)


def run(given: Namespace) -> None:
    parameters = options.parameters_of(given, SignatureParameters)
    files.check_out_folder(given)
    gene_sets = ps.read_gene_sets(given.gene_sets)
    cohorts, count = files.read_data(given, given.validate), len(given.data)
    result = ps.find_signature(
        cohorts[:count],
        gene_sets,
        validate=cohorts[count:],
        stratify=given.stratify,
        **options.outcome_of(given),
        **parameters,
    )
    terminal.save(given, result, given.out)
