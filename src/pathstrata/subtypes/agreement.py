"""Agreement between groupings: each pathway's clusters against random gene sets, and all against known labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import distribute, map_blocks
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.consensus import seeded_batches
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.geometry import mean_centred, unit_columns
from pathstrata.stats.partitions import adjusted_rand_index, misallocated, rand_index_of_codes
from pathstrata.subtypes.pathways import SignaturePathways

type Draw = Callable[[int, np.random.Generator], list[Ints]]  # so many random sets of gene rows
type GeneSetClustering = Callable[[Ints, np.random.Generator], Ints]  # the samples' clusters on some gene rows

TREE_FOLDS = 10
_DRAWS_PER_TASK = 50
_BAND = 20
_MOST_BANDS = 100
_SMALLEST_BRANCH = 2


@dataclass(frozen=True, eq=False)
class PathwayClusters:
    """`partitions` has what `cluster` gives on each signature pathway alone. Random sets are clustered by it too.

    Pathways whose clusters `made_the_groups` are not compared with those.
    """

    cluster: GeneSetClustering
    partitions: list[Ints]
    made_the_groups: bool = False


@dataclass(frozen=True, eq=False)
class NullPool:
    """The genes to draw from, and the |r| above which a gene counts as co-expressed."""

    rows: Ints
    threshold: float


@dataclass(frozen=True, eq=False)
class Separation:
    """How well each pathway alone tells a grouping: `pathways` has its ARI and P values.

    The nulls have the random sets' ARIs, a column per pathway. `null` draws from the published `pool`, and
    `matched_null` from genes of like variance.
    """

    pathways: pd.DataFrame
    pool: NullPool
    null: pd.DataFrame
    matched_null: pd.DataFrame

    @property
    def null_ranges(self) -> pd.DataFrame:
        """Per pathway, its ARI and the middle 90% of each null."""
        ranges = self.pathways.set_index("pathway")[["ari"]]
        for key, null in (("published", self.null), ("matched", self.matched_null)):
            ranges = ranges.assign(**{f"{key}_low": null.quantile(0.05), f"{key}_high": null.quantile(0.95)})
        return ranges


@dataclass(frozen=True)
class Node:
    """In a decision tree: the main `label` of its `total` samples, `wrong` for some. It may split on a `pathway`."""

    label: int
    total: int
    wrong: int
    pathway: int | None = None
    branches: dict[int, "Node"] = field(default_factory=dict)

    @property
    def errors(self) -> int:
        return sum(branch.errors for branch in self.branches.values()) if self.branches else self.wrong

    def classify(self, clusters: Ints) -> int:
        branch = None if self.pathway is None else self.branches.get(int(clusters[self.pathway]))
        return self.label if branch is None else branch.classify(clusters)


@dataclass(frozen=True, eq=False)
class Agreement(Separation):
    """With known labels: that of the groups and, if pathways were clustered, of each and of a tree on them all."""

    labels: "pd.Categorical[Any]"
    ari: float
    misallocated: int
    tree: Node | None
    cross_validated_errors: int | None


def compare_pathways(
    values: Floats,
    variance: Floats,
    pathways: SignaturePathways,
    alone: PathwayClusters,
    targets: Mapping[str, Ints],
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> dict[str, Separation]:
    """For each target grouping of the columns of the genes x samples `values`. Samples in group -1 count nowhere."""
    pool = _null_pool(values, pathways.annotated, pathways.genes_of(pathways.members), parameters, rng)
    clustered = pathways.clustered
    sizes = sorted({len(rows) for rows in clustered.values() if len(rows) < len(pool.rows)})
    matched = list(clustered) if parameters.null_pools == "both" else []
    draws = [from_pool(pool, size) for size in sizes] + [_of_like_variance(variance, clustered[n]) for n in matched]
    found = null_agreement(draws, alone.cluster, list(targets.values()), parameters.null_sets, rng)

    def separation(target: Ints, aris: Floats) -> Separation:
        by_size = dict(zip(sizes, aris, strict=False)) if parameters.null_sets else {}
        null = pd.DataFrame({name: by_size[len(rows)] for name, rows in clustered.items() if len(rows) in by_size})
        fair = pd.DataFrame(dict(zip(matched, aris[len(sizes) :], strict=True)))
        table = []
        for (name, rows), clusters in zip(clustered.items(), alone.partitions, strict=True):
            ari = rand_index_of_codes(clusters, target)
            table.append(
                {
                    "pathway": name,
                    "genes_clustered": len(rows),
                    "ari": ari,
                    "misallocated": misallocated(clusters[target >= 0], target[target >= 0]),
                    "ari_p": resampling_p(ari, null[name].to_numpy()) if name in null else np.nan,
                    "share_larger": np.mean(null[name] > ari + 1e-12) if name in null else np.nan,
                    **({"matched_p": resampling_p(ari, fair[name].to_numpy())} if len(fair) else {}),
                    "note": _pool_note(len(pool.rows), len(rows)),
                }
            )
        return Separation(pd.DataFrame(table), pool, null, fair)

    return {name: separation(target, found[..., column]) for column, (name, target) in enumerate(targets.items())}


def compare_with_labels(
    labels: "pd.Categorical[Any]",
    groups: Ints,
    partitions: pd.DataFrame,
    separation: Separation | None,
    depth: int,
    rng: np.random.Generator,
) -> Agreement:
    """`partitions` is samples x pathways, and `separation` has their comparison with the labels, if there are any."""
    known = labels.codes >= 0
    clusters, codes = partitions.to_numpy()[known], labels.codes[known].astype(np.intp)
    empty = Separation(pd.DataFrame(), NullPool(np.zeros(0, np.intp), np.nan), pd.DataFrame(), pd.DataFrame())
    return Agreement(
        **vars(separation or empty),
        labels=labels,
        ari=adjusted_rand_index(groups, pd.Series(labels)),
        misallocated=misallocated(groups, pd.Series(labels)),
        tree=_grow_tree(clusters, codes, depth) if separation else None,
        cross_validated_errors=_cross_validated_errors(clusters, codes, depth, rng) if separation else None,
    )


def _pool_note(pool: int, size: int) -> str:
    if pool <= size:
        return "pool too small to draw from"
    return "pool too small: the draws mostly overlap" if pool < 2 * size else ""


def _null_pool(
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


def _of_like_variance(variance: Floats, rows: Ints) -> Draw:
    """Sets with as many genes from each band of variance as the given one. No gene is barred."""
    bands = np.array_split(np.argsort(-variance, kind="stable"), min(max(len(variance) // _BAND, 1), _MOST_BANDS))
    wanted = [(band, count) for band in bands if (count := int(np.isin(band, rows).sum()))]
    return lambda count, rng: list(
        np.hstack([rng.permuted(np.tile(band, (count, 1)), axis=1)[:, :size] for band, size in wanted])
    )


def null_agreement(
    draws: Sequence[Draw], cluster: GeneSetClustering, targets: Sequence[Ints], count: int, rng: np.random.Generator
) -> Floats:
    """Ways to draw x `count` x targets: the ARI of each random set's clusters with each target grouping."""
    tasks = [(way, *batch) for way in range(len(draws)) for batch in seeded_batches(count, _DRAWS_PER_TASK, rng)]

    def run(task: tuple[int, int, np.random.Generator]) -> list[list[float]]:
        way, size, stream = task
        partitions = (cluster(rows, stream) for rows in draws[way](size, stream))
        return [[rand_index_of_codes(clusters, target) for target in targets] for clusters in partitions]

    results = distribute(run, tasks, "Clustering random gene sets")
    return np.reshape([row for part in results for row in part], (len(draws), count, len(targets)))


def _grow_tree(clusters: Ints, labels: Ints, depth: int) -> Node:
    """Split samples x pathways clusters by information gain, a branch per cluster, where that mends errors."""
    counts = np.bincount(labels)
    leaf = Node(int(counts.argmax()), len(labels), int(len(labels) - counts.max()))
    impurity = [_impurity(column, labels) for column in clusters.T]
    if not depth or not leaf.wrong or np.isinf(min(impurity)):
        return leaf
    pathway = int(np.argmin(impurity))
    column = clusters[:, pathway]
    branches = {int(c): _grow_tree(clusters[column == c], labels[column == c], depth - 1) for c in np.unique(column)}
    split = Node(leaf.label, leaf.total, leaf.wrong, pathway, branches)
    return split if split.errors < leaf.wrong else leaf


def _cross_validated_errors(clusters: Ints, labels: Ints, depth: int, rng: np.random.Generator) -> int:
    """The samples misclassified by trees grown without them, in ten folds. No label went into the clusters."""
    fold = rng.permutation(len(labels)) % TREE_FOLDS
    errors = 0
    for number in np.unique(fold):
        held = fold == number
        tree = _grow_tree(clusters[~held], labels[~held], depth)
        errors += int(np.sum([tree.classify(sample) for sample in clusters[held]] != labels[held]))
    return errors


def _impurity(column: Ints, labels: Ints) -> float:
    """The entropy left after a split; infinite unless two branches are large enough."""
    table = np.zeros((column.max() + 1, labels.max() + 1))
    np.add.at(table, (column, labels), 1)
    sizes = table.sum(axis=1)
    if np.sum(sizes >= _SMALLEST_BRANCH) < 2:
        return np.inf
    return round(float(special.xlogy(sizes, sizes).sum() - special.xlogy(table, table).sum()), 9)
