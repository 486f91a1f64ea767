"""One analysis as it was asked for. Flags, a study file and keywords all build the same object.

There is a class for each `type` of analysis, and a field for each of its keys. The keys of the outcome and of the
parameters stand beside the others, and are gathered into the fields `outcome` and `parameters`.
"""

from collections.abc import Iterable, Mapping, Set
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator, TypeAdapter, ValidationInfo

from pathstrata.analyses.mistakes import Mistakes
from pathstrata.analyses.models import Model
from pathstrata.analyses.reading import Source
from pathstrata.analyses.values import (
    CohortNames,
    Columns,
    File,
    FileOrTable,
    Filters,
    ModelSource,
    OneOrMore,
    Recorded,
    Scope,
    SetsSource,
    Text,
    TomlTable,
    checked_text,
    gene_sets_as_key,
    listed,
)
from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.outcomes.kinds import parse_outcome
from pathstrata.parameters import (
    CelParameters,
    Collapse,
    Parameters,
    SignatureParameters,
    SubtypeParameters,
    ValidationParameters,
)
from pathstrata.registry import OUTCOMES

Role = Literal["training", "validation"]

_AUTOMATIC = "auto"  # for a parameter that is None, which TOML cannot write


class Specification(TomlTable):
    """Gene sets and models are held by path or name until `checks.prepare` has put the things themselves there."""

    TYPE: ClassVar[str]
    PARAMETERS: ClassVar[type[Parameters] | None] = None

    recorded: Recorded | None = None

    @classmethod
    def outcome_keys(cls) -> list[str]:
        """The kinds of outcome that it takes."""
        return []

    @classmethod
    def known_keys(cls) -> list[str]:
        own = [field.alias or name for name, field in cls.model_fields.items() if name not in ("outcome", "parameters")]
        return [*cls.outcome_keys(), *own, *(cls.PARAMETERS.model_fields if cls.PARAMETERS else ())]

    @classmethod
    def parse(cls, keys: Mapping[str, Any], scope: Scope, mistakes: Mistakes) -> Self | None:
        """From flags, keywords or a table of a study file. None, or of no use, if any mistakes were made."""
        known, fields = cls.known_keys(), {}
        for key, value in keys.items():
            if key not in known:
                mistakes.add_unknown(known, key)
            elif value is not None:
                fields[key] = value
        if cls.outcome_keys():
            given = _taken_out(fields, cls.outcome_keys())
            fields["outcome"] = _outcome(given, fields.get("event_value"), mistakes)
        if cls.PARAMETERS:
            given = _taken_out(fields, cls.PARAMETERS.model_fields)
            fields["parameters"] = _parameters(cls.PARAMETERS, given, fields.get("outcome"), mistakes)
        return mistakes.parsed(cls, fields, scope)

    @property
    def as_keys(self) -> dict[str, Any]:
        """The reverse of `parse`. Every parameter is there, so that a later change of a default changes nothing."""
        keys = super().as_keys
        outcome, parameters = keys.pop("outcome", None), keys.pop("parameters", None) or ()
        if "gene_sets" in keys:
            keys["gene_sets"] = gene_sets_as_key(keys["gene_sets"])
        return {
            "type": self.TYPE,
            **(outcome.as_keys if outcome else {}),
            **{key: value for key, value in keys.items() if value is not None},
            **{name: _AUTOMATIC if value is None else value for name, value in parameters},
        }

    @property
    def every_cohort(self) -> list[str]:
        return []

    @property
    def checksums(self) -> dict[str, str]:
        """That of its gene sets, once they have been read from a file or by name."""
        sets = getattr(self, "gene_sets", None)
        return {"gene_sets": sets.checksum or ""} if isinstance(sets, GeneSets) and sets.origin else {}

    @property
    def models(self) -> dict[str, Source | Model]:
        """The models that it takes, by the key of their checksum."""
        return {}

    def with_models(self, models: Mapping[str, Source | Model]) -> Self:
        """With others in place of some of the `models`."""
        return self


class OnCohorts(Specification):
    ROLE: ClassVar[Role] = "training"  # of the cohorts that it takes, unless it names some

    cohorts: CohortNames | None = None
    where: Filters = {}

    @property
    def every_cohort(self) -> list[str]:
        return self.cohorts or []


class WithOutcome(OnCohorts):
    outcome: OutcomeSpec | None = None
    event_value: Text | None = None
    adjust: Columns = ()
    treatment: Text | None = None

    @classmethod
    def outcome_keys(cls) -> list[str]:
        return list(OUTCOMES)


class SubtypesSpec(WithOutcome):
    TYPE = "subtypes"
    PARAMETERS = SubtypeParameters

    labels: Text | None = None
    gene_sets: SetsSource | None = None
    parameters: SubtypeParameters

    @classmethod
    def outcome_keys(cls) -> list[str]:
        return ["survival"]


class WithComparators(WithOutcome):
    stratify: Text | None = None
    compare: Annotated[list[ModelSource], OneOrMore] = []

    @property
    def as_keys(self) -> dict[str, Any]:
        return super().as_keys | {"compare": self.compare or None}

    @property
    def models(self) -> dict[str, Source | Model]:
        return {f"compare {number}": model for number, model in enumerate(self.compare, 1)}

    def with_models(self, models: Mapping[str, Source | Model]) -> Self:
        merged = self.models | dict(models)
        own = {"model": merged.pop("model")} if "model" in merged else {}
        return self.changed(compare=list(merged.values()), **own)


def _genes(value: object, info: ValidationInfo) -> Path | list[str]:
    """A file, or the genes themselves."""
    if isinstance(value, str | PathLike):
        path: Path = TypeAdapter(File).validate_python(value, context=info.context)
        return path
    if not isinstance(value, Iterable) or isinstance(value, Mapping | pd.DataFrame) or not (genes := list(value)):
        raise InputError('Give a file, or a list of genes such as ["ESR1", "MKI67"].')
    # A set has no order that a rerun would find again.
    return list(dict.fromkeys((sorted if isinstance(value, Set) else list)(map(checked_text, genes))))


class SignatureSpec(WithComparators):
    TYPE = "signature"
    PARAMETERS = SignatureParameters

    validate_in: CohortNames | None = Field(None, alias="validate")
    genes: Annotated[Path | list[str], PlainValidator(_genes)] | None = None  # saved as the list that a file holds
    clinic: Columns | None = None
    gene_sets: SetsSource | None = None
    parameters: SignatureParameters

    @property
    def clinical_variables(self) -> tuple[str, ...] | None:
        """None leaves them to the analysis."""
        return () if self.clinic == ("none",) else self.clinic

    @property
    def every_cohort(self) -> list[str]:
        return [*(self.cohorts or []), *(self.validate_in or [])]


class ValidateSpec(WithComparators):
    """For a signature or a model of subtypes."""

    TYPE = "validate"
    PARAMETERS = ValidationParameters
    ROLE = "validation"

    model: ModelSource
    labels: Text | None = None
    parameters: ValidationParameters | None  # None once the model has proved to be of subtypes, which take none

    @property
    def models(self) -> dict[str, Source | Model]:
        return {"model": self.model, **super().models}


class MergeSpec(OnCohorts):
    TYPE = "merge"

    batch: Text | None = None
    covariates: Columns = ()
    reference_batch: Text | None = None
    parametric: bool = True
    mean_only: bool = False
    collapse: Collapse = "mean"


class ExportSpec(OnCohorts):
    """One cohort, written as a cohort folder."""

    TYPE = "export"


class CelSpec(Specification):
    TYPE = "cel"
    PARAMETERS = CelParameters

    files: Annotated[list[File], OneOrMore]
    chip: str | None = None
    cdf: File | None = None
    probes: File | None = None
    features: FileOrTable | None = None
    clinical: FileOrTable | None = None
    studies: FileOrTable | None = None
    in_memory: Columns = ()  # in a study file, the tables that no file holds
    parameters: CelParameters

    @property
    def as_keys(self) -> dict[str, Any]:
        keys = super().as_keys
        in_memory = [key for key, value in keys.items() if isinstance(value, pd.DataFrame)]
        return keys | dict.fromkeys(in_memory) | {"in_memory": in_memory or None}


class FetchSpec(Specification):
    TYPE = "fetch"

    name: Text
    raw: bool = False
    release: str | None = None


SPECIFICATIONS: dict[str, type[Specification]] = {
    kind.TYPE: kind for kind in (SubtypesSpec, SignatureSpec, ValidateSpec, MergeSpec, ExportSpec, CelSpec, FetchSpec)
}


def outcome_key(outcome: OutcomeSpec) -> str:
    """The flag, keyword or key that asks for it."""
    return next(key for key in outcome.as_keys if key in OUTCOMES)


def _taken_out(fields: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: fields.pop(key) for key in keys if key in fields}


def _outcome(given: Mapping[str, Any], event_value: object, mistakes: Mistakes) -> OutcomeSpec | None:
    """Each kind is handed what its flag would give: text, or a list of it. It may take a table or a pair too."""
    keys: dict[str, Any] = {"event_value": event_value}
    with mistakes.at(*list(given)[:1]):
        for key, value in given.items():
            if OUTCOMES[key].repeatable:
                keys[key] = [text for text in map(checked_text, listed(value)) if text]
            else:
                keys[key] = checked_text(value) if np.isscalar(value) else value
        return parse_outcome(keys)
    return None


def _parameters(
    kind: type[Parameters], given: Mapping[str, Any], outcome: OutcomeSpec | None, mistakes: Mistakes
) -> Parameters:
    """After a mistake the defaults stand in, so that the other keys can still be checked."""
    values: dict[str, Any] = {}
    for name, value in given.items():
        field = kind.model_fields[name]
        if isinstance(value, bool) and field.annotation is not bool:
            mistakes.add_wrong(value, f"It takes no true or false ({field.description})", name)
        elif isinstance(field.default, tuple):
            values[name] = listed(value)
        elif field.default is not None or not (isinstance(value, str) and value == _AUTOMATIC):
            values[name] = value
    if outcome and kind is SignatureParameters and values.get("preset") != "paper":
        values = {**outcome.DEFAULTS, **values}
    return mistakes.parsed(kind, kind.with_preset(values, outcome.PAPER if outcome else {})) or kind()
