"""The few thousand genes by which samples are compared with each other in the checks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Floats
from pathstrata.stats.geometry import median_centred

FEWEST_SAMPLES = 5
_FEWEST_GENES = 100
_GENES_USED = 2000


def some_rows(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: max(1, len(rows) // _GENES_USED)]


def well_measured(values: Floats) -> Floats:
    kept = np.count_nonzero(np.isnan(values), axis=1) < 0.2 * values.shape[1]
    return values if kept.all() else values[kept]


def is_enough(values: Floats) -> bool:
    return len(values) >= _FEWEST_GENES and values.shape[1] >= FEWEST_SAMPLES


def centred(values: Floats) -> Floats:
    """Each gene less its median, with 0 for what is missing."""
    result = median_centred(values)
    result[np.isnan(result)] = 0
    return result
