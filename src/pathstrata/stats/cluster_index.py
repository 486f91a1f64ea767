"""How tightly samples cluster, against data that hold no groups.

The cluster index is the share of the variance left within k clusters (Liu et al. 2008), here on the first k - 1
principal components, each scaled to variance 1. Turning the sample space of one Gaussian cloud changes no gene's
variance and no correlation, so it selects the same genes and makes those components a random orthonormal frame.
The null is therefore exact for any covariance, and depends only on k and the number of samples.
"""

from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.geometry import mean_centred
from pathstrata.stats.kmeans import k_means

Shape: TypeAlias = Literal["cloud", "continuum"]

_SPREAD_DRAWS = 499
_MOST_SPREAD = 200
_DIRECTIONS = 16


def log_index(axes: Floats, rng: np.random.Generator, starts: int | None = None) -> tuple[float, Ints]:
    """The log cluster index of samples x (k - 1) coordinates, and the clusters; by default with the null's starts."""
    frame = np.linalg.qr(axes - axes.mean(axis=0))[0]
    count, dimensions = frame.shape
    clusters, within = k_means(frame @ frame.T, dimensions + 1, starts or min(max(1000 // count, 4), 20), rng)
    return float(np.log(max(within / dimensions, 1e-9))), clusters


@lru_cache(maxsize=256)
def null_indices(shape: Shape, count: int, k: int, draws: int, seed: int) -> tuple[float, ...]:
    """`log_index` of one Gaussian cloud, or of a continuum: even mixtures of k pure types, for k = 2 a gradient.

    Each draw shares its axes with the same draw for other k, as the principal components of one data set do.
    """
    rng, *streams = np.random.default_rng([seed, count, shape == "cloud"]).spawn(k + 1)

    def draw() -> Floats:
        if shape == "cloud":
            return np.column_stack([stream.normal(size=count) for stream in streams[1:]])
        parts = np.column_stack([stream.exponential(size=count) for stream in streams])
        return np.asarray(parts[:, 1:] / parts.sum(axis=1, keepdims=True))

    return tuple(log_index(draw(), rng)[0] for _ in range(draws))


def family_wise_p(observed: Floats, null: Floats) -> list[float]:
    """Per k, how often a draw's lowest standardised index over all k is as low. `null` is k x draws."""
    every = mean_centred(np.column_stack([observed, null]))
    tightness = -every / every.std(axis=1, keepdims=True)
    return [resampling_p(value, tightness[:, 1:].max(axis=0)) for value in tightness[:, 0]]


def family_wise_limit(null: Floats, p_value: float) -> Floats:
    """Per k, about the index at which `family_wise_p` reaches this P."""
    spread = null.std(axis=1)
    tightest = np.max(-mean_centred(null) / spread[:, None], axis=0)
    return np.asarray(null.mean(axis=1) - np.quantile(tightest, 1 - p_value) * spread)


def apart_p(coordinates: Floats, first: Bools) -> float:
    """The P that two groups of samples are one continuum, by the cleanness of their cut or by a valley between them.

    The cut is set against an even spread, along the groups' joint main axis and in their main plane, where it may run
    aslant. The valley finds a small group beside a broad one, whose cut explains little of the variance.
    """
    axes = np.linalg.svd(coordinates - coordinates.mean(axis=0), full_matrices=False)[0][:, :2]
    direction = axes[first].sum(axis=0)
    explained = np.cumsum(direction**2) * (1 / first.sum() + 1 / np.sum(~first))
    cut_p = len(explained) * min(map(resampling_p, explained, _cleanest_cuts(min(len(axes), _MOST_SPREAD))))
    return min(1.0, cut_p, valley_p(axes @ direction, first))


def valley_p(position: Floats, first: Bools) -> float:
    """Under one mode, no window is emptier than those on both sides of it. Five are set against the groups' middles."""
    ends = np.median(position[first]), np.median(position[~first])
    near = np.abs(position[:, None] - np.linspace(*ends, 9)) < abs(ends[1] - ends[0]) / 8
    counts = near.sum(axis=0)
    between, side = counts[2:-2], min(counts[0], counts[-1])
    return len(between) * float(special.bdtr(between.min(), between.min() + side, 0.5))


@lru_cache(maxsize=256)
def _cleanest_cuts(count: int) -> tuple[Floats, Floats]:
    """The share of variance that the best cut of an even square explains: along one side, and in any direction."""
    square = np.random.default_rng(count).random((2, _SPREAD_DRAWS, count))
    below, best = np.arange(1, count), []
    for angle in np.linspace(0, np.pi, _DIRECTIONS, endpoint=False):
        line = mean_centred(np.sort(np.cos(angle) * square[0] + np.sin(angle) * square[1], axis=1))
        between = line.cumsum(axis=1)[:, :-1] ** 2 * count / (below * (count - below))
        best.append(between.max(axis=1) / np.sum(line**2, axis=1))
    return best[0], np.max(best, axis=0)
