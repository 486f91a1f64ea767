"""The space in which k-means works: variable genes, evened out, without the samples that stand alone."""

from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import map_blocks
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.subtypes.pathways import feature_genes

SMALLEST_SUBTYPE = 3
_ISOLATED_RATIO = 1.3
_ISOLATED_SDS = 4
_MOST_ISOLATED = 0.1


@dataclass(frozen=True, eq=False)
class Space:
    """`values` is every gene x every sample, centred and times `weights`. All are fitted on the `core` samples."""

    values: Floats
    variance: Floats
    weights: Floats
    features: Bools
    core: Bools
    repeats: Bools  # outside the core because their patient is in it already


def clustering_space(values: Floats, parameters: SubtypeParameters, repeats: Bools | None = None) -> Space:
    """From complete genes x samples values. Outliers would pick the genes and take a cluster, so they have no say."""
    repeats = np.zeros(values.shape[1], bool) if repeats is None else repeats
    everyone, core = _fitted(values, ~repeats, repeats, parameters), ~repeats
    core[~repeats] = ~_isolated(everyone.values[everyone.features][:, ~repeats])
    return everyone if (core == everyone.core).all() else _fitted(values, core, repeats, parameters)


def at_most(count: int, rows: Ints, rng: np.random.Generator) -> Ints:
    """The rows, or a random choice of so many, in order."""
    return np.sort(rng.permutation(rows)[:count])


def _fitted(values: Floats, core: Bools, repeats: Bools, parameters: SubtypeParameters) -> Space:
    inside = values[:, core]
    variance = np.where(np.ptp(inside, axis=1) > 0, inside.var(axis=1), 0)
    # Pareto scaling: dividing by the root of the SD keeps a few very variable genes from deciding alone.
    weights = np.where(variance > 0, variance, np.inf) ** -0.25
    features = feature_genes(variance, parameters.top_percent, parameters.min_features)
    return Space(
        (values - inside.mean(axis=1, keepdims=True)) * weights[:, None], variance, weights, features, core, repeats
    )


def _isolated(values: Floats) -> Bools:
    """Samples far from all others, or in a far clump of under 5% of the samples (at least 3, at most 10)."""
    count = values.shape[1]
    neighbour = min(max(round(0.05 * count), SMALLEST_SUBTYPE), 10, count) - 1
    lengths = np.sum(values**2, axis=0)

    def reach(rows: slice) -> Floats:
        squared = lengths[rows, None] + lengths - 2 * values[:, rows].T @ values
        return np.asarray(np.sqrt(np.maximum(np.partition(squared, neighbour)[:, neighbour], 0)))

    distance = np.concatenate(map_blocks(reach, count, count))
    usual = np.median(distance)
    limit = max(_ISOLATED_RATIO * usual, usual + _ISOLATED_SDS * 1.4826 * np.median(np.abs(distance - usual)))
    return np.asarray(distance > max(limit, np.sort(distance)[-1 - int(_MOST_ISOLATED * count)]))
