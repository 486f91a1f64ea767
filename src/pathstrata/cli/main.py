"""The entry point."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

import pathstrata as ps
from pathstrata.cli import commands
from pathstrata.cli.terminal import showing_progress, stopping_cleanly
from pathstrata.errors import InputError


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"pathstrata {version('pathstrata')}")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for any result, "none" included, and 2 for a mistake in the input."""
    parser = argparse.ArgumentParser(prog="pathstrata", description=ps.__doc__, epilog="New here? Try: pathstrata demo")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    choices = parser.add_subparsers(metavar="COMMAND", required=True)
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{name}")
        command = choices.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        running = command.add_argument_group("running")
        running.add_argument("--force", action="store_true", help="replace an earlier result")
        running.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")
        running.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster for folds, resamples and shuffles")
        running.add_argument("--quiet", action="store_true", help="print nothing but errors")
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        with (
            stopping_cleanly(),
            ps.use_jobs(options.jobs),
            ps.use_scheduler(options.scheduler),
            showing_progress(not options.quiet),
        ):
            options.run(options)
    except InputError as error:
        print(f"pathstrata: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pathstrata: interrupted", file=sys.stderr)
        return 130
    return 0
