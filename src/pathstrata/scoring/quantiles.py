"""Where each value stands in its gene's distribution, smoothed with a Gaussian kernel of bandwidth SD / 4."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Indices, Ints
from pathstrata.parallel import compiled, map_blocks
from pathstrata.stats.moments import row_sd

_MOST_FOR_PAIRS = 2500  # reference samples

# R's GSVA reads the normal distribution from a table in steps of 0.001, and its ranks depend on that rounding.
# Ours is in whole units of 2 ** -40, so that sums are exact and equal genes tie whatever the order of samples.
_STEPS = 1000
_LAST_STEP = 10 * _STEPS
_NORMAL_TABLE = np.rint((special.ndtr(np.arange(_LAST_STEP + 1) / _STEPS) - 0.5) * 2**40).astype(np.intp)

_KNOTS = 32  # per bandwidth
_KERNEL = np.diff(special.ndtr(np.arange(-6 * _KNOTS - 1, 6 * _KNOTS + 1) / _KNOTS))


def smoothed_quantiles(values: Floats, reference: Floats, rows: Ints) -> Floats:
    """For the given rows of genes x samples values, less 0.5. A large reference is put on a grid, in linear time."""
    quantiles, bandwidth = np.full((len(rows), values.shape[1]), np.nan), row_sd(reference) / 4
    smooth = _by_pairs if reference.shape[1] <= _MOST_FOR_PAIRS else _on_grid

    def fill(block: slice) -> None:
        for row, target in zip(rows[block], quantiles[block], strict=True):
            order = np.argsort(values[row])[: np.count_nonzero(values[row] == values[row])]
            ascending = values[row].take(order)
            known = ascending if reference is values else np.sort(reference[row][~np.isnan(reference[row])])
            target[order] = smooth(ascending, known, bandwidth[row])

    map_blocks(fill, len(rows), values.shape[1], label="Estimating gene distributions")
    return quantiles


def _by_pairs(values: Floats, known: Floats, bandwidth: float) -> Floats:
    below, above = np.zeros(len(values), np.intp), np.zeros(len(known), np.intp)
    steps = np.empty(max(len(values), len(known)), np.uint32)
    _add_pairs(values, known, _STEPS / bandwidth, _NORMAL_TABLE, steps, below, above)
    if known is not values:  # else each pair has served both its samples
        above = np.zeros(len(values), np.intp)
        _add_pairs(known, values, _STEPS / bandwidth, _NORMAL_TABLE, steps, np.empty(len(known), np.intp), above)
    return (below - above) / (len(known) * 2**40)


def _on_grid(values: Floats, known: Floats, bandwidth: float) -> Floats:
    """Each known value is shared between its two knots. The error is below that of R's table."""
    position = (known - known[0]) * (_KNOTS / bandwidth)
    knot = position.astype(np.intp)
    weights = np.bincount(knot, knot + 1 - position, knot[-1] + 2) + np.bincount(knot + 1, position - knot)
    curve = np.cumsum(np.convolve(weights, _KERNEL)) / len(known) - 0.5
    knots = np.arange(len(curve)) - len(_KERNEL) // 2
    return np.asarray(np.interp((values - known[0]) * (_KNOTS / bandwidth), knots, curve))


@compiled
def _add_pairs(
    upper: Floats, lower: Floats, scale: float, table: Ints, steps: Indices, gains: Ints, losses: Ints
) -> None:
    """For each pair of ascending values in which the upper is the larger, the kernel's excess over one half."""
    count = 0
    for i in range(len(upper)):
        value, total = upper[i], 0
        while count < len(lower) and lower[count] < value:
            count += 1
        for j in range(count):  # apart from the look-ups, so that it is vectorised
            step = (value - lower[j]) * scale
            steps[j] = np.int32(step if step < _LAST_STEP else _LAST_STEP)
        for j in range(count):
            share = table[steps[j]]
            total += share
            losses[j] += share
        gains[i] = total
