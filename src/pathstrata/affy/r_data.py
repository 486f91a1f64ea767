"""The objects of an .rda file, alone or inside the source archive of an R package."""

import re
import tarfile
import warnings
from lzma import LZMAError
from pathlib import Path
from typing import Any

from pathstrata.io.files import reading


def is_r_data(path: Path) -> bool:
    return path.name.lower().endswith((".rda", ".rdata", ".tar.gz", ".tgz", ".tar"))


def read_r_objects(path: Path) -> dict[str, Any]:
    """No R code is run. Raises ValueError for a file that cannot be parsed."""
    import rdata

    objects: dict[str, Any] = {}
    try:
        for data in _data_files(path):
            with warnings.catch_warnings(action="ignore"):  # about R classes that have no Python equal
                objects |= rdata.conversion.convert(rdata.parser.parse_data(data, extension=".rda"))
    except (tarfile.TarError, LZMAError, OSError, NotImplementedError, AssertionError, TypeError) as error:
        raise ValueError(f"its R data cannot be read ({error})") from None
    return objects


def _data_files(path: Path) -> list[bytes]:
    with reading(path):
        if path.suffix.lower() in (".rda", ".rdata"):
            return [path.read_bytes()]
        with tarfile.open(path) as archive:
            members = [m for m in archive if m.isfile() and re.search(r"(?i)/data/[^/.][^/]*\.(rda|rdata)$", m.name)]
            return [stream.read() for member in members if (stream := archive.extractfile(member))]
