"""Boxes joined by lines: the flow of samples, and the decision tree."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pathstrata.errors import InputError
from pathstrata.plots.figure import figure
from pathstrata.plots.panel import RULE, Panel, Size, dot, swatch
from pathstrata.plots.style import LEADING, SMALL, fitted, height, look_of, width

_PAD, _STEP = 5, 14
_FILL = "#F2F2F2"


@dataclass(frozen=True)
class _Box:
    heading: str
    lines: list[str] = field(default_factory=list)

    @property
    def width(self) -> float:
        return 2 * _PAD + max(width(self.heading, bold=True), width("\n".join(self.lines), SMALL))

    @property
    def height(self) -> float:
        return 2 * _PAD + height(self.heading) + sum(height(line, SMALL) for line in self.lines)

    def draw(self, panel: Panel, centre: float, top: float, fill: str = _FILL) -> None:
        _add_outline(panel, centre - self.width / 2, top, self.width, self.height, fill)
        panel.text(self.heading, centre, top + _PAD, va="top", bold=True)
        if self.lines:
            panel.text("\n".join(self.lines), centre, top + _PAD + height(self.heading), va="top", size=SMALL)


@figure(cohort=str, samples=float, left_out="", role="")
def plot_sample_flow(table: pd.DataFrame, panel: Panel) -> Size:
    """A flow diagram of the samples that were read, left out and analysed.

    Columns:
    - `cohort`, `samples`: a cohort, and a number of its samples.
    - `left_out` (optional): why those were left out. It is empty for those that were analysed.
    - `role` (optional): what the cohort was used for, such as "training".

    >>> table = pd.DataFrame({"cohort": "Oslo", "samples": [112, 8], "left_out": ["", "no outcome"]})
    """
    lost, kept = table[table["left_out"] != ""], table[table["left_out"] == ""]
    read, analysed = _Box(_total(table, "read"), _counts(table, "cohort")), _Box(_total(kept, "analysed"))
    aside = _Box(_total(lost, "left out") if len(lost) else "None left out", _counts(lost, "left_out"))
    roles = [
        _Box(f"{fitted(role, 100).capitalize()} (n = {rows['samples'].sum():,.0f})", _counts(rows, "cohort"))
        for role, rows in kept.groupby("role", observed=True)
    ]
    if len(roles) < 2:
        analysed, roles = _Box(analysed.heading, _counts(kept, "cohort") if len(read.lines) > 1 else []), []
    row = sum(box.width + _STEP for box in roles) - _STEP
    centre, turn = max(read.width, analysed.width, row) / 2, read.height + _STEP + aside.height / 2
    second = read.height + aside.height + 2 * _STEP
    read.draw(panel, centre, 0)
    aside.draw(panel, centre + 2 * _STEP + aside.width / 2, read.height + _STEP, "white")
    analysed.draw(panel, centre, second)
    _add_arrow(panel, [(centre, read.height), (centre, second)], "v")
    _add_arrow(panel, [(centre, turn), (centre + 2 * _STEP, turn)], ">")
    left, bottom = centre - row / 2, second + analysed.height
    for box in roles:
        x, fork = left + box.width / 2, bottom + _STEP
        _add_arrow(panel, [(centre, bottom), (centre, fork), (x, fork), (x, fork + _STEP)], "v")
        box.draw(panel, x, fork + _STEP)
        left += box.width + _STEP
    down = bottom + max((2 * _STEP + box.height for box in roles), default=0)
    return panel.diagram(max(2 * centre, centre + 2 * _STEP + aside.width), down)


@figure(depth=float, cluster=str, pathway=str, label=str, total=float, wrong=float, style="")
def plot_decision_tree(table: pd.DataFrame, panel: Panel) -> Size:
    """The decision tree from pathways' clusters to labels, with its root at the left.

    Columns:
    - `depth`: 0 for the root. Each row is a node, and is followed by all the nodes under it.
    - `cluster`: the cluster of its parent's pathway that leads to it.
    - `pathway`, `label`: the pathway that it splits on or, in a leaf, the label that it gives.
    - `total`, `wrong`: the samples that reach it, and those of them with another label.

    >>> table = pd.DataFrame(
    ...     [(0, "", "Apoptosis", "", 30, 3), (1, "1", "", "colon", 18, 2), (1, "2", "", "renal", 12, 1)],
    ...     columns=["depth", "cluster", "pathway", "label", "total", "wrong"],
    ... )
    """
    depth, nodes = table["depth"].fillna(-1).to_numpy(int), table.to_dict("records")
    if depth[0] or (depth[1:] < 1).any() or (np.diff(depth) > 1).any():
        raise InputError("The rows of a decision tree start at depth 0, each after its parent. Do not sort them.")
    is_leaf, branch = np.append(np.diff(depth) <= 0, True), 52
    names = [fitted(node["pathway"], 110, 3, SMALL) for node in nodes]
    column = 2 * _PAD + max(width(name, SMALL) for name in names)
    x, y = depth * (column + branch), np.cumsum(is_leaf) * 18.0
    parents = [int(np.flatnonzero(depth[:row] < depth[row])[-1]) if row else -1 for row in range(len(nodes))]
    for row in np.flatnonzero(~is_leaf)[::-1]:  # a parent stands midway between its children
        children = y[np.equal(parents, row)]
        y[row] = (children[0] + children[-1]) / 2
    right = 0.0
    for row, (node, parent) in enumerate(zip(nodes, parents, strict=True)):
        if row:
            fork = x[row] - branch + 8
            corners = [x[parent] + column, fork, fork, x[row]], [y[parent], y[parent], y[row], y[row]]
            panel.line(*corners, color="black", linewidth=RULE, zorder=0.5)
            panel.text(f"cluster {node['cluster']}", fork + 3, y[row] - 0.5, ha="left", va="bottom", size=6.5)
        if is_leaf[row]:
            text = f"{fitted(node['label'], 150, 1, SMALL)} ({node['total']:,.0f}/{node['wrong']:,.0f})"
            panel.line([x[row] + 3], [y[row]], clip_on=False, **swatch(look_of(node["style"] or "overall").colour))
            panel.text(text, x[row] + 10, y[row], ha="left", size=SMALL)
            right = max(right, x[row] + 10 + width(text, SMALL))
        else:
            tall = height(names[row], SMALL) + SMALL * (2 - LEADING)
            _add_outline(panel, x[row], y[row] - tall / 2, column, tall, _FILL)
            panel.text(names[row], x[row] + column / 2, y[row], size=SMALL)
    return panel.diagram(right, y.max() + 12)


def _total(rows: pd.DataFrame, done: str) -> str:
    total = rows["samples"].sum()
    return f"{total:,.0f} {'sample' if total == 1 else 'samples'} {done}"


def _counts(rows: pd.DataFrame, by: str) -> list[str]:
    totals = rows.groupby(by, observed=True)["samples"].sum()
    return [f"{fitted(name, 190, 2, SMALL)} (n = {total:,.0f})" for name, total in totals.items()]


def _add_outline(panel: Panel, left: float, top: float, across: float, down: float, fill: str) -> None:
    panel.boxes(left, top, left + across, top + down, facecolor=fill, edgecolor="black", linewidth=RULE, clip_on=False)


def _add_arrow(panel: Panel, corners: list[tuple[float, float]], head: str) -> None:
    x, y = np.transpose(corners)
    panel.line(x, y, color="black", linewidth=RULE)
    dx, dy = (2.5, 0) if head == ">" else (0, 2.5)
    panel.line([x[-1] - dx], [y[-1] - dy], **dot("black", head))
