"""Build a prognostic or diagnostic gene signature from one or more cohorts."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathstrata.cli import options, studies
from pathstrata.parameters.signatures import SignatureParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_out(parser, "DIR")
    options.add_outcome(parser)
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
    studies.run_flags(given, "signature")
