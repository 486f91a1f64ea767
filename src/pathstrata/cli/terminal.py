"""What the user sees while a command runs."""

import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count

from pathstrata import progress
from pathstrata.notes import Note

_SECONDS_BETWEEN_LINES = 5


def say(flags: Namespace, lines: Iterable[str]) -> None:
    """Print the lines, unless --quiet. A serious note among them is marked as a caveat."""
    if flags.quiet:
        return
    marked = (f"Caveat: {line}" if isinstance(line, Note) and line.severity == "serious" else line for line in lines)
    # A cohort's name may have letters that a log file's encoding lacks.
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(marked).encode(encoding, "backslashreplace").decode(encoding), flush=True)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """A scheduler's SIGTERM, or a closed terminal, then acts as Ctrl-C does, and leaves nothing half written."""
    is_main = threading.current_thread() is threading.main_thread()
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if is_main and hasattr(signal, name)]
    taken = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # nohup, for one, has chosen already
    for stop in taken:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in taken:
            signal.signal(stop, signal.SIG_DFL)


def showing_progress(show: bool) -> AbstractContextManager[None]:
    return progress.listening(None if not show else _bar if sys.stderr.isatty() else _lines)


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar, progress.listening(None):
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def _lines(label: str, total: int | None) -> Iterator[progress.Advance]:
    """For logs: a line when a step starts, and one every few seconds while it lasts."""
    print(f"{label}...", file=sys.stderr, flush=True)
    done, last = count(1), time.monotonic()

    def advance() -> None:
        nonlocal last
        number = next(done)
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{label}: {number} of {total}", file=sys.stderr, flush=True)

    with progress.listening(None):
        yield advance
