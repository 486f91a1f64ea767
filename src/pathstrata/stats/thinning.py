"""A choice of samples to show, where there are too many to see."""

import numpy as np

from pathstrata.arrays import Ints

_FEWEST = 10


def evenly_by_group(groups: Ints, about: int) -> Ints:
    """Positions, in order, evenly spaced within each group and in proportion to it. A small group keeps ten or all."""
    chosen = []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        count = min(len(rows), max(_FEWEST, about * len(rows) // len(groups)))
        chosen.append(rows[np.arange(count) * len(rows) // count])
    return np.sort(np.concatenate(chosen))
