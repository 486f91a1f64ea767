"""The whole pipeline rerun without the samples that judge it, on the real outcomes and on shuffled ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, rows_with_gaps
from pathstrata.dataset.covariates import Covariates
from pathstrata.dataset.dataset import Dataset
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.calibration import Predictions
from pathstrata.outcomes.metrics import SHARED_TRAINING, SIGNIFICANCE, Performance, Scored
from pathstrata.parallel import distribute
from pathstrata.signatures.evaluation import (
    Evaluation,
    EvaluationOptions,
    allowing_for_look_alikes,
    assess,
    assess_combined,
    comparator_scores,
    evaluate,
    performance,
)
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.learners.base import Selection
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.panel_sizes import fit_panels, panel_repeats
from pathstrata.signatures.resampling import (
    Folds,
    NullTest,
    pooled_discrimination,
    random_signature_test,
)
from pathstrata.signatures.screening import gene_signs
from pathstrata.stats.estimate import Z_95
from pathstrata.stats.partial import partial_correlation
from pathstrata.stats.sampling import shuffle_within
from pathstrata.stats.splines import covariate_columns, measured_columns, with_score_steps

WITHOUT_PATHWAYS = "top genes without pathways"
_MOST_EMPTY_SHUFFLES = 0.1


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`shuffled` tests the held-out metric or, if it `is_adjusted`, the z of the score given the covariates.

    `frequency` is the share of folds that selected each gene. `stability` is the mean share of genes that two folds
    have in common (Jaccard), with pathways and, if the learner can do that, without.
    """

    evaluations: tuple[Evaluation, ...]
    outcome: Outcome
    folds: Folds
    shuffled: NullTest
    is_adjusted: bool
    random: NullTest | None
    frequency: "pd.Series[float]"
    stability: tuple[float, float | None]
    panel_genes: Mapping[int, float]  # under each limit on their number, the mean over the folds

    @cached_property
    def performance(self) -> Performance:
        return performance(self.evaluations, self.outcome, "held-out")

    @property
    def chance(self) -> float:
        """What a useless score gives in `shuffled`."""
        return 0 if self.is_adjusted else self.outcome.METRIC.chance

    @property
    def beats_chance(self) -> bool:
        is_better = self.shuffled.observed > self.chance and self.shuffled.p_value <= SIGNIFICANCE
        return self.performance.is_tested and is_better and not self.rests_on_degenerate_null

    @property
    def rests_on_degenerate_null(self) -> bool:
        """Strict thresholds select nothing in most reruns, which then score as chance. Any luck beats those, so the
        real metric must also be above chance by its own interval."""
        if np.mean(self.shuffled.null == self.chance) <= _MOST_EMPTY_SHUFFLES:
            return False
        if self.is_adjusted:
            return bool(self.shuffled.observed <= Z_95 * SHARED_TRAINING)
        return not self.is_clear

    @property
    def is_clear(self) -> bool:
        """Whether the interval of the score's own metric lies above chance."""
        metric, numbers = self.outcome.METRIC, self.performance.overall
        return bool(numbers.get(f"{metric.key}_lower", np.nan) > metric.chance or numbers.get(metric.key) == 1)


@dataclass(frozen=True, eq=False)
class _FoldResult:
    """Scores, groups and risks are those of the held-out samples."""

    real: Predictions
    combined: Predictions
    own_reference: Bools  # whether the sample's cohort had to serve as its own reference
    shuffled: Floats  # a score for each shuffle
    genes: Ints
    plain: tuple[Ints, Floats] | None  # the genes without pathways, and their score
    signs: Floats
    panels: Mapping[int, tuple[int, Floats]]  # under each limit, the number of genes and their score


@dataclass(frozen=True, eq=False)
class _Pass:
    """One repeat's folds, over the whole dataset."""

    scored: Scored
    own_reference: Bools
    had_no_genes: Bools


def hold_out(final: Fit, comparators: Sequence[SignatureModel], options: EvaluationOptions) -> HeldOut:
    """Each shuffle is rerun on one repeat of the folds, and stays within its cohorts and folds.

    One repeat varies more than the mean of all, so with several repeats the test errs on the safe side.
    """
    trainer, learner = final.trainer, final.learner
    dataset, parameters = trainer.dataset, trainer.parameters
    rng = np.random.default_rng(parameters.seed)
    folds = final.folds(parameters.repeats, rng)
    repeats, samples = folds.fold.shape
    groups, patients = folds.fold * len(dataset.cohorts) + dataset.cohort_of, pd.factorize(dataset.patients)[0]
    orders = np.array(
        [
            shuffle_within(groups[n % repeats], patients, rng, dataset.outcome_ranks)
            for n in range(parameters.permutations)
        ]
    )

    def run(split: tuple[int, int]) -> _FoldResult:
        fit = Fit(trainer, learner, folds.fold[split[0]] != split[1])
        rng = np.random.default_rng([parameters.seed, *split])
        panels = fit_panels(fit, len(folds.names)) if split[0] < panel_repeats(samples) else {}
        return _run_fold(fit, orders[split[0] :: repeats], options.horizon, rng, panels)

    results = dict(zip(folds.splits, distribute(run, folds.splits, "Testing on held-out samples"), strict=True))
    passes = [_joined([results[n, fold] for fold in range(len(folds.names))], folds.fold[n]) for n in range(repeats)]
    shuffled = np.empty((len(orders), *passes[0].scored.score.shape))
    for (repeat, number), result in results.items():
        shuffled[repeat::repeats, folds.fold[repeat] == number] = result.shuffled

    added = _AddedValue.of(dataset, options.covariates) if options.adjust else None

    has_no_say = np.isin(dataset.cohort_of, final.without_signal)[:, None]

    def statistic(scores: Floats, order: Ints, fold: Ints) -> float:
        scores = np.where(has_no_say, np.nan, scores)
        if added:
            return added.z(scores, order, fold)
        return float(pooled_discrimination(scores[None], dataset.outcomes[0].take(order), dataset, fold)[0])

    observed = np.mean([statistic(passes[n].scored.score, np.arange(samples), folds.fold[n]) for n in range(repeats)])
    null = [statistic(shuffled[n], order, folds.fold[n % repeats]) for n, order in enumerate(orders)]
    evaluations = tuple(_evaluate(final, n, passes, comparators, options) for n in range(len(dataset.cohorts)))
    untested = np.array([bool(each.why_untested) for each in evaluations])[dataset.cohort_of, None]
    scores = [np.where(untested, np.nan, each.scored.score) for each in passes]
    signs = {split: result.signs for split, result in results.items()}
    chosen, plain = [result.genes for result in results.values()], [r.plain[0] for r in results.values() if r.plain]
    panels = [result.panels for result in results.values() if result.panels] or [{}]
    return HeldOut(
        evaluations,
        dataset.outcomes[0],
        folds,
        NullTest(float(observed), np.array(null)),
        added is not None,
        random_signature_test(trainer, final.selection.genes, final.selection.gene_weights, folds, signs, scores, rng),
        pd.Series(np.bincount(np.concatenate(chosen), minlength=len(trainer.genes)) / len(chosen), trainer.genes),
        (_overlap(chosen), _overlap(plain) if plain else None),
        {size: float(np.mean([each[size][0] for each in panels])) for size in panels[0]},
    )


def _run_fold(
    fit: Fit, orders: Ints, horizon: float | None, rng: np.random.Generator, panels: Mapping[int, Selection]
) -> _FoldResult:
    dataset, held, model = fit.trainer.dataset, ~fit.used, fit.model(horizon, rng)
    needed = [*model.gene_names, *(gene for platform in model.platforms for gene in platform.landmarks)]
    parts, combined, own_reference = [], [], []
    for cohort in np.unique(dataset.cohort_of[held]):
        inside, table = held[dataset.rows_of(cohort)], fit.trainer.tables[cohort]
        table = table[table.index.isin(needed)]
        parts.append(found := assess(model, table.loc[:, inside], table.loc[:, fit.reference(cohort)], horizon))
        placed = fit.trainer.clinic.placed[dataset.rows_of(cohort)[inside]] if model.combined else None
        combined.append(assess_combined(model, placed, found, horizon))
        own_reference.append(np.full(inside.sum(), bool(model.calibration) and not found.platform and inside.all()))
    real, plain = _stacked(parts), fit.learner.fit_without_pathways(fit.training)
    # A fold that selects nothing has failed, and its ties count as chance; unless it had no pathway to select.
    could_select = any(len(block.pathways.positions) for block in fit.training.blocks)
    no_genes = np.full(real.score.shape, 0.0 if could_select else np.nan)

    def scores(selection: Selection) -> Floats:
        return fit.scores(selection, held)[held] if len(selection.genes) else no_genes

    shuffled = [scores(selection) for selection in fit.learner.fit_shuffled(fit.training, orders)]
    return _FoldResult(
        real if model.genes else replace(real, score=no_genes),
        _stacked(combined),
        np.concatenate(own_reference),
        np.reshape(shuffled, (-1, *real.score.shape)),
        fit.selection.genes,
        (plain.genes, fit.scores(plain, held)[held]) if plain else None,
        gene_signs(fit.training, fit.trainer.parameters.test),
        {size: (len(own.genes), scores(own)) for size, own in panels.items()},
    )


def _stacked(parts: Sequence[Predictions]) -> Predictions:
    return Predictions(
        *(np.concatenate(each) for each in zip(*((p.score, p.group, p.risk) for p in parts), strict=True))
    )


def _joined(results: Sequence[_FoldResult], fold: Ints) -> _Pass:
    place, real = np.argsort(np.argsort(fold, kind="stable")), _stacked([result.real for result in results])
    plain = [result.plain[1] for result in results if result.plain]
    others, combined = (
        {WITHOUT_PATHWAYS: np.concatenate(plain)} if plain else {},
        _stacked([r.combined for r in results]),
    )
    panels = {size: np.concatenate([result.panels[size][1] for result in results]) for size in results[0].panels}
    scored = Scored(real.score, real.group, real.risk, np.sort(fold), others, False, combined, panels).take(place)
    had_no_genes = np.array([not len(result.genes) for result in results])[fold] & scored.is_scored
    return _Pass(scored, np.concatenate([result.own_reference for result in results])[place], had_no_genes)


@dataclass(frozen=True, eq=False)
class _AddedValue:
    """The test of held-out scores given the covariates.

    For each cohort that has those, `models` has the `rows` of the dataset that are complete, their terms, which of
    those are measurements, which are each covariate's, and the outcome's residuals. A shuffle moves covariates and
    outcomes together, so one model serves for all.
    """

    outcome: Outcome
    models: Sequence[tuple[Ints, Floats, list[int], dict[str, list[int]], Floats]]

    @classmethod
    def of(cls, dataset: Dataset, covariates: Covariates) -> Self:
        outcome, models = dataset.outcomes[0], []
        for number, cohort in enumerate(dataset.cohorts):
            table, rows = covariates.table(cohort), dataset.rows_of(number)
            complete = ~rows_with_gaps(table.to_numpy(float)) & outcome.known[rows]
            if not covariates.lacked_by(cohort) and outcome.take(rows[complete]).events >= 2:
                terms, residuals = outcome.take(rows[complete]).adjusted_for(table[complete])
                kinds = measured_columns(terms), covariate_columns(terms)
                models.append((rows[complete], terms.to_numpy(float), *kinds, residuals))
        return cls(outcome, models)

    def z(self, scores: Floats, order: Ints, fold: Ints) -> float:
        """That of the partial correlation, summed over the cohorts by the root of their events."""
        total, events, place = 0.0, 0, np.argsort(order)
        for rows, terms, measured, columns, residuals in self.models:
            score, own = scores[place[rows]], fold[place[rows]]
            scored, varies = ~rows_with_gaps(score), np.zeros(len(rows), bool)
            for number in np.unique(own[scored]):
                inside = scored & (own == number)
                varies[inside] = (sd := score[inside].std(axis=0)).all()
                score[inside] = (score[inside] - score[inside].mean(axis=0)) / np.where(sd > 0, sd, 1)
            events += self.outcome.take(rows[scored]).events
            if varies.any():  # a fold that selected nothing adds to the events alone
                stepped = with_score_steps(terms[varies], measured, columns, score[varies])
                found = partial_correlation(score[varies], residuals[varies], stepped, own[varies])
                total += np.nan_to_num(found.value / found.se) * np.sqrt(self.outcome.take(rows[varies]).events)
        return float(total / np.sqrt(max(events, 1)))


def _evaluate(
    final: Fit,
    number: int,
    passes: Sequence[_Pass],
    comparators: Sequence[SignatureModel],
    options: EvaluationOptions,
) -> Evaluation:
    dataset = final.trainer.dataset
    cohort, rows = dataset.cohorts[number], dataset.rows_of(number)
    others, own, notes = comparator_scores(comparators, cohort), [], []
    for each in passes:
        scored, own_reference = each.scored.take(rows), bool(each.own_reference[rows].any())
        own.append(replace(scored, comparators={**scored.comparators, **others}, own_reference=own_reference))
    if empty := float(np.mean([each.had_no_genes[rows] for each in passes])):
        text = (
            f"{empty:.0%} of the held-out scores in {cohort.name} count as chance: no genes were selected without "
            "those samples."
        )
        notes.append(Note("counted_as_chance", text, "serious"))
    if unscored := int(np.any([~scored.is_scored for scored in own], axis=0).sum()):
        text = (
            f"{unscored:,} of the {len(rows):,} samples of {cohort.name} could not be scored when held out, and take "
            "no part in the test. They have too few of the genes chosen without them, or no reference."
        )
        notes.append(Note("not_scored", text, "serious"))
    too_few = "shares too few genes with the other cohorts" if unscored == len(rows) else ""
    too_few = too_few or ("lacks the genes that carry the signal" if number in final.without_signal else "")
    evaluation = evaluate(cohort, dataset.outcomes_of(number), own, "held-out", options, too_few_genes=too_few)
    return allowing_for_look_alikes(replace(evaluation, notes=(*evaluation.notes, *notes)), dataset, number)


def _overlap(lists: Sequence[Ints]) -> float:
    sets = [set(genes.tolist()) for genes in lists]
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in combinations(sets, 2)]))
