"""Ranks, which neither a skew, an outlier nor the unit of a number moves."""

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, from_influence

_FAR = 5  # times the range of the middle 90%


def normal_scores(values: Floats) -> Floats:
    """Van der Waerden's, with ties at their mean rank. NaN stays."""
    ranks = pd.Series(values).rank()
    return np.asarray(special.ndtri(ranks.to_numpy() / (ranks.count() + 1)))


def far_out(values: Floats) -> Bools:
    """Those far beyond all the usual ones."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < 10:
        return np.zeros(len(values), bool)
    low, high = known[(edge := max(1, len(known) // 20))], known[-1 - edge]
    return np.asarray((np.maximum(low - values, values - high) > _FAR * (high - low)) & (high > low))


def correlations(scores: Floats, values: Floats, strata: Ints | None, *, ranked: bool = True) -> Floats:
    """Spearman's or Pearson's, for each row of complete scores: the mean over the strata, by their size."""
    x, y = _standardised(scores, values, strata, ranked)
    return np.asarray(x @ y / np.sum(y**2)) if y.any() else np.full(len(scores), np.nan)


def correlation(score: Floats, values: Floats, strata: Ints | None, *, ranked: bool = True) -> Estimate:
    """The same over the samples that have both. Spearman's has the error of Bonett and Wright 2000."""
    rows, influence = ~np.isnan(score + values), np.zeros(len(score))
    strata = np.zeros(len(score), np.intp) if strata is None else strata
    (x,), y = _standardised(score[None, rows], values[rows], strata[rows], ranked)
    if not y.any():
        return NOT_ESTIMABLE
    samples = np.sum(y**2)
    r = float(np.clip(x @ y / samples, -1, 1))
    influence[rows] = (x * y - r * (x**2 + y**2) / 2) / samples
    # The empirical error is too small with few samples, and that of normal data with outliers.
    free = max(float(samples) - len(np.unique(strata[rows])) - 2, 1)
    least = (1 - r**2) * np.sqrt((1 + ranked * r**2 / 2) / free)
    if 0 < (empirical := np.linalg.norm(influence)) < least:
        influence *= least / empirical
    return from_influence(r, influence, (-1, 1))


def _standardised(scores: Floats, values: Floats, strata: Ints | None, ranked: bool) -> tuple[Floats, Floats]:
    """Within strata. What does not vary there is 0."""
    both = np.vstack([scores, values])
    for rows in [np.arange(len(values))] if strata is None else [np.flatnonzero(strata == n) for n in set(strata)]:
        own = pd.DataFrame(both[:, rows]).rank(axis=1).to_numpy() if ranked else both[:, rows]
        sd = np.where(np.ptp(own, axis=1) > 0, own.std(axis=1), np.inf)
        both[:, rows] = (own - own.mean(axis=1, keepdims=True)) / sd[:, None]
    return both[:-1], both[-1]
