"""The evidence for subtypes: their number, and each pathway against random sets."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.plots.figure import figure
from pathstrata.plots.panel import USUAL, Panel, Size, dot, padded, round_ticks, swatch
from pathstrata.plots.style import GREY, INK, PALE

_NULLS = {"published": ("unrelated genes", GREY, -0.18), "matched": ("genes of like variance", "#777777", 0.18)}
_RANGES = [f"{null}_{end}" for null in _NULLS for end in ("low", "high")]


@figure(k=float, gap=float, cloud_limit=float, continuum_limit=float, supported=bool, chosen=False)
def plot_gaps(table: pd.DataFrame, panel: Panel) -> Size:
    """The gap statistic for each number of subtypes, over what data without groups can reach.

    Columns:
    - `k`, `gap`: a number of groups, and its gap.
    - `cloud_limit`, `continuum_limit`: the gaps within reach of one Gaussian cloud, and of a continuum.
    - `supported`: whether the data support this k.
    - `chosen` (optional): true for the k that was used.

    >>> table = pd.DataFrame({"k": [2, 3], "gap": [0.7, 0.3], "supported": [True, False]})
    >>> table = table.assign(cloud_limit=[0.3, 0.2], continuum_limit=[0.6, 0.5])
    """
    k, limits = table["k"], padded([0, *table[["gap", "cloud_limit", "continuum_limit"]].to_numpy().ravel()], 0.08)
    panel.boxes(k - 0.36, limits[0], k + 0.36, table["continuum_limit"], facecolor=PALE)
    panel.boxes(k - 0.2, limits[0], k + 0.2, table["cloud_limit"], facecolor=GREY)
    ring: dict[str, Any] = dot("black") | {"markerfacecolor": "white", "markeredgewidth": 0.8}
    marks = {
        "chosen": (table["chosen"], ring | {"markersize": 10, "markerfacecolor": "none"}),
        "supported": (table["supported"], dot("black") | {"markersize": 5.8}),
        "not supported": (~table["supported"], ring),
    }
    for rows, mark in marks.values():
        panel.line(k[rows], table["gap"][rows], **mark)
    panel.x_axis(
        "Number of groups, k",
        (k.min() - 0.6, k.max() + 0.6),
        round_ticks(k.min() - 0.5, k.max() + 0.5, 14, whole=True) if len(k) > 1 else k.tolist(),
    )
    panel.y_axis("Gap (higher is tighter)", limits)
    panel.legend(
        ("Observed", [(name, mark) for name, (rows, mark) in marks.items() if rows.any()]),
        ("Within reach of", [("a continuum", swatch(PALE)), ("one Gaussian cloud", swatch(GREY))]),
    )
    return USUAL


@figure(pathway=str, ari=float, **dict.fromkeys(_RANGES, float))
def plot_separation(table: pd.DataFrame, panel: Panel) -> Size:
    """How well each pathway alone gives a grouping, over the range of its random sets.

    Columns:
    - `pathway`, `ari`: its name, and its adjusted Rand index with the grouping.
    - `published_low`, `published_high`: the range of random sets of unrelated genes.
    - `matched_low`, `matched_high`: the range of random sets of genes of like variance.

    >>> table = pd.DataFrame({"pathway": ["Hypoxia", "Apoptosis"], "ari": [0.7, 0.2]})
    >>> table = table.assign(published_low=0, published_high=0.2, matched_low=0.1, matched_high=0.4)
    """
    rows, limits = np.arange(len(table)), padded([0, *table[["ari", *_RANGES]].to_numpy().ravel()])
    least = 0.004 * (limits[1] - limits[0])  # a range of no width must still show
    for null, (_, colour, shift) in _NULLS.items():
        low, high = table[f"{null}_low"] - least, table[f"{null}_high"] + least
        panel.boxes(low, rows + shift - 0.16, high, rows + shift + 0.16, facecolor=colour)
    mark = dot(INK, "D") | {"markerfacecolor": "white", "markeredgewidth": 0.9, "markersize": 4}
    panel.line(table["ari"], rows, **mark)
    panel.x_axis("Adjusted Rand index", limits)
    panel.legend(("", [("the pathway", mark)]), ("Random sets of", [(n, swatch(c)) for n, c, _ in _NULLS.values()]))
    return 160, panel.rows(table["pathway"].tolist(), 230)
