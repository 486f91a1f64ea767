"""The entry point."""

import sys
from collections.abc import Sequence

import pathstrata as ps
from pathstrata.cli.arguments import build_parser
from pathstrata.cli.terminal import showing_progress, stopping_cleanly
from pathstrata.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for any result, "none" included, and 2 for a mistake in the input."""
    flags = build_parser().parse_args(arguments)
    try:
        with (
            stopping_cleanly(),
            ps.use_jobs(flags.jobs),
            ps.use_scheduler(flags.scheduler),
            showing_progress(not flags.quiet),
        ):
            from pathstrata.cli.commands import COMMANDS

            COMMANDS[flags.command](flags)
    except InputError as error:
        print(f"pathstrata: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pathstrata: interrupted", file=sys.stderr)
        return 130
    return 0
