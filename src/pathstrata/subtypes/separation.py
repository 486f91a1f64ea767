"""How well each signature pathway alone tells a grouping of the samples, against random sets."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.p_values import resampling_p
from pathstrata.stats.partitions import misallocated, rand_index_of_codes
from pathstrata.subtypes.random_sets import Clusterer, NullPool, from_pool, null_agreement, of_like_variance


@dataclass(frozen=True, eq=False)
class Separation:
    """`pathways` has each pathway's ARI and P values. The nulls have the random sets' ARIs, a column per pathway.

    `null` draws from the published `pool`, and `matched_null` from genes of like variance.
    """

    pathways: pd.DataFrame
    pool: NullPool
    null: pd.DataFrame
    matched_null: pd.DataFrame


def measure_separation(
    targets: Mapping[str, Ints],
    partitions: pd.DataFrame,
    clustered: Mapping[str, Ints],
    cluster: Clusterer,
    pool: NullPool,
    variance: Floats,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> dict[str, Separation]:
    """For each target grouping. `partitions` is samples x pathways, made by `cluster` from the `clustered` genes."""
    sizes = sorted({len(rows) for rows in clustered.values() if len(rows) < len(pool.rows)})
    matched = list(clustered) if parameters.null_pools == "both" else []
    draws = [from_pool(pool, size) for size in sizes] + [of_like_variance(variance, clustered[n]) for n in matched]
    found = null_agreement(draws, cluster, list(targets.values()), parameters.null_sets, rng)

    def separation(target: Ints, aris: Floats) -> Separation:
        by_size = dict(zip(sizes, aris, strict=False)) if parameters.null_sets else {}
        null = pd.DataFrame({name: by_size[len(rows)] for name, rows in clustered.items() if len(rows) in by_size})
        fair = pd.DataFrame(dict(zip(matched, aris[len(sizes) :], strict=True)))
        table = []
        for name, rows in clustered.items():
            clusters = partitions[name].to_numpy()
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


def _pool_note(pool: int, size: int) -> str:
    if pool <= size:
        return "pool too small to draw from"
    return "pool too small: the draws mostly overlap" if pool < 2 * size else ""
