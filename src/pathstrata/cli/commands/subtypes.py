"""Find subtypes or that there are none, describe them by pathways, and compare them with labels and survival."""

from argparse import ArgumentParser, Namespace

import pathstrata as ps
from pathstrata.cli import files, options, terminal
from pathstrata.parameters.subtypes import SubtypeParameters


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_out(parser, "DIR")
    parser.add_argument("--labels", metavar="COLUMN", help="known classes to compare with")
    options.add_survival(parser)
    parser.add_argument("--adjust", metavar="COLUMN[,COLUMN]", action="append", help="covariates beside the subtypes")
    options.add_gene_sets(parser)
    options.add_parameters(parser, SubtypeParameters)


def run(given: Namespace) -> None:
    parameters = options.parameters_of(given, SubtypeParameters)
    files.check_out_folder(given)
    gene_sets = ps.read_gene_sets(given.gene_sets)
    result = ps.find_subtypes(
        files.read_data(given),
        gene_sets,
        labels=given.labels,
        survival=given.survival,
        event_value=given.event_value,
        adjust=given.adjust,
        **parameters,
    )
    terminal.save(given, result, given.out)
