"""Calls to the libraries that read binary formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pathstrata.errors import InputError


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """These libraries meet a damaged file with errors of every type; a panic in Rust is not even an Exception."""
    try:
        yield
    except (InputError, FileNotFoundError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise InputError(
            f"{path} cannot be read as {kind} ({str(error)[:200]}). Check that it is whole, or save it again."
        ) from None
