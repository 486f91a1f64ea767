"""Finding and validating signatures: the calls and their results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from pathstrata.data.cohort import Cohort, Cohorts, as_cohorts
from pathstrata.data.gene_sets import SetsLike
from pathstrata.data.question import ClassSpec, Names, Question, as_names
from pathstrata.errors import InputError
from pathstrata.parallel import use_jobs
from pathstrata.parameters import DEFAULT_GENE_SETS, Preset
from pathstrata.parameters.signatures import DiagnosisParameters, SignatureParameters, ValidationParameters
from pathstrata.preprocess.study import Study
from pathstrata.report.signatures.conclusions import signature_conclusion, validation_conclusion
from pathstrata.signatures.model import SignatureModel
from pathstrata.validation.discovery import SignatureAnalysis, analyse_signature
from pathstrata.validation.external import ValidationAnalysis, analyse_validation
from pathstrata.workflows.gene_sets import as_gene_sets
from pathstrata.workflows.models import Model, load_model
from pathstrata.workflows.paths import PathLike
from pathstrata.workflows.provenance import provenance
from pathstrata.workflows.results import Result
from pathstrata.workflows.studies.recipe import as_recorded, recipe_of

if TYPE_CHECKING:
    from pathstrata.report.page import Page
    from pathstrata.workflows.replication import Replication

ModelLike: TypeAlias = Model | PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Signature(SignatureAnalysis, Result):
    """The result of `find_signature`."""

    @property
    def conclusion(self) -> list[str]:
        return signature_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        held, figures = self.held_out, self.figures_of("held-out")
        asked = {**vars(self.study.question), "adjust": self.scrutiny.adjust, "stratify": self.study.strata}
        return {
            "analysis": "signature",
            "conclusion": self.conclusion,
            "signal": self.signal,
            "genes": len(self.model.genes),
            "pathways": len(self.model.pathways),
            "horizon": self.scrutiny.horizon,
            "held_out": {
                # The permutation test replaces the usual tests, which would take the folds to be independent.
                **{name: value for name, value in figures.items() if name not in ("z", "log_rank_p")},
                "p_value": held.shuffled.p_value,
                "left_out": "cohorts" if held.folds.by_cohort else "folds",
                "random_signatures_p": held.random.p_value if held.random else None,
                "gene_list_overlap": held.stability[0],
            },
            "training_cohorts": self.training_cohorts,
            **_validation_summary(self),
            **provenance(self.study.cohorts, self.parameters.model_dump() | asked, self.gene_sets),
        }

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
        asked = {"model": self.model.name, **vars(self.study.question), "adjust": self.scrutiny.adjust}
        return {
            "analysis": "validate",
            "conclusion": self.conclusion,
            "signal": self.signal,
            "horizon": self.scrutiny.horizon,
            **_validation_summary(self),
            **provenance(self.study.cohorts, self.parameters.model_dump() | asked),
        }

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
    class_: ClassSpec = None,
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
    question = Question.of(survival, class_, event_value)
    settings = (DiagnosisParameters if question.target else SignatureParameters).resolve(preset, **parameters)
    training = as_cohorts(cohorts)
    everything = as_recorded([*training, *([validate] if isinstance(validate, Cohort) else validate)])
    sets, others = as_gene_sets(gene_sets), _signatures(compare)
    training, aside, covariates = everything[: len(training)], everything[len(training) :], as_names(adjust)
    with use_jobs(jobs):
        recipe = recipe_of(
            "signature",
            training,
            validation=aside,
            question=question,
            gene_sets=sets,
            parameters=settings,
            rivals=others,
            adjust=covariates,
            stratify=stratify,
        )
        study, names = Study.of(everything, question), tuple(cohort.name for cohort in training)
        found = analyse_signature(study, names, sets, settings, covariates, stratify, others)
    return Signature(**vars(found), recipe=recipe)


def validate(
    model: ModelLike,
    cohorts: Cohorts,
    *,
    survival: Names = None,
    class_: ClassSpec = None,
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
        from pathstrata.workflows.replication import validate_subtypes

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
    question = Question.of(survival, class_, event_value)
    given, covariates, others = as_recorded(cohorts), as_names(adjust), _signatures(compare)
    with use_jobs(jobs):
        recipe = recipe_of(
            "validate",
            given,
            question=question,
            parameters=settings,
            rivals=others,
            adjust=covariates,
            stratify=stratify,
        )
        found = analyse_validation(loaded, given, question, settings, covariates, stratify, others)
    return Validation(**vars(found), recipe=recipe)


def _loaded(model: ModelLike) -> Model:
    return load_model(model) if isinstance(model, str | Path) else model


def _validation_summary(result: ValidationAnalysis) -> dict[str, Any]:
    random = {"random_signatures_p": result.random.p_value} if result.random else {}
    rows = [
        {name: value for name, value in row.items() if pd.notna(value)} for row in result.performance.to_dict("records")
    ]
    return {"validation": result.pooled | random, "cohorts": rows}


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
