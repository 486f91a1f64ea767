"""Tests of over-representation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pathstrata.arrays import Floats


def fisher_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """One-sided Fisher test: P(X >= hits) when `list_size` genes are drawn from a background that holds the set."""
    given = np.broadcast_arrays(hits, list_size, set_size, background)
    least, drawn, marked, total = (np.asarray(a, dtype=np.float64).ravel() for a in given)
    # The terms of all tests in one row, so that one large set does not lengthen the sums of the others.
    lengths = np.maximum(np.minimum(drawn, marked) - least + 1, 1).astype(np.intp)
    test = np.repeat(np.arange(len(least)), lengths)
    counts = np.arange(len(test)) + (least + lengths - np.cumsum(lengths))[test]
    with np.errstate(invalid="ignore"):
        ways = _log_choose(marked[test], counts) + _log_choose((total - marked)[test], drawn[test] - counts)
        tails = np.bincount(test, np.exp(ways - _log_choose(total, drawn)[test]))
    return np.where(least <= 0, 1.0, np.minimum(tails, 1)).reshape(given[0].shape)


def ease_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """DAVID's EASE score: Fisher's test with one of the hits taken off the list (Hosack et al. 2003)."""
    return fisher_p(np.asarray(hits) - 1, np.asarray(list_size) - 1, set_size, background)


def _log_choose(n: Floats, k: Floats) -> Floats:
    value = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    return np.where((k >= 0) & (k <= n), value, -np.inf)
