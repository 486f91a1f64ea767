"""MAS5 detection calls (Liu et al. 2002): is a probe set's perfect match brighter than its mismatch?"""

import numpy as np

from pathstrata.arrays import Floats

PRESENT_BELOW, ABSENT_FROM = 0.04, 0.06
_TAU = 0.015
_SATURATED = 46000


def detection_p(pm: Floats, mm: Floats) -> Floats:
    """For probe sets x pairs, the one-sided P of a signed-rank test that (PM - MM) / (PM + MM) exceeds 0.015.

    MM is NaN where a pair has none, and so is P where no pair has. The numbers are those of Bioconductor's affy.
    """
    used = mm <= _SATURATED
    used |= ~used.any(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = (pm - mm) / (pm + mm) - _TAU
        scores[~used | (scores == 0)] = np.nan
        scores = np.take_along_axis(scores, np.argsort(np.abs(scores), axis=1), axis=1)
        sizes = np.abs(scores)
        count = np.sum(~np.isnan(scores), axis=1)
        rank_sum = (scores > 0) @ np.arange(1.0, pm.shape[1] + 1)
        ties = np.zeros(len(pm))
        tied = (sizes[:, 1:] == sizes[:, :-1]).any(axis=1)
        rank_sum[tied], ties[tied] = _with_ties(scores[tied])
        z = (rank_sum - count * (count + 1) / 4) / np.sqrt(count * (count + 1) * (2 * count + 1) / 24 - ties / 48)
    return _upper_tail(z)


def _with_ties(scores: Floats) -> tuple[Floats, Floats]:
    sizes = np.abs(scores)
    below, equal = (np.sum(compare(sizes[:, None, :], sizes[:, :, None]), axis=2) for compare in (np.less, np.equal))
    # affy's term for t equal scores is (t - 1)^3 - (t - 1), not the usual t^3 - t. Each of them adds a t-th of it.
    same = np.sum(scores[:, None, :] == scores[:, :, None], axis=2)
    ties = np.where(same > 0, (same - 1.0) * (same - 2), 0).sum(axis=1)
    return np.sum((scores > 0) * (below + (equal + 1) / 2), axis=1), ties


def _upper_tail(z: Floats) -> Floats:
    """Formula 26.2.17 of Abramowitz and Stegun, as in affy: the exact tail could move a call that is on a limit."""
    u = 1 / (1 + 0.2316419 * np.abs(z))
    series = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], u)
    tail = np.where(np.abs(z) > 6, 0, 0.3989423 * np.exp(-z * z / 2) * series)
    return np.where(z >= 0, tail, 1 - tail)
