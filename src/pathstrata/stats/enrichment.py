"""Tests of over-representation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pathstrata.arrays import Floats


def fisher_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """One-sided Fisher test: P(X >= hits) when `list_size` genes are drawn from a background that holds the set."""
    least, drawn, marked, total = (
        np.asarray(a, dtype=np.float64)[..., None] for a in np.broadcast_arrays(hits, list_size, set_size, background)
    )
    counts = least + np.arange(max(np.max(np.minimum(drawn, marked) - least, initial=0), 0) + 1)
    with np.errstate(invalid="ignore"):
        terms = _log_choose(marked, counts) + _log_choose(total - marked, drawn - counts) - _log_choose(total, drawn)
    return np.where(least[..., 0] <= 0, 1.0, np.minimum(np.exp(terms).sum(axis=-1), 1))


def ease_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """DAVID's EASE score: Fisher's test with one of the hits taken off the list (Hosack et al. 2003)."""
    return fisher_p(np.asarray(hits) - 1, np.asarray(list_size) - 1, set_size, background)


def _log_choose(n: Floats, k: Floats) -> Floats:
    value = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    return np.where((k >= 0) & (k <= n), value, -np.inf)
