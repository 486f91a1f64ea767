"""Directions and axes of sample profiles, and each one's nearest neighbours in about n log n time."""

from collections.abc import Iterator

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import map_blocks, parallel_map

_MOST_PAIRS_PER_POINT = 1500
_TREES = 10
_LEAF = 500

_NEAR_ZERO = 0.25  # of the variance between classes; centred tables have about 0.02, and mean levels over 1


def row_medians(values: Floats) -> Floats:
    """A column with the median of the values that each row has."""
    ordered = np.sort(values, axis=1)
    count = np.sum(~np.isnan(values), axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]), axis=1)
    return np.asarray(middle.mean(axis=1, keepdims=True))


def median_centred(values: Floats) -> Floats:
    return values - row_medians(values)


def mean_centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def unit_columns(values: Floats) -> Floats:
    """Columns scaled to length 1, so that their products are uncentred correlations. Zeros stay zeros."""
    length = np.linalg.norm(values, axis=0)
    return np.asarray(values / np.where(length > 0, length, 1))


def row_variance(values: Floats, used: Bools | Ints | slice = slice(None)) -> Floats:
    """Of each row of a complete matrix, over the used columns. That of equal values is exactly 0."""

    def variance(rows: slice) -> Floats:
        block = values[rows][:, used]
        return np.asarray(np.subtract(block, block[:, :1], dtype=np.float64).var(axis=1))

    return np.concatenate(map_blocks(variance, *values.shape))


def product(values: Floats, weights: Floats) -> Floats:
    """`values @ weights` in the precision of `values`, which numpy would first copy in that of `weights`."""
    return np.asarray(values @ weights.astype(values.dtype), dtype=np.float64)


def principal_axes(values: Floats, count: int) -> tuple[Floats, Floats]:
    """Genes x count unit loadings of a complete genes x samples matrix, and each axis's share of the variance.

    Axes past the rank of the matrix are zeros.
    """
    from scipy.linalg import eigh  # slow to import, and predictions do without

    centred = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
    by_gene = len(centred) < centred.shape[1]
    gram = centred @ centred.T if by_gene else centred.T @ centred
    total, largest = gram.trace(), (max(len(gram) - count, 0), len(gram) - 1)
    squares, vectors = eigh(gram.T, subset_by_index=largest, overwrite_a=True)
    real = np.flatnonzero(squares > 1e-12 * total)[::-1]
    found = vectors[:, real] if by_gene else unit_columns(centred @ vectors[:, real])
    loadings, shares = np.zeros((len(values), count)), np.zeros(count)
    # An axis has no direction of its own; fix one so that figures do not flip between runs.
    loadings[:, : len(real)] = found * np.sign(found[np.abs(found).argmax(axis=0), np.arange(len(real))])
    shares[: len(real)] = squares[real] / total
    return loadings, shares


def principal_components(values: Floats, count: int = 2) -> tuple[Floats, Floats]:
    """Samples x count coordinates on the `principal_axes`, and each axis's share of the variance."""
    loadings, shares = principal_axes(values, count)
    return mean_centred(values).T @ loadings, shares


def standardise_rows(values: Floats, reference: Floats) -> Floats:
    """(x - mean) / SD per row, with the reference's mean and SD. NaN for a row that does not vary there."""
    seen = ~np.isnan(reference)
    count = seen.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(reference, axis=1, keepdims=True) / count
        sd = np.sqrt(np.nansum((reference - mean) ** 2, axis=1, keepdims=True) / (count - 1))
        return np.asarray((values - mean) / np.where(sd > 1e-10 * np.abs(mean), sd, np.nan))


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


def is_centred(centroids: Floats) -> bool:
    """Whether some mix of these genes x classes lies near 0, as the cohort that they were centred on did."""
    from scipy.optimize import nnls

    scale = np.sqrt(centroids.var(axis=1).sum())
    if not scale > 0:
        return False
    # The heavy last row makes the shares sum to 1.
    rows = np.vstack([centroids / scale, np.full(centroids.shape[1], 100)])
    return bool(nnls(rows, np.append(np.zeros(len(centroids)), 100))[1] ** 2 < _NEAR_ZERO)
