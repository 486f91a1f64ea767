"""Whether a specification can be run: its gene sets and models are loaded, and it is held against its cohorts.

A command and a study file call `prepare`, and the public functions `prepare_call`. What needs no data was checked when
the specification was parsed, and whether the data suffice is for the method to say.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pathstrata.analyses.cohorts import Inputs, filter_cohorts, specify_cohorts
from pathstrata.analyses.mistakes import Mistakes, dotted
from pathstrata.analyses.models import Model, load_model, model_file
from pathstrata.analyses.reading import Source, read_located_sets
from pathstrata.analyses.specification import (
    CelSpec,
    MergeSpec,
    OnCohorts,
    Role,
    SignatureSpec,
    Specification,
    SubtypesSpec,
    ValidateSpec,
    WithOutcome,
    outcome_key,
)
from pathstrata.analyses.values import Scope, listed
from pathstrata.data.cohort import Cohort, Cohorts, as_cohorts, require_column
from pathstrata.data.endpoints import MissingEndpointError, endpoint_names
from pathstrata.dataset.covariates import Covariates, check_covariate
from pathstrata.errors import listing, suggestion
from pathstrata.io.files import checksum
from pathstrata.io.gene_panel import read_gene_panel
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.outcomes.kinds import parse_outcome
from pathstrata.parameters import NO_STRATA, keys_of
from pathstrata.registry import OUTCOMES
from pathstrata.signatures.model import SignatureModel
from pathstrata.subtypes.model import SubtypeModel
from pathstrata.treatment.arms import read_arms


def prepare_call[Spec: Specification](
    kind: type[Spec], keywords: Mapping[str, Any], cohorts: Cohorts = (), validation: Cohorts | None = None
) -> tuple[Spec, Inputs]:
    """`prepare` for a public function, with the specification built from its keywords."""
    keys, inputs, mistakes = keys_of(keywords), Inputs(), Mistakes()
    if issubclass(kind, OnCohorts):
        own, aside = as_cohorts(cohorts), [] if validation is None else listed(validation)
        roles: list[Role] = [kind.ROLE for _ in own] + ["validation" for _ in aside]
        inputs = specify_cohorts(as_cohorts([*own, *aside]), roles)
        names = list(inputs.cohorts)
        keys["cohorts"] = names[: len(own)]
        if kind is SignatureSpec:
            keys["validate"] = names[len(own) :]
    spec = kind.parse(keys, Scope(cohorts=list(inputs.cohorts)), mistakes)
    mistakes.report()
    assert spec is not None
    prepared = prepare(spec, inputs, {}, mistakes)
    mistakes.report()
    return prepared


def prepare[Spec: Specification](
    spec: Spec, inputs: Inputs, earlier: Mapping[str, Specification], mistakes: Mistakes
) -> tuple[Spec, Inputs]:
    """The specification with what it names loaded, and its own cohorts after its filters.

    `inputs` lacks any cohort that could not be read. A model that one of the `earlier` analyses is yet to make stays
    a name.
    """
    spec = _loaded(spec, earlier, mistakes)
    if isinstance(spec, CelSpec) and spec.in_memory:
        mistakes.add(
            f"The {listing(spec.in_memory)} table was given in memory, so no file holds it. Save it, and put "
            f'{spec.in_memory[0]} = "FILE" in place of this key.',
            "in_memory",
        )
    if not isinstance(spec, OnCohorts):
        return spec, Inputs()

    specs = {name: inputs.specs[name] for name in spec.every_cohort if name in inputs.cohorts}
    cohorts = filter_cohorts([inputs.cohorts[name] for name in specs], spec, mistakes)
    own_inputs = Inputs(dict(zip(specs, cohorts, strict=True)), specs)

    if isinstance(spec, MergeSpec):
        _require_columns(cohorts, [spec.batch], mistakes.under("batch"))
        _require_columns(cohorts, spec.covariates, mistakes.under("covariates"))
    elif isinstance(spec, SubtypesSpec):
        _check_subtypes(spec, own_inputs, mistakes)
    elif isinstance(spec, SignatureSpec):
        _check_signature(spec, own_inputs, mistakes)
    elif isinstance(spec, ValidateSpec):
        origin = _origin(spec.model, earlier)
        if isinstance(origin, SignatureModel | SignatureSpec):
            spec = spec.changed(outcome=spec.outcome or _default_outcome(origin, spec.event_value))
            _check_signature(spec, own_inputs, mistakes)
        elif isinstance(origin, SubtypeModel | SubtypesSpec):
            spec = spec.changed(parameters=None)
            _check_replication(spec, own_inputs, mistakes)
    return spec, own_inputs


def _loaded[Spec: Specification](spec: Spec, earlier: Mapping[str, Specification], mistakes: Mistakes) -> Spec:
    if isinstance(sets := getattr(spec, "gene_sets", None), str | Path):
        with mistakes.at("gene_sets"):
            spec = spec.changed(gene_sets=read_located_sets(sets))
    if isinstance(genes := getattr(spec, "genes", None), Path):
        with mistakes.at("genes"):
            spec = spec.changed(genes=read_gene_panel(genes))
    checksums = spec.checksums
    for role, source in spec.models.items():
        if isinstance(source, str | Path) and source not in earlier:
            with mistakes.at("model" if role == "model" else "compare"):
                spec = spec.with_models({role: load_model(source)})
                if isinstance(source, Path):
                    checksums[role] = checksum(model_file(source))
        if role != "model" and isinstance(_origin(spec.models[role], earlier), SubtypeModel | SubtypesSpec):
            name = source if isinstance(source, str | Path) else source.name
            mistakes.add(f"{name} is a model of subtypes, and only signatures are compared. Leave it out.", "compare")
    # The files of `cel` and `fetch` are known only once they have run.
    if spec.recorded and isinstance(spec, OnCohorts) and not mistakes.were_made:
        with mistakes.at("recorded"):
            spec.recorded.require_unchanged(checksums, mistakes.key)
    return spec


def _origin(model: Source | Model, earlier: Mapping[str, Specification]) -> object:
    """The analysis that will make a model; or else the model; or its source, if it could not be loaded."""
    return earlier.get(model, model) if isinstance(model, str) else model


def _default_outcome(origin: SignatureModel | SignatureSpec, event_value: str | None) -> OutcomeSpec | None:
    """A signature is validated on what it was made for, if that is known."""
    made_for = origin.outcome_spec if isinstance(origin, SignatureModel) else origin.outcome
    return made_for and parse_outcome({"event_value": event_value}, made_for.primary)


def _check_signature(spec: SignatureSpec | ValidateSpec, inputs: Inputs, mistakes: Mistakes) -> None:
    """A covariate or a column of strata need only be in some cohort."""
    if spec.outcome is None:
        form = '{} = "{}"' if mistakes.file else "--{} {}"
        choices = " or ".join(form.format(key, kind.metavar) for key, kind in OUTCOMES.items())
        mistakes.add(f"No outcome is named. Give either {choices}.", next(iter(OUTCOMES)))
    if isinstance(spec, ValidateSpec) and spec.labels:
        mistakes.add("With a signature, give a class. Only a model of subtypes takes labels.", "labels")
    strata = None if spec.stratify == NO_STRATA else spec.stratify
    if strata and isinstance(spec, SignatureSpec) and spec.parameters.combine == "combat":
        text = "--stratify keeps groups apart, and ComBat pools them. Add --combine stratify, or leave it out."
        mistakes.add(text, "stratify")
    _check_outcome(spec, inputs, mistakes)
    cohorts = list(inputs.cohorts.values())
    if not _are_all(cohorts, spec):
        return
    _check_covariates(spec, cohorts, mistakes)
    _check_treatment(spec, cohorts, mistakes)
    if isinstance(spec, SignatureSpec) and spec.clinical_variables:
        _check_clinic(spec, cohorts[: len(spec.cohorts or [])], mistakes)
    if strata:
        with mistakes.at("stratify"):
            require_column(cohorts, strata)


def _check_clinic(spec: SignatureSpec, training: Sequence[Cohort], mistakes: Mistakes) -> None:
    if spec.parameters.standardise != "frozen":
        mistakes.add("A combined model needs a frozen gene score. Add --standardise frozen, or leave it out.", "clinic")
    if spec.outcome and not spec.outcome.CALIBRATION.GIVES_RISK:
        mistakes.add("Only survival and a single class have a combined model. Leave it out.", "clinic")
    for column in spec.clinical_variables or ():
        with mistakes.at("clinic"):
            check_covariate(training, column)


def _check_subtypes(spec: SubtypesSpec | ValidateSpec, inputs: Inputs, mistakes: Mistakes) -> None:
    cohorts = list(inputs.cohorts.values())
    _require_columns(cohorts, [spec.labels], mistakes.under("labels"))
    if isinstance(spec, SubtypesSpec) and spec.parameters.names_a_batch:
        _require_columns(cohorts, [spec.parameters.batch], mistakes.under("batch"))
    _check_outcome(spec, inputs, mistakes)
    if spec.adjust and spec.outcome is None:
        remedy = "survival" if mistakes.file else "--survival"
        mistakes.add(f"The covariates to adjust for go in a survival model. Give {remedy} too, such as os.", "adjust")
    if _are_all(cohorts, spec):
        _check_treatment(spec, cohorts, mistakes)
    if _are_all(cohorts, spec) and _check_covariates(spec, cohorts, mistakes):
        with mistakes.at("adjust"):
            Covariates.read(cohorts, spec.adjust).require_some(cohorts)


def _check_treatment(spec: WithOutcome, cohorts: Sequence[Cohort], mistakes: Mistakes) -> None:
    if not spec.treatment:
        return
    with mistakes.at("treatment"):
        read_arms(cohorts, spec.treatment)
    if spec.outcome is None:
        mistakes.add("A treatment is judged by an outcome. Give survival too, such as os.", "treatment")
    elif spec.outcome.is_read_from(spec.treatment):
        mistakes.add(f"{spec.treatment} is the outcome itself. Name the column of the arms.", "treatment")
    elif spec.outcome.has_several_scores:
        mistakes.add("A treatment is set against one score. Name one class, as COLUMN=VALUE.", "treatment")


def _check_covariates(spec: WithOutcome, cohorts: Sequence[Cohort], mistakes: Mistakes) -> bool:
    """Whether all can be read. Each need only be in some cohort."""
    read = []
    for column in spec.adjust:
        with mistakes.at("adjust"):
            check_covariate(cohorts, column)
            read.append(column)
    return len(read) == len(spec.adjust)


def _check_replication(spec: ValidateSpec, inputs: Inputs, mistakes: Mistakes) -> None:
    refused = [key for key, value in spec.options("stratify", "compare").items() if value]
    if spec.outcome and outcome_key(spec.outcome) not in SubtypesSpec.outcome_keys():
        refused.insert(0, outcome_key(spec.outcome))
        spec = spec.changed(outcome=None)
    for key in refused:
        mistakes.add(f"With subtypes, give labels or survival. Only a signature takes {key}.", key)
    _check_subtypes(spec, inputs, mistakes)


def _check_outcome(spec: WithOutcome, inputs: Inputs, mistakes: Mistakes) -> None:
    if spec.outcome is None:
        return
    key, cohorts = outcome_key(spec.outcome), list(inputs.cohorts.values())
    defined = [name for cohort in inputs.specs.values() for name in cohort.endpoints]
    if spec.event_value is not None and any(name in defined for name in listed(spec.outcome.as_keys[key])):
        text = "Cohorts define this endpoint themselves. Give the event_value in each cohort's endpoints instead."
        mistakes.add(text, "event_value")
        return
    training = cohorts[: len(spec.cohorts or [])] if _are_all(cohorts, spec) else []
    for error in spec.outcome.check(cohorts, training):
        if mistakes.file and isinstance(error, MissingEndpointError):
            mistakes.add(_endpoint_remedy(error), key)
        else:
            mistakes.add(str(error), key)


def _endpoint_remedy(error: MissingEndpointError) -> str:
    """In a study file, a cohort can say where its endpoint is."""
    cohort, name = error.cohort, error.name
    return (
        f"{cohort.name} lacks the endpoint {name!r}.{suggestion(name, endpoint_names(cohort))} Name its time and event "
        f"columns in [{dotted(['cohorts', cohort.name, 'endpoints', name])}]. {cohort.column_hint()}"
    )


def _require_columns(cohorts: Sequence[Cohort], columns: Sequence[str | None], mistakes: Mistakes) -> None:
    """In every cohort."""
    for column in filter(None, columns):
        for cohort in cohorts:
            with mistakes.at():
                cohort.column(column)


def _are_all(cohorts: Sequence[Cohort], spec: Specification) -> bool:
    """If not, then what one cohort would suffice for may be in one that could not be read."""
    return len(cohorts) == len(spec.every_cohort)
