"""Splits of a dataset that keep each patient on one side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.dataset.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Folds:
    """`fold` is repeats x samples: the fold that holds each sample of the dataset out, or -1 if it takes no part."""

    fold: Ints
    names: tuple[str, ...]
    by_cohort: bool

    @property
    def splits(self) -> list[tuple[int, int]]:
        """Every (repeat, fold)."""
        return [(repeat, fold) for repeat in range(len(self.fold)) for fold in range(len(self.names))]


def make_folds(
    dataset: Dataset, count: int, repeats: int, rng: np.random.Generator, used: Bools | None = None
) -> Folds:
    """Each cohort in turn, if two or more can be learnt from; else `count` folds, balanced by cohort and outcome."""
    rows = np.arange(len(dataset.patients)) if used is None else np.flatnonzero(used)
    primary, cohort = dataset.outcomes[0].take(rows), dataset.cohort_of[rows]
    source, names = pd.factorize(np.array(dataset.sources, dtype=object)[cohort])
    by_cohort = sum(primary.take(source == number).events >= 2 for number in range(len(names))) > 1
    fold = np.full((1 if by_cohort else repeats, len(dataset.patients)), -1, np.intp)
    if by_cohort:
        fold[0, rows] = source
        return Folds(fold, tuple(names), by_cohort)
    count = min(count, max(primary.events, 2))
    patient = pd.factorize(dataset.patients[rows])[0]
    kind = pd.DataFrame({"cohort": cohort, "outcome": primary.positive}).groupby(patient).mean().fillna(-1)
    for repeat in fold:
        repeat[rows] = balanced_folds((2 * kind["cohort"] + kind["outcome"] / 2).to_numpy(), count, rng)[patient]
    return Folds(fold, tuple(f"fold {number + 1}" for number in range(count)), by_cohort)


def balanced_folds(kind: Floats, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each item, with every kind dealt out evenly."""
    return np.argsort(np.lexsort((rng.random(len(kind)), kind))) % count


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
