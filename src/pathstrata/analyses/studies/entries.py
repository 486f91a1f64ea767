"""The tables of a study file. Every later release must open them: a key may be added, but none may change its sense."""

from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo

from pathstrata.analyses.paths import Source
from pathstrata.analyses.studies.values import (
    Class,
    CohortNames,
    Data,
    Features,
    File,
    Filters,
    ModelSource,
    Names,
    OneOrMore,
    Text,
    Texts,
    located_gene_sets,
)
from pathstrata.io.layout import Decimal
from pathstrata.io.matrix import SamplesIn
from pathstrata.parameters import DEFAULT_GENE_SETS, Collapse, Parameters, Scale
from pathstrata.parameters.cel import CelParameters
from pathstrata.parameters.signatures import SignatureParameters, ValidationParameters
from pathstrata.parameters.subtypes import SubtypeParameters

Role: TypeAlias = Literal["training", "validation"]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def options(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


class ListedSets(Entry):
    """Gene sets that are written out in the file."""

    name: str = "custom gene sets"
    sets: dict[str, list[Text]]
    descriptions: dict[str, str] = {}


def _gene_sets(value: object, info: ValidationInfo) -> Source | ListedSets:
    return ListedSets.model_validate(value) if isinstance(value, dict) else located_gene_sets(value, info)


SetsEntry: TypeAlias = Annotated[Source | ListedSets, PlainValidator(_gene_sets)]


class ColumnEntry(Entry):
    """A clinical column under the study's name for it. `values` gives the cohort's spellings of the study's labels."""

    source: Text | None = Field(None, alias="from")
    values: dict[str, Texts] = {}


def _column(value: object) -> object:
    return value if isinstance(value, dict) else {"from": value}


class EndpointEntry(Entry):
    """The columns of a survival endpoint: a `time`, or the dates of its `start` and `end`."""

    time: Text | None = None
    unit: Literal["days", "weeks", "months", "years"] | None = None
    start: Text | None = None
    end: Text | None = None
    event: Text
    event_value: Texts | None = None
    censored_value: Texts | None = None


class Recorded(Entry):
    """What a run found in its inputs, and a rerun must find again."""

    sha256: dict[str, str] = {}


class RecordedCohort(Recorded):
    scale: Scale | None = None


class CohortEntry(Entry):
    role: Role = "training"
    data: Data | None = None
    in_memory: str | None = None  # in place of data: the fingerprint of a cohort that no file holds
    clinical: Annotated[list[File], OneOrMore] = []
    features: Features | None = None
    scale: Scale | None = None
    keep_symbols: bool = False
    samples_in: SamplesIn | None = None
    decimal: Decimal | None = None
    columns: dict[str, Annotated[ColumnEntry, BeforeValidator(_column)]] = {}
    where: Filters = {}
    samples: Texts | None = None
    endpoints: dict[str, EndpointEntry] = {}
    recorded: RecordedCohort | None = None


class Analysis(Entry):
    """The fields of `PARAMETERS` stand beside the other keys in the file, and are held apart in `parameters`."""

    PARAMETERS: ClassVar[type[Parameters] | None] = None

    kind: str = Field(alias="type")
    parameters: dict[str, Any] = {}
    recorded: Recorded | None = None


class OnCohorts(Analysis):
    ROLE: ClassVar[Role] = "training"

    cohorts: CohortNames | None = None
    where: Filters = {}

    @property
    def every_cohort(self) -> list[str]:
        return self.cohorts or []


class WithOutcome(OnCohorts):
    survival: Names = []
    event_value: Text | None = None
    adjust: Names = []


class SubtypesEntry(WithOutcome):
    PARAMETERS = SubtypeParameters

    labels: Text | None = None
    gene_sets: SetsEntry | None = None


class Judging(WithOutcome):
    class_: Class | None = Field(None, alias="class")
    stratify: Text | None = None
    compare: Annotated[list[ModelSource], OneOrMore] = []


class SignatureEntry(Judging):
    PARAMETERS = SignatureParameters

    validate_in: CohortNames | None = Field(None, alias="validate")
    gene_sets: SetsEntry | None = None

    @property
    def every_cohort(self) -> list[str]:
        return [*(self.cohorts or []), *(self.validate_in or [])]


class ValidateEntry(Judging):
    PARAMETERS = ValidationParameters
    ROLE = "validation"

    model: ModelSource
    labels: Text | None = None


class MergeEntry(OnCohorts):
    batch: Text | None = None
    covariates: Names = []
    reference_batch: Text | None = None
    parametric: bool = True
    mean_only: bool = False
    collapse: Collapse = "mean"


class ExportEntry(OnCohorts):
    """One cohort, written as a cohort folder."""


class CelEntry(Analysis):
    PARAMETERS = CelParameters

    files: Annotated[list[File], OneOrMore]
    chip: str | None = None
    cdf: File | None = None
    probes: File | None = None
    features: File | None = None
    clinical: File | None = None
    studies: File | None = None
    in_memory: Names = []  # the tables that no file holds


class FetchEntry(Analysis):
    name: str
    raw: bool = False
    release: str | None = None


ANALYSES: dict[str, type[Analysis]] = {
    "subtypes": SubtypesEntry,
    "signature": SignatureEntry,
    "validate": ValidateEntry,
    "merge": MergeEntry,
    "export": ExportEntry,
    "cel": CelEntry,
    "fetch": FetchEntry,
}


class Heading(Entry):
    """The top level of the file."""

    format_version: Literal[1]
    written_by: str | None = None
    gene_sets: SetsEntry = DEFAULT_GENE_SETS
    cohorts: dict[str, dict[str, Any]] = {}
    analyses: dict[str, dict[str, Any]] = Field(min_length=1)
