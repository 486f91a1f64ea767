"""How well the chosen partition, and each sample's place in it, survive the clustering of subsamples."""

from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import map_blocks
from pathstrata.stats.consensus import cluster_stability, consensus_matrix, resample_clusters, sample_confidence
from pathstrata.stats.kmeans import cluster_means, nearest_mean
from pathstrata.stats.partitions import align_partition, merge_into
from pathstrata.subtypes.feature_matrix import FeatureMatrix, at_most
from pathstrata.subtypes.k_selection import MOST_TESTED, KSelection

STABLE = 0.75


@dataclass(frozen=True, eq=False)
class Stability:
    """`consensus` is for the samples at the positions `shown`, group by group."""

    by_group: Floats
    confidence: Floats
    consensus: Floats
    shown: Ints

    @property
    def unstable(self) -> list[int]:
        """The groups, numbered from 1, that subsamples often break up."""
        return [number for number, value in enumerate(self.by_group, 1) if value < STABLE]


def measure_stability(selection: KSelection, k: int, resamples: int, rng: np.random.Generator) -> Stability:
    matrix = selection.matrix
    clusters = selection.partitions[k][matrix.fitted]
    finer = selection.merged_from.get(k, k)
    resampled = resample_clusters(matrix.gram, [finer], resamples, rng)[finer]
    if k in selection.merged_from:
        resampled = np.array([merge_into(row, clusters) for row in resampled])

    confidence = np.full(len(matrix.core), np.nan)
    confidence[matrix.fitted] = sample_confidence(clusters, resampled)
    if matrix.is_subsampled:
        others = np.setdiff1d(np.flatnonzero(matrix.core), matrix.fitted)
        confidence[others] = _assigned_confidence(matrix, others, selection.partitions[k], resampled)
    shown = at_most(MOST_TESTED, np.arange(len(matrix.fitted)), rng)
    shown = shown[np.lexsort((-confidence[matrix.fitted[shown]], clusters[shown]))]
    consensus = consensus_matrix(resampled[:, shown])
    return Stability(cluster_stability(clusters, resampled), confidence, consensus, matrix.fitted[shown])


def _assigned_confidence(matrix: FeatureMatrix, samples: Ints, clusters: Ints, resampled: Ints) -> Floats:
    """For samples that are in no subsample: how often the nearest centroid of one is the counterpart of their own."""
    fitted, own = matrix.fitted_points, clusters[matrix.fitted]
    aligned = (np.where(found >= 0, align_partition(found, own), -1) for found in resampled)
    means = np.zeros((len(fitted), len(resampled), clusters.max() + 1), fitted.dtype)
    for run, found in enumerate(aligned):
        means[:, run, : found.max() + 1] = cluster_means(fitted, found)

    def kept(part: slice) -> Floats:
        nearest = nearest_mean(matrix.points.take(samples[part], axis=1), means)
        return np.asarray(np.mean(nearest == clusters[samples[part], None], axis=1))

    return np.concatenate(map_blocks(kept, len(samples), len(resampled)))
