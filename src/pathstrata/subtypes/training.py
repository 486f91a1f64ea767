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

_FACTORS, _LAPSES = np.geomspace(1, 100, 25), np.linspace(0, 0.9, 31)
# Two halves, each with its own error, disagree more than the whole errs. This share suits planted groups.
_OF_HALVES = 0.5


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
    factor, lapse = 1.0, 0.0
    if fields.get("verdict") != "distinct":
        held_out, truth = _halves(matrix, k) if matrix else (squared, subtypes)
        factor, lapse = _calibration(held_out / variance, truth, _OF_HALVES if matrix else 1)
    distances = pd.Series(np.sqrt(np.maximum(squared[own], 0) / len(levels)) * inflation)
    means = centroids / np.where(weights > 0, weights, 1)[:, None]
    columns = zip(values.index, levels + offsets, sds, weights, means, strict=True)
    return SubtypeModel(
        name=f"{k} subtypes",
        k=k,
        variance=variance * factor,
        lapse=lapse,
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


def _calibration(squared: Floats, truth: Ints, share: float) -> tuple[float, float]:
    """That `share` of the widening of the variance, and of the lapse, under which the true subtypes are likeliest.

    The first allows for borders that move a little, and the second for a division that comes out otherwise.
    """
    own = np.array(
        [special.softmax(-squared / (2 * factor), axis=1)[np.arange(len(truth)), truth] for factor in _FACTORS]
    )
    fits = [np.log((1 - lapse) * own + lapse / squared.shape[1] + 1e-12).sum(axis=1) for lapse in _LAPSES]
    lapse, factor = np.unravel_index(np.argmax(fits), np.shape(fits))
    return float(1 + share * (_FACTORS[factor] - 1)), float(share * _LAPSES[lapse])
