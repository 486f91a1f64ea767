"""Whether subsamples give the same groups, and keep each sample in its own."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import map_blocks
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.consensus import cluster_stability, consensus_matrix, resample_clusters, sample_confidence
from pathstrata.stats.kmeans import cluster_means, nearest_mean
from pathstrata.stats.partitions import align_partition, merge_into
from pathstrata.subtypes.discovery import Discovery, Stability
from pathstrata.subtypes.space import Space, at_most

_MOST_IN_CONSENSUS = 500
_FEWEST_RESAMPLES = 20
_AS_STABLE = 0.05


def measure_stability(discovery: Discovery, parameters: SubtypeParameters, rng: np.random.Generator) -> Stability:
    """Of the given or found partition. Where there are no subtypes, of the simplest among the most stable cuts.

    The other k get a tenth of the subsamples.
    """
    space = discovery.space
    partitions = {k: clusters[space.fitted] for k, clusters in discovery.partitions.items()}

    def resample(ks: list[int], count: int) -> dict[int, Ints]:
        finer = discovery.merged_from
        found = resample_clusters(space.gram, sorted({finer.get(k, k) for k in ks}), count, rng)
        return {
            k: np.array([merge_into(row, partitions[k]) for row in found[finer[k]]]) if k in finer else found[k]
            for k in ks
        }

    trial = resample(list(partitions), max(parameters.resamples // 10, _FEWEST_RESAMPLES))
    by_k = pd.Series({k: cluster_stability(clusters, trial[k]).min() for k, clusters in partitions.items()})
    k = parameters.k or (
        discovery.found_k if discovery.found_k > 1 else int(by_k.index[by_k >= by_k.max() - _AS_STABLE][0])
    )
    resampled = resample([k], parameters.resamples)[k]
    by_group = cluster_stability(partitions[k], resampled)
    by_k[k] = by_group.min()

    confidence = np.full(len(space.core), np.nan)
    confidence[space.fitted] = sample_confidence(partitions[k], resampled)
    if space.is_subsampled:
        others = np.setdiff1d(np.flatnonzero(space.core), space.fitted)
        confidence[others] = _assigned_confidence(space, others, discovery.partitions[k], resampled)
    shown = at_most(_MOST_IN_CONSENSUS, np.arange(len(space.fitted)), rng)
    shown = shown[np.lexsort((-confidence[space.fitted[shown]], partitions[k][shown]))]
    return Stability(k, by_k, by_group, confidence, consensus_matrix(resampled[:, shown]), space.fitted[shown])


def _assigned_confidence(space: Space, samples: Ints, clusters: Ints, resampled: Ints) -> Floats:
    """For samples that are in no subsample: how often the nearest centroid of one is the counterpart of their own."""
    fitted, own = space.points.take(space.fitted, axis=1), clusters[space.fitted]
    aligned = (np.where(found >= 0, align_partition(found, own), -1) for found in resampled)
    means = np.zeros((len(fitted), len(resampled), clusters.max() + 1), fitted.dtype)
    for run, found in enumerate(aligned):
        means[:, run, : found.max() + 1] = cluster_means(fitted, found)

    def kept(part: slice) -> Floats:
        nearest = nearest_mean(space.points.take(samples[part], axis=1), means)
        return np.asarray(np.mean(nearest == clusters[samples[part], None], axis=1))

    return np.concatenate(map_blocks(kept, len(samples), len(resampled)))
