"""A choice of samples or marks to show, where there are too many to see."""

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints

_FEWEST = 10


def evenly_by_group(groups: Ints, about: int) -> Ints:
    """Positions, in order, evenly spaced within each group and in proportion to it. A small group keeps ten or all."""
    chosen = []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        count = min(len(rows), max(_FEWEST, about * len(rows) // len(groups)))
        chosen.append(rows[np.arange(count) * len(rows) // count])
    return np.sort(np.concatenate(chosen))


def visible(shares: Floats, steps: int = 1000) -> Bools:
    """Of a curve's points x coordinates, each from 0 to 1: the ends, and the points on both sides of a visible move."""
    moves = (np.diff(np.floor(np.nan_to_num(shares) * steps), axis=0) != 0).any(axis=1)
    return np.asarray(np.append(True, moves) | np.append(moves, True))[: len(shares)]
