"""Each point's nearest neighbours, in about n log n time."""

from collections.abc import Iterator

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import map_blocks, parallel_map

_MOST_PAIRS_PER_POINT = 1500
_TREES = 10
_LEAF = 500


def nearest(points: Floats, rows: Ints, among: Ints, bias: Floats) -> tuple[Ints, Floats, Floats]:
    """For the given rows: the row `among` those with the greatest x . y + bias[y], that value, and the third greatest.

    No point is its own neighbour. Among thousands of points, only those that share a leaf of a random-projection tree
    are compared. That all but surely finds a neighbour that stands out, but may understate the third value.
    """
    everyone = np.union1d(rows, among)
    if len(rows) * len(among) <= _MOST_PAIRS_PER_POINT * len(everyone):
        return exactly_nearest(points, rows, among, bias)
    asks, offers = np.isin(np.arange(len(points)), rows), np.isin(np.arange(len(points)), among)

    def search(leaves: list[Ints]) -> Floats:
        found = np.full((3, len(points)), -np.inf)
        for leaf in leaves:
            if asks[leaf].any() and offers[leaf].sum() > 3:
                found[:, leaf[asks[leaf]]] = exactly_nearest(points, leaf[asks[leaf]], leaf[offers[leaf]], bias)
        return found[:, rows]

    position, best, third = np.stack(parallel_map(search, list(_trees(points, everyone))), axis=1)
    partner = np.take_along_axis(position, best.argmax(axis=0, keepdims=True), axis=0)[0]
    return np.maximum(partner, among.min()).astype(np.intp), best.max(axis=0), third.max(axis=0)


def exactly_nearest(points: Floats, rows: Ints, among: Ints, bias: Floats) -> tuple[Ints, Floats, Floats]:
    candidates = points[among].T

    def search(some: slice) -> Floats:
        values = points[rows[some]] @ candidates + bias[among]
        values[rows[some, None] == among] = -np.inf
        third = np.partition(values, -3)[:, -3] if len(among) > 2 else np.full(len(values), -np.inf)
        return np.array([among[values.argmax(axis=1)], values.max(axis=1), third])

    position, best, third = np.hstack(map_blocks(search, len(rows), min(len(among), 1024)))
    return position.astype(np.intp), best, third


def by_content(points: Floats, rows: Ints) -> Ints:
    """The rows in an order that follows from their values alone."""
    return np.asarray(rows[np.argsort(points[:, ::7].sum(axis=1, dtype=np.float64)[rows], kind="stable")])


def _trees(points: Floats, rows: Ints) -> Iterator[list[Ints]]:
    """The leaves of each tree. A level halves its nodes along the line between two random points."""
    rows, depth = by_content(points, rows), int(np.ceil(np.log2(len(rows) / _LEAF)))
    ends = np.random.default_rng(0).choice(rows, (2, _TREES * depth), replace=False)
    for heights in ((points[ends[0]] - points[ends[1]]) @ points.T).reshape(_TREES, depth, -1):
        leaves = [rows]
        for height in heights:
            leaves = [half for leaf in leaves for half in np.array_split(leaf[np.argsort(height[leaf])], 2)]
        yield leaves
