"""Splits of a dataset that keep each patient on one side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Ints
from pathstrata.dataset.dataset import Dataset
from pathstrata.stats.resampling import balanced_folds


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
