"""Counts, means and sums of squares of each row within groups of columns."""

import numpy as np

from pathstrata.arrays import Floats, Ints, Values
from pathstrata.parallel import compiled, map_blocks

type Moments = tuple[Floats, Floats, Floats]


def group_moments(values: Values, groups: Ints, group_count: int) -> Moments:
    """Three rows x groups arrays: values seen, their mean, and their sum of squares about it.

    `groups` numbers each column from 0; columns with a negative number are ignored. The sum of squares of
    equal values is exactly 0.
    """
    order = np.argsort(groups, kind="stable")
    edges = np.searchsorted(groups[order], np.arange(group_count + 1))
    moments = np.empty((values.shape[0], group_count, 3))
    map_blocks(
        lambda rows: _moments(np.ascontiguousarray(values[rows, :]), order, edges, moments[rows]),
        len(moments),
        len(groups),
    )
    return moments[..., 0], moments[..., 1], moments[..., 2]


def pooled_moments(count: Floats, mean: Floats, squares: Floats) -> Moments:
    """Those of each row over all its groups."""
    total, present = count.sum(axis=1), count > 0
    # Measuring from one group's mean keeps the sum of squares of equal values at exactly 0.
    origin = np.take_along_axis(mean, count.argmax(axis=1, keepdims=True), axis=1)
    offset = np.where(present, mean - origin, 0)
    shift = np.sum(count * offset, axis=1) / np.maximum(total, 1)
    between = np.sum(count * (offset - shift[:, None]) ** 2, axis=1)
    return total, origin[:, 0] + shift, np.sum(squares, axis=1, where=present) + between


def row_sd(values: Floats) -> Floats:
    """The sample SD of each row over the values it has; NaN with fewer than two."""
    count, _, squares = group_moments(values, np.zeros(values.shape[1], np.intp), 1)
    return np.sqrt(squares / np.where(count > 1, count - 1, np.nan))[:, 0]


@compiled
def _moments(values: Floats, order: Ints, edges: Ints, moments: Floats) -> None:
    for row in range(len(values)):
        line = values[row]
        for group in range(len(edges) - 1):
            columns = order[edges[group] : edges[group + 1]]
            # Measuring from one of the values keeps the squares accurate in a single pass.
            origin = np.nan
            for column in columns:
                origin = line[column]
                if origin == origin:
                    break
            count = total = squares = 0.0
            for i in range(len(columns)):
                offset = line[columns[i]] - origin
                count += 1.0 if offset == offset else 0.0
                offset = offset if offset == offset else 0.0
                total += offset
                squares += offset * offset
            moments[row, group, 0] = count
            moments[row, group, 1] = origin + total / count
            moments[row, group, 2] = max(squares - total * total / count, 0.0) if count else 0.0
