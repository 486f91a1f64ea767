"""Finding CEL files among paths, folders and archives, and in the user's tables.

An archive is read where it lies, and never unpacked.
"""

import hashlib
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.affy.cel_format import Header, parse_header, parse_intensities
from pathstrata.affy.vendor_files import chip_key, file_bytes, parsing, unpacked
from pathstrata.arrays import Floats
from pathstrata.data.cells import as_labels, as_text
from pathstrata.data.samples import gsm_accession, named_columns, rows_by_id
from pathstrata.errors import InputError, listing
from pathstrata.io.files import reading
from pathstrata.parallel import parallel_map

_ENDING = re.compile(r"(\.cel)?(\.gz)?$", re.IGNORECASE)
_HEADER_BYTES = 2**17
_STUDY_COLUMNS = ("study", "batch", "series", "cohort", "dataset")


@dataclass(frozen=True)
class CelFile:
    path: Path
    member: str = ""  # its name, offset and size within an archive
    offset: int = 0
    size: int = -1

    @property
    def name(self) -> str:
        return _base_name(self.member or self.path.name)

    @property
    def sample(self) -> str:
        """The file's name without its ending; for a file from GEO, the accession that GEO's tables go by."""
        return gsm_accession(self.name) or file_stem(self.name)

    def header(self) -> Header:
        size = _HEADER_BYTES if self.size < 0 else min(self.size, _HEADER_BYTES)
        with parsing(self, "a CEL file"):
            return parse_header(unpacked(file_bytes(self.path, self.offset, size), _HEADER_BYTES))

    def read(self) -> tuple[Floats, str]:
        """The intensity of each cell, and the file's SHA-256."""
        data = file_bytes(self.path, self.offset, self.size)
        with parsing(self, "a CEL file"):
            return parse_intensities(unpacked(data)), hashlib.sha256(data).hexdigest()

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)


def file_stem(name: str) -> str:
    return _ENDING.sub("", _base_name(name), count=1).strip()


def find_cel_files(paths: Iterable[Path], chip: str | None = None) -> tuple[list[CelFile], Header, int]:
    """The files in order of name, their common header, and how many were of another chip than `chip`."""
    found = list({(f.path.resolve(), f.offset): f for path in paths for f in _files_at(path)}.values())
    if not found:
        raise InputError("Give CEL files, a folder of them, or a GEO _RAW.tar archive.")
    found.sort(key=lambda file: (file.name, str(file)))
    by_header = defaultdict(list)
    for file, header in zip(found, parallel_map(CelFile.header, found, "Reading headers"), strict=True):
        by_header[header].append(file)
    kinds = "; ".join(
        f"{header.chip} ({header.columns} x {header.rows} cells): {listing((file.name for file in files), 3)}"
        for header, files in by_header.items()
    )
    wanted = [header for header in by_header if chip is None or chip_key(header.chip) == chip_key(chip)]
    if not wanted:
        raise InputError(f"No file is of the chip type {chip}. They are: {kinds}. Correct --chip, or leave it out.")
    if len({(chip_key(header.chip), header.columns, header.rows) for header in wanted}) > 1:
        raise InputError(
            f"The files are of several chip types. {kinds}. Run each type by itself, with --chip TYPE, "
            "and join the results with `pathstrata merge`."
        )
    files = sorted((file for header in wanted for file in by_header[header]), key=lambda file: file.name)
    _refuse_repeats(files)
    return files, wanted[0], len(found) - len(files)


def _files_at(path: Path) -> list[CelFile]:
    with reading(path):
        if path.is_dir():
            names = sorted(path.glob("[!.]*"))
            files = [CelFile(file) for file in names if _is_cel_name(file.name)]
            # An archive often lies beside the files that were unpacked from it.
            loose = {file_stem(file.name) for file in files}
            packed = (member for file in names if file.suffix.lower() == ".tar" for member in _members(file))
            files += [member for member in packed if file_stem(member.name) not in loose]
        elif path.suffix.lower() == ".tar":
            files = _members(path)
        elif path.name.lower().endswith((".zip", ".tgz", ".tar.gz")):
            raise InputError(f"{path} is a compressed archive. Unpack it, and give the folder.")
        else:
            files = [CelFile(path)]
    if not files:
        raise InputError(f"{path} holds no file that ends in .CEL or .CEL.gz. Give the folder that has the files.")
    return files


def _members(path: Path) -> list[CelFile]:
    try:
        with tarfile.open(path, "r:") as archive:
            members, end = archive.getmembers(), archive.offset
    except tarfile.TarError as error:
        raise InputError(f"{path} is not a whole tar archive ({error}). Download it again.") from None
    # tarfile takes a cut or damaged entry for the end, which would lose the later arrays without a word.
    if file_bytes(path, end, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise InputError(f"{path} is cut short or damaged after {len(members):,} files. Download it again.")
    arrays = [member for member in members if _is_cel_name(member.name) and not member.isdir()]
    if links := [member.name for member in arrays if not member.isfile()]:
        raise InputError(f"{path} holds links in place of {listing(links)}. Give the files themselves.")
    return [CelFile(path, member.name, member.offset_data, member.size) for member in arrays]


def _is_cel_name(name: str) -> bool:
    # macOS leaves a ._NAME beside each file that it copies.
    return name.lower().endswith((".cel", ".cel.gz")) and not _base_name(name).startswith(".")


def _base_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _refuse_repeats(files: Sequence[CelFile]) -> None:
    seen: dict[str, CelFile] = {}
    for file in files:
        if (first := seen.setdefault(file.sample, file)) is not file:
            raise InputError(f"{first} and {file} are both the sample {file.sample}. Rename or remove one.")


def sample_ids(files: Sequence[CelFile]) -> pd.Index:
    return pd.Index([file.sample for file in files], dtype=object, name="sample")


def rows_by_array(table: pd.DataFrame, files: Sequence[CelFile], what: str) -> pd.DataFrame:
    """The table's row for each array, empty where it has none."""
    samples = {name.casefold(): file.sample for file in files for name in (file.sample, file_stem(file.name))}

    def as_sample(cell: object) -> str | None:
        return samples.get(file_stem(as_text(cell)).casefold())

    table = table.copy() if isinstance(table.index, pd.RangeIndex) else table.reset_index(allow_duplicates=True)
    table = table.reset_index(drop=True)
    matches = [table.iloc[:, n].map(as_sample) for n in range(table.shape[1])]
    # Numbers are left to the general join, which does not take a column of ages for ids.
    counts = [0 if table.dtypes.iloc[n].kind in "iuf" else found.nunique() for n, found in enumerate(matches)]
    if any(counts):
        best = counts.index(max(counts))
        ids = matches[best].where(matches[best].notna(), table.iloc[:, best])
        table = table.iloc[:, np.arange(table.shape[1]) != best].set_axis(pd.Index(ids, name="sample"))
    return rows_by_id(table, sample_ids(files), what)[0]


def study_of_each(table: pd.DataFrame, files: Sequence[CelFile], what: str) -> "pd.Series[Any]":
    """Each array's study, checked for all that ComBat would refuse only after the long work."""
    rows = rows_by_array(table, files, what)
    known = named_columns(rows.columns, _STUDY_COLUMNS)
    if not known and rows.shape[1] != 1:
        raise InputError(
            f"Cannot tell which column of {what} names the study: {listing(rows.columns)}. Call it 'study'."
        )
    studies = as_labels(rows.iloc[:, known[0] if known else 0])
    if studies.hasnans:
        absent = (file.name for file, missing in zip(files, studies.isna(), strict=True) if missing)
        raise InputError(
            f"There is no study in {what} for {listing(absent)}. Add their rows, or leave those files out."
        )
    sizes = studies.value_counts()
    if len(sizes) < 2:
        raise InputError(f"All arrays are of one study in {what}, so there is nothing to correct. Leave out --studies.")
    if len(single := sizes.index[sizes < 2]):
        raise InputError(
            f"The study {listing(single)} has one array in {what}, too few to tell it from its study. Leave it out."
        )
    return studies
