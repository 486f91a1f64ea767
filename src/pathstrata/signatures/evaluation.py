"""Scores set against the outcomes of one cohort. Their sign is never refitted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, model_values
from pathstrata.dataset.covariates import absent_covariates, covariate_tables
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.outcomes.metrics import (
    CohortMetrics,
    Measures,
    Performance,
    Role,
    Scored,
    Setting,
    over_repeats,
    widened,
)
from pathstrata.signatures.model import Assessment, SignatureModel


@dataclass(frozen=True)
class EvaluationOptions:
    outcome_spec: OutcomeSpec
    adjust: tuple[str, ...]
    horizon: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One cohort. `metrics` has each outcome that it could judge, and `notes` say why it could not, or not as usual."""

    cohort: str
    role: Role
    notes: tuple[Note, ...] = ()
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: Floats | None = None  # of the first pass
    metrics: tuple[CohortMetrics, ...] = ()


def performance(evaluations: Iterable[Evaluation], outcome: Outcome, role: Role) -> Performance:
    own = [each for e in evaluations if e.role == role for each in e.metrics if each.outcome.name == outcome.name]
    return Performance(outcome, role, own)


def evaluate_model(
    model: SignatureModel,
    cohort: Cohort,
    outcomes: Sequence[Outcome],
    role: Role,
    options: EvaluationOptions,
    comparators: Sequence[SignatureModel] = (),
) -> Evaluation:
    try:
        notes = [model.coverage(cohort)]
    except InputError as error:
        return Evaluation(
            cohort.name, role, (Note("not_scored", f"{cohort.name} could not be scored. {error}", "serious"),)
        )
    table = cohort.gene_values(model.collapse)
    found = assess(model, table, table, options.horizon)
    if not found.is_scored.any():
        text = f"{cohort.name} has too few samples to standardise the genes with."
        return Evaluation(cohort.name, role, (Note("not_scored", text, "serious"),))
    if model.calibration and not found.platform:
        text = f"{cohort.name} is unlike the training data, so it serves as its own reference for groups and risks."
        notes.append(Note("own_reference", text))
    risk = found.risk if gives_risk_of(model, outcomes[0]) else np.full(found.risk.shape, np.nan)
    others, fold = comparator_scores(comparators, cohort), np.zeros(len(risk), np.intp)
    scored = Scored(found.score, found.group, risk, fold, others, own_reference=not found.platform)
    evaluation = evaluate(cohort, outcomes, [scored], role, options, model_values(table, model.gene_names))
    return replace(evaluation, notes=(*notes, *evaluation.notes))


def evaluate(
    cohort: Cohort,
    outcomes: Sequence[Outcome],
    passes: Sequence[Scored],
    role: Role,
    options: EvaluationOptions,
    gene_values: Floats | None = None,
) -> Evaluation:
    """There is a pass for each repeat of the folds. Their risk is that of the first outcome."""
    absent = absent_covariates(cohort, options.adjust)
    notes = [
        Note(
            "covariate_absent",
            f"{cohort.name} has no {name}, so it cannot show what the score adds to that.",
            "serious",
        )
        for name in absent
    ]
    (covariates,) = covariate_tables([cohort], [name for name in options.adjust if name not in absent])
    metrics = []
    for number, whole in enumerate(outcomes):
        rows = whole.known & passes[0].is_scored
        if not (outcome := whole.take(rows)).events:
            text = f"{cohort.name} has {outcome.lacking()} of {outcome.name}, so that cannot be judged there."
            notes.append(Note("not_judged", text, "serious"))
            continue
        genes = None if gene_values is None else gene_values[:, rows]
        setting = Setting(cohort, rows, role, covariates[rows], not absent, genes, options.horizon, options.seed)
        own = [(replace(scored, risk=scored.risk * np.nan) if number else scored).take(rows) for scored in passes]
        prepared, remarks = outcome.prepared(own, setting)
        measures = over_repeats([outcome.measure(each, setting) | _comparisons(each, outcome) for each in prepared])
        has_folds, detail = prepared[0].has_folds, outcome.detail(prepared, setting)
        metrics.append(
            CohortMetrics(cohort.name, role, outcome, widened(measures) if has_folds else measures, has_folds, detail)
        )
        notes += remarks
    tables = [pd.DataFrame({"sample": cohort.samples, **options.outcome_spec.table(scored)}) for scored in passes]
    if role == "held-out":
        tables = [table.assign(repeat=n + 1, fold=passes[n].fold + 1) for n, table in enumerate(tables)]
    return Evaluation(
        cohort.name, role, tuple(notes), pd.concat(tables, ignore_index=True), passes[0].score, tuple(metrics)
    )


def assess(model: SignatureModel, table: pd.DataFrame, reference: pd.DataFrame, horizon: float | None) -> Assessment:
    """As `predict` does. The reference is used only if the model needs one: to standardise, or for unlike data."""
    nothing = np.full((table.shape[1], len(model.output_names) or 1), np.nan)
    found = model.assess(table, None, horizon) if model.calibration else Assessment(nothing, nothing[:, 0], nothing)
    unlike = np.isnan(found.group)
    if not (model.genes and unlike.any() and reference.shape[1] >= FEWEST_TO_STANDARDISE):
        return found
    relative = model.assess(table, reference, horizon)
    group, risk = np.where(unlike, relative.group, found.group), np.where(unlike[:, None], relative.risk, found.risk)
    return Assessment(relative.score, group, risk, found.platform)


def comparator_scores(comparators: Sequence[SignatureModel], cohort: Cohort) -> Mapping[str, Floats]:
    """Each one's scores, with none for the samples that it was trained on."""
    scores = {}
    for model in comparators:
        table = cohort.gene_values(model.collapse)
        scores[model.name] = np.where(
            model.was_trained_on(cohort)[:, None], np.nan, assess(model, table, table, None).score
        )
    return scores


def gives_risk_of(model: SignatureModel, outcome: Outcome) -> bool:
    """Whether the model's absolute risk is a risk of this outcome, on its scale."""
    spec = model.outcome_spec
    is_own = spec is not None and str(spec.primary).casefold() == outcome.name.casefold()
    return is_own and model.calibration is not None and model.calibration.applies_to(outcome)


def require_same_outputs(models: Iterable[SignatureModel], outcome_spec: OutcomeSpec) -> None:
    for model in models:
        if (has := model.output_names) != (needs := outcome_spec.output_names):
            raise InputError(
                f"{model.name} has scores for {', '.join(has) or 'one outcome'}, and {outcome_spec} needs them for "
                f"{', '.join(needs) or 'one'}. Give another model or outcome."
            )


def _comparisons(scored: Scored, outcome: Outcome) -> Measures:
    """Each comparator's metric, and our lead over it, on the samples that both scored."""
    measures: Measures = {}
    for name, score in scored.comparators.items():
        theirs = outcome.discrimination(score, scored.fold)
        ours = outcome.discrimination(np.where(np.isnan(score), np.nan, scored.score), scored.fold)
        measures["comparator", name], measures["lead", name] = theirs, ours.minus(theirs)
    return measures
