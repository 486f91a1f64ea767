"""How samples fall into groups: principal components, box plots and ROC curves."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.plots.figure import GROUPS, figure, first, groups
from pathstrata.plots.palette import Look
from pathstrata.plots.panel import RULE, SQUARE, USUAL, Key, Panel, Size, dot, padded
from pathstrata.plots.performance import UNIT_RANGE
from pathstrata.plots.text import SMALL
from pathstrata.stats.thinning import visible

_MOST_AS_VECTORS = 2500
_LAYERS = 4


@figure(**GROUPS, pc1=float, pc2=float, pc1_share=np.nan, pc2_share=np.nan)
def plot_components(table: pd.DataFrame, panel: Panel) -> Size:
    """Samples on their first two principal components.

    Columns: `group`, `pc1` and `pc2`; optionally each axis's share of the variance, `pc1_share` and `pc2_share`.
    """
    parts = list(groups(table, "class"))
    # In turns, so that where groups mingle the last does not hide the others.
    layers = _LAYERS if len(table) > 300 else 1
    for layer in range(layers):
        for _, rows, look in parts[:: -1 if layer % 2 else 1]:
            _add_points(
                panel, rows["pc1"].to_numpy()[layer::layers], rows["pc2"].to_numpy()[layer::layers], look, len(table)
            )
    for name, add_axis in (("pc1", panel.x_axis), ("pc2", panel.y_axis)):
        share = first(table, f"{name}_share")
        add_axis(name.upper() + ("" if np.isnan(share) else f" ({share:.0%} of variance)"), padded(table[name]))
    keys = [(name, dot(look.colour, look.marker)) for name, _, look in parts]
    panel.legend((first(table, "grouping"), keys))
    return USUAL[0], 170


@figure(**GROUPS, score=float)
def plot_score_boxes(table: pd.DataFrame, panel: Panel) -> Size:
    """Box plots with every sample; whiskers reach the last score within 1.5 box lengths. Columns: `group`, `score`."""
    parts = list(groups(table.dropna(subset="score"), "class"))
    for row, (_, rows, look) in enumerate(parts):
        scores = rows["score"].to_numpy()
        _add_points(panel, scores, row + 0.5 * (np.arange(len(scores)) * 0.618034 % 1 - 0.5), look, len(table))
        lower, median, upper = np.percentile(scores, [25, 50, 75])
        near = scores[(scores >= lower - 1.5 * (upper - lower)) & (scores <= upper + 1.5 * (upper - lower))]
        panel.boxes(lower, row - 0.33, upper, row + 0.33, facecolor="none", edgecolor="black", linewidth=RULE, zorder=3)
        panel.segments([min(near.min(), lower), upper], row, [lower, max(near.max(), upper)], row)
        panel.segments(median, row - 0.33, median, row + 0.33, linewidth=1.4)
        panel.text(f"n = {len(rows):,}", 1, row, panel.at("y", 4), ha="left", size=SMALL)
    panel.rows([name for name, _, _ in parts], 120)
    panel.x_axis("Signature score", padded(table["score"]))
    return USUAL[0], 26 * (len(parts) + 0.2)


@figure(against="all others", sensitivity=float, specificity=float, auc=np.nan, lower=np.nan, upper=np.nan, style="")
def plot_roc(table: pd.DataFrame, panel: Panel) -> Size:
    """ROC curves. Columns: `sensitivity` and `specificity`; optionally `against`, `auc`, `lower` and `upper`."""
    keys: list[Key] = []
    for name, curve, look in groups(table, "class", "against"):
        line = {"color": look.colour, "linestyle": look.line, "linewidth": 1 if keys else 1.6}
        points = np.column_stack([1 - curve["specificity"], curve["sensitivity"]])
        panel.line(*points[visible(points)].T, **line)
        auc, lower, upper = (first(curve, column) for column in ("auc", "lower", "upper"))
        limits = f" ({lower:.2f} to {upper:.2f})" if lower < upper else ""
        keys.append(((name, f"AUC {auc:.2f}{limits}") if auc == auc else name, line))
    panel.guide(0, 0, 1, 1)
    panel.x_axis("1 \N{MINUS SIGN} specificity", UNIT_RANGE)
    panel.y_axis("Sensitivity", UNIT_RANGE)
    panel.legend(("Against", keys))
    return SQUARE


def _add_points(panel: Panel, x: Floats, y: Floats, look: Look, total: int) -> None:
    marks = {"markersize": np.clip(16 / total**0.25, 1.2, 4.5), "alpha": 0.8, "rasterized": total > _MOST_AS_VECTORS}
    panel.line(x, y, **dot(look.colour, look.marker) | marks)
