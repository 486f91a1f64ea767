"""The evidence for subtypes: their number, their stability, and each pathway against random sets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pathstrata.plots.style import BLUE, GREY, RED, legend_beside, shorten
from pathstrata.plots.subtypes import add_group_strip


def plot_gaps(ax: Axes, evidence: pd.DataFrame, found_k: int) -> None:
    """The `gap` for each k over the limits of the two nulls. A supported k is filled."""
    ks, gap, supported = evidence.index.to_numpy(), evidence["gap"].to_numpy(), evidence["supported"].to_numpy()
    low = min(gap.min(), 0) - 0.03
    handles = {
        "within reach of a continuum": ax.bar(ks, evidence["continuum_limit"] - low, 0.7, low, color="#E3E3E3"),
        "within reach of one Gaussian cloud": ax.bar(ks, evidence["cloud_limit"] - low, 0.4, low, color=GREY),
        "not supported": ax.scatter(ks[~supported], gap[~supported], color="white", edgecolors=BLUE, zorder=3),
        "supported": ax.scatter(ks[supported], gap[supported], color=BLUE, zorder=3),
    }
    if found_k > 1:
        handles["chosen"] = ax.scatter(found_k, gap[ks == found_k], 150, facecolors="none", edgecolors=RED)
    ax.set(xticks=ks, xlabel="Number of groups, k", ylabel="Gap (higher is tighter)")
    ax.margins(y=0.1)
    legend_beside(ax, list(handles.values()), list(handles))  # type: ignore[arg-type]


def plot_consensus(ax: Axes, consensus: pd.DataFrame, groups: Sequence[int], noun: str) -> None:
    """A samples x samples matrix in the order of its groups, which are numbered from 1."""
    image = ax.imshow(consensus, aspect="auto", cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.set(xticks=[], yticks=[], xlabel=f"{len(consensus):,} samples")
    add_group_strip(ax, groups, noun, columns=4)
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="Share of subsamples together")


def plot_separation(ax: Axes, table: pd.DataFrame) -> None:
    """Each row's `ari` over the 5th to 95th percentile of each null, in `<null>_low` and `<null>_high`."""
    rows = np.arange(len(table))
    nulls = {
        "published": ("unrelated genes (published)", "#CCCCCC", -0.17),
        "matched": ("genes of like variance", BLUE, 0.17),
    }
    handles = {
        label: ax.hlines(rows + shift, table[f"{key}_low"] - 0.003, table[f"{key}_high"] + 0.003, tint, linewidth=3.5)
        for key, (label, tint, shift) in nulls.items()
    }
    handles["the pathway"] = ax.vlines(table["ari"], rows - 0.4, rows + 0.4, RED, linewidth=2)
    ax.set_yticks(rows, [shorten(name, 48) for name in table.index], fontsize=8)
    ax.set(xlabel="Adjusted Rand index", ylim=(len(table) - 0.4, -0.6))
    legend_beside(ax, list(handles.values()), list(handles))
