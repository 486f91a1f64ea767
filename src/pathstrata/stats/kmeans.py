"""k-means from the inner products of the samples, so that its cost does not grow with the number of genes."""

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import compiled
from pathstrata.stats.geometry import product

_MOST_PASSES = 200
_MOST_REFINEMENTS = 20


def k_means(gram: Floats, k: int, starts: int, rng: np.random.Generator) -> tuple[Ints, float]:
    """The best of several k-means++ starts: each sample's cluster, and the sum of squares within clusters.

    `gram` is the samples x samples matrix of inner products. Samples move one at a time whenever that lowers the
    sum (Hartigan and Wong 1979). With many genes Lloyd's rule stalls, as each sample holds its own centroid close.
    """
    gram, count = np.ascontiguousarray(gram), len(gram)
    clusters, between = np.empty((starts, count), np.intp), np.empty(starts)
    lengths = gram.diagonal().copy()
    _search(gram, lengths, rng.random((starts, k)), clusters, between, np.empty((k, count)), np.empty((2, k)))
    best = int(np.argmax(between))
    return clusters[best], max(float(lengths.sum() - between[best]), 0.0)


def cluster_means(values: Floats, clusters: Ints) -> Floats:
    """Genes x clusters, from genes x samples. Samples numbered -1 count nowhere."""
    member = clusters[:, None] == np.arange(clusters.max() + 1)
    return product(values, member / np.maximum(member.sum(axis=0), 1))


def nearest_mean(values: Floats, means: Floats) -> Ints:
    """Each sample's nearest of genes x k means; or samples x runs, from genes x runs x k means."""
    products = product(values.T, means.reshape(len(means), -1)).reshape(-1, *means.shape[1:])
    return np.asarray(np.argmin(np.sum(means**2, axis=0) - 2 * products, axis=-1))


def refine_clusters(values: Floats, clusters: Ints, moving: Bools) -> Ints:
    """Lloyd's rule for the `moving` samples, which may start without a cluster. Its cost is linear in the samples."""
    for _ in range(_MOST_REFINEMENTS):
        moved = np.where(moving, nearest_mean(values, cluster_means(values, clusters)), -1)
        if np.array_equal(moved, clusters) or len(np.unique(moved[moving])) <= clusters.max():
            break
        clusters = moved
    return clusters


@compiled
def _search(
    gram: Floats, lengths: Floats, draws: Floats, clusters: Ints, between: Floats, sums: Floats, totals: Floats
) -> None:
    """Per cluster: `sums` is the inner product of its sum with each sample, `totals` its size and squared sum."""
    k, count = sums.shape
    size, square = totals[0], totals[1]
    for start in range(len(draws)):
        cluster, nearest = clusters[start], sums[0]
        for i in range(count):
            nearest[i] = 1.0
        for c in range(k):
            left = 0.0
            for i in range(count):
                left += nearest[i]
            left *= draws[start, c]
            seed = 0
            while seed < count - 1 and left >= nearest[seed]:
                left -= nearest[seed]
                seed += 1
            for i in range(count):
                distance = lengths[i] + lengths[seed] - 2 * gram[seed, i]
                if c == 0 or distance < nearest[i]:
                    nearest[i], cluster[i] = distance, c

        for c in range(k):
            size[c] = square[c] = 0.0
            for j in range(count):
                sums[c, j] = 0.0
        for i in range(count):
            joined, row = sums[cluster[i]], gram[i]
            for j in range(count):
                joined[j] += row[j]
        for i in range(count):
            size[cluster[i]] += 1
            square[cluster[i]] += sums[cluster[i], i]

        for _ in range(_MOST_PASSES):
            moved = False
            for i in range(count):
                old = new = cluster[i]
                n = size[old]
                if n < 2:
                    continue
                least = (n * lengths[i] - 2 * sums[old, i] + square[old] / n) / (n - 1) * (1 - 1e-10)
                for c in range(k):
                    n = size[c]
                    cost = (n * (n * lengths[i] - 2 * sums[c, i]) + square[c]) / (n * (n + 1)) if n else 0.0
                    if c != old and cost < least:
                        least, new = cost, c
                if new != old:
                    square[old] += lengths[i] - 2 * sums[old, i]
                    square[new] += lengths[i] + 2 * sums[new, i]
                    size[old] -= 1
                    size[new] += 1
                    parted, joined, row = sums[old], sums[new], gram[i]
                    for j in range(count):
                        parted[j] -= row[j]
                        joined[j] += row[j]
                    cluster[i], moved = new, True
            if not moved:
                break
        between[start] = 0.0
        for c in range(k):
            between[start] += square[c] / size[c] if size[c] else 0.0
