"""The default clustering. It sees expression alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Floats, Ints
from pathstrata.errors import InputError
from pathstrata.parallel import parallel_map
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.geometry import mean_centred, principal_axes, product
from pathstrata.stats.kmeans import cluster_means, k_means, nearest_mean, refine_clusters
from pathstrata.stats.partitions import number_by_size
from pathstrata.subtypes.apartness import judge_partitions
from pathstrata.subtypes.number import choose_k, weigh_evidence
from pathstrata.subtypes.random_sets import Clusterer
from pathstrata.subtypes.space import SMALLEST_SUBTYPE, Space, at_most

_FIRST_MAX_K = 8
_MORE_K = 6
_MOST_FINE_CLUSTERS = 24
_PER_FINE_CLUSTER = 25
_COMPONENTS = 50
_STARTS = 300
_FINE_STARTS = 40
_MOST_PER_GENE_SET = 300


@dataclass(frozen=True, eq=False)
class Discovery:
    """`partitions` has every sample's cluster for each k tried. `found_k` is what the `evidence` gives.

    The partition for a k in `merged_from` is that of the larger k given there, with neighbouring clusters joined.
    `components` is samples x axes, NaN outside the core, and `shares` is each axis's share of the variance.
    """

    space: Space
    partitions: dict[int, Ints]
    evidence: pd.DataFrame
    found_k: int
    components: Floats
    shares: Floats
    merged_from: dict[int, int]


@dataclass(frozen=True, eq=False)
class Stability:
    """For the partition into `k`. `consensus` is for the samples at the positions `shown`, group by group."""

    k: int
    by_k: "pd.Series[float]"  # of the least stable group
    by_group: Floats
    confidence: Floats
    consensus: Floats
    shown: Ints


def partition_samples(space: Space, ks: list[int], seed: int, starts: int = _STARTS) -> dict[int, Ints]:
    """k-means of the core samples, numbered from 0 by size. Each other sample joins the nearest centroid."""
    points, gram = space.points, space.gram
    if not gram.any():
        raise InputError("No gene varies between the samples, so there is nothing to cluster. Check the table.")
    if not 1 <= max(ks) <= (distinct := len(np.unique(gram[:, :_COMPONENTS].round(6), axis=0))):
        raise InputError(f"{distinct} distinct samples cannot form {max(ks)} subtypes. Give a smaller --k.")

    def partition(k: int) -> Ints:
        clusters = np.full(len(space.core), -1)
        found = k_means(gram, k, min(starts, 1000 * starts // len(gram)), np.random.default_rng([seed, k]))[0]
        clusters[space.fitted] = number_by_size(found)
        if space.is_subsampled:
            clusters = refine_clusters(points, clusters, space.core)
        return number_by_size(np.where(clusters >= 0, clusters, nearest_mean(points, cluster_means(points, clusters))))

    return dict(zip(ks, parallel_map(partition, ks, "Clustering"), strict=True))


def gene_set_clusterer(values: Floats, space: Space, k: int, rng: np.random.Generator) -> Clusterer:
    """k-means on any few rows of `values`. It is fitted to 300 samples at most, as it runs for thousands of sets."""
    fitted, weights = at_most(_MOST_PER_GENE_SET, space.fitted, rng), space.weights.astype(values.dtype)

    def cluster(rows: Ints, stream: np.random.Generator) -> Ints:
        points = values[rows]
        points *= weights[rows, None]
        part = points.take(fitted, axis=1)
        centred = mean_centred(part)
        found = k_means((centred.T @ centred).astype(np.float64), k, 2 * k, stream)[0]
        return nearest_mean(points, cluster_means(part, found))

    return cluster


def discover(space: Space, parameters: SubtypeParameters) -> Discovery:
    """Cluster for each k, and for the given k, and test which are more than cuts through one cloud.

    The search stops at 8, and goes on towards `max_k` only while the largest k that it has tried are chosen.
    """
    with progress.step("Finding the main axes"):
        loadings, shares = principal_axes(space.points.take(space.fitted, axis=1), _COMPONENTS)
        components = np.where(space.core[:, None], product(space.points.T, loadings), np.nan)
    real = components[:, shares > 0]
    testable = min(real.shape[1] + 1, len(space.fitted) // SMALLEST_SUBTYPE)
    most, largest = min(parameters.max_k, testable), _FIRST_MAX_K
    finest = min(len(space.fitted) // _PER_FINE_CLUSTER, _MOST_FINE_CLUSTERS, testable)
    fine = partition_samples(space, [finest], parameters.seed, _FINE_STARTS) if finest > largest else {}
    while True:
        ks = sorted({*range(2, min(largest, most) + 1), parameters.k or 2})
        partitions = partition_samples(space, ks, parameters.seed)
        judged = judge_partitions(real, space.fitted, {k: partitions[k] for k in ks if k <= testable}, fine)
        evidence = weigh_evidence(real, space.fitted, judged, parameters, np.random.default_rng([parameters.seed, 1]))
        if (found_k := choose_k(evidence)) < largest - 1 or largest >= most:
            partitions |= {k: own.clusters for k, own in judged.items()}
            merged_from = {k: own.merged_from for k, own in judged.items() if own.merged_from}
            return Discovery(space, partitions, evidence, found_k, components, shares, merged_from)
        largest += _MORE_K
