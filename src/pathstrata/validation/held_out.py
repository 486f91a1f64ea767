"""The whole selection rerun without the samples that judge it, on the real outcomes and on shuffled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Floats, Ints
from pathstrata.data.outcomes import Outcome
from pathstrata.data.stored import FEWEST_TO_STANDARDISE
from pathstrata.parallel import parallel_map
from pathstrata.signatures.evidence import Evidence
from pathstrata.signatures.score import cohort_score
from pathstrata.signatures.selection import select
from pathstrata.signatures.training import Trainer
from pathstrata.stats.estimate import Estimate
from pathstrata.stats.p_values import resampling_p
from pathstrata.validation.folds import Folds, make_folds, shuffle_within

_CHANCE = Estimate(0.5, 0.0)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The C-index or AUC on held-out samples, averaged over `parts` with their events as weights.

    `null` has the same figure for each rerun on shuffled outcomes, and `p_value` compares the two.
    """

    estimate: Estimate
    parts: pd.DataFrame
    scores: pd.DataFrame
    null: Floats
    p_value: float
    by_cohort: bool


@dataclass(frozen=True, eq=False)
class _Part:
    """The held-out samples of one cohort in one fold, with their score."""

    fold: int
    cohort: int
    rows: Ints
    genes: int
    score: Floats
    estimate: Estimate
    events: int


class _Fold:
    def __init__(self, trainer: Trainer, folds: Folds, number: int) -> None:
        self.trainer, self.number = trainer, number
        self.held = folds.fold == number
        self.training = trainer.prepare(~self.held)
        cohorts = np.unique(trainer.study.cohort_of[self.held]).tolist()
        genes = self.training.membership.genes
        self.gene_rows = {cohort: trainer.tables[cohort].index.get_indexer(genes) for cohort in cohorts}

    def judge(self, evidence: Evidence) -> list[_Part]:
        selection = select(self.training, evidence, self.trainer.parameters)
        parts = []
        for cohort, gene_rows in self.gene_rows.items():
            rows = self.trainer.study.rows_of(cohort)
            held, found = self.held[rows], gene_rows[selection.rows]
            values = np.where(found[:, None] >= 0, self.trainer.tables[cohort].to_numpy()[found], np.nan)
            # As in `predict`: the cohort's training samples are the reference, or else the held-out ones themselves.
            reference = values if held.all() else values[:, ~held]
            score = cohort_score(values[:, held], reference, selection.weights)
            if reference.shape[1] < FEWEST_TO_STANDARDISE:
                score = np.full(len(score), np.nan)
            outcome = evidence.outcomes[0].take(rows[held])
            estimate = outcome.discrimination(score)
            parts.append(_Part(self.number, cohort, rows[held], len(found), score, estimate, outcome.events))
        return parts


def hold_out(trainer: Trainer) -> HeldOut:
    """Outcomes are shuffled within cohort and fold, so that every rerun has the same balance as the real one."""
    study, parameters = trainer.study, trainer.parameters
    rng = np.random.default_rng(parameters.seed)
    folds = make_folds(study, parameters.folds, rng)
    groups = folds.fold * len(study.cohorts) + study.cohort_of
    orders = [np.arange(len(groups)), *(shuffle_within(groups, rng) for _ in range(parameters.permutations))]

    numbers = range(len(folds.names))
    # Folds that share their matrices run together. A merged fold has its own, so those run one at a time.
    rounds = [[number] for number in numbers] if trainer.merges else [list(numbers)]
    runs: list[list[_Part]] = [[] for _ in orders]
    for count, together in enumerate(rounds, 1):
        label = "Testing on held-out samples" + (f" ({count}/{len(rounds)})" if len(rounds) > 1 else "")
        with progress.step("Preparing folds"), progress.listening(None):
            prepared = [_Fold(trainer, folds, number) for number in together]
        for run, parts in zip(
            runs, parallel_map(partial(_rerun, prepared, study.outcomes), orders, label), strict=True
        ):
            run += parts

    real, *shuffled = map(_pooled, runs)
    null = np.array([estimate.value for estimate in shuffled])
    return HeldOut(real, *_tables(runs[0], trainer, folds), null, resampling_p(real.value, null), folds.by_cohort)


def _rerun(folds: Sequence[_Fold], outcomes: Sequence[Outcome], order: Ints) -> list[_Part]:
    evidence = Evidence([outcome.take(order) for outcome in outcomes])
    return [part for fold in folds for part in fold.judge(evidence)]


def _pooled(parts: Sequence[_Part]) -> Estimate:
    """A part that could not be scored counts as chance."""
    weights = np.array([part.events for part in parts], dtype=float)
    weights /= max(weights.sum(), 1)
    estimates = [_CHANCE if np.isnan(part.estimate.value) else part.estimate for part in parts]
    value = 0.5 + weights @ [estimate.value - 0.5 for estimate in estimates]
    return Estimate(float(value), float(np.linalg.norm((weights * [e.se for e in estimates])[weights > 0])))


def _tables(parts: Sequence[_Part], trainer: Trainer, folds: Folds) -> tuple[pd.DataFrame, pd.DataFrame]:
    study = trainer.study
    summary = [
        {
            "fold": folds.names[part.fold],
            "cohort": study.cohorts[part.cohort].name,
            "samples": len(part.rows),
            "events": part.events,
            "genes": part.genes,
            "estimate": part.estimate.value,
            "lower": part.estimate.lower,
            "upper": part.estimate.upper,
            "note": "" if not np.isnan(part.estimate.value) or not part.events else "not scored: counts as 0.5",
        }
        for part in parts
    ]
    score = np.empty(len(folds.fold))
    for part in parts:
        score[part.rows] = part.score
    scores = {
        "sample": [sample for cohort in study.cohorts for sample in cohort.samples],
        "score": score,
        "cohort": [study.cohorts[cohort].name for cohort in study.cohort_of],
        "fold": [folds.names[fold] for fold in folds.fold],
    }
    return pd.DataFrame(summary), pd.DataFrame(scores)
