"""Splits of a dataset that keep each patient on one side, and tests against what chance gives in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.base import Outcome
from pathstrata.parallel import distribute
from pathstrata.signatures.training import Trainer
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.sampling import balanced_folds

_SAMPLES_AT_ONCE = 128
_LEVELS = 10
_FEWEST_ALIKE = 30
_LARGEST_PANEL = 2000  # a random signature of more genes is much the same signature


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
    dataset: Dataset,
    count: int,
    repeats: int,
    rng: np.random.Generator,
    used: Bools | None = None,
    *,
    by_cohort: bool = True,
) -> Folds:
    """`by_cohort` if two or more can be learnt from; else `count` folds, balanced by cohort and outcome."""
    rows = np.arange(len(dataset.patients)) if used is None else np.flatnonzero(used)
    primary, cohort = dataset.outcomes[0].take(rows), dataset.cohort_of[rows]
    source, names = pd.factorize(np.array(dataset.sources, dtype=object)[cohort])
    by_cohort &= sum(primary.take(source == number).events >= 2 for number in range(len(names))) > 1
    by_cohort &= all(primary.can_spare(source == number) for number in range(len(names)))
    fold = np.full((1 if by_cohort else repeats, len(dataset.patients)), -1, np.intp)
    if by_cohort:
        fold[0, rows] = source
        return Folds(fold, tuple(names), by_cohort)
    count = min(count, max(primary.events, 2))
    patient = pd.factorize(dataset.patients[rows])[0]
    dealt = primary.balanced_by
    low, high = np.nanmin(dealt, initial=0), np.nanmax(dealt, initial=1)
    kind = pd.DataFrame({"cohort": cohort, "outcome": (dealt - low) / (high - low)}).groupby(patient).mean().fillna(-1)
    for repeat in fold:
        repeat[rows] = balanced_folds((2 * kind["cohort"] + kind["outcome"] / 2).to_numpy(), count, rng)[patient]
    return Folds(fold, tuple(f"fold {number + 1}" for number in range(count)), by_cohort)


@dataclass(frozen=True, eq=False)
class NullTest:
    """The `observed` metric, and the same for each draw of a `null`."""

    observed: float
    null: Floats

    @property
    def median(self) -> float:
        return float(np.median(self.null))

    @property
    def p_value(self) -> float:
        return resampling_p(self.observed, self.null)


def pooled_discrimination(scores: Floats, outcome: Outcome, dataset: Dataset, fold: Ints) -> Floats:
    """For each of many scores: the outcome's metric within each cohort and fold, the cohorts weighted by events.

    Samples that lack a score take no part.
    """
    total, events, is_scored = np.zeros(len(scores)), 0, ~np.isnan(scores.sum(axis=(0, 2)))
    for cohort in range(len(dataset.cohorts)):
        rows = dataset.rows_of(cohort)[is_scored[dataset.rows_of(cohort)]]
        part = outcome.take(rows)
        if part.events:
            values = part.discriminations(scores[:, rows], fold[rows])
            if not np.isnan(values).any():
                total, events = total + part.events * values, events + part.events
    return total / events if events else total + outcome.METRIC.chance


def random_signature_test(
    trainer: Trainer,
    genes: Ints,
    weights: Floats,
    folds: Folds,
    signs: Mapping[tuple[int, int], Floats],
    scores: Sequence[Floats],
    rng: np.random.Generator,
) -> NullTest | None:
    """Swap each of a signature's genes for a random one at its level of expression, keeping the size of its weights.

    `signs` has, for each (repeat, fold), every gene's sign for each output as learnt without that fold. `scores` are
    the real signature's, per repeat.
    """
    count, dataset = trainer.parameters.random_signatures, trainer.dataset
    if not count or not 0 < len(genes) <= _LARGEST_PANEL:
        return None
    needed, drawn = np.unique(_draw_alike(trainer, genes, count, rng).ravel(), return_inverse=True)
    edges, sizes = np.arange(count + 1) * len(genes), np.tile(np.abs(weights), count)

    def of_repeat(repeat: int) -> Floats:
        fold, every = folds.fold[repeat], np.zeros((count + 1, *scores[repeat].shape))
        every[0] = scores[repeat]
        for cohort, measured in enumerate(trainer.cohort_genes):
            rows = dataset.rows_of(cohort)
            for number in np.unique(fold[rows]):
                signed = [
                    csr_array((own, drawn, edges), (count, len(needed)))
                    for own in sizes * signs[repeat, number][:, needed[drawn]]
                ]
                held = np.flatnonzero(fold[rows] == number)
                for some in np.array_split(held, -(-len(held) // _SAMPLES_AT_ONCE)):
                    z = measured.z_scores(needed, some)
                    every[1:, rows[some]] = np.stack([own @ z for own in signed], axis=2)
        return pooled_discrimination(every, dataset.outcomes[0], dataset, fold)

    observed, *null = np.mean(distribute(of_repeat, range(len(folds.fold)), "Scoring random signatures"), axis=0)
    return NullTest(float(observed), np.array(null))


def _draw_alike(trainer: Trainer, genes: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Draws x genes. A stand-in has the same tenth of mean expression and, where enough do, is in the same cohorts."""
    means = pd.DataFrame({n: np.where(c.sd > 0, c.mean, np.nan) for n, c in enumerate(trainer.cohort_genes)})
    levels = max(1, min(_LEVELS, len(means) // _FEWEST_ALIKE))
    level = (means.rank(pct=True).mean(axis=1).rank(pct=True) * levels).fillna(0).apply(np.ceil)
    exact = means.notna().groupby([level, *(means[n].notna() for n in means)]).ngroup().to_numpy()
    kind = np.where(np.bincount(exact)[exact] >= _FEWEST_ALIKE, exact, -1 - level.to_numpy())
    drawn = np.empty((count, len(genes)), np.intp)
    for value in np.unique(kind[genes]):
        pool = np.flatnonzero(kind == value if value >= 0 else level == -1 - value)
        slots = kind[genes] == value
        drawn[:, slots] = pool[
            np.argpartition(rng.random((count, len(pool))), slots.sum() - 1, axis=1)[:, : slots.sum()]
        ]
    return drawn
