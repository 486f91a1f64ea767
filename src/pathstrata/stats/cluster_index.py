"""How tightly samples cluster, against one cloud with the same axes.

The cluster index is the share of the variance left within k clusters (Liu et al. 2008). Turning the sample space of
one Gaussian cloud changes no gene's variance and no correlation, so it selects the same genes and keeps the length of
every principal axis. Such turns are the null.
"""

from collections.abc import Sequence

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.parallel import distribute
from pathstrata.stats.consensus import seeded_batches
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.geometry import mean_centred
from pathstrata.stats.kmeans import k_means

_STARTS = 4
_DRAWS_PER_TASK = 25


def log_indices(points: Floats, ks: Sequence[int], rng: np.random.Generator) -> Floats:
    """Per k, the log cluster index of centred samples x axes coordinates, by the same short search as in the null."""
    gram = points @ points.T
    return np.log(np.maximum([k_means(gram, k, _STARTS, rng)[1] / gram.trace() for k in ks], 1e-9))


def null_indices(points: Floats, ks: Sequence[int], draws: int, trimmed: float, rng: np.random.Generator) -> Floats:
    """k x draws `log_indices` of clouds with the axes of these points.

    Each sample keeps its distance from the middle, so that a few noisy samples do not pass for structure. The
    points lost outliers, `trimmed` per sample, and a cloud without its tails clusters more tightly: so these do too.
    """
    frame, lengths, _ = np.linalg.svd(points, full_matrices=False)
    radii = np.linalg.norm(frame, axis=1, keepdims=True)

    def draw(rng: np.random.Generator) -> Floats:
        own = np.vstack([radii, rng.choice(radii, round(trimmed * len(radii)))])
        cloud = rng.normal(size=(len(own), len(lengths)))
        cloud *= own / np.linalg.norm(cloud, axis=1, keepdims=True)
        cloud = cloud[np.argsort(cloud**2 @ lengths**2)[: len(radii)]]
        left, _, right = np.linalg.svd(cloud - cloud.mean(axis=0), full_matrices=False)
        return log_indices(left @ right * lengths, ks, rng)

    batches = seeded_batches(draws, _DRAWS_PER_TASK, rng)
    found = distribute(lambda batch: [draw(batch[1]) for _ in range(batch[0])], batches, "Testing against one cloud")
    return np.concatenate(found).T


def family_wise_p(observed: Floats, null: Floats) -> list[float]:
    """Per k, how often a draw's lowest standardised index over all k is as low. `null` is k x draws."""
    every = mean_centred(np.column_stack([observed, null]))
    tightness = -every / np.maximum(every.std(axis=1, keepdims=True), 1e-9)
    return [resampling_p(value, tightness[:, 1:].max(axis=0)) for value in tightness[:, 0]]


def family_wise_limit(null: Floats, p_value: float) -> Floats:
    """Per k, about the index at which `family_wise_p` reaches this P."""
    spread = np.maximum(null.std(axis=1), 1e-9)
    tightest = np.max(-mean_centred(null) / spread[:, None], axis=0)
    return np.asarray(null.mean(axis=1) - np.quantile(tightest, 1 - p_value) * spread)
