"""CEL files: finding them in folders, archives and the user's tables, and reading their three forms.

Those are text (version 3), binary (version 4) and Command Console. An archive is read where it lies, never unpacked.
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
import pyarrow as pa

from pathstrata.affy.vendor_files import (
    Cursor,
    cell_numbers,
    chip_key,
    file_bytes,
    gunzipped,
    refusing_damage,
    setting,
    text_columns,
)
from pathstrata.arrays import Floats
from pathstrata.data.barcodes import gsm_accession
from pathstrata.data.cells import as_labels, as_text
from pathstrata.data.samples import named_columns, rows_by_id
from pathstrata.errors import InputError, listing
from pathstrata.io.files import reading
from pathstrata.parallel import parallel_map

_ENDING = re.compile(r"(\.cel)?(\.gz)?$", re.IGNORECASE)
_HEADER_BYTES = 2**17
_STUDY_COLUMNS = ("study", "batch", "series", "cohort", "dataset")
_TEXT, _BINARY, _CONSOLE = b"[CEL]", b"\x40\0\0\0\x04\0\0\0", b"\x3b\x01"
_BRIGHTEST = 65536  # scanners have 16 bits


@dataclass(frozen=True)
class Header:
    chip: str
    columns: int
    rows: int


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
        return gsm_accession(self.name) or _file_stem(self.name)

    def header(self) -> Header:
        size = _HEADER_BYTES if self.size < 0 else min(self.size, _HEADER_BYTES)
        with refusing_damage(self, "a CEL file"):
            return _parse_header(gunzipped(file_bytes(self.path, self.offset, size), _HEADER_BYTES))

    def read(self) -> tuple[Floats, str]:
        """The intensity of each cell, and the file's SHA-256."""
        data = file_bytes(self.path, self.offset, self.size)
        with refusing_damage(self, "a CEL file"):
            return _parse_intensities(gunzipped(data)), hashlib.sha256(data).hexdigest()

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)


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


def sample_ids(files: Sequence[CelFile]) -> pd.Index:
    return pd.Index([file.sample for file in files], dtype=object, name="sample")


def rows_by_array(table: pd.DataFrame, files: Sequence[CelFile], what: str) -> pd.DataFrame:
    """The table's row for each array, empty where it has none."""
    samples = {name.casefold(): file.sample for file in files for name in (file.sample, _file_stem(file.name))}

    def as_sample(cell: object) -> str | None:
        return samples.get(_file_stem(as_text(cell)).casefold())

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


def _files_at(path: Path) -> list[CelFile]:
    with reading(path):
        if path.is_dir():
            names = sorted(path.glob("[!.]*"))
            files = [CelFile(file) for file in names if _is_cel_name(file.name)]
            # An archive often lies beside the files that were unpacked from it.
            loose = {_file_stem(file.name) for file in files}
            packed = (member for file in names if file.suffix.lower() == ".tar" for member in _members(file))
            files += [member for member in packed if _file_stem(member.name) not in loose]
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


def _file_stem(name: str) -> str:
    return _ENDING.sub("", _base_name(name), count=1).strip()


def _base_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _refuse_repeats(files: Sequence[CelFile]) -> None:
    seen: dict[str, CelFile] = {}
    for file in files:
        if (first := seen.setdefault(file.sample, file)) is not file:
            raise InputError(f"{first} and {file} are both the sample {file.sample}. Rename or remove one.")


def _parse_header(data: bytes) -> Header:
    """The header, from the first bytes of a file."""
    if data.startswith(_TEXT):
        return _text_header(data)
    if data.startswith(_BINARY):
        return _text_header(Cursor(data, "<", 20).string())
    if data.startswith(_CONSOLE):
        return _console_header(data)
    raise ValueError("it starts like none of the three forms of CEL file" if data else "it is empty")


def _parse_intensities(data: bytes) -> Floats:
    """The mean intensity of each cell, where cell = x + columns * y."""
    header = _parse_header(data)
    if data.startswith(_TEXT):
        values = _text_intensities(data, header)
    else:
        values = _binary_intensities(data) if data.startswith(_BINARY) else _console_intensities(data)
    if len(values) != header.columns * header.rows:
        raise ValueError(f"it has {len(values):,} cells for a grid of {header.columns} x {header.rows}")
    if len(wrong := np.flatnonzero(~((values >= 0) & (values <= _BRIGHTEST)))):
        y, x = divmod(wrong[0], header.columns)
        raise ValueError(f"the cell at x = {x}, y = {y} has the intensity {values[wrong[0]]:g}")
    # No scanned cell is wholly dark, so these are bytes that were never written.
    if (dark := np.mean(values == 0)) > 0.01:
        raise ValueError(f"{dark:.0%} of its cells have the intensity 0")
    return values.astype(np.float64, copy=False)


def _text_header(text: bytes) -> Header:
    names = [word for word in re.split("[ \x14]", setting(text, "DatHeader")) if word.endswith(".1sq")]
    if not names:
        raise ValueError("its DatHeader line names no chip type")
    return Header(names[0].removesuffix(".1sq"), int(setting(text, "Cols")), int(setting(text, "Rows")))


def _text_intensities(data: bytes, header: Header) -> Floats:
    title = re.search(rb"\[INTENSITY\].*?CellHeader=([^\r\n]*)\s*\n", data, re.DOTALL)
    if title is None:
        raise ValueError("it has no [INTENSITY] section")
    end = data.find(b"[", title.end())
    lines: bytes | memoryview = memoryview(data)[title.end() : end if end > 0 else None]
    if b"\t" not in bytes(lines[:100]):
        lines = b"\n".join(b"\t".join(line.split()) for line in bytes(lines).splitlines())
    table = text_columns(lines, title[1].decode().split(), {"X": pa.int32(), "Y": pa.int32(), "MEAN": pa.float64()})
    if len(table) != header.columns * header.rows:
        raise ValueError(f"it lists {len(table):,} of {header.columns * header.rows:,} cells")
    values = np.full(len(table), np.nan)
    x, y, mean = (column.to_numpy() for column in table.columns)
    values[cell_numbers(x, y, header.columns, header.rows)] = mean
    return values


def _binary_intensities(data: bytes) -> Floats:
    cursor = Cursor(data, "<", 16)
    cells = cursor.count()
    for _ in ("header", "algorithm", "algorithm parameters"):
        cursor.string()
    cursor.take(16)
    return cursor.records([("mean", "<f4"), ("sd", "<f4"), ("pixels", "<i2")], cells)["mean"]


def _console_header(data: bytes) -> Header:
    cursor = Cursor(data, ">", 10)
    if (kind := cursor.string()) != b"affymetrix-calvin-intensity":
        raise ValueError(f"it is a Command Console file of the kind {kind[:60].decode('latin-1')!r}")
    cursor.string()  # the file's id, then its date and locale
    cursor.wide_string()
    cursor.wide_string()
    values = _console_parameters(cursor)
    columns, rows = (Cursor(values[f"affymetrix-cel-{side}"], ">").count() for side in ("cols", "rows"))
    return Header(values["affymetrix-array-type"].decode("utf-16-be").partition("\0")[0], columns, rows)


def _console_parameters(cursor: Cursor) -> dict[str, bytes]:
    entries = [(cursor.wide_string(), cursor.string(), cursor.wide_string()) for _ in range(cursor.count())]
    return {name: value for name, value, _ in entries}


def _console_intensities(data: bytes) -> Floats:
    group = Cursor(data, ">", Cursor(data, ">", 6).count())
    _, position, count = group.fields("III")
    intensities = None
    for _ in range(count):
        cursor = Cursor(data, ">", position)
        start, position = cursor.fields("II")
        name = cursor.wide_string()
        _console_parameters(cursor)
        columns = []  # the type and size of each
        for _ in range(cursor.count()):
            cursor.wide_string()
            columns.append(cursor.fields("bI"))
        # Every data set is taken, so that a file that was cut short after the intensities is noticed too.
        values = Cursor(data, ">", start).take(cursor.count() * sum(size for _, size in columns))
        if name == "Intensity" and columns == [(6, 4)]:
            intensities = np.frombuffer(values, ">f4")
    if intensities is None:
        raise ValueError("it has no intensities")
    return intensities
