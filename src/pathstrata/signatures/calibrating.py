"""Fitting a calibration, and the baseline survival that goes with it."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints, known_quantile
from pathstrata.data.endpoints import Endpoint
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.binary import Binary
from pathstrata.signatures.calibration import Calibration
from pathstrata.signatures.class_mix import ClassMix
from pathstrata.stats.logistic import fit_logistic

_TIMES = 40
_USUAL_HORIZONS = (0.25, 0.5, 1, 2, 3, 5)


def centre_and_spread(score: Floats, outcome: Outcome) -> tuple[float, float]:
    """What makes a score relative. Both are NaN if it does not vary, or if a class has only one side."""
    known = ~np.isnan(score)
    sides = [score[known & (outcome.positive == n)] for n in (0, 1)] if isinstance(outcome, Binary) else [score[known]]
    if not all(map(len, sides)):
        return np.nan, np.nan
    spread = np.sqrt(sum(len(side) * side.var() for side in sides) / max(known.sum() - len(sides), 1))
    centre = float(np.mean([side.mean() for side in sides]))
    return (centre, float(spread)) if spread > 1e-12 * abs(centre) else (np.nan, np.nan)


def calibrate(held_out: Floats, fitted: Floats, outcome: Outcome, strata: Ints, horizon: float | None) -> Calibration:
    """`held_out` are relative scores from models that did not see the sample; `fitted` those of the final model."""
    known = ~np.isnan(held_out) & ~np.isnan(outcome.positive)
    relative, outcome = held_out[known], outcome.take(known)
    slope = learn_slope(relative, outcome, strata[known])
    if isinstance(outcome, Endpoint):
        grid = np.linspace(0, outcome.time.max(initial=0), _TIMES + 1)[1:].round(6)
        return Calibration(
            slope=slope,
            cut_off=float(np.nan_to_num(known_quantile(fitted))),
            horizon=horizon,
            in_years=outcome.in_years,
            median_time=float(np.median(outcome.time)) if known.any() else None,
            times=() if horizon is None else tuple(np.union1d(grid, [horizon])),
        )
    if not outcome.events:
        return Calibration(slope=0, cut_off=0, intercept=0)
    share, rest, members = outcome.positive.mean(), *(relative[outcome.positive == side].mean() for side in (0, 1))
    within = np.nan_to_num(centre_and_spread(relative, outcome)[1], nan=1)
    odds, mix = special.logit(share), ClassMix(means=(rest, members), sd=within, share=share)
    if not slope:
        return Calibration(slope=0, cut_off=0, mix=mix, intercept=odds)
    # Where the chance equals the class's share, sensitivity plus specificity is greatest.
    intercept = fit_logistic(relative[:, None], outcome.positive)[0]
    return Calibration(slope=slope, cut_off=(odds - intercept) / slope, mix=mix, intercept=intercept)


def learn_slope(relative: Floats, outcome: Outcome, strata: Ints | None = None) -> float:
    """The sign of a score is never refitted, so one that points the wrong way gets no weight."""
    if not outcome.events:
        return 0.0
    # Cohorts differ in their hazard, which is kept apart; a class has one intercept, so its slope must go with that.
    slope = outcome.coefficients(relative[:, None], None if isinstance(outcome, Binary) else strata)[0]
    return float(np.clip(slope, 0, None if isinstance(outcome, Binary) else 5))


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
