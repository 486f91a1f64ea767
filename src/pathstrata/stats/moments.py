"""Counts, means and sums of squares of each row within groups of columns."""

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import compiled, map_blocks


def group_moments(values: Floats, groups: Ints, group_count: int) -> tuple[Floats, Floats, Floats]:
    """Three rows x groups arrays: values seen, their mean, and their sum of squares about it.

    `groups` numbers each column from 0; columns with a negative number are ignored. The sum of squares of
    equal values is exactly 0.
    """
    order = np.argsort(groups, kind="stable")
    edges = np.searchsorted(groups[order], np.arange(group_count + 1))
    moments = np.empty((len(values), group_count, 3))
    map_blocks(lambda rows: _moments(np.ascontiguousarray(values[rows]), order, edges, moments[rows]), *values.shape)
    return moments[..., 0], moments[..., 1], moments[..., 2]


def row_sd(values: Floats, used: Bools | None = None) -> Floats:
    """The sample SD of each row over the values it has in the used columns; NaN with fewer than two."""
    groups = np.zeros(values.shape[1], np.intp) if used is None else np.where(used, 0, -1)
    count, _, squares = group_moments(values, groups, 1)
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
