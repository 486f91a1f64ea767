"""Scores set against the outcomes of one cohort. Their sign is never refitted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, measured_genes, model_values
from pathstrata.dataset.clinical_variables import Placed
from pathstrata.dataset.covariates import Covariates
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.registers import training_patients
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.outcomes.calibration import Predictions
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
from pathstrata.signatures.side_by_side import measure_side_by_side
from pathstrata.stats.estimate import Estimate
from pathstrata.wording import joined, reasons_text


@dataclass(frozen=True)
class EvaluationOptions:
    outcome_spec: OutcomeSpec
    covariates: Covariates
    horizon: float | None
    seed: int

    @property
    def adjust(self) -> tuple[str, ...]:
        return self.covariates.names


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One cohort. `metrics` has each outcome that it could judge, and `notes` say why it could not, or not as usual."""

    cohort: str
    role: Role
    notes: tuple[Note, ...] = ()
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: Floats | None = None  # of the first pass
    metrics: tuple[CohortMetrics, ...] = ()
    why_untested: str = ""  # what keeps it from testing the primary outcome, to follow its name: "has no stage"
    genes_measured: int | None = None  # of the one model that scored it
    lacks_genes: bool = False  # too many of them to test it
    side_by_side: Mapping[str, CohortMetrics] = field(default_factory=dict)  # for the primary outcome, by model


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
    table = cohort.gene_values(model.collapse)
    values = model_values(table, model.gene_names)
    measured = measured_genes(values)
    too_few = model.too_few_genes(measured)
    model.require_direction(cohort)
    try:
        notes = [model.coverage(cohort)]
    except InputError as error:
        note = Note("not_scored", f"{cohort.name} could not be scored. {error}", "serious")
        return Evaluation(cohort.name, role, (note,), why_untested=too_few)
    found = assess(model, table, table, options.horizon)
    if not found.is_scored.any():
        why = "has too few samples to standardise the genes with"
        return Evaluation(
            cohort.name, role, (Note("not_scored", f"{cohort.name} {why}.", "serious"),), why_untested=why
        )
    if model.calibration and not found.platform and role != "training":
        text = f"{cohort.name} is unlike the training data, {model.calibration.OWN_REFERENCE}."
        notes.append(Note("own_reference", text))
    if (withheld := np.isnan(found.group) & found.is_scored).any() and role != "training":
        reasons = reasons_text(pd.Series(np.broadcast_to(found.reason, withheld.shape)[withheld]))
        gives = options.outcome_spec.CALIBRATION.GIVES
        text = f"The model gives {withheld.sum():,} samples of {cohort.name} a score, but no {gives}: {reasons}."
        notes.append(Note("groups_withheld", text))
    risk = found.risk if gives_risk_of(model, outcomes[0]) else np.full(found.risk.shape, np.nan)
    others, fold = comparator_scores(comparators, cohort), np.zeros(len(risk), np.intp)
    placed = Placed.of(model.combined.variables, cohort) if model.combined else None
    if placed and role != "training" and (lacking := placed.reason[placed.reason != ""]).size:
        text = f"{len(lacking):,} patients of {cohort.name} have no combined score: {reasons_text(pd.Series(lacking))}."
        notes.append(Note("no_combined_score", text))
    combined = assess_combined(model, placed.weights if placed else None, found, options.horizon)
    scored = Scored(
        found.score, found.group, risk, fold, others, bool(model.calibration) and not found.platform, combined
    )
    evaluation = evaluate(cohort, outcomes, [scored], role, options, values, too_few)
    return replace(
        evaluation, notes=(*notes, *evaluation.notes), genes_measured=int(measured.sum()), lacks_genes=bool(too_few)
    )


def evaluate(
    cohort: Cohort,
    outcomes: Sequence[Outcome],
    passes: Sequence[Scored],
    role: Role,
    options: EvaluationOptions,
    gene_values: Floats | None = None,
    too_few_genes: str = "",
) -> Evaluation:
    """There is a pass for each repeat of the folds. Their risk is that of the first outcome."""
    covariates, lacking = options.covariates.table(cohort), options.covariates.lacked_by(cohort)
    is_scored = np.all([scored.is_scored for scored in passes], axis=0)
    notes, metrics, reasons, side_by_side = [], [], [], dict[str, CohortMetrics]()
    for number, whole in enumerate(outcomes):
        rows = whole.known & is_scored
        if not (outcome := whole.take(rows)).events:
            reasons.append(f"has {outcome.lacking()} of {outcome.label}" if is_scored.any() else too_few_genes)
            text = f"{cohort.name} {reasons[-1]}, so that cannot be judged there."
            notes += [Note("not_judged", text, "serious")] if is_scored.any() else []
            continue
        genes = None if gene_values is None else gene_values[:, rows]
        is_adjustable = bool(options.adjust) and not lacking
        setting = Setting(cohort, rows, role, covariates[rows], is_adjustable, genes, options.horizon, options.seed)
        if is_adjustable and (events := outcome.take(setting.adjustable).events) < 2:
            reasons.append(f"has {outcome.information(events)} among those with {joined(options.adjust)}")
        else:
            reasons.append(too_few_genes or lacking)
        own = [(replace(scored, risk=scored.risk * np.nan) if number else scored).take(rows) for scored in passes]
        if not (number or too_few_genes):
            side_by_side = measure_side_by_side(outcome, own, setting)
        prepared, remarks = outcome.prepared(own, setting)
        measures = over_repeats([outcome.measure(each, setting) | _comparisons(each, outcome) for each in prepared])
        has_folds, detail = prepared[0].has_folds, outcome.detail(prepared, setting)
        measures, is_fair = widened(measures) if has_folds else measures, role == "training" or not reasons[-1]
        adjustable = outcome.take(setting.adjustable) if is_adjustable else None
        metrics.append(CohortMetrics(cohort.name, role, outcome, measures, has_folds, detail, is_fair, adjustable))
        notes += remarks
    tables = [pd.DataFrame({"sample": cohort.samples, **options.outcome_spec.table(scored)}) for scored in passes]
    for table, scored in zip(tables, passes, strict=True):
        if side_by_side and scored.combined:
            table[["clinic_score", "combined_score"]] = scored.combined.score
            table[["clinic_risk", "combined_risk"]] = np.where(np.isnan(scored.risk), np.nan, scored.combined.risk)
    if role == "held-out":
        tables = [table.assign(repeat=n + 1, fold=passes[n].fold + 1) for n, table in enumerate(tables)]
    predictions = pd.concat(tables, ignore_index=True)
    found = Evaluation(cohort.name, role, tuple(notes), predictions, passes[0].score, tuple(metrics), reasons[0])
    return replace(found, side_by_side=side_by_side)


def allowing_for_look_alikes(evaluation: Evaluation, dataset: Dataset, number: int) -> Evaluation:
    """With errors widened by the design effect of the groups that share an outcome and much of their profile."""
    rows, outcome = dataset.rows_of(number), dataset.outcomes_of(number)[0]
    groups = pd.MultiIndex.from_arrays([dataset.patients[rows], dataset.outcome_ranks[rows]]).factorize()[0]
    if evaluation.scores is None or groups.max() + 1 == len(rows):
        return evaluation
    scores = pd.DataFrame(evaluation.scores)
    terms = ((scores - scores.mean()) * outcome.plain_residuals()).sum(axis=1).to_numpy()
    terms = terms - terms.mean()
    factor = np.sqrt(max(1, np.sum(np.bincount(groups, terms) ** 2) / max(terms @ terms, 1e-300)))

    def wider(each: CohortMetrics) -> CohortMetrics:
        return replace(each, measures=widened(each.measures, factor))

    side_by_side = {name: wider(each) for name, each in evaluation.side_by_side.items()}
    return replace(evaluation, metrics=tuple(map(wider, evaluation.metrics)), side_by_side=side_by_side)


def assess(model: SignatureModel, table: pd.DataFrame, reference: pd.DataFrame, horizon: float | None) -> Assessment:
    """As `predict` does. The reference is used only if the model needs one: to standardise, or for unlike data."""
    nothing = np.full((table.shape[1], len(model.output_names) or 1), np.nan)
    found = model.assess(table, None, horizon) if model.calibration else Assessment(nothing, nothing[:, 0], nothing)
    if found.platform or not model.genes or reference.shape[1] < FEWEST_TO_STANDARDISE:
        return found
    return model.assess(table, reference, horizon)


def assess_combined(
    model: SignatureModel, placed: Floats | None, found: Assessment, horizon: float | None
) -> Predictions:
    """The clinic alone, and the genes with it; NaN throughout for a model that has no clinical variables."""
    if model.combined and model.calibration and placed is not None:
        return model.combined.assess(placed, found, model.calibration, horizon)
    nothing = np.full((len(found.group), 2), np.nan)
    return Predictions(nothing, found.group, nothing)


def comparator_scores(comparators: Sequence[SignatureModel], cohort: Cohort) -> Mapping[str, Floats]:
    """Each one's scores, with none for the samples that it was trained on."""
    scores = {}
    for model in comparators:
        table = cohort.gene_values(model.collapse)
        scores[model.name] = np.where(
            training_patients(model, cohort)[:, None], np.nan, assess(model, table, table, None).score
        )
    return scores


def gives_risk_of(model: SignatureModel, outcome: Outcome) -> bool:
    """Whether the model's absolute risk is a risk of this outcome, on its scale."""
    spec = model.outcome_spec
    is_own = spec is not None and spec.is_same_as(outcome)
    return is_own and model.calibration is not None and model.calibration.applies_to(outcome)


def require_same_outputs(models: Iterable[SignatureModel], outcome_spec: OutcomeSpec) -> None:
    for model in models:
        if (has := model.output_names) != (needs := outcome_spec.output_names):
            raise InputError(
                f"{model.name} has scores for {', '.join(has) or 'one outcome'}, and {outcome_spec} needs them for "
                f"{', '.join(needs) or 'one'}. Give another model or outcome."
            )


def _comparisons(scored: Scored, outcome: Outcome) -> Measures:
    """Each comparator's and panel's metric, and our lead over it, on the samples that both scored."""
    measures: Measures = {}
    ours: dict[bytes, Estimate] = {}
    for kind, lead, scores in (("comparator", "lead", scored.comparators), ("panel", "loss", scored.panels)):
        for name, score in scores.items():
            theirs, gaps = outcome.discrimination(score, scored.fold), np.isnan(score)
            if (key := gaps.tobytes()) not in ours:
                ours[key] = outcome.discrimination(np.where(gaps, np.nan, scored.score), scored.fold)
            measures[kind, name], measures[lead, name] = theirs, ours[key].minus(theirs)
    return measures
