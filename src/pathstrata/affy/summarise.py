"""Quantile normalisation (Bolstad et al. 2003) and median polish, in parts that never need all probes of all arrays."""

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Floats

_MOST_PASSES = 10
_TOLERANCE = 0.01


def sorted_and_ranks(values: Floats) -> tuple[Floats, NDArray[np.int32]]:
    """One array's values in order, and twice the rank of each from 0. Ties share their mean rank, a multiple of 1/2."""
    order = np.argsort(values)
    ordered = values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    ranks = np.empty(len(values), np.int32)
    ranks[order] = np.repeat(edges[:-1] + edges[1:] - 1, np.diff(edges))
    return ordered, ranks


def log_values_by_rank(target: Floats) -> Floats:
    """The normalised log2 value for each doubled rank, given the mean over the arrays of their sorted values."""
    twice = np.repeat(target, 2)
    return np.log2((twice[:-1] + twice[1:]) / 2)


def median_polish(logs: Floats) -> Floats:
    """From probe sets x probes x arrays to probe sets x arrays: the overall level plus each array's effect.

    As in R, the probes' medians go first, and each set stops once its sum of absolute residuals changes by under 1%.
    """
    result = np.empty((len(logs), logs.shape[2]))
    active, residuals, before = np.arange(len(logs)), logs.copy(), np.zeros(len(logs))
    probe_effects, array_effects = np.zeros(logs.shape[:2]), np.zeros(result.shape)
    for _ in range(_MOST_PASSES):
        medians = _median(residuals)
        residuals -= medians[:, :, None]
        probe_effects += medians
        medians = _median(residuals.transpose(0, 2, 1))
        residuals -= medians[:, None, :]
        array_effects += medians
        result[active] = array_effects + _median(probe_effects)[:, None]
        total = np.abs(residuals).sum(axis=(1, 2))
        going = (total > 0) & (np.abs(total - before) >= _TOLERANCE * total)
        active, residuals, before = active[going], residuals[going], total[going]
        probe_effects, array_effects = probe_effects[going], array_effects[going]
    return result


def _median(values: Floats) -> Floats:
    """Along the last axis. Sorting is vectorised, and several times faster than numpy's own median."""
    ordered = values.copy(order="C")
    ordered.sort()
    count = values.shape[-1]
    return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)
