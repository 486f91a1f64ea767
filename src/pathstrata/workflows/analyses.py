"""One call per question."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from pathstrata.data.cohort import Cohort, as_cohorts
from pathstrata.data.gene_sets import SetsLike
from pathstrata.data.question import ClassSpec, Names, Question, as_names
from pathstrata.errors import InputError
from pathstrata.parallel import use_jobs
from pathstrata.parameters import (
    DEFAULT_GENE_SETS,
    DiagnosisParameters,
    Preset,
    SignatureParameters,
    SubtypeParameters,
)
from pathstrata.preprocess.study import Study
from pathstrata.signatures.model import SignatureModel
from pathstrata.subtypes.analysis import analyse_subtypes
from pathstrata.validation.analysis import analyse_signature, analyse_validation
from pathstrata.workflows.models import Model, load_model
from pathstrata.workflows.reading import PathLike, as_gene_sets
from pathstrata.workflows.results import Signature, Subtypes, Validation

Cohorts: TypeAlias = Cohort | Iterable[Cohort]
ModelLike: TypeAlias = Model | PathLike


def find_subtypes(
    cohorts: Cohorts,
    gene_sets: SetsLike | PathLike = DEFAULT_GENE_SETS,
    *,
    labels: str | None = None,
    survival: Names = None,
    event_value: object = None,
    preset: Preset = "default",
    jobs: int | None = None,
    **parameters: Any,
) -> Subtypes:
    """Cluster the samples on the pathways that are rich in variable genes.

    Give `k`, or a clinical column of known `labels`. The subtypes are then compared with those labels and with
    `survival`. Any field of `SubtypeParameters` may be passed, and overrides the preset.
    """
    settings = SubtypeParameters.resolve(preset, **parameters)
    question = Question.of(survival, None, event_value) if survival else None
    with use_jobs(jobs):
        return Subtypes(
            **vars(analyse_subtypes(as_cohorts(cohorts), as_gene_sets(gene_sets), labels, question, settings))
        )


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
