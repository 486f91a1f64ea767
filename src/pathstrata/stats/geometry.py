"""Directions and axes of sample profiles."""

import numpy as np

from pathstrata.arrays import Bools, Floats
from pathstrata.parallel import map_blocks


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


def row_variance(values: Floats, used: Bools | slice = slice(None)) -> Floats:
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
