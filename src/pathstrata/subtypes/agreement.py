"""The subtypes and each pathway's clusters, set against known labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.p_values import resampling_p
from pathstrata.stats.partitions import adjusted_rand_index, misallocated
from pathstrata.subtypes.decision_tree import Node, cross_validated_errors, grow_tree
from pathstrata.subtypes.random_sets import NullPool, null_agreement, null_pool


@dataclass(frozen=True, eq=False)
class Agreement:
    """`pathways` has each pathway's ARI and its P; `null` has the random sets' ARIs, a column per pathway."""

    labels: "pd.Categorical[Any]"
    ari: float
    misallocated: int
    pathways: pd.DataFrame
    pool: NullPool
    null: pd.DataFrame
    tree: Node
    cross_validated_errors: int


def compare_with_labels(
    labels: "pd.Categorical[Any]",
    subtypes: Ints,
    partitions: pd.DataFrame,
    values: Floats,
    clustered_rows: Mapping[str, Ints],
    annotated: Bools,
    signature_genes: Bools,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> Agreement:
    """`partitions` is samples x pathways, and `clustered_rows` the genes behind each of its columns."""
    codes, named = labels.codes.astype(np.intp), pd.Series(labels)
    clusters = partitions.to_numpy()
    pool = null_pool(values, annotated, signature_genes, parameters, rng)
    sizes = {name: len(rows) for name, rows in clustered_rows.items()}
    by_size = null_agreement(
        values, pool, list(sizes.values()), codes, partitions.iloc[:, 0].nunique(), parameters.null_sets, rng
    )
    null = pd.DataFrame({name: by_size[size] for name, size in sizes.items() if size in by_size})

    rows = []
    for (name, size), column in zip(sizes.items(), clusters.T, strict=True):
        ari = adjusted_rand_index(column, named)
        draws = by_size.get(size)
        rows.append(
            {
                "pathway": name,
                "genes_clustered": size,
                "ari": ari,
                "misallocated": misallocated(column, named),
                "ari_p": np.nan if draws is None else resampling_p(ari, draws),
                "share_larger": np.nan if draws is None else np.mean(draws > ari + 1e-12),
                "note": _pool_note(len(pool.rows), size),
            }
        )
    known = codes >= 0
    return Agreement(
        labels,
        adjusted_rand_index(subtypes, named),
        misallocated(subtypes, named),
        pd.DataFrame(rows),
        pool,
        null,
        grow_tree(clusters[known], codes[known], parameters.tree_depth),
        cross_validated_errors(clusters[known], codes[known], parameters.tree_depth, rng),
    )


def _pool_note(pool: int, size: int) -> str:
    if pool <= size:
        return "pool too small to draw from"
    return "pool too small: the draws mostly overlap" if pool < 2 * size else ""
