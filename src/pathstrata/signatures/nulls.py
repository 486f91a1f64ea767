"""What chance gives: the pooled discrimination of shuffled reruns, and of random signatures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pathstrata.arrays import Floats, Ints
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.base import Outcome
from pathstrata.parallel import distribute
from pathstrata.signatures.folds import Folds
from pathstrata.signatures.scoring import completed
from pathstrata.signatures.training import Trainer
from pathstrata.stats.p_values import resampling_p

_SAMPLES_AT_ONCE = 128
_LEVELS = 10
_FEWEST_ALIKE = 30


@dataclass(frozen=True, eq=False)
class NullTest:
    """The `observed` C-index or AUC, and the same figure for each draw of a `null`."""

    observed: float
    null: Floats

    @property
    def p_value(self) -> float:
        return resampling_p(self.observed, self.null)


def pooled_discrimination(
    scores: Floats, outcome: Outcome, dataset: Dataset, fold: Ints, cohorts: Sequence[int] | None = None
) -> Floats:
    """Per row of scores x samples: C or the AUC within each cohort and fold, the cohorts weighted by events."""
    total, events = np.zeros(len(np.atleast_2d(scores))), 0
    for cohort in cohorts or range(len(dataset.cohorts)):
        rows = dataset.rows_of(cohort)
        part = outcome.take(rows)
        values = (
            part.discriminations(completed(scores[..., rows], fold[rows]), fold[rows])
            if part.events
            else np.array([np.nan])
        )
        if not np.isnan(values).any():
            total, events = total + part.events * values, events + part.events
    return total / events if events else total + 0.5


def random_signature_test(
    trainer: Trainer,
    genes: Ints,
    weights: Floats,
    folds: Folds,
    signs: Mapping[tuple[int, int], Floats],
    scores: Sequence[Floats],
    rng: np.random.Generator,
) -> NullTest | None:
    """Swap each of a signature's genes for a random one at its level of expression, keeping the size of its weight.

    `signs` has, for each (repeat, fold), every gene's sign as learnt without that fold. `scores` are the real
    signature's, per repeat.
    """
    count, dataset = trainer.parameters.random_signatures, trainer.dataset
    if not count or not len(genes):
        return None
    needed, drawn = np.unique(_draw_alike(trainer, genes, count, rng).ravel(), return_inverse=True)
    edges, sizes = np.arange(count + 1) * len(genes), np.tile(np.abs(weights), count)

    def of_repeat(repeat: int) -> Floats:
        fold, random = folds.fold[repeat], np.zeros((count, len(dataset.patients)))
        for cohort, measured in enumerate(trainer.cohort_genes):
            rows = dataset.rows_of(cohort)
            for number in np.unique(fold[rows]):
                signed = csr_array((sizes * signs[repeat, number][needed][drawn], drawn, edges), (count, len(needed)))
                held = np.flatnonzero(fold[rows] == number)
                for some in np.array_split(held, -(-len(held) // _SAMPLES_AT_ONCE)):
                    random[:, rows[some]] = signed @ measured.z_scores(needed, some)
        return pooled_discrimination(np.vstack([scores[repeat], random]), dataset.outcomes[0], dataset, fold)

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
