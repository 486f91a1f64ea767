"""Probe sequences, from the vendor's probe table or a Bioconductor probe package."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathstrata.affy.layout import ChipLayout
from pathstrata.affy.vendor_files import is_r_data, read_r_objects, refusing_damage
from pathstrata.arrays import Bools, Ints
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.files import open_text
from pathstrata.io.layout import find_layout

Bases: TypeAlias = NDArray[np.uint8]  # probes x 25, with 0 to 3 for A, C, G and T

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
