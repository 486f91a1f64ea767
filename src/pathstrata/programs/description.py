"""Each program's own genes, its name and pathways, and the shape of its activity."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.programs.discovery import FEWEST_GENES, OWN_WEIGHT
from pathstrata.programs.naming import Terms
from pathstrata.stats.separation import ALONG_A_LINE, SMALLEST_GROUP, separation

_RARE = 0.2
_NEIGHBOURS = 4  # per sample of the smaller group
_FEWEST = 5  # samples in a group; fewer are outliers, unless the cohort is small


def own_genes(weights: "pd.Series[float]") -> pd.Index:
    """Those that rise with the program, strongest first."""
    return weights.nlargest(max(int(np.sum(weights >= OWN_WEIGHT)), FEWEST_GENES)).index


def describe_programs(weights: pd.DataFrame, activities: Floats, terms: Terms) -> pd.DataFrame:
    """A row per program. `group_size` is that of the smaller group, if there are two."""
    rows = []
    for (_, own), activity in zip(weights.items(), activities.T, strict=True):
        genes, size = own_genes(own), _smaller_group(activity)
        shape = "gradient" if not size else "rare group" if size < _RARE * len(activity) else "two groups"
        down = own[own <= -OWN_WEIGHT].nsmallest(FEWEST_GENES).index
        rows.append(
            (
                terms.name(genes),
                shape,
                size or None,
                int(np.sum(own >= OWN_WEIGHT)),
                ", ".join(genes[:FEWEST_GENES]),
                ", ".join(down),
            )
        )
    table = pd.DataFrame(rows, weights.columns, ["name", "shape", "group_size", "own_genes", "genes_up", "genes_down"])
    return table.astype({"group_size": "Int64"}).rename_axis("program")


def _smaller_group(activity: Floats) -> int:
    """On one side of a gap: at the cut that explains most of the variance, or at the widest space. Else 0."""
    ordered = np.sort(activity - activity.mean())
    fewest = np.clip(len(ordered) // 10, SMALLEST_GROUP, _FEWEST)
    cuts = np.arange(fewest, len(ordered) - fewest + 1)
    if not len(cuts):
        return 0
    explained = ordered.cumsum()[cuts - 1] ** 2 / (cuts * (len(ordered) - cuts))
    for cut, needed in ((cuts[explained.argmax()], ALONG_A_LINE), (cuts[np.diff(ordered)[cuts - 1].argmax()], 1)):
        # Any long tail lies far from the bulk, so a small group is set against the samples next to it.
        size = int(min(cut, len(ordered) - cut))
        low, high = ordered[:cut][-_NEIGHBOURS * size :], ordered[cut:][: _NEIGHBOURS * size]
        if separation(low[:, None], high[:, None]) >= needed:
            return size
    return 0
