"""RMA's background correction (Irizarry et al. 2003): PM is an exponential signal plus normal noise."""

import numpy as np

from pathstrata.arrays import Floats

_GRID = 16384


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
