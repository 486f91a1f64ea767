"""Splits of a study that keep each patient on one side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.preprocess.study import Study


@dataclass(frozen=True, eq=False)
class Folds:
    """`fold` numbers each sample of the study by the fold that holds it out."""

    fold: Ints
    names: tuple[str, ...]
    by_cohort: bool


def make_folds(study: Study, count: int, rng: np.random.Generator) -> Folds:
    """Each cohort in turn, if two or more can be learnt from; else `count` folds, balanced by cohort and outcome."""
    primary = study.outcomes[0]
    if sum(primary.take(study.rows_of(cohort)).events >= 2 for cohort in range(len(study.cohorts))) > 1:
        return Folds(study.cohort_of, tuple(cohort.name for cohort in study.cohorts), by_cohort=True)
    patient = pd.factorize(study.patients)[0]
    first_sample = np.unique(patient, return_index=True)[1]
    kind = pd.Series(primary.positive).groupby(patient).mean().fillna(-1).to_numpy()
    dealt = np.lexsort((rng.random(len(kind)), kind, study.cohort_of[first_sample]))
    count = min(count, max(primary.events, 2))
    return Folds(np.argsort(dealt)[patient] % count, tuple(f"fold {n + 1}" for n in range(count)), by_cohort=False)


def shuffle_within(groups: Ints, rng: np.random.Generator) -> Ints:
    """A permutation of the samples that moves each only within its group."""
    shuffled = np.empty(len(groups), np.intp)
    shuffled[np.argsort(groups, kind="stable")] = np.lexsort((rng.random(len(groups)), groups))
    return shuffled
