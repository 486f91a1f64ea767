"""Robust local lines, fitted at a few vertices and interpolated between them (Cleveland and Grosse 1991).

The vertices and passes are those of R's `loess(degree = 1, family = "symmetric")`.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pathstrata.arrays import Floats

_SPAN = 0.2
_PASSES = 4


class Loess:
    """What depends on the sorted x alone, worked out once for any number of curves."""

    def __init__(self, x: Floats) -> None:
        margin = 0.005 * (x[-1] - x[0])
        inner = _splits(x, 0, len(x) - 1, int(0.2 * _SPAN * len(x)))
        self._vertices = np.unique([x[0] - margin, *inner, x[-1] + margin])
        self._offsets = x - self._vertices[:, None]
        distances = np.abs(self._offsets)
        radius = np.sort(distances, axis=1)[:, [int(_SPAN * len(x)) - 1]]
        self._nearness = np.maximum(1 - (distances / radius) ** 3, 0) ** 3
        self.fitted = self.at(x)

    def fit(self, y: Floats) -> Floats:
        """The curve, as a cubic for each interval between vertices: 4 powers x intervals."""
        curve = self._weighted_fit(y, self._nearness)
        for _ in range(_PASSES - 1):
            residuals = np.abs(y - self.fitted(curve))
            share = residuals / max(6 * np.median(residuals), 1e-12)
            robustness = np.select([share <= 0.001, share <= 0.999], [1, (1 - share**2) ** 2], 0)
            curve = self._weighted_fit(y, self._nearness * robustness)
        return curve

    def at(self, x: Floats) -> Callable[[Floats], Floats]:
        """A function that gives the values of a curve at these points."""
        interval = np.clip(np.searchsorted(self._vertices, x) - 1, 0, len(self._vertices) - 2)
        along = (x - self._vertices[interval]) / np.diff(self._vertices)[interval]

        def values(curve: Floats) -> Floats:
            result: Floats = curve[3][interval]
            for power in (2, 1, 0):
                result *= along
                result += curve[power][interval]
            return result

        return values

    def _weighted_fit(self, y: Floats, weights: Floats) -> Floats:
        weights = weights / weights.sum(axis=1, keepdims=True)
        centre = np.sum(weights * self._offsets, axis=1)
        spread = self._offsets - centre[:, None]
        slope = (weights * spread) @ y / np.sum(weights * spread**2, axis=1)
        value = weights @ y - slope * centre
        width, rise = np.diff(self._vertices), np.diff(value)
        left, right = slope[:-1] * width, slope[1:] * width
        return np.array([value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])


def _splits(x: Floats, low: int, high: int, most: int) -> Iterator[float]:
    """Halve a run of points until it has at most `most`, never between equal values if that can be avoided."""
    if high - low + 1 <= max(most, 1):
        return
    middle, offset = (low + high) // 2, 0
    while low <= middle + offset < high:
        if x[middle + offset] != x[middle + offset + 1]:
            middle += offset
            break
        offset = -offset if offset > 0 else 1 - offset
    yield x[middle]
    yield from _splits(x, low, middle, most)
    yield from _splits(x, middle + 1, high, most)
