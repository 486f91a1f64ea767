"""GCRMA's background correction (Wu et al. 2004), with the defaults of Bioconductor's gcrma: full model, fast."""

from itertools import pairwise

import numpy as np

from pathstrata.affy.affinity import Affinities
from pathstrata.affy.loess import Loess
from pathstrata.arrays import Floats, Ints

FEWEST_PROBES = 500
_FLOOR = 6.0
_RHO = 0.7  # the correlation between the log backgrounds of PM and MM
_STRETCH = 1.15
_HALF_WINDOW = 10
_BINS, _PER_BIN = 25, 200


def without_optical_noise(pm: Floats, mm: Floats) -> tuple[Floats, Floats]:
    """The darkest probe of the array becomes 1."""
    darkest = min(pm.min(), mm.min())
    return pm - darkest + 1, mm - darkest + 1


class Gcrma:
    """The correction for one chip type."""

    def __init__(self, affinities: Affinities, slope: float) -> None:
        """`slope` is that of log2 PM on its affinity, over all arrays."""
        known, pm_affinity, mm_affinity = affinities.known, affinities.pm, affinities.mm
        self._known = known
        order = np.argsort(mm_affinity, kind="stable")
        self._order = np.flatnonzero(known)[order]
        self._chosen = _evenly_spread(mm_affinity[order])
        x = mm_affinity[order][self._chosen]
        self._loess = Loess(x)
        self._points = [(self._loess.at(a), a < x[0], a > x[-1]) for a in (pm_affinity, mm_affinity)]
        self._specific = np.ones(len(known))
        self._specific[known] = 2 ** (-slope * (pm_affinity - pm_affinity.mean()))

    def adjust(self, pm: Floats, mm: Floats) -> Floats:
        """The PM values of one array without optical noise, non-specific binding and the effect of affinity."""
        pm, mm = without_optical_noise(pm, mm)
        curve = self._loess.fit(np.log(_running_median(mm[self._order], self._chosen)))
        mean_pm, mean_mm = self._log_backgrounds(curve)
        residuals = np.log(mm) - mean_mm
        variance = (1.4826 * np.median(residuals[self._known & (residuals < 0)])) ** 2
        signal = pm - np.exp(mean_pm + _RHO * residuals + (1 - _RHO**2) * variance / 2)
        seen = np.flatnonzero(signal > 0)
        noise = np.exp(2 * mean_pm[seen] + variance) * (np.exp(variance) - np.exp(_RHO**2 * variance))
        shifted = signal[seen] + _FLOOR
        rise = np.log(shifted / _FLOOR)
        gain = rise + _FLOOR / shifted
        shrunk = _FLOOR * np.exp(rise * rise * gain / (gain**2 + noise / shifted**2))
        # Probes at or below their background must stay exactly tied, to share a rank.
        logs = np.full(len(pm), np.log(_FLOOR))
        logs[seen] = np.log(_FLOOR + (shrunk - _FLOOR) * self._specific[seen])
        return np.asarray(np.exp(logs.mean() + _STRETCH * (logs - logs.mean())))

    def _log_backgrounds(self, curve: Floats) -> Floats:
        fitted = self._loess.fitted(curve)
        means = np.empty((2, len(self._known)))
        for row, (evaluate, below, above) in zip(means, self._points, strict=True):
            values = evaluate(curve)
            values[below], values[above] = fitted.min(), fitted.max()
            row[self._known] = values
            if len(values) < len(row):
                row[~self._known] = np.median(values)
        return means


def _evenly_spread(affinity: Floats) -> Ints:
    """Places among sorted affinities: up to 200 from each of 25 bins of equal width."""
    low, high = np.quantile(affinity, [0.001, 0.999])
    edges = np.searchsorted(affinity, np.linspace(low, high, _BINS + 1), side="right")
    chosen = []
    for start, stop in pairwise(edges):
        position = 1 + (stop - start - 1) * np.linspace(0, 1, min(stop - start, _PER_BIN))
        fraction, number = position % 1, start + np.floor(position)
        # R's arithmetic, counting from 1. Its rounding sometimes takes the point before.
        chosen.append(np.floor((1 - fraction) * number + fraction * (number + 1)) - 1)
    return np.sort(np.concatenate(chosen).astype(np.intp))


def _running_median(values: Floats, places: Ints) -> Floats:
    """At the given places, the medians of 21 neighbours, with Tukey's rule for the two ends."""
    reach = _HALF_WINDOW
    windows = np.lib.stride_tricks.sliding_window_view(values, 2 * reach + 1)
    medians = np.sort(windows[np.clip(places - reach, 0, len(windows) - 1)], axis=1)[:, reach]
    for depth, side in ((places, values), (len(values) - 1 - places, values[::-1])):
        if (near := depth < reach).any():
            smooth = [*side[:reach], *(np.median(side[n : n + 2 * reach + 1]) for n in range(reach))]
            ends = np.array([np.median(smooth[: 2 * n + 1]) for n in range(reach)])
            ends[0] = np.median([ends[0], ends[1], 3 * ends[1] - 2 * ends[2]])
            medians[near] = ends[depth[near]]
    return np.asarray(medians)
