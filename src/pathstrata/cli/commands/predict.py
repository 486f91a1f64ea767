"""Score new samples with a signature, or assign them to subtypes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import pathstrata as ps
from pathstrata.cli import files, options, terminal


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser, several=False)
    options.add_out(parser, "FILE")
    options.add_reference(parser, "to standardise with")


def run(given: Namespace) -> None:
    from pathstrata.io.output import output_file
    from pathstrata.io.tables import write_table

    files.check_out_file(given, given.model, Path(given.model, "model.json"))
    model = ps.load_model(given.model)
    cohort, reference = files.read_with_reference(given)
    table = model.predict(cohort, reference)
    with output_file(given.out, given.force) as path:
        write_table(table, path)
    terminal.say(given, [*cohort.notes, *table.attrs["notes"], f"Predictions: {given.out}"])
