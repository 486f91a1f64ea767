"""The coarser and finer divisions that the data also support, and how they nest with the subtypes."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.stats.separation import separation
from pathstrata.subtypes.k_selection import KSelection


def nesting(selection: KSelection, subtypes: Ints, name: Callable[[Ints], Sequence[str]]) -> pd.DataFrame:
    """A row per group of each other supported k, with its samples in each subtype.

    It lies `within` the subtype that holds the largest `share` of it, and its `separation` is from the nearest other
    group at that k. `name` gives a name for each group of a partition.
    """
    rows, k = [], int(subtypes.max()) + 1
    for other in (each for each in selection.supported if each != k):
        groups = selection.partitions[other]
        core = np.where(selection.matrix.core, groups, -1)
        points = [selection.components[core == group] for group in range(other)]
        for group, title in enumerate(name(core)):
            counts = np.bincount(subtypes[groups == group], minlength=k)
            apart = min(separation(points[group], each) for each in points if each is not points[group])
            where = counts.argmax() + 1, counts.max() / counts.sum()
            rows.append((other, selection.verdict(other), group + 1, title, counts.sum(), apart, *where, *counts))
    columns = ["k", "verdict", "group", "name", "samples", "separation", "within", "share"]
    return pd.DataFrame(rows, columns=[*columns, *(f"subtype_{number + 1}" for number in range(k))])
