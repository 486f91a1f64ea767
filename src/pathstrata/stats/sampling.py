"""Drawing from the samples: folds, permutations, and a choice to show where there are too many to see."""

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints

_FEWEST = 10


def balanced_folds(kind: Floats, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each item, with every kind dealt out evenly. Of several rows of kinds, the last counts most."""
    keys = np.atleast_2d(kind)
    return np.argsort(np.lexsort((rng.random(keys.shape[1]), *keys))) % count


def shuffle_within(groups: Ints, patients: Ints, rng: np.random.Generator, outcome: Ints | None = None) -> Ints:
    """A permutation of the samples that moves each only within its group.

    A patient's samples are not independent, and a null in which they were would be too narrow. So they move together,
    to a patient with as many; or, if they have one `outcome`, which is given by its rank, they again get one.
    """
    _, unit, sizes = np.unique(groups * len(patients) + patients, return_inverse=True, return_counts=True)
    shuffled, size, turn = np.empty(len(groups), np.intp), sizes[unit], unit
    keys = [rng.random(len(groups)), rng.random(len(sizes))[unit]]
    if outcome is not None:
        has_one = (np.bincount(np.unique(unit * len(unit) + outcome) // len(unit)) == 1)[unit]
        if (has_one & (size > 1)).any():
            # The patients queue in a random order, and the outcomes are dealt out in theirs.
            size, turn = np.where(has_one, 1, size), rng.permutation(len(sizes))[unit]
            keys.append(np.where(has_one, outcome, 0))
    shuffled[np.lexsort((turn, size, groups))] = np.lexsort((*keys, size, groups))
    return shuffled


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
