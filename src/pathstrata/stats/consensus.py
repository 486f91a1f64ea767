"""The stability of clusters when subsamples are clustered afresh (Monti et al. 2003; Hennig 2007)."""

from collections.abc import Iterator, Sequence

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import distribute
from pathstrata.stats.kmeans import k_means
from pathstrata.stats.partitions import align_partition, best_overlaps, rand_index_of_codes

_SHARE = 0.8
_MOST_STARTS = 16
_LARGEST_SUBSAMPLE = 1000
_SPLITS = 10


def resample_clusters(
    gram: Floats, ks: Sequence[int], resamples: int, rng: np.random.Generator, starts: int | None = None
) -> dict[int, Ints]:
    """Per k, resamples x samples: the k-means clusters of 80% of the samples, and -1 for the others.

    By default each run has 2k starts, up to 16, so that a poor optimum is seldom mistaken for instability.
    """
    count = len(gram)
    size = min(max(round(_SHARE * count), *ks), _LARGEST_SUBSAMPLE)

    def cluster(batch: tuple[int, np.random.Generator]) -> Ints:
        runs, stream = batch
        clusters = np.full((len(ks), runs, count), -1)
        for run in range(runs):
            drawn = np.sort(stream.choice(count, size, replace=False))
            part = gram.take(drawn, axis=0).take(drawn, axis=1)
            clusters[:, run, drawn] = [k_means(part, k, starts or min(2 * k, _MOST_STARTS), stream)[0] for k in ks]
        return clusters

    found = distribute(cluster, seeded_batches(resamples, max(5000 // size, 1), rng), "Clustering subsamples")
    return dict(zip(ks, np.concatenate(found, axis=1), strict=True))


def held_out_distances(gram: Floats, k: int, rng: np.random.Generator) -> Iterator[tuple[Ints, Floats]]:
    """Each half of the samples is clustered by itself, over several splits.

    Gives each half's own clusters, and its samples' squared distances from the other half's centroids, less their own
    squared lengths.
    """
    for _ in range(_SPLITS):
        halves = np.array_split(rng.permutation(len(gram))[:_LARGEST_SUBSAMPLE], 2)
        found = [k_means(gram[np.ix_(half, half)], k, min(2 * k, _MOST_STARTS), rng)[0] for half in halves]
        for held, own, fitted, theirs in zip(halves, found, halves[::-1], found[::-1], strict=True):
            member = theirs[:, None] == np.unique(theirs)
            products = gram[:, fitted] @ (shares := member / member.sum(axis=0))
            yield own, np.sum(shares * products[fitted], axis=0) - 2 * products[held]


def recurrence(gram: Floats, k: int, rng: np.random.Generator) -> float:
    """The mean adjusted Rand index of a half's own clusters with those that the other half's centroids give it."""
    halves = held_out_distances(gram, k, rng)
    return float(np.mean([rand_index_of_codes(own, distances.argmin(axis=1)) for own, distances in halves]))


def seeded_batches(count: int, size: int, rng: np.random.Generator) -> list[tuple[int, np.random.Generator]]:
    """So many draws in batches of at most `size`, each with its own generator."""
    sizes = [min(size, count - done) for done in range(0, count, size)]
    return list(zip(sizes, rng.spawn(len(sizes)), strict=True))


def consensus_matrix(resampled: Ints) -> Floats:
    """For each pair of samples, the share of the subsamples with both in which they cluster together."""

    def pairs(member: Floats) -> Floats:
        return member.T @ member

    together = sum(pairs((resampled == cluster).astype(np.float32)) for cluster in range(resampled.max() + 1))
    drawn = pairs((resampled >= 0).astype(np.float32))
    return np.asarray(together / np.where(drawn > 0, drawn, np.nan), dtype=np.float64)


def cluster_stability(clusters: Ints, resampled: Ints) -> Floats:
    """Per cluster, its mean Jaccard index with the most similar cluster of each subsample."""
    return np.asarray(np.nanmean([best_overlaps(clusters, found) for found in resampled], axis=0))


def sample_confidence(clusters: Ints, resampled: Ints) -> Floats:
    """Per sample, the share of its subsamples in which it lands in the counterpart of its cluster."""
    drawn = resampled >= 0
    kept = drawn & (np.array([align_partition(found, clusters) for found in resampled]) == clusters)
    return np.asarray(kept.sum(axis=0) / np.where(drawn.any(axis=0), drawn.sum(axis=0), np.nan))
