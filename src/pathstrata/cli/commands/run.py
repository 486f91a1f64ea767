"""Run the analyses of a study file, or make a result again from the study file in its folder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathstrata.cli import studies


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", metavar="STUDY", type=Path, help="a study file, such as study.toml, or an output folder"
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="the folder to write (default: NAME-results beside NAME.toml; FOLDER-rerun for an output folder)",
    )


def run(given: Namespace) -> None:
    from pathstrata.analyses.studies.running import run_study

    studies.show(given, run_study(given.study, given.out, force=given.force))
