"""The parameters of the two methods. Each is also a command-line flag, and a preset is a set of their values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetCoreSchemaHandler, ValidationError
from pydantic_core import PydanticCustomError

from pathstrata.errors import InputError, listing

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
    def resolve(cls, preset: Preset = "default", paper: Mapping[str, Any] = {}, /, **overrides: Any) -> Self:
        """The preset's values, with the given ones in their place. `paper` has those that depend on the outcome."""
        preset = overrides.pop("preset", None) or preset
        given = {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls(preset=preset, **(({**cls.PAPER, **paper} if preset == "paper" else {}) | given))
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise InputError(f"Unknown parameter {name!r}. Choose from: {listing(cls.model_fields, 40)}.") from None
            raise InputError(f"--{name.replace('_', '-')} cannot be {problem['input']!r}. {problem['msg']}.") from None


class PathwayParameters(Parameters):
    seed: int = Field(0, ge=0, description="seed of every random draw")
    min_size: int = Field(DEFAULT_MIN_SIZE, ge=1, description="fewest measured genes in a pathway that is tested")
    max_size: int = Field(500, ge=0, description="most measured genes in a pathway that is tested; 0 for no limit")
