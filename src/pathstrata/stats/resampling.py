"""Folds and permutations."""

import numpy as np

from pathstrata.arrays import Floats, Ints


def balanced_folds(kind: Floats, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each item, with every kind dealt out evenly. Of several rows of kinds, the last counts most."""
    keys = np.atleast_2d(kind)
    return np.argsort(np.lexsort((rng.random(keys.shape[1]), *keys))) % count


def shuffle_within(groups: Ints, patients: Ints, rng: np.random.Generator) -> Ints:
    """A permutation of the samples that moves each only within its group.

    A patient's samples move together, to a patient with as many: they are not independent, and a null in which
    they were would be too narrow.
    """
    _, unit, sizes = np.unique(groups * len(patients) + patients, return_inverse=True, return_counts=True)
    shuffled = np.empty(len(groups), np.intp)
    targets = np.lexsort((rng.random(len(groups)), rng.random(len(sizes))[unit], sizes[unit], groups))
    shuffled[np.lexsort((unit, sizes[unit], groups))] = targets
    return shuffled
