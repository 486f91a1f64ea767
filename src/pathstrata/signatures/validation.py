"""A finished model judged in other cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.stored import model_values
from pathstrata.dataset.covariates import covariate_tables
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.description import DataDescription, describe_data
from pathstrata.errors import InputError, listing
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.parameters.signatures import SignatureParameters, ValidationParameters
from pathstrata.signatures.calibrating import usual_horizon
from pathstrata.signatures.checks import require_class
from pathstrata.signatures.correlates import score_by_covariate
from pathstrata.signatures.evaluation import Evaluation, EvaluationOptions, Role, evaluate
from pathstrata.signatures.figures import figure_rows, metrics_of, performance_table
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.folds import make_folds
from pathstrata.signatures.measures import Scored
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.nulls import NullTest, random_signature_test
from pathstrata.signatures.scoring import assess, comparator_scores
from pathstrata.signatures.training import Trainer

SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class ValidationAnalysis:
    """`random` sets the model against random signatures in the validation cohorts. `overlap` is with its rivals."""

    model: SignatureModel
    dataset: Dataset
    options: EvaluationOptions
    parameters: ValidationParameters
    evaluations: tuple[Evaluation, ...]
    random: NullTest | None
    overlap: pd.DataFrame

    def evaluations_of(self, role: Role) -> list[Evaluation]:
        return [evaluation for evaluation in self.evaluations if evaluation.role == role]

    def figures_of(self, role: Role) -> dict[str, float]:
        """The primary outcome over all cohorts in that role; empty if none could be judged."""
        metrics = metrics_of(self.evaluations_of(role), self.dataset.outcomes[0].name)
        row = figure_rows(metrics)[-1] if metrics else {}
        return {name: value for name, value in row.items() if name not in ("cohort", "outcome")}

    @property
    def pooled(self) -> dict[str, float]:
        return self.figures_of("validation")

    @property
    def performance(self) -> pd.DataFrame:
        """A row per role, outcome and cohort, and a pooled one where there are several cohorts."""
        return performance_table(self.evaluations)

    @cached_property
    def data(self) -> DataDescription:
        dataset, trained = self.dataset, {e.cohort for e in self.evaluations if e.role != "validation"}
        training = {source for c, source in zip(dataset.cohorts, dataset.sources, strict=True) if c.name in trained}
        roles = {source: "training" if source in training else "validation" for source in dataset.sources}
        return describe_data(
            dataset.cohorts,
            dataset.exclusions,
            dataset.findings,
            dataset.outcome_spec,
            self.options.adjust,
            dataset.sources,
            roles,
        )

    @cached_property
    def correlates(self) -> pd.DataFrame:
        """The held-out and validation scores against age, sex, stage, grade, histology and the covariates."""
        cohorts, tables = {cohort.name: cohort for cohort in self.dataset.cohorts}, []
        for each in self.evaluations:
            if each.role != "training" and len(each.predictions):
                score = each.predictions.drop_duplicates("sample").set_index("sample")["score"]
                tables.append(score_by_covariate(cohorts[each.cohort], score, self.options.adjust))
        return pd.DataFrame([row for table in tables for row in table.to_dict("records")])

    @property
    def validated(self) -> bool:
        """Whether the score holds in the validation cohorts, given the covariates where their effect is known."""
        name, no_effect = ("gain", 0) if self.dataset.outcome_spec.target else ("hazard_ratio_adjusted", 1)
        return self.validated_alone and not self.pooled.get(f"{name}_lower", np.nan) <= no_effect

    @property
    def validated_alone(self) -> bool:
        """Whether the score goes with the outcome in the validation cohorts, the right way round."""
        pooled = self.pooled
        return bool(
            pooled and pooled["z"] > 0 and pooled["p_value"] <= SIGNIFICANCE and not pooled.get("hazard_ratio", 1) < 1
        )

    @property
    def signal(self) -> bool:
        return self.validated


def analyse_validation(
    model: SignatureModel,
    cohorts: Sequence[Cohort],
    outcome_spec: OutcomeSpec,
    parameters: ValidationParameters,
    adjust: tuple[str, ...],
    stratify: str | None,
    comparators: Sequence[SignatureModel],
) -> ValidationAnalysis:
    """Samples that the model was trained on are left out. A cohort of nothing else is shown as training data."""
    if not model.genes:
        raise InputError("This model has no genes, as none passed the thresholds. There is nothing to validate.")
    dataset = Dataset.of([_without_training_samples(model, cohort, outcome_spec) for cohort in cohorts], outcome_spec)
    dataset = dataset.stratified(stratify)
    require_class(dataset)
    covariate_tables(dataset.cohorts, adjust)
    own_horizon = model.calibration.horizon if model.calibration and _is_made_for(model, dataset.outcomes[0]) else None
    options = EvaluationOptions(adjust, choose_horizon(dataset, parameters.horizon or own_horizon), parameters.seed)
    roles: list[Role] = [
        "training" if model.was_trained_on(cohort).any() else "validation" for cohort in dataset.cohorts
    ]
    evaluations = evaluate_model(model, dataset, roles, options, comparators)
    if not any(evaluation.metrics for evaluation in evaluations):
        raise InputError(" ".join(caveat for evaluation in evaluations for caveat in evaluation.caveats))
    random = against_random(model, dataset, evaluations, parameters)
    return ValidationAnalysis(
        model, dataset, options, parameters, tuple(evaluations), random, overlap_table(model, comparators)
    )


def choose_horizon(dataset: Dataset, wanted: float | None) -> float | None:
    """None for a class, and for times that are not in one unit."""
    primary = dataset.outcomes[0]
    if not isinstance(primary, Endpoint) or not primary.events or dataset.time_unit_conflict():
        return None
    return wanted or usual_horizon(primary) or None


def evaluate_model(
    model: SignatureModel,
    dataset: Dataset,
    roles: Sequence[Role],
    options: EvaluationOptions,
    comparators: Sequence[SignatureModel] = (),
) -> list[Evaluation]:
    with progress.step("Evaluating the signature" if roles else None):
        return [
            evaluate_cohort(model, dataset.cohorts[n], dataset.outcomes_of(n), role, options, comparators)
            for n, role in enumerate(roles)
        ]


def evaluate_cohort(
    model: SignatureModel,
    cohort: Cohort,
    outcomes: Sequence[Outcome],
    role: Role,
    options: EvaluationOptions,
    comparators: Sequence[SignatureModel] = (),
) -> Evaluation:
    try:
        coverage = model.coverage(cohort)
    except InputError as error:
        return Evaluation(cohort.name, role, caveats=(f"{cohort.name} could not be scored. {error}",))
    table = cohort.gene_values(model.collapse)
    found = assess(model, table, table, options.horizon)
    if np.isnan(found.score).all():
        return Evaluation(
            cohort.name, role, caveats=(f"{cohort.name} has too few samples to standardise the genes with.",)
        )
    risk = found.risk if _is_made_for(model, outcomes[0]) else np.full(len(found.risk), np.nan)
    scored = Scored(
        found.score,
        found.high,
        risk,
        np.zeros(len(risk), np.intp),
        comparator_scores(comparators, cohort),
        not found.platform,
    )
    evaluation = evaluate(cohort, outcomes, [scored], role, options, model_values(table, model.weights.index.tolist()))
    low = coverage.startswith("Low")
    own_reference = [
        f"{cohort.name} is unlike the training data, so it serves as its own reference for groups and risks."
    ]
    notes = [coverage] * (not low) + own_reference * bool(model.calibration and not found.platform)
    return replace(evaluation, notes=(*notes, *evaluation.notes), caveats=(*[coverage] * low, *evaluation.caveats))


def against_random(
    model: SignatureModel, dataset: Dataset, evaluations: Sequence[Evaluation], parameters: ValidationParameters
) -> NullTest | None:
    """The random signatures learn their signs in these cohorts, each without the samples that it then scores."""
    usable = [
        n for n, e in enumerate(evaluations) if e.role == "validation" and metrics_of([e], dataset.outcomes[0].name)
    ]
    if not usable or not parameters.random_signatures:
        return None
    dataset = dataset.part(usable)
    trainer = Trainer(dataset, None, SignatureParameters(random_signatures=parameters.random_signatures))
    rng = np.random.default_rng(parameters.seed)
    folds = make_folds(dataset, parameters.folds, 1, rng)
    signs = {split: Fit(trainer, folds.fold[0] != split[1]).signs() for split in folds.splits}
    genes = locate_genes(model.weights.index, trainer.genes)
    scores = np.concatenate([evaluations[number].predictions["score"] for number in usable])
    rows, first = np.unique(genes, return_index=True)
    return random_signature_test(
        trainer, rows[rows >= 0], model.weights.to_numpy()[first[rows >= 0]], folds, signs, [scores], rng
    )


def overlap_table(model: SignatureModel, comparators: Sequence[SignatureModel]) -> pd.DataFrame:
    rows = []
    for comparator in comparators:
        found = locate_genes(comparator.weights.index, model.weights.index)
        shared = model.weights.iloc[found[found >= 0]]
        pathways = [name for name in comparator.pathways if name in model.pathways]
        rows.append(
            {
                "signature": comparator.name,
                "genes": len(comparator.genes),
                "shared_genes": len(shared),
                "same_sign": int(np.sum(shared.to_numpy() * comparator.weights.to_numpy()[found >= 0] > 0)),
                "shared_pathways": len(pathways),
                "pathways_same_sign": sum(model.pathways[name] == comparator.pathways[name] for name in pathways),
                "which_genes": ", ".join(sorted(shared.index)),
                "which_pathways": ", ".join(pathways),
            }
        )
    return pd.DataFrame(rows)


def _is_made_for(model: SignatureModel, outcome: Outcome) -> bool:
    """Whether the model's absolute risk is a risk of this outcome, on its scale of time."""
    if isinstance(outcome, Endpoint):
        known = model.calibration
        if known is None or known.in_years != outcome.in_years or not outcome.events:
            return False
        # Where no unit is named, times of another size are probably in another.
        same_unit = (
            known.in_years or (known.median_time or 0) / 3 < np.nanmedian(outcome.time) < (known.median_time or 0) * 3
        )
        return bool(same_unit) and [name.casefold() for name in model.survival[:1]] == [outcome.name.casefold()]
    return "=".join(model.target or ()).casefold() == outcome.name.casefold()


def _without_training_samples(model: SignatureModel, cohort: Cohort, outcome_spec: OutcomeSpec) -> Cohort:
    seen = model.was_trained_on(cohort)
    if not seen.any() or not outcome_spec.read(cohort)[0].take(~seen).events:
        return cohort
    note = f"{seen.sum():,} samples that the model was trained on were left out: {listing(cohort.samples[seen])}."
    return cohort.view(~seen).annotated(notes=[note], left_out=[("the model was trained on it", int(seen.sum()))])
