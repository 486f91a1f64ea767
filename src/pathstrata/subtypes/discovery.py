"""The default clustering. It sees expression alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Floats, Ints
from pathstrata.errors import InputError
from pathstrata.parallel import parallel_map
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.consensus import cluster_stability, consensus_matrix, resample_clusters, sample_confidence
from pathstrata.stats.geometry import principal_components
from pathstrata.stats.kmeans import cluster_means, k_means, nearest_mean
from pathstrata.stats.partitions import number_by_size
from pathstrata.subtypes.number import choose_k, weigh_evidence
from pathstrata.subtypes.random_sets import Clusterer
from pathstrata.subtypes.space import SMALLEST_SUBTYPE, Space, at_most

FEWEST_SAMPLES = 6
_MOST_SAMPLES = 10_000  # both methods need the distance of every pair
_COMPONENTS = 50
_STARTS = 300
_MOST_IN_CONSENSUS = 500
_MOST_FITTED = 300
_AS_STABLE = 0.05


@dataclass(frozen=True, eq=False)
class Discovery:
    """`partitions` has every sample's cluster for each k tried. `found_k` is what the `evidence` gives.

    `components` is samples x axes, NaN outside the core, and `shares` is each axis's share of the variance.
    """

    space: Space
    partitions: dict[int, Ints]
    evidence: pd.DataFrame
    found_k: int
    components: Floats
    shares: Floats


@dataclass(frozen=True, eq=False)
class Stability:
    """For the partition into `k`. `consensus` is for the samples at the positions `shown`, group by group."""

    k: int
    by_k: "pd.Series[float]"  # of the least stable group
    by_group: Floats
    confidence: Floats
    consensus: Floats
    shown: Ints


def check_size(samples: int, k: int | None) -> None:
    if not FEWEST_SAMPLES <= samples <= _MOST_SAMPLES:
        raise InputError(
            f"Subtyping takes {FEWEST_SAMPLES} to {_MOST_SAMPLES:,} samples, not {samples:,}. Add samples, or narrow "
            "them with --where."
        )
    if k and k >= samples:
        raise InputError(f"{samples} samples are too few for {k} subtypes. Give a smaller --k.")


def partition_samples(space: Space, ks: list[int], seed: int) -> dict[int, Ints]:
    """k-means of the core samples, numbered from 0 by size. Each other sample joins the nearest centroid."""
    values, gram = space.values[space.features], _gram(space)
    if not gram.any():
        raise InputError("No gene varies between the samples, so there is nothing to cluster. Check the table.")
    if not 1 <= max(ks) <= (distinct := len(np.unique(gram[:, :_COMPONENTS].round(6), axis=0))):
        raise InputError(f"{distinct} distinct samples cannot form {max(ks)} subtypes. Give a smaller --k.")

    def partition(k: int) -> Ints:
        clusters = np.full(len(space.core), -1)
        starts = min(_STARTS, 1000 * _STARTS // len(gram))
        clusters[space.core] = number_by_size(k_means(gram, k, starts, np.random.default_rng([seed, k]))[0])
        return number_by_size(np.where(space.core, clusters, nearest_mean(values, cluster_means(values, clusters))))

    return dict(zip(ks, parallel_map(partition, ks, "Clustering"), strict=True))


def gene_set_clusterer(space: Space, k: int, rng: np.random.Generator) -> Clusterer:
    """k-means on any few genes. It is fitted to 300 samples at most, as it runs for thousands of random sets."""
    fitted = at_most(_MOST_FITTED, np.flatnonzero(space.core), rng)

    def cluster(rows: Ints, stream: np.random.Generator) -> Ints:
        values = space.values[rows]
        part = values[:, fitted]
        found = k_means(part.T @ part, k, 2 * k, stream)[0]
        clusters = nearest_mean(values, cluster_means(part, number_by_size(found)))
        return number_by_size(clusters)

    return cluster


def discover(space: Space, parameters: SubtypeParameters) -> Discovery:
    """Cluster for each k up to `max_k`, and for the given k, and test which are more than cuts through one cloud."""
    core, given = space.values[space.features][:, space.core], parameters.k
    with progress.step("Finding the main axes"):
        coordinates, shares = principal_components(core, _COMPONENTS)
    rank = int(np.sum(shares > 1e-12))
    testable = min(rank + 1, core.shape[1] // SMALLEST_SUBTYPE)
    ks = sorted({*range(2, min(parameters.max_k, testable) + 1), given or 2})
    partitions = partition_samples(space, ks, parameters.seed)
    evidence = weigh_evidence(
        coordinates[:, :rank],
        {k: clusters[space.core] for k, clusters in partitions.items() if k <= testable},
        parameters,
        np.random.default_rng([parameters.seed, 1]),
    )
    components = np.full((len(space.core), _COMPONENTS), np.nan)
    components[space.core] = coordinates
    return Discovery(space, partitions, evidence, choose_k(evidence), components, shares)


def measure_stability(discovery: Discovery, parameters: SubtypeParameters, rng: np.random.Generator) -> Stability:
    """Of the given or found partition. Where there are no subtypes, of the simplest among the most stable cuts."""
    core = discovery.space.core
    partitions = {k: clusters[core] for k, clusters in discovery.partitions.items()}
    resampled = resample_clusters(_gram(discovery.space), list(partitions), parameters.resamples, rng)
    by_group = {k: cluster_stability(clusters, resampled[k]) for k, clusters in partitions.items()}
    by_k = pd.Series({k: values.min() for k, values in by_group.items()})
    k = parameters.k or (
        discovery.found_k if discovery.found_k > 1 else int(by_k.index[by_k >= by_k.max() - _AS_STABLE][0])
    )

    confidence = np.full(len(core), np.nan)
    confidence[core] = sample_confidence(partitions[k], resampled[k])
    shown = at_most(_MOST_IN_CONSENSUS, np.arange(core.sum()), rng)
    shown = shown[np.lexsort((-confidence[core][shown], partitions[k][shown]))]
    consensus = consensus_matrix(resampled[k][:, shown])
    return Stability(k, by_k, by_group[k], confidence, consensus, np.flatnonzero(core)[shown])


def _gram(space: Space) -> Floats:
    core = space.values[space.features][:, space.core]
    return core.T @ core
