"""Show what was read from each cohort, and what looks wrong."""

import json
from argparse import ArgumentParser, Namespace

from pathstrata.cli import files, options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_gene_sets(parser)
    options.add_survival(parser)
    options.add_class(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def run(given: Namespace) -> None:
    from pathstrata.analyses.inspecting import inspect

    result = inspect(
        files.read_data(given),
        given.gene_sets,
        survival=given.survival,
        class_=given.class_,
        event_value=given.event_value,
    )
    # This is the result itself, so --quiet does not hide it.
    print(json.dumps(result.summary, indent=2) if given.json else result)
