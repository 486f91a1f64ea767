"""The whole pipeline rerun without the samples that judge it, on the real outcomes and on shuffled ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.dataset.covariates import covariate_basis
from pathstrata.dataset.dataset import Dataset
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.calibration import Predictions
from pathstrata.outcomes.metrics import SIGNIFICANCE, Scored
from pathstrata.parallel import distribute
from pathstrata.signatures.evaluation import (
    Evaluation,
    EvaluationOptions,
    assess,
    comparator_scores,
    evaluate,
    performance,
)
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.resampling import (
    Folds,
    NullTest,
    make_folds,
    pooled_discrimination,
    random_signature_test,
    without_gaps,
)
from pathstrata.signatures.screening import gene_signs
from pathstrata.signatures.training import Trainer
from pathstrata.stats.sampling import shuffle_within

WITHOUT_PATHWAYS = "top genes without pathways"
_MOST_EMPTY_SHUFFLES = 0.1


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`shuffled` tests the held-out metric; if selection was adjusted, that of the score less the covariates.

    `frequency` is the share of folds that selected each gene. `stability` is the mean share of genes that two folds
    have in common (Jaccard), with pathways and, if the learner can do that, without.
    """

    evaluations: tuple[Evaluation, ...]
    outcome: Outcome
    folds: Folds
    shuffled: NullTest
    random: NullTest | None
    frequency: "pd.Series[float]"
    stability: tuple[float, float | None]

    @property
    def beats_chance(self) -> bool:
        above_chance = self.shuffled.observed > self.outcome.METRIC.chance
        return above_chance and self.shuffled.p_value <= SIGNIFICANCE and not self.rests_on_degenerate_null

    @property
    def rests_on_degenerate_null(self) -> bool:
        """Strict thresholds select nothing in most reruns, which then score as chance. Any luck beats those, so the
        real metric must also be above chance by its own interval."""
        key, chance = self.outcome.METRIC.key, self.outcome.METRIC.chance
        if np.mean(self.shuffled.null == chance) <= _MOST_EMPTY_SHUFFLES:
            return False
        numbers = performance(self.evaluations, self.outcome, "held-out").overall
        return not (numbers[f"{key}_lower"] > chance or numbers[key] == 1)


@dataclass(frozen=True, eq=False)
class _FoldResult:
    """Scores, groups and risks are those of the held-out samples."""

    real: Predictions
    own_reference: Bools  # whether the sample's cohort had to serve as its own reference
    shuffled: Floats  # a score for each shuffle
    genes: Ints
    plain: tuple[Ints, Floats] | None  # the genes without pathways, and their score
    signs: Floats


def hold_out(final: Fit, comparators: Sequence[SignatureModel], options: EvaluationOptions) -> HeldOut:
    """Each shuffle is rerun on one repeat of the folds, and stays within its cohorts and folds.

    One repeat varies more than the mean of all, so with several repeats the test errs on the safe side.
    """
    trainer, learner = final.trainer, final.learner
    dataset, parameters = trainer.dataset, trainer.parameters
    rng = np.random.default_rng(parameters.seed)
    folds = make_folds(dataset, parameters.folds, parameters.repeats, rng)
    repeats, samples = folds.fold.shape
    groups, patients = folds.fold * len(dataset.cohorts) + dataset.cohort_of, pd.factorize(dataset.patients)[0]
    orders = np.array([shuffle_within(groups[n % repeats], patients, rng) for n in range(parameters.permutations)])

    def run(split: tuple[int, int]) -> _FoldResult:
        fit = Fit(trainer, learner, folds.fold[split[0]] != split[1])
        return _run_fold(
            fit, orders[split[0] :: repeats], options.horizon, np.random.default_rng([parameters.seed, *split])
        )

    results = dict(zip(folds.splits, distribute(run, folds.splits, "Testing on held-out samples"), strict=True))
    passes = [_joined([results[n, fold] for fold in range(len(folds.names))], folds.fold[n]) for n in range(repeats)]
    shuffled = np.empty((len(orders), *passes[0][0].score.shape))
    for (repeat, number), result in results.items():
        shuffled[repeat::repeats, folds.fold[repeat] == number] = result.shuffled

    scores, signs = [scored.score for scored, _ in passes], {split: result.signs for split, result in results.items()}
    observed = np.mean([_statistic(trainer, scores[n], np.arange(samples), folds.fold[n]) for n in range(repeats)])
    null = [_statistic(trainer, shuffled[n], order, folds.fold[n % repeats]) for n, order in enumerate(orders)]
    chosen, plain = [result.genes for result in results.values()], [r.plain[0] for r in results.values() if r.plain]
    return HeldOut(
        tuple(_evaluate(dataset, cohort, passes, comparators, options) for cohort in range(len(dataset.cohorts))),
        dataset.outcomes[0],
        folds,
        NullTest(float(observed), np.array(null)),
        random_signature_test(trainer, final.selection.genes, final.selection.gene_weights, folds, signs, scores, rng),
        pd.Series(np.bincount(np.concatenate(chosen), minlength=len(trainer.genes)) / len(chosen), trainer.genes),
        (_overlap(chosen), _overlap(plain) if plain else None),
    )


def _run_fold(fit: Fit, orders: Ints, horizon: float | None, rng: np.random.Generator) -> _FoldResult:
    dataset, held, model = fit.trainer.dataset, ~fit.used, fit.model(horizon, rng)
    needed = [*model.gene_names, *(gene for platform in model.platforms for gene in platform.landmarks)]
    parts, own_reference = [], []
    for cohort in np.unique(dataset.cohort_of[held]):
        inside, table = held[dataset.rows_of(cohort)], fit.trainer.tables[cohort]
        table = table[table.index.isin(needed)]
        parts.append(found := assess(model, table.loc[:, inside], table.loc[:, fit.reference(cohort)], horizon))
        own_reference.append(np.full(inside.sum(), found.platform is None and inside.all()))
    real, plain = _stacked(parts), fit.learner.fit_without_pathways(fit.training)
    shuffled = [fit.scores(selection, held)[held] for selection in fit.learner.fit_shuffled(fit.training, orders)]
    return _FoldResult(
        real,
        np.concatenate(own_reference),
        np.reshape(shuffled, (-1, *real.score.shape)),
        fit.selection.genes,
        (plain.genes, fit.scores(plain, held)[held]) if plain else None,
        gene_signs(fit.training, fit.trainer.parameters.test),
    )


def _stacked(parts: Sequence[Predictions]) -> Predictions:
    return Predictions(
        *(np.concatenate(each) for each in zip(*((p.score, p.group, p.risk) for p in parts), strict=True))
    )


def _joined(results: Sequence[_FoldResult], fold: Ints) -> tuple[Scored, Bools]:
    """One repeat's folds as one pass over the dataset, and the samples whose cohort was its own reference."""
    place, real = np.argsort(np.argsort(fold, kind="stable")), _stacked([result.real for result in results])
    plain = [result.plain[1] for result in results if result.plain]
    scored = Scored(
        real.score, real.group, real.risk, np.sort(fold), {WITHOUT_PATHWAYS: np.concatenate(plain)} if plain else {}
    )
    return scored.take(place), np.concatenate([result.own_reference for result in results])[place]


def _statistic(trainer: Trainer, scores: Floats, order: Ints, fold: Ints) -> float:
    dataset, scores = trainer.dataset, scores.copy()
    for cohort, covariates in enumerate(trainer.covariates if trainer.adjusts else []):
        rows = dataset.rows_of(cohort)
        basis, own = covariate_basis(covariates.to_numpy(float)[order[rows] - rows[0]]), fold[rows]
        for output, score in enumerate(without_gaps(scores[rows], own).T):
            centred = score - (np.bincount(own, score) / np.maximum(np.bincount(own), 1))[own]
            scores[rows, output] = np.where(
                np.isnan(scores[rows, output]), np.nan, centred - basis @ (basis.T @ centred)
            )
    outcome = dataset.outcomes[0].take(order)
    return float(pooled_discrimination(scores[None], outcome, dataset, fold, trainer.fully_adjusted)[0])


def _evaluate(
    dataset: Dataset,
    number: int,
    passes: Sequence[tuple[Scored, Bools]],
    comparators: Sequence[SignatureModel],
    options: EvaluationOptions,
) -> Evaluation:
    cohort, rows = dataset.cohorts[number], dataset.rows_of(number)
    others, own, unscored = comparator_scores(comparators, cohort), [], 0.0
    for whole, own_reference in passes:
        scored = whole.take(rows)
        unscored += float(np.mean(~scored.is_scored)) / len(passes)
        score, everyone = without_gaps(scored.score, scored.fold), {**scored.comparators, **others}
        own.append(replace(scored, score=score, comparators=everyone, own_reference=bool(own_reference[rows].any())))
    evaluation = evaluate(cohort, dataset.outcomes_of(number), own, "held-out", options)
    text = (
        f"{unscored:.0%} of the held-out scores in {cohort.name} count as chance: no genes were selected without "
        "those samples, or too few of them were measured."
    )
    return (
        replace(evaluation, notes=(*evaluation.notes, Note("counted_as_chance", text, "serious")))
        if unscored
        else evaluation
    )


def _overlap(lists: Sequence[Ints]) -> float:
    sets = [set(genes.tolist()) for genes in lists]
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in combinations(sets, 2)]))
