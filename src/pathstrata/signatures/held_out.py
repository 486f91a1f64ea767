"""The whole pipeline rerun without the samples that judge it, on the real outcomes and on shuffled ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.dataset.covariates import covariate_basis
from pathstrata.parallel import distribute
from pathstrata.signatures.evaluation import Evaluation, EvaluationOptions, evaluate
from pathstrata.signatures.figures import figure_rows, metrics_of
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.folds import Folds, make_folds
from pathstrata.signatures.measures import Scored
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.nulls import NullTest, pooled_discrimination, random_signature_test
from pathstrata.signatures.scoring import assess, comparator_scores, completed
from pathstrata.signatures.selection import Stage
from pathstrata.signatures.training import Trainer
from pathstrata.stats.resampling import shuffle_within

WITHOUT_PATHWAYS = "top genes without pathways"


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`shuffled` tests the held-out C-index or AUC; if selection was adjusted, that of the score less the covariates.

    `frequency` is the share of folds that selected each gene. `stability` is the mean share of genes that two folds
    have in common (Jaccard), with pathways and without.
    """

    evaluations: tuple[Evaluation, ...]
    outcome: str
    folds: Folds
    shuffled: NullTest
    random: NullTest | None
    frequency: "pd.Series[float]"
    stability: tuple[float, float]

    @property
    def lacks_own_evidence(self) -> bool:
        """Strict thresholds select nothing in most reruns, which then score 0.5. Any luck beats those, so the real
        figure must also be above 0.5 by its own interval."""
        if np.mean(self.shuffled.null == 0.5) <= 0.1:
            return False
        figures = figure_rows(metrics_of(self.evaluations, self.outcome))[-1]
        name = "c_index" if "c_index" in figures else "auc"
        return not (figures[f"{name}_lower"] > 0.5 or figures[name] == 1)


@dataclass(frozen=True, eq=False)
class _FoldResult:
    """The arrays have a column per held-out sample."""

    real: Floats  # rows: score, high, risk, the score without pathways, and 1 if a reference had to serve
    shuffled: Floats
    genes: tuple[Ints, Ints]
    signs: Floats


def hold_out(
    trainer: Trainer, final: Stage, comparators: Sequence[SignatureModel], options: EvaluationOptions
) -> HeldOut:
    """Each shuffle is rerun on one repeat of the folds, and stays within its cohorts and folds.

    One repeat varies more than the mean of all, so with several repeats the test errs on the safe side.
    """
    dataset, parameters = trainer.dataset, trainer.parameters
    rng = np.random.default_rng(parameters.seed)
    folds = make_folds(dataset, parameters.folds, parameters.repeats, rng)
    repeats, samples = folds.fold.shape
    groups, patients = folds.fold * len(dataset.cohorts) + dataset.cohort_of, pd.factorize(dataset.patients)[0]
    orders = np.array([shuffle_within(groups[n % repeats], patients, rng) for n in range(parameters.permutations)])

    def run(split: tuple[int, int]) -> _FoldResult:
        fit = Fit(trainer, folds.fold[split[0]] != split[1])
        return _run_fold(
            fit, orders[split[0] :: repeats], options.horizon, np.random.default_rng([parameters.seed, *split])
        )

    results = dict(zip(folds.splits, distribute(run, folds.splits, "Testing on held-out samples"), strict=True))
    real, shuffled = np.empty((repeats, 5, samples)), np.empty((len(orders), samples))
    for (repeat, number), result in results.items():
        held = folds.fold[repeat] == number
        real[repeat][:, held], shuffled[repeat::repeats, held] = result.real, result.shuffled

    observed = np.mean([_statistic(trainer, real[n, 0], np.arange(samples), folds.fold[n]) for n in range(repeats)])
    null = [_statistic(trainer, shuffled[n], order, folds.fold[n % repeats]) for n, order in enumerate(orders)]
    signs = {split: result.signs for split, result in results.items()}
    chosen, plain = zip(*(result.genes for result in results.values()), strict=True)
    return HeldOut(
        tuple(_evaluate(trainer, cohort, real, folds, comparators, options) for cohort in range(len(dataset.cohorts))),
        dataset.outcomes[0].name,
        folds,
        NullTest(float(observed), np.array(null)),
        random_signature_test(trainer, *final.chosen, folds, signs, list(real[:, 0]), rng),
        pd.Series(np.bincount(np.concatenate(chosen), minlength=len(trainer.genes)) / len(chosen), trainer.genes),
        (_overlap(chosen), _overlap(plain)),
    )


def _run_fold(fit: Fit, orders: Ints, horizon: float | None, rng: np.random.Generator) -> _FoldResult:
    dataset, held = fit.trainer.dataset, ~fit.used
    model, plain = fit.model(horizon, rng), fit.without_pathways()
    needed = [*model.weights.index, *(gene for platform in model.platforms for gene in platform.landmarks)]
    real = np.full((5, len(held)), np.nan)
    for cohort in np.unique(dataset.cohort_of[held]):
        rows, table = dataset.rows_of(cohort), fit.trainer.tables[cohort]
        table = table[table.index.isin(needed)]
        found = assess(model, table.loc[:, held[rows]], table.loc[:, fit.reference(cohort)], horizon)
        real[:3, rows[held[rows]]] = found.score, found.high, found.risk
        real[4, rows] = found.platform is None and held[rows].all()
    real[3] = fit.scores(plain, held)
    shuffled = [fit.scores(genes, held)[held] for genes in fit.shuffled_genes(orders)]
    return _FoldResult(
        real[:, held], np.reshape(shuffled, (-1, held.sum())), (fit.stages[1].chosen[0], plain.chosen[0]), fit.signs()
    )


def _statistic(trainer: Trainer, score: Floats, order: Ints, fold: Ints) -> float:
    dataset, score = trainer.dataset, score.copy()
    for cohort, covariates in enumerate(trainer.covariates if trainer.adjusts else []):
        rows = dataset.rows_of(cohort)
        basis = covariate_basis(covariates.to_numpy(float)[order[rows] - rows[0]])
        part = completed(score[rows], fold[rows])[0]
        part -= (np.bincount(fold[rows], part) / np.maximum(np.bincount(fold[rows]), 1))[fold[rows]]
        score[rows] = np.where(np.isnan(score[rows]), np.nan, part - basis @ (basis.T @ part))
    return float(
        pooled_discrimination(score, dataset.outcomes[0].take(order), dataset, fold, trainer.fully_adjusted)[0]
    )


def _evaluate(
    trainer: Trainer,
    number: int,
    real: Floats,
    folds: Folds,
    comparators: Sequence[SignatureModel],
    options: EvaluationOptions,
) -> Evaluation:
    dataset = trainer.dataset
    cohort, rows = dataset.cohorts[number], dataset.rows_of(number)
    others, passes = comparator_scores(comparators, cohort), []
    for (score, high, risk, plain, own_reference), fold in zip(real[:, :, rows], folds.fold[:, rows], strict=True):
        passes.append(
            Scored(
                completed(score, fold)[0],
                high,
                risk,
                fold,
                {WITHOUT_PATHWAYS: plain, **others},
                bool(own_reference.any()),
            )
        )
    evaluation = evaluate(cohort, dataset.outcomes_of(number), passes, "held-out", options)
    if unscored := np.isnan(real[:, 0, rows]).mean():
        caveat = (
            f"{unscored:.0%} of the held-out scores in {cohort.name} count as chance: no genes were selected without "
            "those samples, or too few of them were measured."
        )
        return replace(evaluation, caveats=(*evaluation.caveats, caveat))
    return evaluation


def _overlap(lists: Sequence[Ints]) -> float:
    sets = [set(genes.tolist()) for genes in lists]
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in combinations(sets, 2)]))
