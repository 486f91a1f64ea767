"""The matrix that is clustered: the most variable genes, scaled, with the outliers set aside."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import map_blocks
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.geometry import principal_axes, product, row_variance
from pathstrata.stats.kmeans import cluster_means, nearest_mean, refine_clusters
from pathstrata.stats.partitions import number_by_size
from pathstrata.stats.separation import SMALLEST_GROUP

SMALLEST_SUBTYPE = SMALLEST_GROUP
_SMALLEST_FAR_GROUP = 5
MOST_FITTED = 2000
_MOST_FOR_A_LOOK = 1000
_ISOLATED_RATIO = 1.3
_ISOLATED_SDS = 4
_MOST_ISOLATED = 0.1
_COPY_RATIO = 1 / 3


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """`points` is the `features` x every sample, centred and times `weights`. All rest on the `core` samples.

    Work on pairs of samples uses those at the positions `fitted`: the core, or in a large cohort a random part of it.
    """

    points: Floats
    variance: Floats
    weights: Floats
    features: Bools
    core: Bools
    fitted: Ints
    repeats: Bools  # outside the core because their patient is in it already
    axes: Floats | None = None  # see `along`

    @property
    def outliers(self) -> Bools:
        return ~self.core & ~self.repeats

    @property
    def fitted_points(self) -> Floats:
        return self.points.take(self.fitted, axis=1)

    @property
    def is_subsampled(self) -> bool:
        return len(self.fitted) < int(self.core.sum())

    @cached_property
    def gram(self) -> Floats:
        """The inner products of the fitted samples."""
        part = self.fitted_points.astype(np.float64)
        return part.T @ part

    def along(self, axes: Floats) -> "FeatureMatrix":
        """With only the part of the points that lies along these features x axes. A gene on none stays whole."""
        if not axes.any():
            return self
        part = axes.astype(np.float32) @ (np.linalg.pinv(axes).astype(np.float32) @ self.points)
        return replace(self, points=np.where(axes.any(axis=1, keepdims=True), part, self.points), axes=axes)

    def extend(self, found: Ints) -> Ints:
        """From the fitted samples' clusters to every sample's, numbered from 0 by size.

        The other core samples refine the centroids. Outliers, repeat samples and those that were left
        in no cluster (-1) then join the nearest.
        """
        clusters = np.full(len(self.core), -1)
        clusters[self.fitted[found >= 0]] = number_by_size(found[found >= 0])
        if self.is_subsampled:
            clusters = refine_clusters(self.points, clusters, self.core)
        nearest = nearest_mean(self.points, cluster_means(self.points, clusters))
        return number_by_size(np.where(clusters >= 0, clusters, nearest))


def feature_genes(variance: Floats, percent: float, fewest: int) -> Bools:
    """The given percentage of genes with the largest variance, or the fewest allowed."""
    chosen = np.zeros(len(variance), bool)
    chosen[np.argsort(-variance, kind="stable")[: max(fewest, round(len(variance) * percent / 100))]] = True
    return chosen


def feature_matrix(values: Floats, parameters: SubtypeParameters, repeats: Bools | None = None) -> FeatureMatrix:
    """From complete genes x samples values. Outliers would pick the genes and take a cluster, so they have no say."""
    repeats = np.zeros(values.shape[1], bool) if repeats is None else repeats
    everyone = _scaled_matrix(values, ~repeats, repeats, parameters)
    isolated = _isolated(everyone)
    return _scaled_matrix(values, ~repeats & ~isolated, repeats, parameters) if isolated.any() else everyone


def unscaled_matrix(values: Floats, parameters: SubtypeParameters) -> FeatureMatrix:
    """The feature genes of centred values as they are, with no sample set aside."""
    variance, core = row_variance(values), np.ones(values.shape[1], bool)
    features = feature_genes(variance, parameters.top_percent, parameters.min_features)
    return FeatureMatrix(values[features], variance, np.ones(len(values)), features, core, np.flatnonzero(core), ~core)


def main_axes(matrix: FeatureMatrix, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The features' loadings and every sample's coordinates, for a first look: from at most 1,000 samples."""
    loadings = principal_axes(matrix.points.take(at_most(_MOST_FOR_A_LOOK, matrix.fitted, rng), axis=1), count)[0]
    return loadings, product(matrix.points.T, loadings)


def at_most(count: int, rows: Ints, rng: np.random.Generator) -> Ints:
    """The rows, or a random choice of so many, in order."""
    return np.sort(rng.permutation(rows)[:count])


def _scaled_matrix(values: Floats, core: Bools, repeats: Bools, parameters: SubtypeParameters) -> FeatureMatrix:
    variance = row_variance(values, slice(None) if core.all() else core)
    # Pareto scaling: dividing by the root of the SD keeps a few very variable genes from deciding alone.
    weights = np.where(variance > 0, variance, np.inf) ** -0.25
    features = feature_genes(variance, parameters.top_percent, parameters.min_features)
    points = values[features]
    points -= product(points, core / core.sum())[:, None]
    points *= weights[features, None]
    fitted = at_most(MOST_FITTED, np.flatnonzero(core), np.random.default_rng([parameters.seed, 0, 1]))
    return FeatureMatrix(points, variance, weights, features, core, fitted, repeats)


def _isolated(matrix: FeatureMatrix) -> Bools:
    """Core samples far from the fitted ones, or in a far clump that is too small or too loose to be a subtype."""
    others = matrix.fitted_points
    neighbour = min(max(round(0.05 * len(matrix.fitted)), SMALLEST_GROUP), 10, len(matrix.fitted)) - 1
    lengths = np.einsum("gs,gs->s", matrix.points, matrix.points)

    def reach(rows: slice) -> Floats:
        squared = lengths[rows, None] + lengths[matrix.fitted] - 2 * (matrix.points[:, rows].T @ others)
        return np.asarray(np.sqrt(np.maximum(np.partition(squared, neighbour)[:, neighbour], 0)))

    distance = np.concatenate(map_blocks(reach, len(lengths), len(matrix.fitted)))
    inside = distance[matrix.core]
    usual = float(np.median(inside))
    limit = max(_ISOLATED_RATIO * usual, usual + _ISOLATED_SDS * 1.4826 * float(np.median(np.abs(inside - usual))))
    far = np.flatnonzero(matrix.core & (distance > max(limit, np.sort(inside)[-1 - int(_MOST_ISOLATED * len(inside))])))
    isolated = np.zeros_like(matrix.core)
    isolated[far] = ~_in_a_group(matrix.points[:, far].T, np.isin(far, matrix.fitted), _COPY_RATIO * usual, limit)
    return isolated


def _in_a_group(points: Floats, fitted: Bools, least: float, most: float) -> Bools:
    """The samples within `most` of one that has a group's worth of `fitted` ones that near, itself included.

    Samples within `least` of each other are repeats of one, and count once.
    """
    distance = cdist(points, points[fitted])
    distinct = ~np.tril(distance[fitted] < least, -1).any(axis=1)
    near = distance <= most
    centres = near[fitted][:, distinct].sum(axis=1) >= _SMALLEST_FAR_GROUP
    return np.asarray(near[:, centres].any(axis=1))
