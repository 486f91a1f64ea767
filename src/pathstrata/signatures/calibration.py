"""From a score to an absolute risk. The score is first made relative: in SDs from its cohort's mean."""

from typing import Self

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.data.outcomes import Classes, Endpoint, Outcome
from pathstrata.data.stored import Record
from pathstrata.stats.logistic import fit_logistic

_TIMES = 40
_USUAL_HORIZONS = (0.25, 0.5, 1, 2, 3, 5)


class Calibration(Record):
    """`slope` is the log hazard ratio, or log odds ratio, per SD, as found in samples held out of the selection.

    Above `cut_off` a sample is in the high group. A class has an `intercept`; survival has `times`, which
    include the `horizon` that risk is quoted at.
    """

    slope: float
    cut_off: float
    intercept: float | None = None
    horizon: float | None = None
    in_years: bool = False
    times: tuple[float, ...] = ()

    @classmethod
    def fit(cls, held_out: Floats, fitted: Floats, outcome: Outcome, strata: Ints, horizon: float | None) -> Self:
        """`held_out` are relative scores from models that did not see the sample; `fitted` those of the final model."""
        known = ~np.isnan(held_out) & ~np.isnan(outcome.positive)
        relative, outcome, fitted = held_out[known], outcome.take(known), fitted[~np.isnan(fitted)]
        fitted = fitted if len(fitted) else np.zeros(1)
        slope = learn_slope(relative, outcome, strata[known])
        if isinstance(outcome, Endpoint):
            grid = np.linspace(0, outcome.time.max(initial=0), _TIMES + 1)[1:].round(6)
            times = () if horizon is None else tuple(np.union1d(grid, [horizon]))
            return cls(
                slope=slope, cut_off=float(np.median(fitted)), horizon=horizon, in_years=outcome.in_years, times=times
            )
        share = float(np.clip(outcome.positive.mean(), 0.01, 0.99)) if known.any() else 0.5
        if not slope:
            return cls(slope=0, cut_off=float(np.quantile(fitted, 1 - share)), intercept=special.logit(share))
        # Where the chance equals the class's share, sensitivity plus specificity is greatest.
        intercept = fit_logistic(relative[:, None], outcome.positive)[0]
        return cls(slope=slope, cut_off=(special.logit(share) - intercept) / slope, intercept=intercept)

    def baseline(self, held_out: Floats, endpoint: Endpoint) -> tuple[float | None, ...]:
        """One cohort's survival at a relative score of 0, at each time; None beyond its follow-up."""
        curve = baseline_survival(self.slope * np.nan_to_num(held_out), endpoint, np.array(self.times))
        return tuple(None if np.isnan(value) else value for value in curve)

    def risk(self, relative: Floats, baseline: float) -> Floats:
        """The chance of the class, or of the event by the time at which survival at a score of 0 is `baseline`."""
        if self.intercept is not None:
            return np.asarray(special.expit(self.intercept + self.slope * relative))
        return np.where(np.isnan(relative), np.nan, 1 - baseline ** np.exp(self.slope * relative))


def learn_slope(relative: Floats, outcome: Outcome, strata: Ints | None = None) -> float:
    """The sign of a score is never refitted, so one that points the wrong way gets no weight."""
    if not outcome.events:
        return 0.0
    # Cohorts differ in their hazard, which is kept apart; a class has one intercept, so its slope must go with that.
    slope = outcome.coefficients(relative[:, None], None if isinstance(outcome, Classes) else strata)[0]
    return float(np.clip(slope, 0, None if isinstance(outcome, Classes) else 5))


def baseline_survival(predictor: Floats, endpoint: Endpoint, times: Floats) -> Floats:
    """Breslow's estimate at a predictor of 0; NaN beyond the follow-up."""
    data = endpoint.ordering()
    if not len(data.time):
        return np.full(len(times), np.nan)
    _, first, stop = data.risk_sets()
    jumps = (stop - first) / np.cumsum(np.exp(predictor[data.order]))[stop - 1]
    return np.where(times <= data.time.max(), np.exp(-((data.time[first] <= times[:, None]) @ jumps)), np.nan)


def usual_horizon(endpoint: Endpoint) -> float:
    """The longest of the customary times, up to five years, at which a third of the patients are still followed."""
    longest = float(np.nanquantile(endpoint.time, 2 / 3))
    if not endpoint.in_years or longest < _USUAL_HORIZONS[0]:
        return float(f"{np.nanmedian(endpoint.time):.2g}")
    return max(horizon for horizon in _USUAL_HORIZONS if horizon <= longest)
