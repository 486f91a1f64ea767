"""The subtypes and each pathway's clusters, set against known labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.stats.partitions import adjusted_rand_index, misallocated
from pathstrata.subtypes.decision_tree import Node, cross_validated_errors, grow_tree
from pathstrata.subtypes.separation import Separation


@dataclass(frozen=True, eq=False)
class Agreement(Separation):
    """The figures for the groups as a whole, and a tree on the pathways' clusters if there is any pathway."""

    labels: "pd.Categorical[Any]"
    ari: float
    misallocated: int
    tree: Node | None
    cross_validated_errors: int | None


def compare_with_labels(
    labels: "pd.Categorical[Any]",
    groups: Ints,
    partitions: pd.DataFrame,
    separation: Separation,
    depth: int,
    rng: np.random.Generator,
) -> Agreement:
    """`partitions` is samples x pathways."""
    known = labels.codes >= 0
    clusters, codes = partitions.to_numpy()[known], labels.codes[known].astype(np.intp)
    return Agreement(
        **vars(separation),
        labels=labels,
        ari=adjusted_rand_index(groups, pd.Series(labels)),
        misallocated=misallocated(groups, pd.Series(labels)),
        tree=grow_tree(clusters, codes, depth) if clusters.size else None,
        cross_validated_errors=cross_validated_errors(clusters, codes, depth, rng) if clusters.size else None,
    )
