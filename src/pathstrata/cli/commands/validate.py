"""Judge a signature, or a model of subtypes, in other cohorts."""

from argparse import ArgumentParser, Namespace

import pathstrata as ps
from pathstrata.cli import files, options, terminal
from pathstrata.parameters.signatures import ValidationParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    options.add_out(parser, "DIR")
    options.add_outcome(parser)
    parser.add_argument(
        "--stratify", metavar="COLUMN", help="compare patients only within each value, such as a treatment"
    )
    parser.add_argument("--labels", metavar="COLUMN", help="for subtypes: known classes to compare with")
    options.add_parameters(parser, ValidationParameters)


def run(given: Namespace) -> None:
    parameters = options.parameters_of(given, ValidationParameters)
    files.check_out_folder(given)
    result = ps.validate(
        ps.load_model(given.model),
        files.read_data(given),
        labels=given.labels,
        stratify=given.stratify,
        **options.outcome_of(given),
        **parameters,
    )
    terminal.save(given, result, given.out)
