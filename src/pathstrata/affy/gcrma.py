"""GCRMA's background correction (Wu et al. 2004), with the defaults of Bioconductor's gcrma: full model, fast."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from pathstrata.affy.chip import LENGTH, Bases
from pathstrata.arrays import Bools, Floats, Ints

FEWEST_PROBES = 500
_FLOOR = 6.0
_RHO = 0.7  # the correlation between the log backgrounds of PM and MM
_STRETCH = 1.15
_HALF_WINDOW = 10
_BINS, _PER_BIN = 25, 200
# For A, C and G. Fitted by Wu and Irizarry, and published with their gcrma package: see CREDITS.md.
_COEFFICIENTS = (
    (-0.5500417072706343, -0.5857909094341356, -0.0887055654245565, -0.4777424217289246, 0.23205569777635582),
    (0.58002746137576, 0.6127442474728362, 0.10294308616606744, 0.573888076256041, -0.28334367371800506),
    (0.013509143751769778, -0.020308052456785873, -0.14747468997536192, 0.05436462905364485, -0.10124882144428746),
)
_TERMS = 5
_MIDDLE = LENGTH // 2
_SLOPE_VALUES = 25_000
_LARGEST_LIST = 10**7  # beyond it, R skips repeats instead of keeping a list of what is left
_LOESS_SPAN = 0.2
_LOESS_PASSES = 4


@dataclass(frozen=True, eq=False)
class Affinities:
    """Each probe's tendency to bind anything, from its sequence (Naef and Magnasco 2003; Wu et al. 2004).

    The affinity is a sum over positions of the effect of the base there. T has none. The effect of each other base is a
    natural cubic spline in the position, with five coefficients.
    """

    known: Bools  # the pairs that have a sequence
    pm: Floats  # for each of those
    mm: Floats

    @classmethod
    def of(cls, known: Bools, bases: Bases) -> Self:
        """A mismatch probe is its perfect match with the middle base complemented."""
        effects = np.vstack([np.array(_COEFFICIENTS) @ spline_basis().T, np.zeros(LENGTH)])
        pm = np.zeros(len(bases))
        for position in range(LENGTH):
            pm += effects[:, position][bases[:, position]]
        middle = bases[:, _MIDDLE]
        return cls(known, pm, pm - effects[middle, _MIDDLE] + effects[3 - middle, _MIDDLE])


def spline_basis() -> Floats:
    """Positions x terms, equal to R's `ns(1:25, df = 5)`, which the published coefficients refer to.

    That is the cubic B-splines but the first, projected by a QR decomposition onto those with straight ends.
    """
    positions = np.arange(1.0, LENGTH + 1)
    knots = np.pad(np.linspace(1, LENGTH, _TERMS + 1), 3, mode="edge")
    spans = np.minimum(np.searchsorted(knots, positions, side="right") - 1, _TERMS + 2)
    values = curvature = np.eye(len(knots) - 1)[spans]
    for degree in (1, 2, 3):
        width = knots[degree:] - knots[:-degree]
        inverse = np.divide(1, width, out=np.zeros(len(width)), where=width > 0)
        rising = (positions[:, None] - knots[:-degree]) * inverse * values
        values = rising[:, :-1] + ((width > 0) * values - rising)[:, 1:]
        curvature = values if degree == 1 else -degree * np.diff(curvature * inverse)
    # Adding 0 turns -0 into 0, whose sign would otherwise flip a reflection.
    straight = np.linalg.qr(curvature[[0, -1], 1:].T + 0.0, mode="complete").Q[:, 2:]
    return np.asarray(values[:, 1:] @ straight)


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
        pm, mm = _without_optical_noise(pm, mm)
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


def _without_optical_noise(pm: Floats, mm: Floats) -> tuple[Floats, Floats]:
    """The darkest probe of the array becomes 1."""
    darkest = min(pm.min(), mm.min())
    return pm - darkest + 1, mm - darkest + 1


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


class Loess:
    """Robust local lines, fitted at a few vertices and interpolated between them (Cleveland and Grosse 1991).

    The vertices and passes are those of R's `loess(degree = 1, family = "symmetric")`. What depends on the sorted x
    alone is worked out once, for any number of curves.
    """

    def __init__(self, x: Floats) -> None:
        margin = 0.005 * (x[-1] - x[0])
        inner = _splits(x, 0, len(x) - 1, int(0.2 * _LOESS_SPAN * len(x)))
        self._vertices = np.unique([x[0] - margin, *inner, x[-1] + margin])
        self._offsets = x - self._vertices[:, None]
        distances = np.abs(self._offsets)
        radius = np.sort(distances, axis=1)[:, [int(_LOESS_SPAN * len(x)) - 1]]
        self._nearness = np.maximum(1 - (distances / radius) ** 3, 0) ** 3
        self.fitted = self.at(x)

    def fit(self, y: Floats) -> Floats:
        """The curve, as a cubic for each interval between vertices: 4 powers x intervals."""
        curve = self._weighted_fit(y, self._nearness)
        for _ in range(_LOESS_PASSES - 1):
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


class SlopeSurvey:
    """The slope of log2 PM on affinity. It comes from the same random values as in R, so that the results are R's."""

    def __init__(self, affinities: Affinities, arrays: int) -> None:
        total = len(affinities.pm) * arrays
        self._arrays, rows = np.divmod(r_sample(total, min(total, _SLOPE_VALUES)), len(affinities.pm))
        self._pairs = np.flatnonzero(affinities.known)[rows]
        self._centred = affinities.pm[rows] - affinities.pm[rows].mean()
        self._log_pm = np.empty(len(rows))

    def add(self, array: int, pm: Floats, mm: Floats) -> None:
        drawn = self._arrays == array
        self._log_pm[drawn] = np.log2(_without_optical_noise(pm, mm)[0][self._pairs[drawn]])

    def slope(self) -> float:
        return float(self._centred @ self._log_pm / (self._centred @ self._centred))


def r_sample(total: int, size: int) -> Ints:
    """`size` different numbers below `total`."""
    words = _random_words()

    def below(limit: int) -> int:
        bits = (limit - 1).bit_length()
        while True:
            number = 0
            for _ in range(bits // 16 + 1):
                number = number << 16 | next(words)
            number &= (1 << bits) - 1
            if number < limit:
                return number

    if total > _LARGEST_LIST:
        taken: dict[int, None] = {}
        while len(taken) < size:
            taken[below(total)] = None
        return np.array(list(taken))
    drawn = []
    moved: dict[int, int] = {}  # the list 0, 1, 2, ..., where the last takes the place of each one drawn
    for left in range(total, total - size, -1):
        place = below(left)
        drawn.append(moved.get(place, place))
        moved[place] = moved.get(left - 1, left - 1)
    return np.array(drawn)


def _random_words() -> Iterator[int]:
    """The top 16 bits of each output of the Mersenne Twister, whose state R fills by a congruential generator."""
    state = [1]
    for _ in range(51 + 624):
        state.append((69069 * state[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(state[-624:], np.uint32), "pos": 624}}
    while True:
        yield from (twister.random_raw(4096) >> 16).tolist()
