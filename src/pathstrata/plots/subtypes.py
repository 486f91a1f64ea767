"""The heat map of subtypes, and the decision tree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from pathstrata.plots.style import colour, shorten
from pathstrata.subtypes.decision_tree import Node


def plot_profiles(ax: Axes, profiles: pd.DataFrame, subtypes: Sequence[int], noun: str) -> None:
    """A heat map of centred genes x samples values, in the given order, under a strip of subtypes numbered from 1."""
    limit = float(np.percentile(np.abs(profiles), 98)) or 1
    image = ax.imshow(profiles, aspect="auto", cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    ax.set_yticks(range(len(profiles)), [shorten(gene, 20) for gene in profiles.index], fontsize=7)
    ax.set(xticks=[], xlabel=f"{profiles.shape[1]:,} samples")
    for edge in np.flatnonzero(np.diff(subtypes)):
        ax.axvline(edge + 0.5, color="black", linewidth=0.6)
    add_group_strip(ax, subtypes, noun, columns=6)
    ax.figure.colorbar(image, ax=ax, shrink=0.4, label="log2, centred per gene")


def add_group_strip(ax: Axes, subtypes: Sequence[int], noun: str, columns: int) -> None:
    colours = [colour(number) for number in range(max(subtypes))]
    strip = ax.inset_axes((0, 1.01, 1, 0.03))
    strip.imshow(
        [subtypes],
        aspect="auto",
        cmap=ListedColormap(colours),
        vmin=0.5,
        vmax=len(colours) + 0.5,
        interpolation="nearest",
    )
    strip.set_axis_off()
    names = [f"{noun.capitalize()} {number + 1}" for number in range(len(colours))]
    ax.legend(
        [Patch(color=tint) for tint in colours],
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1.04),
        ncols=columns,
        columnspacing=1,
    )


def tree_rows(node: Node, pathways: Sequence[str], labels: Sequence[str]) -> pd.DataFrame:
    """A row per node, parents first: `depth`, the `cluster` that leads to it, its `pathway` or `label`, and counts."""
    rows = []

    def visit(node: Node, depth: int, cluster: int | None) -> None:
        split = "" if node.pathway is None else pathways[node.pathway]
        rows.append((depth, cluster, split, "" if split else labels[node.label], node.total, node.errors))
        for number, branch in node.branches.items():
            visit(branch, depth + 1, number)

    visit(node, 0, None)
    return pd.DataFrame(rows, columns=["depth", "cluster", "pathway", "label", "total", "wrong"]).astype(
        {"cluster": "Int64"}
    )


def plot_tree(ax: Axes, nodes: pd.DataFrame) -> None:
    """Draw `tree_rows` as an indented tree, a node per line, so that no size of tree can overlap."""
    parents: dict[int, int] = {}
    for row, node in enumerate(nodes.to_dict("records")):
        depth = node["depth"]
        parents[depth] = row
        if depth:
            ax.plot(
                [depth - 0.9, depth - 0.9, depth],
                [parents[depth - 1], row, row],
                color="#555555",
                linewidth=0.8,
            )
            ax.text(depth - 0.82, row - 0.08, f"cluster {node['cluster']}", fontsize=7.5, va="bottom")
        text = shorten(node["pathway"], 60) or f"{shorten(node['label'], 40)}  ({node['total']}/{node['wrong']})"
        box = {
            "boxstyle": "round" if node["pathway"] else "square",
            "facecolor": "#DCEBF5" if node["pathway"] else "white",
            "linewidth": 0.6,
        }
        ax.text(depth, row, text, va="center", fontsize=8.5, bbox=box)
    ax.set(xlim=(-0.1, max(nodes["depth"].max() + 5, 8)), ylim=(len(nodes) - 0.4, -0.6))
    ax.set_axis_off()
