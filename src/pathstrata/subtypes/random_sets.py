"""Nulls for how well a pathway tells groups apart: random sets of unrelated genes, or of like variance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import distribute, map_blocks
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.consensus import seeded_batches
from pathstrata.stats.geometry import mean_centred, unit_columns
from pathstrata.stats.partitions import rand_index_of_codes

Draw: TypeAlias = Callable[[int, np.random.Generator], list[Ints]]  # so many random sets of gene rows
Clusterer: TypeAlias = Callable[[Ints, np.random.Generator], Ints]  # the samples' clusters on some gene rows

_DRAWS_PER_TASK = 50
_BAND = 20
_MOST_BANDS = 100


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

    def unit(rows: Ints | Bools) -> Floats:
        return unit_columns(mean_centred(values[rows]).T).T

    first = rng.integers(len(values), size=parameters.null_pairs)
    second = (first + rng.integers(1, len(values), size=parameters.null_pairs)) % len(values)
    pairs = map_blocks(lambda part: np.sum(unit(first[part]) * unit(second[part]), axis=1), len(first), values.shape[1])
    threshold = float(np.percentile(np.abs(np.concatenate(pairs)), parameters.coexpression_percentile))
    others, inside = np.flatnonzero(annotated & ~signature_genes), unit(signature_genes).T
    # Blocks of some hundred genes, however many samples: thinner products are slow.
    closest = map_blocks(lambda part: np.abs(unit(others[part]) @ inside).max(axis=1, initial=0), len(others), 1000)
    return NullPool(others[np.concatenate(closest) <= threshold], threshold)


def from_pool(pool: NullPool, size: int) -> Draw:
    return lambda count, rng: [rng.choice(pool.rows, size, replace=False) for _ in range(count)]


def of_like_variance(variance: Floats, rows: Ints) -> Draw:
    """Sets with as many genes from each band of variance as the given one. No gene is barred."""
    bands = np.array_split(np.argsort(-variance, kind="stable"), min(max(len(variance) // _BAND, 1), _MOST_BANDS))
    wanted = [(band, count) for band in bands if (count := int(np.isin(band, rows).sum()))]
    return lambda count, rng: list(
        np.hstack([rng.permuted(np.tile(band, (count, 1)), axis=1)[:, :size] for band, size in wanted])
    )


def null_agreement(
    draws: Sequence[Draw], cluster: Clusterer, targets: Sequence[Ints], count: int, rng: np.random.Generator
) -> Floats:
    """Ways to draw x `count` x targets: the ARI of each random set's clusters with each target grouping."""
    tasks = [(way, *batch) for way in range(len(draws)) for batch in seeded_batches(count, _DRAWS_PER_TASK, rng)]

    def run(task: tuple[int, int, np.random.Generator]) -> list[list[float]]:
        way, size, stream = task
        partitions = (cluster(rows, stream) for rows in draws[way](size, stream))
        return [[rand_index_of_codes(clusters, target) for target in targets] for clusters in partitions]

    results = distribute(run, tasks, "Clustering random gene sets")
    return np.reshape([row for part in results for row in part], (len(draws), count, len(targets)))
