"""The evidence for subtypes: their number, each pathway against random sets, and heat maps of the samples."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pathstrata.arrays import Floats
from pathstrata.plots.figure import categories, figure, floats, groups, prefixed
from pathstrata.plots.panel import RULE, USUAL, Key, Panel, Size, dot, padded, round_ticks, swatch, tick_labels
from pathstrata.plots.style import GREY, INK, SMALL, fitted

_NULLS = {"published": ("unrelated genes", GREY, -0.18), "matched": ("genes of like variance", "#777777", 0.18)}
_RANGES = [f"{null}_{end}" for null in _NULLS for end in ("low", "high")]
_STRIP, _TREE, _GENE, _GAP = 10, 40, 7.6, 2


@figure(k=float, gap=float, cloud_limit=float, supported=bool, chosen=False)
def plot_gaps(table: pd.DataFrame, panel: Panel) -> Size:
    """The gap statistic for each number of subtypes, over what data without groups can reach.

    Columns:
    - `k`, `gap`: a number of groups, and its gap.
    - `cloud_limit`: the gap within reach of one Gaussian cloud.
    - `supported`: whether the data support this k.
    - `chosen` (optional): true for the k that was used.

    >>> table = pd.DataFrame({"k": [2, 3], "gap": [0.7, 0.3], "supported": [True, False]})
    >>> table = table.assign(cloud_limit=[0.3, 0.2])
    """
    k, limits = table["k"], padded([0, *table[["gap", "cloud_limit"]].to_numpy().ravel()], 0.08)
    panel.boxes(k - 0.3, limits[0], k + 0.3, table["cloud_limit"], facecolor=GREY)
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
        ("Within reach of", [("one Gaussian cloud", swatch(GREY))]),
    )
    return USUAL


@figure(program=str, lower=float, upper=float, samples=float)
def plot_programs(table: pd.DataFrame, panel: Panel) -> Size:
    """A histogram of each program's activity. Heights go by the root of the count, so that a rare group shows.

    Columns:
    - `program`: its name.
    - `lower`, `upper`, `samples`: the ends of a bin of activity, and the samples in it.

    >>> table = pd.DataFrame({"program": "Hypoxia", "lower": [-1, 0, 3], "upper": [0, 1, 4], "samples": [20, 15, 3]})
    """
    rows = table["program"].cat.codes
    heights = np.sqrt(table["samples"] / table.groupby(rows)["samples"].transform("max").clip(lower=1))
    panel.boxes(table["lower"], rows + 0.4, table["upper"], rows + 0.4 - 0.85 * heights, facecolor=INK)
    panel.x_axis("Activity (SD)", padded([table["lower"].min(), table["upper"].max()]))
    return 200, panel.rows(table["program"].cat.categories.tolist(), 200)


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


@figure(height=np.nan)
def plot_heat_map(table: pd.DataFrame, panel: Panel) -> Size:
    """A heat map of expression, under a dendrogram and strips of annotation.

    Columns:
    - `gene: NAME`, for each gene: its centred log2 expression. The rows are the samples, from left to right.
    - `group: NAME`, for each strip, and at least one: the sample's group.
    - `style: NAME` (optional): the colour of that group.
    - `height` (optional): where the dendrogram joins a sample to the next. It is empty where it does not.

    >>> table = pd.DataFrame({"gene: CD19": [1, 2, -3], "gene: CD3D": [-2, -1, 3], "group: lineage": ["B", "B", "T"]})
    """
    genes, across = prefixed(table, "gene: "), 330
    values, heights = _matrix(genes).T, table["height"].to_numpy()[:-1]
    has_tree = np.isfinite(heights).any()
    if has_tree:
        x0, y0, x1, y1 = _branches(heights / (np.nanmax(heights) or 1))
        step, tall = across / len(table), _TREE - _GAP
        width = RULE if len(table) <= 150 else 0.3
        panel.segments(x0 * step, tall * (1 - y0), x1 * step, tall * (1 - y1), linewidth=width, clip_on=False)
    top, sections = _add_strips(panel, table, across, _TREE if has_tree else 0)
    bottom, limit = top + _GENE * len(values), float(f"{np.nanpercentile(np.abs(values), 98):.2g}") or 1
    _add_image(panel, values, "RdBu_r", (-limit, limit), (0, across, bottom, top))
    edges = (np.flatnonzero(np.diff(categories(prefixed(table, "group: ").iloc[:, 0]).cat.codes)) + 1) / len(table)
    panel.segments(edges * across, top, edges * across, bottom)
    for row, gene in enumerate(genes.columns):
        panel.text(fitted(gene, 90, 1, 6), -3, top + _GENE * (row + 0.5), ha="right", size=6)
    panel.legend(*sections)
    return _add_scale(panel, "Expression (log₂, centred)", "RdBu_r", (-limit, limit), across, bottom)


@figure()
def plot_consensus(table: pd.DataFrame, panel: Panel) -> Size:
    """The consensus matrix: how often each pair of samples clusters together.

    Columns:
    - `with: SAMPLE`, for each sample, in the order of the rows: the share of subsamples in which the two are together.
    - `group: NAME`, for each strip, and at least one: the sample's group.
    - `style: NAME` (optional): the colour of that group.

    >>> table = pd.DataFrame({"with: a": [1, 0.1], "with: b": [0.1, 1], "group: Subtype": ["1", "2"]})
    """
    side = 200
    top, sections = _add_strips(panel, table, side, 0)
    _add_image(panel, _matrix(prefixed(table, "with: ")), "Greys", (0, 1), (0, side, top + side, top))
    panel.boxes(0, top, side, top + side, facecolor="none", edgecolor="black", linewidth=RULE, clip_on=False)
    panel.legend(*sections)
    return _add_scale(panel, "Share of subsamples together", "Greys", (0, 1), side, top + side)


def _matrix(columns: pd.DataFrame) -> Floats:
    is_numeric = all(map(pd.api.types.is_numeric_dtype, columns.dtypes))
    return (columns if is_numeric else columns.apply(floats)).to_numpy(float)


def _add_image(
    panel: Panel,
    values: ArrayLike,
    colours: str,
    limits: tuple[float, float],
    extent: tuple[float, float, float, float],
) -> None:
    pixels = matplotlib.colormaps[colours]((np.asarray(values) - limits[0]) / (limits[1] - limits[0]), bytes=True)
    panel.ax.imshow(pixels, extent=extent, aspect="auto", interpolation="none", origin="upper")


def _add_strips(
    panel: Panel, table: pd.DataFrame, across: float, top: float
) -> tuple[float, list[tuple[str, Sequence[Key]]]]:
    """Returns where the strips end, and their sections of the legend."""
    sections: list[tuple[str, Sequence[Key]]] = []
    for name, column in prefixed(table, "group: ").items():
        style = table.get(f"style: {name}", pd.Series("", table.index))
        strip, keys = pd.DataFrame({"group": categories(column), "style": categories(style)}), []
        found = [each for each in groups(strip, "class" if sections else "subtype") if each[0]]
        for group, rows, look in sorted(found, key=lambda each: _place(each[1]["style"].iloc[0])):
            edges = np.flatnonzero(np.diff(np.isin(np.arange(-1, len(table) + 1), rows.index))) * across / len(table)
            panel.boxes(edges[::2], top, edges[1::2], top + _STRIP - _GAP, facecolor=look.colour)
            keys.append((group, swatch(look.colour)))
        panel.text(fitted(name, 90, 1, SMALL, True), -3, top + (_STRIP - _GAP) / 2, ha="right", size=SMALL, bold=True)
        sections.append((str(name), keys))
        top += _STRIP
    return top, sections


def _place(style: str) -> tuple[int, str]:
    """Sorts "class 2" before "class 10", as in every other legend."""
    return (len(style), style) if " " in style else (100, "")


def _add_scale(panel: Panel, label: str, colours: str, limits: tuple[float, float], across: float, top: float) -> Size:
    left, right, ticks = across / 2 - 45, across / 2 + 45, np.linspace(*limits, 3)
    _add_image(panel, [np.linspace(*limits, 128)], colours, limits, (left, right, top + 14, top + 8))
    panel.boxes(left, top + 8, right, top + 14, facecolor="none", edgecolor="black", linewidth=RULE, clip_on=False)
    for tick, share in zip(tick_labels(ticks), np.linspace(left, right, 3) / across, strict=True):
        panel.text(tick, share, 0, panel.at("axes", 0, -2), va="top", size=SMALL)
    panel.text(label, 0.5, 0, panel.at("axes", 0, -12), va="top")
    return panel.diagram(across, top + 14)


def _branches(heights: Floats) -> Floats:
    """The ends x0, y0, x1, y1 of the lines of a dendrogram, from the height at which each leaf joins the next."""
    tops = {leaf: (leaf + 0.5, 0.0) for leaf in range(len(heights) + 1)}  # of each cluster, by its first leaf
    other_end, lines = list(range(len(heights) + 1)), []
    for gap in np.argsort(heights, kind="stable")[: np.sum(~np.isnan(heights))]:
        start, stop, height = other_end[gap], other_end[gap + 1], heights[gap]
        (left, below_left), (right, below_right) = tops[start], tops[gap + 1]
        lines += [(left, below_left, left, height), (left, height, right, height), (right, below_right, right, height)]
        tops[start], other_end[start], other_end[stop] = ((left + right) / 2, height), stop, start
    return np.transpose(lines)
