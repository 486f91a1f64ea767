"""Tail probabilities that stay accurate when tiny, and their adjustment for multiple testing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.errors import InputError
from pathstrata.parameters import Adjustment

Z_95 = float(special.ndtri(0.975))


def normal_p(z: ArrayLike) -> Floats:
    """Two-sided P of a standard normal statistic, taken from the tail so that it holds down to 1e-308."""
    return np.asarray(special.erfc(np.abs(z) / np.sqrt(2)), dtype=np.float64)


def chi_square_p(statistic: float, degrees: int) -> float:
    return float(special.chdtrc(degrees, max(statistic, 0))) if degrees else np.nan


def resampling_p(observed: float, null: Floats) -> float:
    """(b + 1) / (B + 1), where b of B draws are at least as large. It is never 0 (Phipson and Smyth 2010)."""
    return float((np.sum(null >= observed - 1e-12) + 1) / (len(null) + 1))


def adjust_p(p_values: ArrayLike, method: Adjustment = "holm") -> Floats:
    """Adjust P values for multiple testing.

    Parameters
    ----------
    p_values : array
        One per test. NaN stays NaN, and does not count as a test.
    method : {"holm", "bh", "none"}, default "holm"
        Holm's control of the family-wise error rate, or Benjamini and Hochberg's false discovery rate.

    Returns
    -------
    ndarray
        In the order given.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.adjust_p([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    >>> ps.adjust_p([0.01, 0.04, 0.03], "bh").round(2).tolist()
    [0.03, 0.04, 0.04]
    """
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.sum(~np.isnan(adjusted))]
    count = len(order)
    ranks = np.arange(1, count + 1)
    if method == "holm":
        adjusted[order] = np.maximum.accumulate(adjusted[order] * ranks[::-1])
    elif method == "bh":
        adjusted[order] = np.minimum.accumulate((adjusted[order] * count / ranks)[::-1])[::-1]
    elif method != "none":
        raise InputError(f"Unknown P value adjustment {method!r}. Use 'holm', 'bh' or 'none'.")
    return np.minimum(adjusted, 1)


def reported_p(p_values: ArrayLike, method: Adjustment) -> Floats:
    """What goes under `adjusted_p` in a table. Where selection used no adjustment, it is Benjamini-Hochberg's."""
    return adjust_p(p_values, "bh" if method == "none" else method)
