"""How well a score does: AUC over time, calibration, the decision curve, and an observed value against its null."""

import numpy as np
import pandas as pd

from pathstrata.plots.figure import figure, first, groups
from pathstrata.plots.panel import SQUARE, UNIT_RANGE, USUAL, Grid, Key, Panel, Size, dot, padded, round_ticks, swatch
from pathstrata.plots.style import GREY, INK, p_note, time_label

_BINS = 30
_OBSERVED = {"color": "black", "linewidth": 1.5}
_KEYS = "", [("observed", _OBSERVED), ("by chance", swatch(GREY))]


@figure(cohort=str, time=float, estimate=float, lower=float, upper=float, unit="", style="")
def plot_auc_over_time(table: pd.DataFrame, panel: Panel) -> Size:
    """The time-dependent AUC: a line for each cohort, and a band for the last, which is the overall one.

    Columns:
    - `cohort`, `time`: a cohort, and a time of follow-up.
    - `estimate`, `lower`, `upper`: the AUC by that time, and its 95% limits.

    >>> table = pd.DataFrame({"cohort": "Oslo", "time": [1, 3, 5], "estimate": [0.78, 0.74, 0.71]})
    >>> table = table.assign(lower=table["estimate"] - 0.08, upper=table["estimate"] + 0.08)
    """
    cohorts, keys = list(groups(table, "cohort", "cohort")), list[Key]()
    for name, curve, look in cohorts:
        line = {"linestyle": look.line, "linewidth": 1.6 if name == cohorts[-1][0] else 0.8, "markersize": 3}
        keys.append((name, dot(look.colour, look.marker) | line))
        panel.line(curve["time"], curve["estimate"], **keys[-1][1])
    _, overall, look = cohorts[-1]
    panel.band(overall["time"], overall["lower"], overall["upper"], look.colour)
    panel.guide(0, 0.5, 1, 0.5, "y")
    lowest = np.nanmin([*table["estimate"], *overall["lower"], 0.45])
    panel.x_axis(time_label(first(table, "unit")), (0, 1.05 * table["time"].max() or 1))
    panel.y_axis("Time-dependent AUC", (lowest - 0.05, 1.02))
    panel.legend(("Cohort", keys))
    return USUAL


@figure(
    cohort=str, predicted=float, observed=float, lower=float, upper=float, measure="risk", style="", grouping="Cohort"
)
def plot_calibration(table: pd.DataFrame, panel: Panel) -> Size:
    """A calibration plot: observed against predicted risk.

    Columns:
    - `cohort`, `predicted`: a cohort, and the mean predicted risk in one group of its patients.
    - `observed`, `lower`, `upper`: the risk that was observed in that group, and its limits.
    - `measure` (optional): the word for it, in place of "risk".

    >>> table = pd.DataFrame({"cohort": "Oslo", "predicted": [0.2, 0.4, 0.7], "observed": [0.15, 0.45, 0.65]})
    >>> table = table.assign(lower=table["observed"] - 0.1, upper=table["observed"] + 0.1)
    """
    keys: list[Key] = []
    for name, points, look in groups(table, "cohort", "cohort"):
        predicted = points["predicted"]
        panel.segments(predicted, points["lower"], predicted, points["upper"], color=look.colour, alpha=0.6)
        keys.append((name, dot(look.colour, look.marker) | {"linestyle": look.line, "linewidth": 0.9, "markersize": 4}))
        panel.line(predicted, points["observed"], **keys[-1][1])
    panel.guide(0, 0, 1, 1)
    panel.x_axis(f"Predicted {first(table, 'measure')}", UNIT_RANGE)
    panel.y_axis(f"Observed {first(table, 'measure')}", UNIT_RANGE)
    panel.legend((first(table, "grouping"), keys))
    return SQUARE


@figure(
    threshold=float,
    estimate=float,
    lower=float,
    upper=float,
    act_on_all=float,
    cohort="",
    model="the signature",
    style=INK,
)
def plot_decision_curve(table: pd.DataFrame, panel: Panel) -> Size:
    """The decision curve: the net benefit of acting on the signature's risk, on everyone, and on nobody.

    Columns:
    - `threshold`: the risk above which one acts.
    - `estimate`, `lower`, `upper`: the signature's net benefit, and its limits.
    - `act_on_all`: the net benefit of acting on everyone.
    - `cohort` (optional): of several, the last is drawn.
    - `model` (optional): each has a curve, and the last has the band.

    >>> table = pd.DataFrame({"threshold": [0.2, 0.5], "estimate": [0.3, 0.1], "act_on_all": [0.25, -0.2]})
    >>> table = table.assign(lower=table["estimate"] - 0.05, upper=table["estimate"] + 0.05)
    """
    curve = table[table["cohort"] == table["cohort"].iloc[-1]]
    keys, models = list[Key](), list(groups(curve, "class", "model"))
    for name, own, look in models:
        keys.append((f"by {name}", {"color": look.colour, "linewidth": 1.6 if name == models[-1][0] else 1}))
        panel.line(own["threshold"], own["estimate"], **keys[-1][1])
    _, last, look = models[-1]
    keys.append(("on everyone", {"color": "#888888", "linestyle": "dashed"}))
    panel.line(last["threshold"], last["act_on_all"], **keys[-1][1])
    keys.append(("on nobody", {"color": "black", "linewidth": 0.8, "linestyle": "dotted"}))
    panel.line(last["threshold"], np.zeros(len(last)), **keys[-1][1])
    panel.band(last["threshold"], last["lower"], last["upper"], look.colour)
    top = np.nanmax(curve[["estimate", "upper", "act_on_all"]].to_numpy(), initial=0.05)
    panel.x_axis("Threshold risk", (0, 1))
    # Harm must show, but at high thresholds it has no bound.
    bottom = np.clip(np.nanmin(curve["estimate"].to_numpy(), initial=0), -top, -0.25 * top)
    panel.y_axis("Net benefit", (1.05 * bottom, 1.05 * top))
    panel.legend(("Acting", keys))
    return USUAL


@figure(genes=float, estimate=float, lower=float, upper=float, measure="", mark="", style="")
def plot_panel_sizes(table: pd.DataFrame, panel: Panel) -> Size:
    """Accuracy against the number of genes, on a log scale.

    Columns:
    - `genes`: the size of a panel.
    - `estimate`, `lower`, `upper`: its accuracy, and the 95% limits.
    - `measure` (optional): the label of the axis.
    - `mark` (optional): for some panels, words for the legend.

    >>> table = pd.DataFrame({"genes": [10, 100, 9000], "estimate": [0.62, 0.66, 0.67], "mark": ["", "chosen", ""]})
    >>> table = table.assign(lower=table["estimate"] - 0.04, upper=table["estimate"] + 0.04)
    """
    table = table.assign(x=table["genes"].clip(lower=1)).sort_values("x")
    panel.ax.set_xscale("log")
    panel.band(table["x"], table["lower"], table["upper"], GREY)
    panel.line(table["x"], table["estimate"], **dot("#555555", "o") | {"linestyle": "solid", "markersize": 3})
    keys: list[Key] = []
    for name, marked, look in groups(table[table["mark"].fillna("") != ""][::-1], "cohort", "mark"):
        keys.append((name, dot(look.colour, look.marker) | {"markersize": 7}))
        panel.line(marked["x"], marked["estimate"], **keys[-1][1])
    low, high = 10 ** np.array(padded(np.log10(table[["x"]])))
    ticks = [step * 10**power for power in range(6) for step in ((1, 2, 5) if high < 100 * low else (1,))]
    panel.x_axis("Genes", (low, high), [tick for tick in ticks if low <= tick <= high])
    panel.y_axis(
        first(table, "measure"),
        padded([*table["lower"], *table["upper"], *(table["estimate"] - 0.02), *table["estimate"]]),
    )
    if keys:
        panel.legend(("", keys))
    return USUAL


@figure(estimate=float, observed=float, p_value=np.nan, measure="")
def plot_null(table: pd.DataFrame, panel: Panel) -> Size:
    """A histogram of the values that chance gives, with the observed one as a line.

    Columns:
    - `estimate`: the value in each draw, such as a permutation.
    - `observed`: the real value, the same in every row.
    - `p_value` (optional): written above.
    - `measure` (optional): the label of the axis.

    >>> table = pd.DataFrame({"estimate": [0.46, 0.5, 0.5, 0.55], "observed": 0.68, "measure": "C-index"})
    """
    limits, observed = padded(table[["estimate", "observed"]]), first(table, "observed")
    counts, edges = np.histogram(table["estimate"].dropna(), _BINS, limits)
    panel.boxes(edges[:-1], 0, edges[1:], counts, facecolor=GREY, edgecolor="white", linewidth=0.3)
    panel.segments(observed, 0, observed, 1, transform=panel.at("x"), **_OBSERVED)
    top = 1.05 * counts.max(initial=1)
    panel.x_axis(first(table, "measure"), limits)
    panel.y_axis("Draws", (0, top), round_ticks(0, top, 4, whole=True))
    if note := p_note(first(table, "p_value")):
        panel.note(note)
    panel.legend(_KEYS)
    return USUAL[0], 85


@figure(panel=str, estimate=float, observed=float, p_value=np.nan, measure="")
def plot_null_panels(table: pd.DataFrame, panel: Panel) -> Size:
    """Small histograms of the values that chance gives, on common axes, each with its observed value as a line.

    Columns:
    - `panel`: the name of the histogram.
    - `estimate`, `observed`, and optionally `p_value` and `measure`: as for `plot_null`.

    >>> table = pd.DataFrame(
    ...     {"panel": ["Hypoxia", "Apoptosis"] * 2, "estimate": [0.1, 0, 0.2, 0.1], "observed": [0.6, 0.15] * 2}
    ... )
    """
    limits, parts = padded(table[["estimate", "observed"]]), list(table.groupby("panel", observed=True))
    edges = np.linspace(*limits, _BINS + 1)
    shares = np.array([np.histogram(rows["estimate"].dropna(), edges)[0] / len(rows) for _, rows in parts])
    top = 1.05 * shares.max() or 1
    headings = [(str(name), p_note(first(rows, "p_value"))) for name, rows in parts]
    grid = Grid(panel, headings, (first(table, "measure"), limits), ("Share of draws", (0, top)))
    for cell, (_, rows) in enumerate(parts):
        x, observed = grid.x(cell, edges), grid.x(cell, first(rows, "observed"))
        panel.boxes(x[:-1], grid.y(cell, 0), x[1:], grid.y(cell, shares[cell]), facecolor=GREY)
        panel.segments(observed, grid.y(cell, 0), observed, grid.y(cell, top), **_OBSERVED)
    panel.legend(_KEYS)
    return grid.size
