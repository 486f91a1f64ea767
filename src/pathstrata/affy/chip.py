"""A chip's probe sets and probe sequences, from the vendor's files or Bioconductor's packages."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pathstrata.affy.cel_files import Header
from pathstrata.affy.vendor_files import (
    Cursor,
    cell_numbers,
    chip_named_in,
    file_bytes,
    gunzipped,
    is_r_data,
    read_r_objects,
    refusing_damage,
    setting,
    text_columns,
)
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.files import open_text
from pathstrata.io.layout import find_layout

_LEAST_AGREEMENT = 0.15  # real arrays have about 0.6 with their own layout, and about 0 with a displaced one
_BINARY_CELL = np.dtype([("atom", "<i4"), ("x", "<u2"), ("y", "<u2"), ("at", "<i4"), ("probe", "u1"), ("target", "u1")])
_COMPLEMENT = np.zeros(256, np.uint8)
_COMPLEMENT[list(b"ACGTacgt")] = list(b"TGCATGCA")
type Bases = NDArray[np.uint8]  # probes x 25, with 0 to 3 for A, C, G and T
LENGTH = 25
_COLUMNS = {
    "probe set": ("probesetname", "probesetid", "probeset"),
    "x": ("probex", "x"),
    "y": ("probey", "y"),
    "sequence": ("probesequence", "sequence"),
}
_CODES = np.full(256, 4, np.uint8)
_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
_LEAST_COVERED = 0.8


@dataclass(frozen=True, eq=False)
class ChipLayout:
    """Probe pairs in order of probe set name, then of position in the set."""

    name: str  # as the file gives it; it may be empty, or a design number
    columns: int
    rows: int
    probe_sets: NDArray[np.str_]
    sizes: Ints  # pairs in each probe set
    pm: Ints  # the perfect-match cell of each pair
    mm: Ints  # its mismatch cell, or -1

    @classmethod
    def of(cls, name: str, columns: int, rows: int, names: Sequence[str], sets: Ints, pm: Ints, mm: Ints) -> Self:
        """From pairs that are in order within each probe set. `sets` gives each pair's place in `names`."""
        used, sets = np.unique(sets, return_inverse=True)
        probe_sets, codes = np.unique(np.array(names, dtype=str)[used], return_inverse=True)
        if len(probe_sets) < len(used):
            raise ValueError(f"it has several probe sets called {probe_sets[np.bincount(codes).argmax()]}")
        if not len(pm):
            raise ValueError("it has no probe sets for expression")
        if pm.min() < 0 or max(pm.max(), mm.max()) >= columns * rows:
            raise ValueError(f"a cell lies outside its grid of {columns} x {rows}")
        order = np.argsort(codes[sets], kind="stable")
        return cls(name, columns, rows, probe_sets, np.bincount(codes[sets]), pm[order], mm[order])

    @cached_property
    def starts(self) -> Ints:
        """The first pair of each probe set, and lastly the number of pairs."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def blocks(self, pairs: int) -> list[slice]:
        """Runs of probe sets with about this many pairs in each."""
        edges = np.unique(np.searchsorted(self.starts, [*range(0, len(self.pm), max(pairs, 1)), len(self.pm)]))
        return [slice(start, stop) for start, stop in pairwise(edges.tolist())]

    def by_size(self, block: slice, pairs: int) -> list[tuple[Ints, Ints]]:
        """The block's probe sets in groups of one size and about this many pairs: (sets, sets x their pairs)."""
        groups = []
        for size in np.unique(self.sizes[block]).tolist():
            sets = np.arange(len(self.sizes))[block][self.sizes[block] == size]
            for part in np.array_split(sets, min(len(sets), 1 + len(sets) * size // max(pairs, 1))):
                groups.append((part, self.starts[part, None] + np.arange(size)))
        return groups


def check_layout(layout: ChipLayout, file: Path, header: Header, intensities: Floats, array: object) -> None:
    """Refuse a layout for another chip than that of an array. Several chips share a grid, so its size is no proof."""
    named = chip_named_in(layout.name, header.chip) or chip_named_in(file.name, header.chip)
    if (layout.columns, layout.rows) != (header.columns, header.rows):
        cause = f"it has {layout.columns} x {layout.rows} cells, and the array {header.columns} x {header.rows}"
    elif named not in (None, header.chip):
        cause = f"it is for {named}"
    elif named is None and _agreement_within_sets(layout, intensities) < _LEAST_AGREEMENT:
        cause = "the probes that it groups are no more alike on the array than any others"
    else:
        return
    raise InputError(
        f"{file} is not the layout of {array}, whose chip type is {header.chip}: {cause}. "
        f"Give --cdf the layout of {header.chip}."
    )


def _agreement_within_sets(layout: ChipLayout, intensities: Floats) -> float:
    """The correlation of log PM between successive probes of a set."""
    logs = np.log1p(intensities[layout.pm])
    logs -= logs.mean()
    later = np.delete(np.arange(len(logs)), layout.starts[:-1])
    return float(logs[later] @ logs[later - 1] / max(logs[later] @ logs[later], 1e-12))


def read_layout(path: Path) -> ChipLayout:
    with refusing_damage(path, "a CDF file or Bioconductor cdf package"):
        if is_r_data(path):
            return _from_package(read_r_objects(path))
        data = gunzipped(file_bytes(path))
        if data.startswith(b"[CDF]"):
            return _from_text(data)
        if data.startswith(b"\x43\0\0\0"):
            return _from_binary(data)
        raise ValueError("it starts like neither form of CDF file")


def _from_text(data: bytes) -> ChipLayout:
    chip, header = b"", b""
    names, counts, lines = [], [], []
    units, is_expression = 0, False
    for section in data.split(b"\n["):
        title = section[: section.find(b"]")]
        if title == b"Chip":
            chip = section
        elif title.startswith(b"Unit") and b"_Block" not in title:
            units, is_expression = units + 1, setting(section, "UnitType") == "3"
        elif title.startswith(b"Unit") and is_expression:
            settings, _, rest = section.partition(b"CellHeader=")
            header, _, cells = rest.partition(b"\n")
            names.append(setting(settings, "Name"))
            counts.append(int(setting(settings, "NumCells")))
            lines.append(cells.rstrip(b" \r\n"))
    if units != int(setting(chip, "NumberOfUnits")):
        raise ValueError(f"it has {units:,} of its {setting(chip, 'NumberOfUnits')} units")
    if not names:
        raise ValueError("it has no probe sets for expression")
    types = {"X": pa.int32(), "Y": pa.int32(), "ATOM": pa.int32(), "PBASE": pa.binary(1), "TBASE": pa.binary(1)}
    table = text_columns(re.sub(rb"\nCell\d+=", b"\n", b"\n".join([b"", *lines])), header.decode().split(), types)
    if len(table) != sum(counts):
        raise ValueError(f"it lists {len(table):,} of its {sum(counts):,} cells")
    fields = {name.lower(): table[name].to_numpy() for name in ("X", "Y", "ATOM")}
    for field, name in (("probe", "PBASE"), ("target", "TBASE")):
        fields[field] = np.frombuffer(table[name].combine_chunks().buffers()[1], np.uint8, len(table))
    return _paired(setting(chip, "Name"), int(setting(chip, "Cols")), int(setting(chip, "Rows")), names, counts, fields)


def _from_binary(data: bytes) -> ChipLayout:
    cursor = Cursor(data, "<", 4)
    version, columns, rows, units, quality_units = cursor.fields("iHHII")
    if version != 1:
        raise ValueError(f"it is a binary CDF of version {version}, and only version 1 is read")
    cursor.string()
    cursor.take(64 * units + 4 * quality_units)
    names, cells = [], []
    for offset in cursor.records("<u4", units).tolist():
        unit = Cursor(data, "<", offset)
        kind, blocks = unit.fields("H5xI9x")
        for _ in range(blocks if kind == 1 else 0):
            count, name = unit.fields("4xI10x64s")
            names.append(name.partition(b"\0")[0].decode("latin-1"))
            cells.append(unit.take(count * _BINARY_CELL.itemsize))
    counts = [len(block) // _BINARY_CELL.itemsize for block in cells]
    return _paired("", columns, rows, names, counts, np.frombuffer(b"".join(cells), _BINARY_CELL))


def _paired(
    name: str,
    columns: int,
    rows: int,
    names: Sequence[str],
    counts: Sequence[int],
    fields: Mapping[str, NDArray[Any]] | NDArray[Any],
) -> ChipLayout:
    """A cell is a perfect match if its base complements the target's. Its mismatch is the other cell of its atom."""
    cells = cell_numbers(fields["x"], fields["y"], columns, rows)
    sets = np.repeat(np.arange(len(names)), counts)
    matches = (_COMPLEMENT[fields["probe"]] == _COMPLEMENT[_COMPLEMENT[fields["target"]]]) & (
        _COMPLEMENT[fields["probe"]] > 0
    )
    atoms, pairs = np.unique(sets * 2**32 + fields["atom"], return_inverse=True)
    mismatch = np.full(len(atoms), -1)
    mismatch[pairs[~matches]] = cells[~matches]
    pm = np.flatnonzero(matches)[np.argsort(pairs[matches], kind="stable")]
    return ChipLayout.of(name, columns, rows, names, sets[pm], cells[pm], mismatch[pairs[pm]])


def _from_package(objects: Mapping[str, Any]) -> ChipLayout:
    environments = {name: value for name, value in objects.items() if isinstance(value, Mapping)}
    grids = [value for value in environments.values() if "NROW" in value]
    layouts = [name for name, value in environments.items() if "NROW" not in value]
    if len(layouts) != 1 or len(grids) != 1:
        raise ValueError("it does not hold one layout and the size of its grid")
    matrices = {name: _package_cells(matrix) for name, matrix in environments[layouts[0]].items()}
    sets = np.repeat(np.arange(len(matrices)), [len(matrix) for matrix in matrices.values()])
    pm, mm = np.concatenate(list(matrices.values())).T
    return ChipLayout.of(layouts[0], int(grids[0]["NCOL"][0]), int(grids[0]["NROW"][0]), list(matrices), sets, pm, mm)


def _package_cells(matrix: Any) -> Ints:
    """R counts from 1, and has NA where there is no mismatch."""
    cells = np.ma.filled(np.ma.asarray(getattr(matrix, "data", matrix)).astype(float), np.nan).reshape(-1, 2)
    return np.asarray(np.where(cells > 0, cells - 1, -1), np.intp)


@dataclass(frozen=True, eq=False)
class Sequences:
    probe_sets: NDArray[np.str_]
    sets: Ints  # each probe's place in `probe_sets`
    x: Ints
    y: Ints
    bases: Bases

    def of_pairs(self, layout: ChipLayout, file: Path) -> tuple[Bools, Bases]:
        """Which pairs of a layout have a sequence, and the bases of those."""
        cells = layout.columns * layout.rows
        sets = pd.Index(layout.probe_sets).get_indexer(pd.Index(self.probe_sets))[self.sets]
        rows = np.flatnonzero((sets >= 0) & (self.x < layout.columns) & (self.y < layout.rows))
        keys, first = np.unique((sets * cells + self.x + layout.columns * self.y)[rows], return_index=True)
        found = pd.Index(keys).get_indexer(
            pd.Index(np.repeat(np.arange(len(layout.sizes)), layout.sizes) * cells + layout.pm)
        )
        known = found >= 0
        # Sequence files often leave out the vendor's controls.
        genes = np.repeat(~np.strings.startswith(layout.probe_sets, "AFFX"), layout.sizes)
        if (share := known[genes].mean() if genes.any() else known.mean()) < _LEAST_COVERED:
            raise InputError(
                f"{file} has sequences for {share:.0%} of the layout's probes, so it is for another chip or is cut "
                "short. Give --probes the whole probe table of this chip."
            )
        return known, self.bases[rows[first[found[known]]]]


def read_sequences(path: Path) -> Sequences:
    with refusing_damage(path, "a probe table or Bioconductor probe package"):
        table = _package_table(path) if is_r_data(path) else _text_table(path)
        names = {plain_name(name): name for name in table.columns}
        if absent := [role for role, forms in _COLUMNS.items() if not names.keys() & forms]:
            raise InputError(
                f"{path} has no column for the {listing(absent)} of each probe. Give --probes a table with the "
                "columns Probe Set Name, Probe X, Probe Y and Probe Sequence."
            )
        table = table[[next(names[form] for form in forms if form in names) for forms in _COLUMNS.values()]]
        table = table.dropna(how="all")
        name, x, y, sequence = (column for _, column in table.items())
        letters = np.strings.strip(sequence.to_numpy(f"S{LENGTH + 8}"))
        bases = _CODES[letters.astype(f"S{LENGTH}").view(np.uint8).reshape(-1, LENGTH)]
        places = np.array([pd.to_numeric(column, errors="coerce").astype(float) for column in (x, y)])
        wrong = (
            (bases > 3).any(axis=1)
            | (np.strings.str_len(letters) != LENGTH)
            | ~((places >= 0) & (places < 2**16)).all(axis=0)
        )
        if wrong.any():
            raise InputError(
                f"{path}: the probe '{listing(table[wrong].iloc[0])}' lacks an x, a y or {LENGTH} bases of A, C, G "
                "and T. Correct or remove that row, or download the file again."
            )
        sets, probe_sets = pd.factorize(name, use_na_sentinel=False)
        across, down = places.astype(np.intp)
        return Sequences(np.strings.strip(np.array(probe_sets, dtype=str)), sets, across, down, bases)


def _text_table(path: Path) -> pd.DataFrame:
    layout = find_layout(path)
    columns = list(range(len(layout.header)))
    with open_text(path) as stream:
        table = pd.read_csv(
            stream, sep=layout.delimiter, skiprows=layout.skipped, names=columns, usecols=columns, low_memory=False
        )
    remarks = table[0].astype(str).str.startswith("#")
    return table[~remarks].set_axis(layout.header, axis=1)


def _package_table(path: Path) -> pd.DataFrame:
    tables = [value for value in read_r_objects(path).values() if isinstance(value, pd.DataFrame)]
    if len(tables) != 1:
        raise ValueError("it does not hold one table of probes")
    return tables[0]
