"""Opening the user's files."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pathstrata.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever stops a file from being read into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or as tab-separated UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). Check that it is a whole file that you may read.") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with reading(path), (gzip.open if is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig") as stream:
        yield stream


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def checksum(path: Path) -> str:
    with reading(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
