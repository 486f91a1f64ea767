"""From subtypes to their model: the centroids, how far samples lie from them, and how sure an assignment is."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.consensus import held_out_distances
from pathstrata.stats.geometry import mean_centred, row_variance, unit_columns
from pathstrata.stats.kmeans import cluster_means
from pathstrata.stats.partitions import align_partition
from pathstrata.subtypes.feature_matrix import FeatureMatrix
from pathstrata.subtypes.model import SubtypeGene, SubtypeModel, compare_with_centroids

_FACTORS = np.geomspace(1, 1000, 121)  # by which calibration may widen the variance
# Two halves, each with its own error, disagree more than the whole errs. This share of it fitted planted groups best.
_OF_HALVES = 1 / 3


def build_model(
    values: pd.DataFrame,
    offsets: Floats | float,
    weights: Floats,
    subtypes: Ints,
    matrix: FeatureMatrix | None = None,
    **fields: Any,
) -> SubtypeModel:
    """From complete genes x samples values. New samples are expected `offsets` higher. `fields` are the model's.

    The centroids are those of the core of the `matrix`, if that is what was clustered.
    """
    k = int(subtypes.max()) + 1
    if k == 1:
        return SubtypeModel(name="no subtypes", k=1, **fields)
    profiles = values.to_numpy(np.float64, copy=True)
    levels, sds = profiles.mean(axis=1), np.sqrt(row_variance(profiles))
    profiles -= levels[:, None]
    profiles *= weights[:, None]
    centroids = cluster_means(mean_centred(matrix.points[:, matrix.core]) if matrix else profiles, subtypes)
    squared, correlation = compare_with_centroids(profiles, centroids)
    own, sizes = (np.arange(len(subtypes)), subtypes), np.bincount(subtypes)[subtypes]
    # Each sample drew its own centroid towards itself; a new sample will not have.
    inflation = sizes / np.maximum(sizes - 1, 1)
    along, least = [], []
    for subtype in range(k):
        inside, centre = subtypes == subtype, centroids[:, [subtype]]
        lines = unit_columns(np.delete(centroids, subtype, axis=1) - centre)
        along.append(((profiles.T @ lines)[inside] - centre.T @ lines) * inflation[inside, None])
        low = float(np.percentile(correlation[inside, subtype], 5))
        least.append(low - max(low / 2, 0.1))
    variance = max(float(np.mean(np.vstack(along) ** 2)), 1e-12)
    # Where the borders are not gaps, another cohort would draw them elsewhere.
    if fields.get("verdict") != "distinct":
        fitted = _calibrated(variance, *(_halves(matrix, k) if matrix else (squared, subtypes)))
        variance += (fitted - variance) * (_OF_HALVES if matrix else 1)
    distances = pd.Series(np.sqrt(np.maximum(squared[own], 0) / len(levels)) * inflation)
    means = centroids / np.where(weights > 0, weights, 1)[:, None]
    columns = zip(values.index, levels + offsets, sds, weights, means, strict=True)
    return SubtypeModel(
        name=f"{k} subtypes",
        k=k,
        variance=variance,
        reach=distances.max(),
        usual_reach=distances.groupby(subtypes).median().max(),
        usual_correlation=float(np.median(correlation[own])),
        least_correlation=tuple(least),
        genes=tuple(
            SubtypeGene(gene=gene, level=level, sd=sd, weight=weight, centroids=tuple(row))
            for gene, level, sd, weight, row in columns
        ),
        axes=() if matrix is None or matrix.axes is None else tuple(map(tuple, matrix.axes.T.tolist())),
        **fields,
    )


def _halves(matrix: FeatureMatrix, k: int) -> tuple[Floats, Ints]:
    """Held-out samples' squared distances from the centroids of one half, and their subtypes in the other."""
    halves = [pair for pair in held_out_distances(matrix.gram, k, np.random.default_rng(0)) if pair[1].shape[1] == k]
    if not halves:
        return np.zeros((0, k)), np.zeros(0, np.intp)
    truth = [align_partition(own, distances.argmin(axis=1)) for own, distances in halves]
    return np.vstack([distances for _, distances in halves]), np.concatenate(truth)


def _calibrated(variance: float, squared: Floats, truth: Ints) -> float:
    """Widened until the nearest subtype is the true one as often as its probability says."""
    right = np.sum(squared.argmin(axis=1) == truth)
    wide_enough = (
        factor
        for factor in _FACTORS
        if special.softmax(-squared / (2 * variance * factor), axis=1).max(axis=1).sum() <= right
    )
    return float(variance * next(wide_enough, _FACTORS[-1]))
