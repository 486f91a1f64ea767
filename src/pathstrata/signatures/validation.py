"""A finished model judged in other cohorts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, get_args

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import locate_genes
from pathstrata.dataset.cohort_axes import cohort_names
from pathstrata.dataset.covariates import Covariates
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.description import MOST_LEVELS, DataDescription, describe_data, usual_columns
from pathstrata.dataset.registers import training_patients
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note, with_severity
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.outcomes.exhibits import Exhibit
from pathstrata.outcomes.metrics import SIGNIFICANCE, Performance, Role
from pathstrata.parameters import SignatureParameters, ValidationParameters
from pathstrata.signatures.evaluation import (
    Evaluation,
    EvaluationOptions,
    allowing_for_look_alikes,
    evaluate_model,
    gives_risk_of,
    performance,
    require_same_outputs,
)
from pathstrata.signatures.explanations import Explanation, explanations
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.resampling import NullTest, make_folds, random_signature_test
from pathstrata.signatures.screening import gene_signs
from pathstrata.signatures.side_by_side import SideBySide
from pathstrata.signatures.training import Trainer
from pathstrata.signatures.treatment import treatment_by_score
from pathstrata.stats.association import rank_association
from pathstrata.stats.estimate import Estimate, normal_p
from pathstrata.stats.splines import with_curves
from pathstrata.treatment.interaction import Treatment

_CORRELATES = ["cohort", "variable", "level", "samples", "median_score", "spearman", "p_value"]


@dataclass(frozen=True, eq=False, repr=False)
class ValidationAnalysis:
    """`random` sets the model against random signatures in the validation cohorts. `overlap` is with comparators."""

    model: SignatureModel
    dataset: Dataset
    options: EvaluationOptions
    parameters: ValidationParameters
    evaluations: tuple[Evaluation, ...]
    random: NullTest | None
    overlap: pd.DataFrame
    treatment: Treatment | None = field(default=None, kw_only=True)

    @property
    def outcome(self) -> Outcome:
        """The primary one."""
        return self.dataset.outcomes[0]

    def evaluations_of(self, role: Role) -> list[Evaluation]:
        return [evaluation for evaluation in self.evaluations if evaluation.role == role]

    def performance_of(self, role: Role, outcome: Outcome | None = None) -> Performance:
        return self._performances[role, (outcome or self.outcome).name]

    @cached_property
    def _performances(self) -> dict[tuple[Role, str], Performance]:
        """Those that have any cohort come in the order of the evaluations."""
        outcomes = {outcome.name: outcome for outcome in self.dataset.outcomes}
        keys = [(each.role, each.outcome.name) for evaluation in self.evaluations for each in evaluation.metrics]
        keys += [(role, name) for role in get_args(Role) for name in outcomes]
        sources = {cohort.name: self.source_of(cohort.name) for cohort in self.dataset.cohorts}
        return {
            (role, name): replace(performance(self.evaluations, outcomes[name], role), sources=sources)
            for role, name in keys
        }

    @cached_property
    def side_by_side(self) -> dict[Role, SideBySide]:
        """The clinic, the genes and both, in each role that could compare them."""
        found = {}
        for role in get_args(Role):
            if cohorts := [each.side_by_side for each in self.evaluations_of(role) if each.side_by_side]:
                whole = self.performance_of(role)
                models = {name: replace(whole, cohorts=[own[name] for own in cohorts]) for name in cohorts[0]}
                found[role] = SideBySide(models, self.options.horizon)
        return found

    def overall(self, role: Role) -> dict[str, float]:
        """The primary outcome's measures over all cohorts in that role; empty if none could judge it."""
        return self.performance_of(role).overall

    @property
    def pooled(self) -> dict[str, float]:
        return self.overall("validation")

    @property
    def performance(self) -> pd.DataFrame:
        """A row per role, outcome and cohort, and a pooled one where there are several cohorts."""
        return pd.DataFrame([{"role": each.role, **row} for each in self._performances.values() for row in each.rows])

    @property
    def validated(self) -> bool:
        """Whether the score holds in the validation cohorts, given the covariates."""
        added = self.outcome.ADDED_VALUE
        adds = not self.options.adjust or self.pooled.get(f"{added.key}_lower", np.nan) > added.chance
        return self.performance_of("validation").is_tested and self.validated_alone and adds

    @property
    def validated_alone(self) -> bool:
        """Whether the score goes with the outcome in the validation cohorts, the right way round."""
        pooled, effect = self.pooled, self.outcome.EFFECT
        is_reversed = effect is not None and pooled.get(effect.key, np.nan) < effect.chance
        if not any(each.metrics and not each.lacks_genes for each in self.evaluations_of("validation")):
            return False
        return bool(pooled and pooled["z"] > 0 and pooled["p_value"] <= SIGNIFICANCE and not is_reversed)

    @property
    def signal(self) -> bool:
        return self.validated

    def source_of(self, cohort: str) -> str:
        """The cohort, as it was given, that a stratum is part of."""
        return self.dataset.sources[[each.name for each in self.dataset.cohorts].index(cohort)]

    def tested_in(self, role: Role) -> list[str]:
        """The cohorts, as they were given, that the pooled figures come from."""
        return list(self.performance_of(role).by_source())

    def metric_by_cohort(self, role: Role, measure: str = "") -> dict[str, Estimate]:
        """The metric, or another measure, in each of those, with its strata together."""
        key = measure or self.outcome.METRIC.key
        found = {name: own.estimate(key) for name, own in self.performance_of(role).by_source().items()}
        return {name: each for name, each in found.items() if not np.isnan(each.value)}

    def untested(self, role: Role) -> dict[str, str]:
        """Each cohort in that role that could not test the primary outcome, with what to say of it."""
        own = [(self.source_of(each.cohort), each.why_untested) for each in self.evaluations_of(role)]
        return {source: why for source, why in own if (source, "") not in own}

    @cached_property
    def explanations(self) -> list[Explanation]:
        """The clinical columns that account for what was found: in validation if it holds there, else held out."""
        if not (self.validated or self.signal):
            return []
        evidence = self.evaluations_of("validation" if self.validated else "held-out")
        return explanations(self.dataset, [each for each in evidence if not each.why_untested], self.options)

    @property
    def trained_on(self) -> list[int]:
        """The positions of the cohorts that trained the model."""
        trained = {evaluation.cohort for evaluation in self.evaluations if evaluation.role != "validation"}
        return [number for number, cohort in enumerate(self.dataset.cohorts) if cohort.name in trained]

    # Only a report needs the rest.

    @cached_property
    def data(self) -> DataDescription:
        dataset = self.dataset
        training = {dataset.sources[number] for number in self.trained_on}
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
    def outcome_overview(self) -> list[Exhibit]:
        return [
            each for outcome in self.dataset.outcomes for each in outcome.overview(cohort_names(self.dataset.cohorts))
        ]

    @cached_property
    def covariate_terms(self) -> list[str]:
        tables = map(self.options.covariates.table, self.dataset.cohorts)
        return [str(name) for table in tables for name in with_curves(table, self.outcome.events)]

    @cached_property
    def lacks_genes(self) -> bool:
        """Whether some cohort does not measure all of the model's."""
        tables = (cohort.gene_values(self.model.collapse) for cohort in self.dataset.cohorts)
        return any((locate_genes(self.model.gene_names, table.index) < 0).any() for table in tables)

    @cached_property
    def correlates(self) -> pd.DataFrame:
        """The held-out and validation scores against age, sex, stage, grade, histology and the covariates.

        A number has Spearman's correlation. A category has each level's median score, and the Kruskal-Wallis P.
        """
        cohorts, outputs, rows = {cohort.name: cohort for cohort in self.dataset.cohorts}, self.model.output_names, []
        for each in self.evaluations:
            if each.role == "training" or each.scores is None:
                continue
            cohort = cohorts[each.cohort]
            scores = pd.DataFrame(each.scores, cohort.samples, outputs or None).dropna()
            for (output, score), (name, found) in product(
                scores.items(), usual_columns([cohort], self.options.adjust).items()
            ):
                about = {"output": output, "cohort": cohort.name, "variable": name}
                rows += [about | row for row in _compared(score, found[cohort.name][score.index])]
        return pd.DataFrame(rows, columns=["output", *_CORRELATES] if outputs else _CORRELATES)


def analyse_validation(
    model: SignatureModel,
    cohorts: Sequence[Cohort],
    outcome_spec: OutcomeSpec,
    parameters: ValidationParameters,
    adjust: tuple[str, ...],
    stratify: str | None,
    comparators: Sequence[SignatureModel],
    treatment: str | None = None,
) -> ValidationAnalysis:
    """Samples that the model was trained on are left out. A cohort of nothing else is shown as training data."""
    if not model.genes:
        raise InputError("This model has no genes, as none passed the thresholds. There is nothing to validate.")
    require_same_outputs([model, *comparators], outcome_spec)
    unseen, was_seen = zip(*(_without_training_samples(model, each, outcome_spec) for each in cohorts), strict=True)
    dataset = (unsplit := Dataset.of(unseen, outcome_spec)).stratified(stratify, adjust)
    own_horizon = model.calibration.horizon if model.calibration and gives_risk_of(model, dataset.outcomes[0]) else None
    covariates = Covariates.read(dataset.cohorts, adjust, dataset.sources)
    is_off = model.calibration and dataset.outcomes[0].contradicts_unit_of(model.calibration)
    horizon = None if is_off else dataset.horizon(parameters.horizon or own_horizon)
    options = EvaluationOptions(outcome_spec, covariates, horizon, parameters.seed)
    trained_on = {cohort.name for cohort, seen in zip(cohorts, was_seen, strict=True) if seen}
    roles: list[Role] = ["training" if source in trained_on else "validation" for source in dataset.sources]
    evaluations = evaluate_cohorts(model, dataset, roles, options, comparators)
    if not any(evaluation.metrics for evaluation in evaluations):
        raise InputError(" ".join(with_severity((note for each in evaluations for note in each.notes), "serious")))
    random = against_random(model, dataset, evaluations, parameters)
    result = ValidationAnalysis(
        model, dataset, options, parameters, tuple(evaluations), random, overlap_table(model, comparators)
    )
    return replace(result, treatment=treatment_by_score(result, unsplit, treatment, stratify)) if treatment else result


def evaluate_cohorts(
    model: SignatureModel,
    dataset: Dataset,
    roles: Sequence[Role],
    options: EvaluationOptions,
    comparators: Sequence[SignatureModel] = (),
) -> list[Evaluation]:
    with progress.step("Evaluating the signature" if roles else None):
        found = [
            evaluate_model(
                model,
                dataset.cohorts[n],
                dataset.outcomes_of(n),
                role,
                options,
                comparators if role != "training" else (),
            )
            for n, role in enumerate(roles)
        ]
    return [allowing_for_look_alikes(each, dataset, number) for number, each in enumerate(found)]


def against_random(
    model: SignatureModel, dataset: Dataset, evaluations: Sequence[Evaluation], parameters: ValidationParameters
) -> NullTest | None:
    """The random signatures learn their signs in these cohorts, each without the samples that it then scores."""
    judged = {each.cohort for each in performance(evaluations, dataset.outcomes[0], "validation").counted}
    usable = {n: each.scores for n, each in enumerate(evaluations) if each.cohort in judged and each.scores is not None}
    if not usable or not parameters.random_signatures:
        return None
    dataset = dataset.part(list(usable))
    trainer = Trainer(dataset, None, SignatureParameters(random_signatures=parameters.random_signatures))
    rng = np.random.default_rng(parameters.seed)
    folds = make_folds(dataset, parameters.folds, 1, rng)
    signs = {split: gene_signs(trainer.prepare(folds.fold[0] != split[1]), "residual") for split in folds.splits}
    rows, first = np.unique(locate_genes(model.gene_names, trainer.genes), return_index=True)
    weights, scores = model.weight_matrix[:, first[rows >= 0]], np.concatenate(list(usable.values()))
    return random_signature_test(trainer, rows[rows >= 0], weights, folds, signs, [scores], rng)


def overlap_table(model: SignatureModel, comparators: Sequence[SignatureModel]) -> pd.DataFrame:
    rows = []
    for other in comparators:
        found = locate_genes(other.gene_names, pd.Index(model.gene_names))
        shared, pathways = found[found >= 0], [name for name in other.pathways if name in model.pathways]
        agreement = np.sum(model.weight_matrix[:, shared] * other.weight_matrix[:, found >= 0], axis=0)
        rows.append(
            {
                "signature": other.name,
                "genes": len(other.genes),
                "shared_genes": len(shared),
                "same_sign": int(np.sum(agreement > 0)),
                "shared_pathways": len(pathways),
                "pathways_same_sign": sum(model.pathways[name] == other.pathways[name] for name in pathways),
                "which_genes": ", ".join(sorted(model.genes[row].gene for row in shared)),
                "which_pathways": ", ".join(pathways),
            }
        )
    return pd.DataFrame(rows)


def _without_training_samples(model: SignatureModel, cohort: Cohort, outcome_spec: OutcomeSpec) -> tuple[Cohort, bool]:
    """Or the whole cohort, and True, if that would leave nothing to judge."""
    outcome = outcome_spec.read(cohort)[0]
    if not (seen := training_patients(model, cohort, outcome.identifier)).any():
        return cohort, False
    if not outcome.take(~seen).events:
        text = (
            "Training patients were measured again here, and the model cannot tell that any patient is new. With the "
            "training data at hand, `signature --validate` may."
        )
        notes = [] if model.was_trained_on(cohort).any() else [Note("training_patients", text, "serious")]
        return cohort.annotated(notes=notes), True
    text = f"{seen.sum():,} samples that the model was trained on were left out: {listing(cohort.samples[seen])}."
    left_out = [("the model was trained on it", int(seen.sum()))]
    return cohort.view(~seen).annotated(notes=[Note("training_samples_left_out", text)], left_out=left_out), False


def _compared(score: "pd.Series[float]", column: "pd.Series[Any]") -> Iterator[dict[str, Any]]:
    (numbers, text), labels = parse_numbers(column), as_labels(column).dropna()
    if labels.nunique() < 2 or score[labels.index].nunique() < 2:
        return
    if text.empty and numbers.nunique() > MOST_LEVELS:
        known = numbers.dropna()
        spearman = known.rank().corr(score[known.index].rank())
        p_value = float(normal_p(spearman * np.sqrt(len(known) - 1)))
        yield {"level": "", "samples": len(known), "spearman": spearman, "p_value": p_value}
    elif labels.nunique() <= min(2 * MOST_LEVELS, len(labels) / 2):
        p_value = rank_association(pd.factorize(labels)[0], score[labels.index].to_numpy())[0]
        for level, own in score[labels.index].groupby(labels):
            yield {"level": level, "samples": len(own), "median_score": own.median(), "p_value": p_value}
