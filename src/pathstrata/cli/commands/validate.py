"""Judge a signature in other cohorts."""

from argparse import ArgumentParser, Namespace

import pathstrata as ps
from pathstrata.cli import files, options, terminal


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    options.add_out(parser, "DIR")
    options.add_outcome(parser)


def run(given: Namespace) -> None:
    files.check_out_folder(given)
    result = ps.validate(ps.load_model(given.model), files.read_data(given), **options.outcome_of(given))
    terminal.save(given, result, given.out)
