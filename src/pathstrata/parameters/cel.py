"""The parameters of processing CEL files."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from pathstrata.parameters import Parameters


class CelParameters(Parameters):
    """How CEL files are processed. Each field is a keyword of `read_cel`.

    `CelParameters.model_fields` has each one's meaning and default, as does `pathstrata cel --help`.

    Attributes
    ----------
    preset : {"default", "paper"}
    method : {"gcrma", "rma"}
    drop_absent : float
        Drop the probe sets that are called absent in at least this share of the arrays. 0 keeps all.

    Examples
    --------
    >>> import pathstrata as ps
    >>> round(ps.CelParameters.resolve("paper").drop_absent, 2)
    0.33
    """

    PAPER: ClassVar[dict[str, Any]] = {"drop_absent": 1 / 3}

    method: Literal["gcrma", "rma"] = Field("gcrma", description="rma needs no probe sequences")
    drop_absent: float = Field(
        0, ge=0, le=1, description="drop probe sets called absent in at least this share of arrays; 0 keeps all"
    )
