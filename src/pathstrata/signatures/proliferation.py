"""A proliferation score. In many cancers nearly any signature predicts survival through it (Venet et al. 2011)."""

from functools import cache

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.data import EMBEDDED
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import model_values
from pathstrata.io.gmt import read_gmt
from pathstrata.signatures.score import standardised, varies

_FEWEST_GENES = 10


def proliferation(cohort: Cohort) -> Floats | None:
    """The mean z-score of the Hallmark E2F target and G2/M checkpoint genes; None if too few were measured."""
    values = model_values(cohort.expression, _genes())
    values = values[varies(values)]
    return np.nan_to_num(standardised(values, values)).mean(axis=0) if len(values) >= _FEWEST_GENES else None


@cache
def _genes() -> list[str]:
    hallmark = read_gmt(EMBEDDED / "hallmark.gmt.gz")
    return sorted({*hallmark["HALLMARK_E2F_TARGETS"], *hallmark["HALLMARK_G2M_CHECKPOINT"]})
