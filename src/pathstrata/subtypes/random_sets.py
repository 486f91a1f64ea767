"""The published null for a pathway's agreement with known labels: random sets of unrelated genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import map_blocks, parallel_map
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.geometry import unit_columns
from pathstrata.stats.partitions import rand_index_of_codes
from pathstrata.subtypes.vote import cluster_samples

_DRAWS_PER_TASK = 50


@dataclass(frozen=True, eq=False)
class NullPool:
    """The genes to draw from, and the |r| above which a gene counts as co-expressed."""

    rows: Ints
    threshold: float


def null_pool(
    values: Floats,
    annotated: Bools,
    signature_genes: Bools,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> NullPool:
    """The annotated genes, less the signature pathways' genes and any gene co-expressed with one of those."""
    unit = unit_columns((values - values.mean(axis=1, keepdims=True)).T).T
    first = rng.integers(len(unit), size=parameters.null_pairs)
    second = (first + rng.integers(1, len(unit), size=parameters.null_pairs)) % len(unit)
    pairs = map_blocks(lambda part: np.sum(unit[first[part]] * unit[second[part]], axis=1), len(first), unit.shape[1])
    threshold = float(np.percentile(np.abs(np.concatenate(pairs)), parameters.coexpression_percentile))
    others, inside = np.flatnonzero(annotated & ~signature_genes), unit[signature_genes].T
    closest = map_blocks(lambda part: np.abs(unit[others[part]] @ inside).max(axis=1), len(others), inside.shape[1])
    return NullPool(others[np.concatenate(closest) <= threshold], threshold)


def null_agreement(
    values: Floats,
    pool: NullPool,
    sizes: Sequence[int],
    labels: Ints,
    k: int,
    draws: int,
    rng: np.random.Generator,
) -> dict[int, Floats]:
    """The ARI of each of `draws` random sets, for each size that the pool exceeds."""
    possible = sorted({size for size in sizes if size < len(pool.rows)})
    tasks = [
        (size, min(_DRAWS_PER_TASK, draws - done)) for size in possible for done in range(0, draws, _DRAWS_PER_TASK)
    ]

    def draw(task: tuple[tuple[int, int], np.random.Generator]) -> list[float]:
        (size, count), stream = task
        sets = (stream.choice(pool.rows, size, replace=False) for _ in range(count))
        return [rand_index_of_codes(cluster_samples(values[rows], k), labels) for rows in sets]

    results = parallel_map(draw, list(zip(tasks, rng.spawn(len(tasks)), strict=True)), "Clustering random gene sets")
    null: dict[int, list[float]] = {}
    for (size, _), found in zip(tasks, results, strict=True):
        null.setdefault(size, []).extend(found)
    return {size: np.array(found) for size, found in null.items()}
