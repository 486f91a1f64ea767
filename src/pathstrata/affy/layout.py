"""Which cells of a chip make up each probe set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pathstrata.affy.cel_format import Header
from pathstrata.affy.chips import chip_named_in
from pathstrata.arrays import Floats, Ints
from pathstrata.errors import InputError

_LEAST_AGREEMENT = 0.15  # real arrays have about 0.6 with their own layout, and about 0 with a displaced one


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
