"""Samples that are copies or replicates of another."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.geometry import by_content, exactly_nearest, median_centred, nearest

_COPY_DISTANCE = 0.15  # of the usual distance to a near neighbour
_SAMPLES_FOR_USUAL = 300
_REPLICATE_CORRELATION = 0.75
_REPLICATE_GAP = 0.4  # 1 - r, against that of the third neighbour
FEWEST_SAMPLES = 5
_FEWEST_GENES = 100
_GENES_USED = 2000


class Duplicates:
    """The search for duplicates in one genes x samples table.

    A duplicate is nearly identical or, once each cohort is centred, far better correlated than any third sample.
    The second test finds replicates, and samples that were normalised again for another study.
    `nearest` has, per sample, the position of its duplicate or -1, and `groups` that of the first of its duplicates.
    """

    def __init__(self, expression: pd.DataFrame) -> None:
        values, self.groups = some_rows(expression.to_numpy()).astype(np.float32), np.arange(expression.shape[1])
        first = self.groups.copy()
        self.nearest = found = _duplicates(values, first, first)
        while (found >= 0).any():  # each sample names only its nearest, so four copies may at first form two pairs
            for pair in zip(first[found >= 0], first[found[found >= 0]], strict=True):
                joined = self.groups[list(pair)]
                self.groups[np.isin(self.groups, joined)] = joined.min()
            first = np.unique(self.groups)
            found = _duplicates(values.take(first, axis=1), np.arange(len(first)), np.arange(len(first)))


def nearest_duplicates(expression: pd.DataFrame) -> Ints:
    """`Duplicates.nearest` alone, which saves the further passes that join the groups."""
    everyone = np.arange(expression.shape[1])
    return _duplicates(some_rows(expression.to_numpy()).astype(np.float32), everyone, everyone)


def duplicates_between(expression: pd.DataFrame, others: pd.DataFrame, among: Bools | slice = slice(None)) -> Ints:
    """Per sample, the position of its duplicate among some samples of another cohort, or -1."""
    theirs = (
        np.arange(len(others)) if expression.index.equals(others.index) else others.index.get_indexer(expression.index)
    )
    rows, count = some_rows(np.flatnonzero(theirs >= 0)), expression.shape[1]
    values = np.hstack([expression.to_numpy()[rows], others.to_numpy()[theirs[rows]][:, among]], dtype=np.float32)
    duplicates = _duplicates(values, np.arange(count), np.arange(count, values.shape[1]))
    return np.where(duplicates >= 0, duplicates - count, -1)


def _duplicates(values: Floats, own: Ints, others: Ints) -> Ints:
    values = well_measured(values)
    if not is_enough(values):
        return np.full(len(own), -1, np.intp)
    copies = _copies(np.ascontiguousarray(centred(values).T), own, others)
    if min(len(own), len(others)) < 2 * FEWEST_SAMPLES:
        return copies
    parts = [values] if len(own) == values.shape[1] else np.hsplit(values, [len(own)])
    return np.where(copies >= 0, copies, _replicates(np.vstack([_directions(part) for part in parts]), own, others))


def _copies(points: Floats, own: Ints, others: Ints) -> Ints:
    half = np.einsum("sg,sg->s", points, points) / 2
    partner, best, _ = nearest(points, own, others, -half)
    # The third neighbour sets the scale, as the first two may be copies themselves.
    some = by_content(points, own)[:: -(-len(own) // _SAMPLES_FOR_USUAL)]
    usual = np.median(half[some] - exactly_nearest(points, some, np.arange(len(points)), -half)[2])
    return np.where(np.maximum(half[own] - best, 0) < _COPY_DISTANCE**2 * usual, partner, -1)


def _replicates(points: Floats, own: Ints, others: Ints) -> Ints:
    unbiased = np.zeros(len(points), points.dtype)
    partner, best, third = nearest(points, own, others, unbiased)
    stands_out = (best > _REPLICATE_CORRELATION) & (1 - best < _REPLICATE_GAP * (1 - third))
    if stands_out.any():  # it must do so for both samples, and among all their neighbours
        pairs = (own[stands_out], others), (partner[stands_out], own)
        third = np.maximum(*(exactly_nearest(points, *side, unbiased)[2] for side in pairs))
        stands_out[stands_out] = 1 - best[stands_out] < _REPLICATE_GAP * (1 - third)
    return np.where(stands_out, partner, -1)


def _directions(values: Floats) -> Floats:
    """A row per sample, whose products are the correlations of their departures from the cohort's mean."""
    points = np.array(values.T, order="C")
    missing = np.isnan(points)
    points[missing] = 0
    points -= points.sum(axis=0, dtype=np.float64) / np.maximum(len(points) - missing.sum(axis=0), 1)
    points[missing] = 0
    points -= points.mean(axis=1, keepdims=True)
    length = np.sqrt(np.einsum("sg,sg->s", points, points))[:, None]
    return np.asarray(points / np.where(length > 0, length, 1))


def some_rows(rows: NDArray[Any], least: int = _GENES_USED) -> NDArray[Any]:
    return rows[:: max(1, len(rows) // least)]


def well_measured(values: Floats) -> Floats:
    kept = np.count_nonzero(np.isnan(values), axis=1) < 0.2 * values.shape[1]
    return values if kept.all() else values[kept]


def is_enough(values: Floats) -> bool:
    return len(values) >= _FEWEST_GENES and values.shape[1] >= FEWEST_SAMPLES


def centred(values: Floats) -> Floats:
    """Each gene less its median, with 0 for what is missing."""
    result = median_centred(values)
    result[np.isnan(result)] = 0
    return result
