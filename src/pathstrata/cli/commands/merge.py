"""Join cohorts and remove their batch effects with ComBat."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from pathstrata.cli import options, studies
from pathstrata.parameters import Collapse


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_out(parser, "DIR")
    parser.add_argument("--batch", metavar="COLUMN", help="batches within the cohorts (default: each cohort is one)")
    parser.add_argument(
        "--covariates",
        metavar="COLUMN[,COLUMN]",
        action="append",
        help="differences to keep; never an outcome that you will analyse",
    )
    parser.add_argument(
        "--reference-batch", metavar="NAME", help="leave this batch as it is, and adjust the others to it"
    )
    parser.add_argument("--non-parametric", dest="parametric", action="store_false", help="use non-parametric priors")
    parser.add_argument("--mean-only", action="store_true", help="leave the variance of each batch alone")
    parser.add_argument(
        "--collapse",
        choices=get_args(Collapse),
        default="mean",
        help="mean over the probes of a gene (default: mean)",
    )


def run(given: Namespace) -> None:
    studies.run_flags(given, "merge")
