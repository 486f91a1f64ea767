"""Find subtypes or that there are none, describe them by pathways, and compare them with labels and survival."""

from argparse import ArgumentParser, Namespace

from pathstrata.cli import options, studies
from pathstrata.parameters.subtypes import SubtypeParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_out(parser, "DIR")
    options.add_labels(parser)
    options.add_survival(parser)
    options.add_adjust(parser)
    options.add_gene_sets(parser)
    options.add_parameters(parser, SubtypeParameters)


def run(given: Namespace) -> None:
    studies.run_flags(given, "subtypes")
