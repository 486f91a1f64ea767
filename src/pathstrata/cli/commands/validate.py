"""Judge a signature, or a model of subtypes, in other cohorts."""

from argparse import ArgumentParser, Namespace

from pathstrata.cli import options, studies
from pathstrata.parameters.signatures import ValidationParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    options.add_out(parser, "DIR")
    options.add_outcome(parser)
    options.add_labels(parser)
    options.add_parameters(parser, ValidationParameters)


def run(given: Namespace) -> None:
    studies.run_flags(given, "validate")
