"""Finding and validating signatures: the calls and their results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from pathstrata.analyses.gene_sets import as_gene_sets
from pathstrata.analyses.models import Model, load_model
from pathstrata.analyses.paths import PathLike
from pathstrata.analyses.provenance import provenance
from pathstrata.analyses.results import Result
from pathstrata.analyses.studies.recipe import as_recorded, recipe_of
from pathstrata.data.cells import Names, as_names
from pathstrata.data.cohort import Cohort, Cohorts, as_cohorts
from pathstrata.data.gene_sets import SetsLike
from pathstrata.dataset.dataset import Dataset
from pathstrata.errors import InputError
from pathstrata.outcomes.base import parse_outcome
from pathstrata.parallel import use_jobs
from pathstrata.parameters import DEFAULT_GENE_SETS, Preset
from pathstrata.parameters.signatures import SignatureParameters, ValidationParameters
from pathstrata.report.signatures.conclusions import (
    signature_conclusion,
    signature_summary,
    validation_conclusion,
    validation_summary,
)
from pathstrata.signatures.analysis import SignatureAnalysis, analyse_signature
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.validation import ValidationAnalysis, analyse_validation

if TYPE_CHECKING:
    from pathstrata.analyses.replication import Replication
    from pathstrata.report.page import Page

ModelLike: TypeAlias = Model | PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Signature(SignatureAnalysis, Result):
    """The result of `find_signature`."""

    @property
    def conclusion(self) -> list[str]:
        return signature_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        found = signature_summary(self)
        origin = provenance(self.data.cohorts, found.pop("parameters"), self.gene_sets)
        return {"analysis": found["analysis"], "conclusion": self.conclusion, **found, **origin}

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.signatures.pages import signature_page

        return signature_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.genes


@dataclass(frozen=True, eq=False, repr=False)
class Validation(ValidationAnalysis, Result):
    """The result of `validate`."""

    @property
    def conclusion(self) -> list[str]:
        return validation_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        found = validation_summary(self)
        origin = provenance(self.data.cohorts, found.pop("parameters"))
        return {"analysis": found["analysis"], "conclusion": self.conclusion, **found, **origin}

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.signatures.pages import validation_page

        return validation_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.performance


def find_signature(
    cohorts: Cohorts,
    gene_sets: SetsLike | PathLike = DEFAULT_GENE_SETS,
    *,
    survival: Names = None,
    class_: str | tuple[str, object] | None = None,
    event_value: object = None,
    validate: Cohorts = (),
    adjust: Names = None,
    stratify: str | None = None,
    compare: ModelLike | Iterable[ModelLike] = (),
    preset: Preset = "default",
    jobs: int | None = None,
    **parameters: Any,
) -> Signature:
    """Select pathways, then their genes, for `survival` (such as "os") or a `class_` (such as "histology=ADC").

    The `validate` cohorts only judge the finished model. Genes are chosen for what they add to the covariates in
    `adjust`, and within each value of the column `stratify`. `compare` names other signatures to judge on the same
    samples. Any field of `SignatureParameters` may be passed, and overrides the preset.
    """
    outcome_spec = parse_outcome({"survival": survival, "class": class_, "event_value": event_value})
    if outcome_spec is None:
        raise InputError("Give either --survival (such as os) or --class COLUMN=VALUE, and only one of the two.")
    settings = SignatureParameters.resolve(preset, outcome_spec.PAPER, **parameters)
    training = as_cohorts(cohorts)
    everything = as_recorded([*training, *([validate] if isinstance(validate, Cohort) else validate)])
    sets, others = as_gene_sets(gene_sets), _signatures(compare)
    training, aside, covariates = everything[: len(training)], everything[len(training) :], as_names(adjust)
    with use_jobs(jobs):
        recipe = recipe_of(
            "signature",
            training,
            validation=aside,
            outcome_spec=outcome_spec,
            gene_sets=sets,
            parameters=settings,
            comparators=others,
            adjust=covariates,
            stratify=stratify,
        )
        dataset, names = Dataset.of(everything, outcome_spec), tuple(cohort.name for cohort in training)
        found = analyse_signature(dataset, names, sets, settings, covariates, stratify, others)
    return Signature(**vars(found), recipe=recipe)


def validate(
    model: ModelLike,
    cohorts: Cohorts,
    *,
    survival: Names = None,
    class_: str | tuple[str, object] | None = None,
    labels: str | None = None,
    event_value: object = None,
    adjust: Names = None,
    stratify: str | None = None,
    compare: ModelLike | Iterable[ModelLike] = (),
    jobs: int | None = None,
    **parameters: Any,
) -> "Validation | Replication":
    """Judge a signature in other cohorts, by default on the outcome that it was made for.

    Any field of `ValidationParameters` may be passed. A model of subtypes goes to `validate_subtypes`, with `labels`.
    """
    loaded, settings = _loaded(model), ValidationParameters.resolve(**parameters)
    if not isinstance(loaded, SignatureModel):
        from pathstrata.analyses.replication import validate_subtypes

        if class_ or stratify or _signatures(compare):
            raise InputError(
                "--class, --stratify and --compare are for signatures. With subtypes, give --labels or --survival."
            )
        return validate_subtypes(
            loaded, cohorts, survival=survival, event_value=event_value, labels=labels, adjust=adjust, jobs=jobs
        )
    if labels:
        raise InputError("--labels is for a model of subtypes. With a signature, give --class COLUMN=VALUE.")
    if not survival and class_ is None:
        survival, class_ = loaded.survival[:1], loaded.target
    outcome_spec = parse_outcome({"survival": survival, "class": class_, "event_value": event_value})
    if outcome_spec is None:
        raise InputError("Give either --survival (such as os) or --class COLUMN=VALUE, and only one of the two.")
    given, covariates, others = as_recorded(cohorts), as_names(adjust), _signatures(compare)
    with use_jobs(jobs):
        recipe = recipe_of(
            "validate",
            given,
            outcome_spec=outcome_spec,
            parameters=settings,
            comparators=others,
            adjust=covariates,
            stratify=stratify,
        )
        found = analyse_validation(loaded, given, outcome_spec, settings, covariates, stratify, others)
    return Validation(**vars(found), recipe=recipe)


def _loaded(model: ModelLike) -> Model:
    return load_model(model) if isinstance(model, str | Path) else model


def _signatures(models: ModelLike | Iterable[ModelLike]) -> list[SignatureModel]:
    given = [models] if isinstance(models, str | Path | Model) else list(models)
    signatures: list[SignatureModel] = []
    for model in map(_loaded, given):
        if not isinstance(model, SignatureModel):
            raise InputError("--compare takes gene signatures, not a model of subtypes. Leave that one out.")
        # Reports go by name, and two models are often both a "100-gene signature for os".
        repeats = sum(other.name.startswith(model.name) for other in signatures)
        signatures.append(model.model_copy(update={"name": f"{model.name} ({repeats + 1})"}) if repeats else model)
    return signatures
