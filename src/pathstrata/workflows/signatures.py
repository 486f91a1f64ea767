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
from pathstrata.parameters.signatures import DiagnosisParameters, SignatureParameters
from pathstrata.preprocess.study import Study
from pathstrata.report.signature_conclusions import signature_conclusion, validation_conclusion
from pathstrata.signatures.model import SignatureModel
from pathstrata.validation.analysis import SignatureAnalysis, ValidationAnalysis, analyse_signature, analyse_validation
from pathstrata.workflows.models import Model, load_model
from pathstrata.workflows.provenance import provenance
from pathstrata.workflows.reading import PathLike, as_gene_sets
from pathstrata.workflows.results import Result

if TYPE_CHECKING:
    from pathstrata.report.page import Page

ModelLike: TypeAlias = Model | PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Signature(SignatureAnalysis, Result):
    """The result of `find_signature`."""

    @property
    def conclusion(self) -> list[str]:
        return signature_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        held = self.held_out
        asked = {**vars(self.study.question), "adjust": self.adjust}
        return {
            "analysis": "signature",
            "conclusion": self.conclusion,
            "signal": self.signal,
            "genes": len(self.model.genes),
            "pathways": len(self.model.pathways),
            "held_out": {
                "auc" if self.study.question.target else "c_index": held.estimate.value,
                "p_value": held.p_value,
                "left_out": "cohorts" if held.by_cohort else "folds",
            },
            "validation": self.pooled,
            "cohorts": self.performance.to_dict("records"),
            "training_cohorts": [cohort.name for cohort in self.study.cohorts[: self.training_cohorts]],
            **provenance(self.study.cohorts, self.parameters.model_dump() | asked, self.gene_sets),
        }

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.signatures import signature_page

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
        asked = {"model": self.model.name, **vars(self.study.question), "adjust": self.adjust}
        return {
            "analysis": "validate",
            "conclusion": self.conclusion,
            "signal": self.signal,
            "validation": self.pooled,
            "cohorts": self.performance.to_dict("records"),
            **provenance(self.study.cohorts, asked),
        }

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.signatures import validation_page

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
    compare: ModelLike | Iterable[ModelLike] = (),
    preset: Preset = "default",
    jobs: int | None = None,
    **parameters: Any,
) -> Signature:
    """Select pathways, then their genes, for `survival` (such as "os") or a `class_` (such as "histology=ADC").

    The `validate` cohorts only judge the finished model. `adjust` names covariates for the multivariate Cox
    models, and `compare` other signatures. Any field of `SignatureParameters` may be passed, and overrides the preset.
    """
    question = Question.of(survival, class_, event_value)
    settings = (DiagnosisParameters if question.target else SignatureParameters).resolve(preset, **parameters)
    training = as_cohorts(cohorts)
    everything = as_cohorts([*training, *([validate] if isinstance(validate, Cohort) else validate)])
    sets, others = as_gene_sets(gene_sets), _signatures(compare)
    with use_jobs(jobs):
        study = Study.of(everything, question)
        return Signature(**vars(analyse_signature(study, len(training), sets, settings, as_names(adjust), others)))


def validate(
    model: ModelLike,
    cohorts: Cohorts,
    *,
    survival: Names = None,
    class_: ClassSpec = None,
    event_value: object = None,
    adjust: Names = None,
    compare: ModelLike | Iterable[ModelLike] = (),
    jobs: int | None = None,
) -> Validation:
    """Judge a signature in other cohorts, by default on the outcome that it was made for."""
    (signature,) = _signatures(model)
    if not survival and class_ is None:
        survival, class_ = signature.survival, signature.target
    question = Question.of(survival, class_, event_value)
    with use_jobs(jobs):
        return Validation(
            **vars(analyse_validation(signature, as_cohorts(cohorts), question, as_names(adjust), _signatures(compare)))
        )


def _signatures(models: ModelLike | Iterable[ModelLike]) -> list[SignatureModel]:
    given = [models] if isinstance(models, str | Path | Model) else list(models)
    signatures = []
    for model in (load_model(item) if isinstance(item, str | Path) else item for item in given):
        if not isinstance(model, SignatureModel):
            raise InputError(
                "This takes a gene signature, not a model of subtypes. To assign new samples to subtypes, use predict."
            )
        signatures.append(model)
    return signatures
