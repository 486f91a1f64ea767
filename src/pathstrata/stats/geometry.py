"""Directions and axes of sample profiles."""

import numpy as np

from pathstrata.arrays import Floats


def median_centred(values: Floats) -> Floats:
    """Each row less the median of the values that it has."""
    ordered = np.sort(values, axis=1)
    count = np.sum(~np.isnan(values), axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]), axis=1)
    return np.asarray(values - middle.mean(axis=1, keepdims=True))


def mean_centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def unit_columns(values: Floats) -> Floats:
    """Columns scaled to length 1, so that their products are uncentred correlations. Zeros stay zeros."""
    length = np.linalg.norm(values, axis=0)
    return np.asarray(values / np.where(length > 0, length, 1))


def principal_components(values: Floats, count: int = 2) -> tuple[Floats, Floats]:
    """Samples x count coordinates of a complete genes x samples matrix, and each axis's share of the variance."""
    loadings, spread, axes = np.linalg.svd(mean_centred(values), full_matrices=False)
    found = min(count, len(spread))
    # An axis has no direction of its own; fix one so that figures do not flip between runs.
    sign = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(len(spread))])
    coordinates, share = np.zeros((values.shape[1], count)), np.zeros(count)
    coordinates[:, :found] = (axes.T * spread * sign)[:, :found]
    share[:found] = (spread**2 / (np.sum(spread**2) or 1))[:found]
    return coordinates, share
