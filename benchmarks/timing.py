"""Clocks, and the printing of Markdown tables."""

import os
import subprocess
import sys
import time
from importlib.metadata import version


def timed(work, repeats=1):
    """The best time of the repeats, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def run(*command, folder=None, **environment):
    """Seconds, CPU seconds and peak MB. A small go-between starts the command, which would inherit our own peak."""
    report = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
        "use = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", report, *map(str, command)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, cpu, kibibytes = map(float, done.stdout.split())
    return seconds, cpu, kibibytes * 1024 / 1e6


def pathstrata(*arguments, **options):
    return run(sys.executable, "-m", "pathstrata", *arguments, **options)


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def versions(*names):
    print("; ".join(f"{name} {version(name)}" for name in names))
