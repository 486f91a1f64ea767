"""Tests of over-representation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pathstrata.arrays import Floats


def fisher_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """One-sided Fisher test: P(X >= hits) when `list_size` genes are drawn from a background that holds the set."""
    given = np.broadcast_arrays(hits, list_size, set_size, background)
    least, drawn, marked, total = (np.asarray(a, dtype=np.float64).ravel() for a in given)
    # Sum the tail that falls away from the mode. The lower one is an upper tail of the genes outside the set.
    lower = least * total <= drawn * marked
    count, marked = np.where(lower, drawn - least + 1, least), np.where(lower, total - marked, marked)
    with np.errstate(divide="ignore", invalid="ignore"):
        ways = _log_choose(marked, count) + _log_choose(total - marked, drawn - count) - _log_choose(total, drawn)
        term = np.nan_to_num(np.exp(ways))
        tail, slack = term.copy(), total - marked - drawn
        while (term > 1e-17 * tail).any():
            term *= (marked - count) * (drawn - count) / np.maximum((count + 1) * (slack + count + 1), 1)
            tail += term
            count += 1
    return np.where(least <= 0, 1.0, np.where(lower, 1 - tail, tail)).reshape(given[0].shape)


def ease_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """DAVID's EASE score: Fisher's test with one of the hits taken off the list (Hosack et al. 2003)."""
    return fisher_p(np.asarray(hits) - 1, np.asarray(list_size) - 1, set_size, background)


def _log_choose(n: Floats, k: Floats) -> Floats:
    value = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    return np.where((k >= 0) & (k <= n), value, -np.inf)
