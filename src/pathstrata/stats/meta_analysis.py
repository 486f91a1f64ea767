"""Estimates from several cohorts whose true values differ: random effects, and what the next cohort may show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pathstrata.arrays import Floats
from pathstrata.stats.estimate import UNBOUNDED, Estimate

type Limits = tuple[float, float, float]  # the value, and its 95% limits


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """The `mean` over cohorts, and the interval that should hold the true value of the `next_cohort`.

    `tau` is the SD between cohorts, on the logit scale for a measure with bounds. `weights` sum to 1.
    """

    mean: Limits
    next_cohort: Limits
    tau: float
    i_squared: float
    weights: Floats


def random_effects(estimates: Sequence[Estimate], widening: float = 1) -> RandomEffects | None:
    """By restricted maximum likelihood, with normal limits. None unless there are several, each with an error.

    The error of the mean is multiplied by `widening`, for estimates that are not independent.
    """
    value, se = np.array([(each.value, each.se) for each in estimates]).reshape(-1, 2).T
    if len(value) < 2 or not (np.isfinite(value) & np.isfinite(se) & (se > 0)).all():
        return None
    low, high = estimates[0].bounds
    if is_bounded := (low, high) != UNBOUNDED:
        share = (value - low) / (high - low)
        if (share * (1 - share) <= 0).any():
            return None
        value, se = special.logit(share), se / (high - low) / (share * (1 - share))
    between = _variance_between(value, se**2)
    weights, precision = 1 / (se**2 + between), se**-2
    mean = float(np.average(value, weights=weights))

    def limits(variance: float) -> Limits:
        own = Estimate(mean, float(np.sqrt(variance)), UNBOUNDED)
        found = np.array([own.value, own.lower, own.upper])
        value, lower, upper = (low + (high - low) * special.expit(found) if is_bounded else found).tolist()
        return value, lower, upper

    typical = (len(se) - 1) / (precision.sum() - precision @ precision / precision.sum())
    return RandomEffects(
        limits(widening**2 / weights.sum()),
        limits(widening**2 / weights.sum() + between),
        float(np.sqrt(between)),
        float(between / (between + typical)),
        weights / weights.sum(),
    )


def _variance_between(value: Floats, variance: Floats) -> float:
    def deviance(between: float) -> float:
        weights = 1 / (variance + between)
        misfit = weights @ (value - np.average(value, weights=weights)) ** 2
        return float(misfit - np.log(weights).sum() + np.log(weights.sum()))

    # The likelihood can have two peaks, so a grid finds the higher.
    grid = np.linspace(0, np.ptp(value), 50) ** 2
    best = int(np.argmin([deviance(each) for each in grid]))
    ends = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = optimize.minimize_scalar(deviance, bounds=ends, options={"xatol": 1e-12})
    return float(found.x) if found.fun < deviance(0) else 0.0
