"""The order of the genes and the samples in a heat map, and its dendrogram."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.hierarchy import sample_tree
from pathstrata.stats.thinning import evenly_by_group

_GENES = 50
_MOST_SAMPLES = 500


@dataclass(frozen=True, eq=False)
class Arrangement:
    """`values` is genes x the `samples` at those positions. The tree joins each to the next at its `heights`."""

    values: pd.DataFrame
    samples: Ints
    heights: Floats  # NaN for the last of a group


def arrange(profiles: pd.DataFrame, groups: Ints) -> Arrangement:
    """Each group's samples in the order of their own tree, and the most variable genes by the group they mark."""
    shown, everything = evenly_by_group(groups, _MOST_SAMPLES), profiles.to_numpy()
    order, heights = [], []
    for group in np.unique(groups):
        own = shown[groups[shown] == group]
        leaves, joins = _leaves(sample_tree(everything[:, own])) if len(own) > 1 else ([0], [])
        order += own[leaves].tolist()
        heights += [*joins, np.nan]
    values = profiles.iloc[np.argsort(-everything[:, shown].var(axis=1), kind="stable")[:_GENES], order]
    means = values.T.groupby(groups[order]).mean().to_numpy()
    return Arrangement(
        values.iloc[np.lexsort((-means.max(axis=0), means.argmax(axis=0)))], np.array(order), np.array(heights)
    )


def _leaves(tree: Floats) -> tuple[list[int], list[float]]:
    """The leaves from left to right, and the height of the merge between each and the next."""
    clusters: list[tuple[list[int], list[float]]] = [([leaf], []) for leaf in range(len(tree) + 1)]
    for left, right, height, _ in tree:
        (first, below_first), (second, below_second) = clusters[int(left)], clusters[int(right)]
        clusters.append((first + second, [*below_first, height, *below_second]))
    return clusters[-1]
