"""The parameters of the two methods. Each is also a command-line flag, and a preset is a set of their values."""

from typing import Any, ClassVar, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pathstrata.errors import InputError, listing

Scale: TypeAlias = Literal["log", "log-ratio", "linear", "ratio", "counts"]
Collapse: TypeAlias = Literal["mean", "geometric"]
ScoreMethod: TypeAlias = Literal["faime", "ssgsea", "singscore", "zscore", "gsva"]
Adjustment: TypeAlias = Literal["holm", "bh", "none"]
Preset: TypeAlias = Literal["default", "paper"]

DEFAULT_GENE_SETS = "reactome"
DEFAULT_MIN_SIZE = 5
NO_STRATA = "none"


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    PAPER: ClassVar[dict[str, Any]] = {}

    preset: Preset = Field("default", description="'paper' follows the published method exactly")

    @classmethod
    def resolve(cls, preset: Preset = "default", **overrides: Any) -> Self:
        """The preset's values, with the given ones in their place."""
        given = {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls(preset=preset, **((cls.PAPER if preset == "paper" else {}) | given))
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
