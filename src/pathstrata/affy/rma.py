"""RMA (Irizarry et al. 2003): background correction, quantile normalisation (Bolstad et al. 2003), and median polish.

PM is taken for an exponential signal plus normal noise. No step needs all probes of all arrays at once.
"""

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Floats

_GRID = 16384
_MOST_PASSES = 10
_TOLERANCE = 0.01


def rma_background(pm: Floats) -> Floats:
    """The expected signal of each probe of one array, given its intensity."""
    from scipy.special import log_ndtr

    mean = _mode(pm[pm < _mode(pm)])
    excess = pm - mean
    noise = excess[excess < 0]
    rate = 1 / _mode(excess[excess > 0])
    sd = np.sqrt(2 * np.sum(noise**2) / (len(noise) - 1))
    z = (excess - rate * sd**2) / sd
    return np.asarray(sd * (z + np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)))


def _mode(values: Floats) -> float:
    """The peak of a binned Epanechnikov density, on the grids that Bioconductor's preprocessCore uses."""
    if len(values) < 2:
        raise FloatingPointError("too few distinct intensities")
    sd, (lower, upper) = values.std(ddof=1), np.quantile(values, [0.25, 0.75])
    bandwidth = 0.9 * (min(sd, (upper - lower) / 1.34) or sd or abs(values.min()) or 1) * len(values) ** -0.2
    low, high = values.min() - 7 * bandwidth, values.max() + 7 * bandwidth
    places = (values - low) / ((high - low) / (_GRID - 1))
    left = places.astype(np.intp)
    mass = np.bincount(left, 1 - (places - left), _GRID) + np.bincount(left + 1, places - left, _GRID)
    step = 2 * (high - low) / (2 * _GRID - 1) / (bandwidth * np.sqrt(5))
    reach = int(1 / step)
    density = np.convolve(mass, 1 - (np.arange(-reach, reach + 1) * step) ** 2, mode="same")
    points = np.linspace(low + 4 * bandwidth, high - 4 * bandwidth, _GRID)
    return float(points[np.interp(points, np.linspace(low, high, _GRID), density).argmax()])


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
