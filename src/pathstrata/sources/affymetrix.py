"""A chip's layout and probe sequences: fetched from Bioconductor, and cached once parsed."""

import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Literal

import numpy as np

from pathstrata import progress
from pathstrata.affy.chip import ChipLayout, Sequences, read_layout, read_sequences
from pathstrata.affy.vendor_files import CHIPS, chip_key
from pathstrata.errors import InputError, listing
from pathstrata.io.files import checksum
from pathstrata.io.output import output_file
from pathstrata.sources.download import cache_folder, cached_path, download

Part = Literal["cdf", "probes"]

# A past release, whose files no longer change.
_PACKAGES = "https://bioconductor.org/packages/3.18/data/annotation/src/contrib"
_PARSED_FORMAT = 1  # raise it when a reader's result changes
_NEEDS: dict[Part, tuple[str, str]] = {
    "cdf": ("the chip's layout", "--cdf FILE"),
    "probes": ("the probes' sequences for GCRMA", "--probes FILE, or use --method rma"),
}


def is_chip(name: str) -> bool:
    return chip_key(name) in map(chip_key, CHIPS)


def fetch_chip(chip_type: str, folder: Path | None = None) -> dict[str, Path]:
    """Download a chip's layout and probe sequences from Bioconductor into the cache, where `read_cel` finds them.

    Parameters
    ----------
    chip_type : str
        As the CEL files name it, such as "HG-U133_Plus_2". Case and punctuation are ignored.
    folder : Path, optional
        An existing folder that gets a copy of the files, for a machine that has no network.

    Returns
    -------
    dict of str to Path
        Each cached file by its address.

    Examples
    --------
    >>> import pathstrata as ps
    >>> files = ps.fetch_chip("HG-U133_Plus_2")  # doctest: +SKIP
    """
    if not is_chip(chip_type):
        raise InputError(f"The chip type {chip_type!r} cannot be fetched. Choose from: {listing(CHIPS, len(CHIPS))}.")
    files = {}
    for part in _NEEDS:

        def check(path: Path, part: Part = part) -> None:
            (load_layout if part == "cdf" else load_sequences)(path)

        url = _address(chip_type, part)
        files[url] = download(url, check=check)
        if folder:
            shutil.copyfile(files[url], folder / files[url].name)
    return files


def chip_file(chip_type: str, part: Part, given: Path | None) -> Path:
    """The given file, or else the one that was fetched. Nothing is downloaded."""
    path = given or cached_path(_address(chip_type, part))
    if given or path.is_file():
        return path
    need, options = _NEEDS[part]
    if is_chip(chip_type):
        remedy = f"Run `pathstrata fetch {chip_type}` once, or give {options}."
    else:
        remedy = f"Give {options}. Bioconductor's {path.name.partition('_')[0]} package will do, if there is one."
    raise InputError(f"The arrays are of the chip type {chip_type}, and need {need}. {remedy}")


def load_layout(path: Path) -> ChipLayout:
    return _cached(path, ChipLayout, read_layout)


def load_sequences(path: Path) -> Sequences:
    return _cached(path, Sequences, read_sequences)


def _cached[Parsed: (ChipLayout, Sequences)](path: Path, kind: type[Parsed], read: Callable[[Path], Parsed]) -> Parsed:
    """Entries go by the file's content. A damaged one is made again, and one that cannot be kept is done without."""
    entry = cache_folder() / "chips" / f"{kind.__name__}-{_PARSED_FORMAT}-{checksum(path)}.npz"
    names = [field.name for field in fields(kind)]
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(entry) as stored:
        return kind(*(array if (array := stored[name]).ndim else array.item() for name in names))
    with progress.step(f"Reading {path.name}"):
        parsed = read(path)
    with suppress(InputError, OSError), output_file(entry, force=True) as partial:
        np.savez(partial, **{name: getattr(parsed, name) for name in names})
    return parsed


def _address(chip_type: str, part: Part) -> str:
    return f"{_PACKAGES}/{chip_key(chip_type)}{part.removesuffix('s')}_2.18.0.tar.gz"
