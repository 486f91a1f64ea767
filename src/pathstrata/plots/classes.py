"""How samples fall into groups or on a line: principal components, box plots, ROC curves, calls and values."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.plots.figure import GROUPS, figure, first, groups
from pathstrata.plots.panel import RULE, SQUARE, UNIT_RANGE, USUAL, Key, Panel, Size, dot, padded
from pathstrata.plots.style import INK, SMALL, Look, fitted, look_of
from pathstrata.stats.sampling import visible

_MOST_AS_VECTORS = 2500
_LAYERS = 4
_CELL = 26


@figure(**GROUPS, pc1=float, pc2=float, pc1_share=np.nan, pc2_share=np.nan)
def plot_components(table: pd.DataFrame, panel: Panel) -> Size:
    """Samples on their first two principal components.

    Columns:
    - `group`, `pc1`, `pc2`: each sample's group and coordinates.
    - `pc1_share`, `pc2_share` (optional): each component's share of the variance, from 0 to 1.

    >>> table = pd.DataFrame({"group": ["B", "B", "T"], "pc1": [-2.1, -1.4, 3.5], "pc2": [0.8, -1.1, 0.3]})
    """
    parts = list(groups(table, "class"))
    # In turns, so that where groups mingle the last does not hide the others.
    layers = _LAYERS if len(table) > 300 else 1
    for layer in range(layers):
        for _, rows, look in parts[:: -1 if layer % 2 else 1]:
            x, y = (rows[name].to_numpy()[layer::layers] for name in ("pc1", "pc2"))
            _add_points(panel, x, y, look, len(table))
    for name, add_axis in (("pc1", panel.x_axis), ("pc2", panel.y_axis)):
        share = first(table, f"{name}_share")
        add_axis(name.upper() + ("" if np.isnan(share) else f" ({share:.0%} of variance)"), padded(table[name]))
    keys = [(name, dot(look.colour, look.marker)) for name, _, look in parts]
    panel.legend((first(table, "grouping"), keys))
    return USUAL[0], 170


@figure(group=str, score=float, style="")
def plot_score_boxes(table: pd.DataFrame, panel: Panel) -> Size:
    """Box plots with every sample. Whiskers reach the last score within 1.5 box lengths.

    Columns:
    - `group`, `score`: each sample's group and score.

    >>> table = pd.DataFrame({"group": ["case"] * 3 + ["control"] * 3, "score": [1.2, 0.4, 0.9, -0.8, 0.1, -0.3]})
    """
    parts = list(groups(table.dropna(subset="score"), "class"))
    for row, (_, rows, look) in enumerate(parts):
        scores = rows["score"].to_numpy()
        jitter = np.arange(len(scores)) * 0.618034 % 1 - 0.5  # the golden ratio spreads them evenly
        _add_points(panel, scores, row + 0.5 * jitter, look, len(table))
        lower, median, upper = np.percentile(scores, [25, 50, 75])
        near = scores[(scores >= lower - 1.5 * (upper - lower)) & (scores <= upper + 1.5 * (upper - lower))]
        panel.boxes(lower, row - 0.33, upper, row + 0.33, facecolor="none", edgecolor="black", linewidth=RULE, zorder=3)
        panel.segments([min(near.min(), lower), upper], row, [lower, max(near.max(), upper)], row)
        panel.segments(median, row - 0.33, median, row + 0.33, linewidth=1.4)
        panel.text(f"n = {len(rows):,}", 1, row, panel.at("y", 4), ha="left", size=SMALL)
    panel.rows([name for name, _, _ in parts], 120)
    panel.x_axis("Signature score", padded(table["score"]))
    return USUAL[0], 26 * (len(parts) + 0.2)


@figure(
    against="all others",
    sensitivity=float,
    specificity=float,
    auc=np.nan,
    lower=np.nan,
    upper=np.nan,
    style="",
    grouping="Against",
)
def plot_roc(table: pd.DataFrame, panel: Panel) -> Size:
    """ROC curves.

    Columns:
    - `sensitivity`, `specificity`: the points of a curve, in order.
    - `against` (optional): the class that is told apart from the positive one. Each has a curve.
    - `auc`, `lower`, `upper` (optional): a curve's area and its limits, for the legend.

    >>> table = pd.DataFrame({"sensitivity": [0, 0.6, 0.9, 1], "specificity": [1, 0.9, 0.6, 0], "auc": 0.825})
    """
    keys: list[Key] = []
    for name, curve, look in groups(table, "class", "against"):
        line = {"color": look.colour, "linestyle": look.line, "linewidth": 1 if keys else 1.6}
        points = np.column_stack([1 - curve["specificity"], curve["sensitivity"]])
        panel.line(*points[visible(points)].T, **line)
        auc, lower, upper = (first(curve, column) for column in ("auc", "lower", "upper"))
        limits = f" ({lower:.2f} to {upper:.2f})" if lower < upper else ""
        keys.append((name if np.isnan(auc) else (name, f"AUC {auc:.2f}{limits}"), line))
    panel.guide(0, 0, 1, 1)
    panel.x_axis("1 \N{MINUS SIGN} specificity", UNIT_RANGE)
    panel.y_axis("Sensitivity", UNIT_RANGE)
    panel.legend((first(table, "grouping"), keys))
    return SQUARE


@figure(actual=str, called=str, samples=float)
def plot_confusion(table: pd.DataFrame, panel: Panel) -> Size:
    """A confusion matrix. Each cell has its count, and is shaded by its share of the row.

    Columns:
    - `actual`, `called`: a class, and a call.
    - `samples`: how many of that class got that call.

    >>> table = pd.DataFrame({"actual": ["B", "B", "T", "T"], "called": ["B", "T", "B", "T"], "samples": [40, 2, 1, 9]})
    """
    counts = table.pivot_table("samples", "actual", "called", "sum", fill_value=0, observed=True)
    row, column = np.indices(counts.shape).reshape(2, -1)
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy().ravel()
    shades = 1 - np.outer(shares, [0.62, 0.36, 0.16])  # never so dark as to hide the count
    panel.boxes(column - 0.5, row - 0.5, column + 0.5, row + 0.5, facecolor=shades, edgecolor="0.8", linewidth=RULE)
    for x, y, number in zip(column, row, counts.to_numpy().ravel(), strict=True):
        if number:
            panel.text(f"{number:,.0f}", x, y, size=SMALL)
    tall = max(panel.rows(list(counts.index), 120), 0.7 * _CELL * len(counts))
    for x, name in enumerate(counts.columns):
        panel.text(fitted(name, 120, 2, SMALL), x, 0, panel.at("x", 0, -3), ha="right", size=SMALL, upright=True)
    panel.ax.set_xlim(-0.55, counts.shape[1] - 0.45)
    panel.note("Class (rows) by call")
    return _CELL * counts.shape[1], tall


@figure(predicted=float, observed=float, measure="value", is_score=False, style=INK)
def plot_observed(table: pd.DataFrame, panel: Panel) -> Size:
    """Observed against predicted values, with the line on which they agree.

    Columns:
    - `predicted`, `observed`: each sample's two values.
    - `measure` (optional): what they are values of.
    - `is_score` (optional): true if `predicted` is a score, in another unit. There is then no line.

    >>> table = pd.DataFrame({"predicted": [0.45, 0.6, 0.72], "observed": [0.3, 0.68, 0.8], "measure": "purity"})
    """
    x, y, name = table["predicted"].to_numpy(), table["observed"].to_numpy(), first(table, "measure")
    _add_points(panel, x, y, look_of(first(table, "style") or INK), len(table))
    if first(table, "is_score"):
        panel.x_axis("Signature score (SDs)", padded(x))
        panel.y_axis(f"Observed {name}", padded(y))
    else:
        low, high = padded([x, y])
        panel.guide(low, low, high, high)
        panel.x_axis(f"Predicted {name}", (low, high))
        panel.y_axis(f"Observed {name}", (low, high))
    return SQUARE


def _add_points(panel: Panel, x: Floats, y: Floats, look: Look, total: int) -> None:
    marks = {"markersize": np.clip(16 / total**0.25, 1.2, 4.5), "alpha": 0.8, "rasterized": total > _MOST_AS_VECTORS}
    panel.line(x, y, **dot(look.colour, look.marker) | marks)
