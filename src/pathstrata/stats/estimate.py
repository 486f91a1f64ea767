"""An estimate with its uncertainty, and estimates combined."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.stats.p_values import Z_95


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

    def minus(self, other: "Estimate") -> "Estimate":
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
