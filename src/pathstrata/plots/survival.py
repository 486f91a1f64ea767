"""Kaplan-Meier curves and forest plots."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.errors import InputError
from pathstrata.plots.figure import GROUPS, figure, first, groups
from pathstrata.plots.panel import Grid, Key, Panel, Size, dot, round_ticks, swatch
from pathstrata.plots.style import INK, SMALL, Look, fitted, look_of, p_note, time_label, width
from pathstrata.stats.sampling import visible
from pathstrata.wording import format_p

_CURVES = GROUPS | {
    **dict.fromkeys(["time", "survival", "lower", "upper"], float),
    "group": "All",
    "unit": "",
    "measure": "Event-free probability",
    "log_rank_p": np.nan,
}
_MOST_BANDS = 4
_MOST_MARKS = 250
_ROW = 10
_BAR = {"linewidth": 0.4, "linestyle": (0, (2, 1.5)), "marker": "_", "markersize": 2.5, "markeredgewidth": 0.6}
_BESIDE: dict[str, tuple[str, Callable[[float], str]]] = {
    "p_value": ("P", format_p),
    "samples": ("n", "{:,.0f}".format),
    "events": ("Events", "{:,.0f}".format),
    "weight": ("Weight", "{:.0%}".format),
}
_WIDEST = 0.01, 100
# The ticks for an axis whose ends differ by less than each factor.
_TICKS = {
    3: [0.5, 0.8, 1, 1.25, 1.5, 2],
    8: [0.2, 0.3, 0.5, 1, 1.5, 2, 3, 5],
    40: [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20],
    200: [0.02, 0.05, 0.2, 0.5, 1, 2, 5, 20, 50],
}


@figure(**_CURVES, at_risk=float, censored=float)
def plot_survival(table: pd.DataFrame, panel: Panel) -> Size:
    """Kaplan-Meier curves with censor marks, 95% intervals and the numbers at risk.

    The intervals are bands for up to four groups, and bars at the marked times for more.

    Columns:
    - `time`, `survival`, `lower`, `upper`, `at_risk`, `censored`: as `kaplan_meier` returns them.
    - `group` (optional): each has a curve.
    - `log_rank_p` (optional): written above.
    - `measure` (optional): the label of the y axis.

    >>> low, high = ps.kaplan_meier([3, 6, 8, 9], [1, 0, 1, 0]), ps.kaplan_meier([1, 2, 4, 7], [1, 1, 1, 0])
    >>> table = pd.concat([low.assign(group="low risk"), high.assign(group="high risk")])
    """
    end = table["time"].max() or 1
    ticks, curves = round_ticks(0, end, 8 if table["at_risk"].max() < 1000 else 6), list(groups(table, "subtype"))
    panel.x_axis(time_label(first(table, "unit")), (0, end * 1.03), ticks)
    panel.y_axis(first(table, "measure"), (0, 1.03))
    keys: list[Key] = []
    for row, (name, rows, look) in enumerate(curves):
        curve = rows.sort_values("time")
        time, survival, lower, upper = _steps(curve, end)
        keys.append((name, {"color": look.colour, "linestyle": look.line}))
        panel.line(time, survival, **keys[-1][1])
        if len(curves) <= _MOST_BANDS:
            panel.band(time, lower, upper, look.colour)
        else:
            _add_bars(panel, curve, np.array(ticks[1:]) - 0.08 * end * row / len(curves), look)
        marks = curve.loc[curve["censored"] > 0, ["time", "survival"]].to_numpy()
        marks = marks[visible(marks / [end, 1], _MOST_MARKS // 4) if len(marks) > _MOST_MARKS else slice(None)]
        panel.line(*marks.T, color=look.colour, linestyle="none", marker="|", markersize=4, markeredgewidth=0.6)
    _add_at_risk(panel, curves, ticks)
    if note := p_note(first(table, "log_rank_p")):
        panel.note(f"Log-rank {note}")
    if len(keys) > 1:
        panel.legend((first(table, "grouping"), keys))
    return 210, 150


@figure(**_CURVES, panel=str)
def plot_survival_panels(table: pd.DataFrame, panel: Panel) -> Size:
    """Small Kaplan-Meier plots with 95% bands, on common axes.

    Columns:
    - `panel`: the name of the plot.
    - `time`, `survival`, `lower`, `upper`: as `kaplan_meier` returns them.
    - `group`, `log_rank_p`, `measure` (optional): as for `plot_survival`.

    >>> one, other = ps.kaplan_meier([3, 6, 8, 9], [1, 0, 1, 0]), ps.kaplan_meier([1, 2, 4, 7], [1, 1, 1, 0])
    >>> table = pd.concat([one.assign(panel="Oslo"), other.assign(panel="Lyon")])
    """
    end, parts = table["time"].max() or 1, list(table.groupby("panel", observed=True))
    headings = [(str(name), p_note(first(rows, "log_rank_p"))) for name, rows in parts]
    x_axis, y_axis = (time_label(first(table, "unit")), (0, end * 1.03)), (first(table, "measure"), (0, 1.03))
    grid, keys = Grid(panel, headings, x_axis, y_axis), list[Key]()
    cells = {name: cell for cell, (name, _) in enumerate(parts)}
    for name, rows, look in groups(table, "subtype"):
        pieces = []
        for part, curve in rows.groupby("panel", observed=True):
            time, *shares = _steps(curve.sort_values("time"), end)
            pieces += [np.vstack([grid.x(cells[part], time), grid.y(cells[part], shares)]), np.full((4, 1), np.nan)]
        x, survival, lower, upper = np.hstack(pieces)
        keys.append((name, {"color": look.colour, "linestyle": look.line, "linewidth": 1}))
        panel.line(x, survival, **keys[-1][1])
        panel.band(x, lower, upper, look.colour)
    panel.legend((first(table, "grouping"), keys))
    return grid.size


def _steps(curve: pd.DataFrame, end: float) -> Floats:
    """The time, survival and limits of each corner, from time 0."""
    points = np.column_stack([curve[name] for name in ("time", "survival", "lower", "upper")])
    points = np.vstack([[0, 1, 1, 1], points])
    changes = np.append(True, np.diff(points[:, 1]) != 0)
    changes[-1] = True
    points = points[changes]
    corners = np.repeat(points[visible(points[:, :2] / [end, 1], 400)], 2, axis=0)
    return np.vstack([corners[1:, 0], corners[:-1, 1:].T])


def _add_bars(panel: Panel, curve: pd.DataFrame, times: Floats, look: Look) -> None:
    times = times[(times >= curve["time"].min()) & (times <= curve["time"].max())]
    last = curve.iloc[np.searchsorted(curve["time"], times, "right") - 1]
    panel.segments(times, last["lower"], times, last["upper"], color=look.colour, **_BAR)


def _add_at_risk(panel: Panel, curves: list[tuple[str, pd.DataFrame, Look]], ticks: list[float]) -> None:
    key = -10 - width(f"{max(rows['at_risk'].max() for _, rows, _ in curves):,.0f}", SMALL) / 2
    names = [fitted(name, 100, 1, SMALL) for name, _, _ in curves]
    left = key - 7 - width("\n".join(names), SMALL)
    panel.text("Number at risk", 0, 0, panel.at("axes", left, -36), ha="left", size=SMALL, bold=True)
    for row, (_, rows, look) in enumerate(curves, 1):
        curve, depth = rows.sort_values("time"), -36 - _ROW * row
        panel.line([0], [0], transform=panel.at("axes", key, depth), clip_on=False, **swatch(look.colour))
        panel.text(names[row - 1], 0, 0, panel.at("axes", key - 7, depth), ha="right", size=SMALL)
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, counts, strict=True):
            panel.text(f"{count:,.0f}", tick, 0, panel.at("x", 0, depth), size=SMALL)


@figure(
    term=str,
    lower=float,
    upper=float,
    style="",
    measure="",
    **dict.fromkeys(["hazard_ratio", "auc", "p_value", "samples", "events", "weight", "i_squared"], np.nan),
)
def plot_forest(table: pd.DataFrame, panel: Panel) -> Size:
    """A forest plot of covariates or cohorts, with each estimate written beside it.

    A row whose `style` is "overall" is a diamond. An arrow marks what goes beyond the axis.

    Columns:
    - `term`: the name of each row. The index will do, as in the table of a Cox model.
    - `hazard_ratio` or `auc`, `lower`, `upper`: the estimate and its 95% limits.
    - `p_value`, `samples`, `events`, `weight` (optional): written beside them. A weight is a share of 1.
    - `i_squared` (optional): the first that is given is written above.
    - `measure` (optional): the label of the axis.

    >>> table = pd.DataFrame(
    ...     {"term": ["score", "age"], "hazard_ratio": [1.8, 1.1], "lower": [1.3, 0.9], "upper": [2.5, 1.3]}
    ... )
    """
    is_ratio = table["auc"].isna().all()
    values = table[["hazard_ratio" if is_ratio else "auc", "lower", "upper"]].to_numpy()
    if np.isnan(values[:, 0]).all() and not np.isnan(values).all():
        raise InputError("plot_forest needs a column hazard_ratio or auc beside lower and upper.")
    tall, measure = panel.rows(table["term"].tolist(), 170), "Hazard ratio" if is_ratio else "AUC"
    if is_ratio:
        inside = values[(values > _WIDEST[0]) & (values < _WIDEST[1])]
        limits = inside.min(initial=0.8) / 1.15, inside.max(initial=1.25) * 1.15
        ticks = next((t for factor, t in _TICKS.items() if limits[1] / limits[0] < factor), [0.01, 0.1, 1, 10, 100])
        panel.ax.set_xscale("log")
        panel.x_axis(first(table, "measure") or measure, limits, [t for t in ticks if limits[0] <= t <= limits[1]])
    else:
        limits = np.nanmin(values, initial=0.5) - 0.04, 1.02
        panel.x_axis(first(table, "measure") or measure, limits)
    panel.guide(1 if is_ratio else 0.5, 0, 1 if is_ratio else 0.5, 1, "x")
    for row, (style, given) in enumerate(zip(table["style"], values, strict=True)):
        (estimate, lower, upper), colour = np.clip(given, *limits), look_of(style).colour if style else INK
        if style == "overall" and lower < upper:
            diamond = [(lower, row), (estimate, row - 0.35), (upper, row), (estimate, row + 0.35)]
            panel.shapes([diamond], facecolor=colour)
        else:
            panel.segments(lower, row, upper, row, color=colour, linewidth=1)
            if estimate == given[0]:
                panel.line([estimate], [row], **dot(colour, "s"))
        for end, marker, beyond in zip(limits, "<>", (given < limits[0], given > limits[1]), strict=True):
            if beyond.any():
                panel.line([end], [row], clip_on=False, **dot(colour, marker))
    columns = [[f"{measure} (95% CI)", *(_estimate(*given) for given in values)]]
    for name, (heading, written) in _BESIDE.items():
        if table[name].notna().any():
            columns.append([heading, *("" if np.isnan(value) else written(value) for value in table[name])])
    if len(i_squared := table["i_squared"].dropna()):
        panel.note(f"I² = {i_squared.iloc[0]:.0%}")
    offset = 10.0
    for heading, *cells in columns:
        panel.text(heading, 1, 1, panel.at("axes", offset, 1), ha="left", va="bottom", size=SMALL, bold=True)
        for row, cell in enumerate(cells):
            panel.text(cell, 1, row, panel.at("y", offset), ha="left", size=SMALL)
        offset += 10 + max(width(heading, SMALL, True), width("\n".join(cells), SMALL))
    panel.headroom = max(panel.headroom, 10)
    return 150, tall * 1.15


def _estimate(value: float, lower: float, upper: float) -> str:
    if not np.isfinite(value):
        return "not estimable"
    written = [f"{x:.2f}" if 0.01 <= x < 1000 or x == 0 else f"{x:.2g}" for x in (value, lower, upper)]
    return "{} ({} to {})".format(*written).replace("inf", "∞") if lower < upper else written[0]
