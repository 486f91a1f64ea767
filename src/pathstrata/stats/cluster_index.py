"""How tightly samples cluster, against data that hold no groups.

The cluster index is the share of the variance left within k clusters (Liu et al. 2008), here on the first k - 1
principal components, each scaled to variance 1. Turning the sample space of one Gaussian cloud changes no gene's
variance and no correlation, so it selects the same genes and makes those components a random orthonormal frame.
The null is therefore exact for any covariance, and depends only on k and the number of samples.
"""

from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.geometry import mean_centred
from pathstrata.stats.kmeans import k_means
from pathstrata.stats.p_values import resampling_p

Shape: TypeAlias = Literal["cloud", "continuum"]

_GRADIENT_DRAWS = 999
_LARGEST_GRADIENT = 1000


def log_index(axes: Floats, rng: np.random.Generator, starts: int | None = None) -> tuple[float, Ints]:
    """The log cluster index of samples x (k - 1) coordinates, and the clusters; by default with the null's starts."""
    frame = np.linalg.qr(axes - axes.mean(axis=0))[0]
    count, dimensions = frame.shape
    clusters, within = k_means(frame @ frame.T, dimensions + 1, starts or min(max(1000 // count, 4), 20), rng)
    return float(np.log(max(within / dimensions, 1e-9))), clusters


@lru_cache(maxsize=256)
def null_indices(shape: Shape, count: int, k: int, draws: int, seed: int) -> tuple[float, ...]:
    """`log_index` of one Gaussian cloud, or of a continuum: even mixtures of k pure types, for k = 2 a gradient."""
    rng = np.random.default_rng([seed, count, k, shape == "cloud"])

    def draw() -> Floats:
        return rng.normal(size=(count, k - 1)) if shape == "cloud" else rng.dirichlet(np.ones(k), count)[:, 1:]

    return tuple(log_index(draw(), rng)[0] for _ in range(draws))


def family_wise_p(observed: Floats, null: Floats) -> list[float]:
    """Per k, how often a draw's lowest standardised index over all k is as low. `null` is k x draws."""
    every = mean_centred(np.column_stack([observed, null]))
    tightness = -every / every.std(axis=1, keepdims=True)
    return [resampling_p(value, tightness[:, 1:].max(axis=0)) for value in tightness[:, 0]]


def apart_p(coordinates: Floats, first: Bools, rng: np.random.Generator) -> float:
    """The P that an even gradient has a cut as clean as that of two groups along their joint main axis."""
    axis = np.linalg.svd(coordinates - coordinates.mean(axis=0), full_matrices=False)[0][:, 0]
    explained = axis[first].sum() ** 2 * (1 / first.sum() + 1 / np.sum(~first))
    count = min(len(axis), _LARGEST_GRADIENT)
    gradients = mean_centred(np.sort(rng.random((_GRADIENT_DRAWS, count)), axis=1))
    below = np.arange(1, count)
    between = gradients.cumsum(axis=1)[:, :-1] ** 2 * count / (below * (count - below))
    return resampling_p(explained, between.max(axis=1) / np.sum(gradients**2, axis=1))
