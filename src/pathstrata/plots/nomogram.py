"""An equation as scales that can be read by hand."""

import numpy as np
import pandas as pd

from pathstrata.plots.figure import figure
from pathstrata.plots.panel import Panel, Size, padded
from pathstrata.plots.style import SMALL, fitted, width

_ACROSS, _ROW, _TICK, _LINE = 300.0, 30.0, 2.5, 8.5


@figure(scale=str, label=str, position=float)
def plot_nomogram(table: pd.DataFrame, panel: Panel) -> Size:
    """A nomogram: scales, one under the other, that are read along upright lines.

    Columns:
    - `scale`: the name of each scale, in their order from the top.
    - `label`, `position`: a mark on that scale, and how far along it lies. All scales share these positions.

    >>> marks = [("Points", "0", 0), ("Points", "100", 100), ("stage", "I", 0), ("stage", "II", 40)]
    >>> table = pd.DataFrame(marks, columns=["scale", "label", "position"])
    """
    (low, high), depth = padded(table["position"], 0.03), _ROW / 2
    for name, marks in table.groupby("scale", sort=False, observed=True):
        marks = marks.sort_values("position", kind="stable")
        x = ((marks["position"] - low) / (high - low) * _ACROSS).to_numpy()
        labels = [fitted(label, 70, 1, SMALL) for label in marks["label"]]
        lines = _lines(x.tolist(), labels)
        # Even lines go below the scale and odd ones above, so that close marks keep their labels.
        offsets = np.where(lines % 2, -1, 1) * (_TICK + _LINE * (lines // 2 + 0.6))
        depth += max(0, -offsets.min() - _LINE)
        panel.text(
            fitted(name, 110, 2, SMALL, True), 0, depth, panel.at("data", -12), ha="right", size=SMALL, bold=True
        )
        panel.segments(x.min(), depth, x.max(), depth, color="black", linewidth=0.8)
        panel.segments(x, depth, x, depth + _TICK * np.sign(offsets), color="black", linewidth=0.6)
        for place, offset, label in zip(x, offsets, labels, strict=True):
            panel.text(label, place, depth + offset, size=SMALL)
        depth += _ROW + max(0, offsets.max() - _LINE)
    return panel.diagram(_ACROSS, depth - _ROW / 2)


def _lines(places: list[float], labels: list[str]) -> np.ndarray:
    """For each label from the left, the first line on which it has room."""
    ends, lines = list[float](), []
    for place, label in zip(places, labels, strict=True):
        half = width(label, SMALL) / 2
        lines.append(next((n for n, end in enumerate(ends) if end + 3 < place - half), len(ends)))
        ends[lines[-1] : lines[-1] + 1] = [place + half]
    return np.array(lines)
