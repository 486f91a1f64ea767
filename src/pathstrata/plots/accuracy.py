"""The accuracy of a risk: AUC over time, calibration, and the decision curve."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pathstrata.plots.figure import figure
from pathstrata.plots.palette import INK
from pathstrata.plots.panel import SQUARE, USUAL, Key, Panel, Size, dot
from pathstrata.plots.survival import time_label
from pathstrata.plots.tables import first, groups

UNIT_RANGE = -0.02, 1.02


@figure(cohort=str, time=float, estimate=float, lower=float, upper=float, unit="", style="")
def plot_auc_over_time(table: pd.DataFrame, panel: Panel) -> Size:
    """The AUC by each time: a line per cohort, and a 95% band for the last, which is the overall one.

    Columns: `cohort`, `time`, `estimate`, `lower` and `upper`; optionally the `unit` of time.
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


@figure(cohort=str, predicted=float, observed=float, lower=float, upper=float, style="")
def plot_calibration(table: pd.DataFrame, panel: Panel) -> Size:
    """Observed against predicted risk. Columns: `cohort`, `predicted`, `observed`, `lower` and `upper`."""
    keys: list[Key] = []
    for name, points, look in groups(table, "cohort", "cohort"):
        predicted = points["predicted"]
        panel.segments(predicted, points["lower"], predicted, points["upper"], color=look.colour, alpha=0.6)
        keys.append((name, dot(look.colour, look.marker) | {"linestyle": look.line, "linewidth": 0.9, "markersize": 4}))
        panel.line(predicted, points["observed"], **keys[-1][1])
    panel.guide(0, 0, 1, 1)
    panel.x_axis("Predicted risk", UNIT_RANGE)
    panel.y_axis("Observed risk", UNIT_RANGE)
    panel.legend(("Cohort", keys))
    return SQUARE


@figure(threshold=float, estimate=float, lower=float, upper=float, act_on_all=float, cohort="")
def plot_decision_curve(table: pd.DataFrame, panel: Panel) -> Size:
    """The net benefit of acting on the signature's risk, beside acting on everyone and on nobody.

    Columns: `threshold`, `estimate`, `lower`, `upper` and `act_on_all`. Of several `cohort`s, the last is drawn.
    """
    curve = table[table["cohort"] == table["cohort"].iloc[-1]]
    lines: dict[str, tuple[ArrayLike, dict[str, Any]]] = {
        "by the signature": (curve["estimate"], {"color": INK, "linewidth": 1.6}),
        "on everyone": (curve["act_on_all"], {"color": "#888888", "linestyle": "dashed"}),
        "on nobody": (np.zeros(len(curve)), {"color": "black", "linewidth": 0.8, "linestyle": "dotted"}),
    }
    for benefit, line in lines.values():
        panel.line(curve["threshold"], benefit, **line)
    panel.band(curve["threshold"], curve["lower"], curve["upper"], INK)
    top = np.nanmax(curve[["estimate", "upper", "act_on_all"]].to_numpy(), initial=0.05)
    panel.x_axis("Threshold risk", (0, 1))
    # Harm must show, but at high thresholds it has no bound.
    bottom = np.clip(np.nanmin(curve["estimate"].to_numpy(), initial=0), -top, -0.25 * top)
    panel.y_axis("Net benefit", (1.05 * bottom, 1.05 * top))
    panel.legend(("Acting", [(name, line) for name, (_, line) in lines.items()]))
    return USUAL
