"""The parameters of the methods. Each is a flag, a keyword and a key of study files. A preset sets several."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetCoreSchemaHandler, ValidationError
from pydantic_core import PydanticCustomError

from pathstrata.errors import InputError, listing, suggestion

Scale: TypeAlias = Literal["log", "log-ratio", "linear", "ratio", "counts"]
Collapse: TypeAlias = Literal["mean", "geometric"]
ScoreMethod: TypeAlias = Literal["faime", "ssgsea", "singscore", "zscore", "gsva"]
Adjustment: TypeAlias = Literal["holm", "bh", "none"]
Preset: TypeAlias = Literal["default", "paper"]

DEFAULT_GENE_SETS = "reactome"
DEFAULT_MIN_SIZE = 5
NO_STRATA = "none"


@dataclass(frozen=True, eq=False)
class OneOf:
    """Marks a parameter whose values are the names in a table of `registry`, as that table is when it is used."""

    names: Mapping[str, object]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return AfterValidator(self._checked).__get_pydantic_core_schema__(source, handler)

    def _checked(self, name: str) -> str:
        if name not in self.names:
            raise PydanticCustomError("literal_error", f"Input should be {' or '.join(map(repr, self.names))}")
        return name


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    PAPER: ClassVar[dict[str, Any]] = {}

    preset: Preset = Field("default", description="'paper' follows the published method exactly")

    @classmethod
    def with_preset(cls, given: Mapping[str, Any], paper: Mapping[str, Any]) -> dict[str, Any]:
        """The given values, and the preset's for the rest. `paper` has those that depend on the outcome."""
        return {**cls.PAPER, **paper, **given} if given.get("preset") == "paper" else dict(given)

    @classmethod
    def resolve(cls, preset: Preset = "default", paper: Mapping[str, Any] = {}, /, **overrides: Any) -> Self:
        """`with_preset`, checked. A value of None counts as not given."""
        given = {"preset": preset} | {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls(**cls.with_preset(given, paper))
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise InputError(unknown_parameter(name, cls.model_fields)) from None
            raise InputError(wrong_value(name, problem["input"], problem["msg"])) from None


class PathwayParameters(Parameters):
    seed: int = Field(0, ge=0, description="seed of every random draw")
    min_size: int = Field(DEFAULT_MIN_SIZE, ge=1, description="fewest measured genes in a pathway that is tested")
    max_size: int = Field(500, ge=0, description="most measured genes in a pathway that is tested; 0 for no limit")


def keys_of(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments that were given, by the names of their keys: `class_` is how Python spells `class`."""
    return {
        name.removesuffix("_") if iskeyword(name.removesuffix("_")) else name: value
        for name, value in keywords.items()
        if value is not None
    }


def unknown_parameter(name: str, known: Iterable[str]) -> str:
    keywords = [f"{key}_" if iskeyword(key) else key for key in known]
    return f"Unknown parameter {name!r}.{suggestion(name, keywords)} Choose from: {listing(keywords, 60)}."


def wrong_value(name: str, value: object, reason: str) -> str:
    return f"{flag_of(name)} cannot be {value!r}. {reason}."


def flag_of(key: str) -> str:
    return f"--{key.replace('_', '-')}"
