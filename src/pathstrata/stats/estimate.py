"""P values and their adjustment, and estimates with their uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Estimate:
    """A value, its standard error, and normal 95% limits that stay within `bounds`.

    `influence` is each sample's part in the error, where known. It lets two estimates on the same samples be compared.
    """

    value: float
    se: float
    bounds: tuple[float, float] = field(default=(0, 1), repr=False)
    influence: Floats | None = field(default=None, repr=False, compare=False)

    @property
    def lower(self) -> float:
        return max(self.value - Z_95 * self.se, self.bounds[0])

    @property
    def upper(self) -> float:
        return min(self.value + Z_95 * self.se, self.bounds[1])

    @property
    def p_value(self) -> float:
        """Two-sided, against 0."""
        return float(normal_p(self.value / self.se)) if self.se > 0 else np.nan

    def minus(self, other: Estimate) -> Estimate:
        """The paired difference."""
        if self.influence is None or other.influence is None:
            return Estimate(self.value - other.value, np.nan, UNBOUNDED)
        return from_influence(self.value - other.value, self.influence - other.influence, UNBOUNDED)


UNBOUNDED = (-np.inf, np.inf)

NOT_ESTIMABLE = Estimate(np.nan, np.nan)


def from_influence(value: float, influence: Floats, bounds: tuple[float, float] = (0, 1)) -> Estimate:
    return Estimate(float(value), float(np.linalg.norm(influence)), bounds, influence)


def mean_of(terms: Floats, bounds: tuple[float, float] = (0, 1)) -> Estimate:
    return from_influence(float(terms.mean()), (terms - terms.mean()) / len(terms), bounds)


def weighted_mean(estimates: Sequence[Estimate], weights: Sequence[float] | None = None) -> Estimate:
    """Combine estimates from different samples; without weights, by inverse variance. NaN ones are left out."""
    value, se = np.array([(estimate.value, estimate.se) for estimate in estimates]).reshape(-1, 2).T
    weight = 1 / np.where(se > 0, se, np.nan) ** 2 if weights is None else np.array(weights, dtype=float)
    known = ~np.isnan(value) & (weight > 0)
    if not known.any():
        return NOT_ESTIMABLE
    share = weight[known] / weight[known].sum()
    return Estimate(
        float(share @ value[known]), float(np.linalg.norm(share * se[known])), estimates[known.argmax()].bounds
    )


def mean_over_repeats(estimates: Sequence[Estimate]) -> Estimate:
    """Combine estimates from the same samples. Repeating a split adds no patients, so the error does not shrink."""
    known = [estimate for estimate in estimates if not np.isnan(estimate.value)]
    if not known:
        return NOT_ESTIMABLE
    se = np.sqrt(np.mean([estimate.se**2 for estimate in known]))
    return Estimate(float(np.mean([estimate.value for estimate in known])), float(se), known[0].bounds)


def heterogeneity(scores: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """I² and the P of Cochran's Q, per column of cohorts x rows score statistics. NaN with fewer than two cohorts.

    An estimate b with standard error s has the score b / s² and the variance 1 / s².
    """
    known = variances > 0
    scores, variances = np.where(known, scores, 0), np.where(known, variances, 0)
    degrees = known.sum(axis=0) - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        q = np.maximum(np.nansum(scores**2 / variances, axis=0) - scores.sum(axis=0) ** 2 / variances.sum(axis=0), 0)
        i_squared = np.where(degrees > 0, np.maximum(1 - degrees / q, 0), np.nan)
    return i_squared, np.where(degrees > 0, special.chdtrc(degrees, q), np.nan)
