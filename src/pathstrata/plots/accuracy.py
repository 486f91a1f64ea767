"""The accuracy of a risk: AUC over time, calibration, and the decision curve."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from pathstrata.plots.style import BLUE, GREY, colour, legend_beside, line_style


def plot_auc_over_time(ax: Axes, table: pd.DataFrame, unit: str = "years") -> None:
    """A line per `cohort` of `estimate` against `time`. The last, overall one has a `lower` to `upper` band."""
    cohorts = list(table.groupby("cohort", sort=False))
    ax.axhline(0.5, color=GREY, linewidth=0.8, linestyle="dashed")
    handles = []
    for number, (_, curve) in enumerate(cohorts):
        overall = number == len(cohorts) - 1
        tint = "black" if overall and number else colour(number)
        handles += ax.plot(
            curve["time"],
            curve["estimate"],
            marker=".",
            color=tint,
            linewidth=2 if overall else 1,
            linestyle=line_style(number),
        )
        if overall:
            ax.fill_between(curve["time"], curve["lower"], curve["upper"], color=tint, alpha=0.1, linewidth=0)
    ax.set(xlabel=f"Time ({unit})", ylabel="AUC", xlim=(0, None), ylim=(min(0.4, table["estimate"].min() - 0.05), 1.02))
    legend_beside(ax, handles, [name for name, _ in cohorts])


def plot_calibration(ax: Axes, table: pd.DataFrame, cohorts: Sequence[str]) -> None:
    """`observed` against `predicted` risk, with `lower` and `upper` limits. `cohorts` fixes each `cohort`'s colour."""
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="dashed")
    handles = []
    for name, points in table.groupby("cohort", sort=False):
        tint = colour(list(cohorts).index(str(name)))
        ax.vlines(points["predicted"], points["lower"], points["upper"], color=tint, linewidth=0.8, alpha=0.6)
        handles += ax.plot(points["predicted"], points["observed"], marker="o", markersize=4, color=tint, linewidth=1)
    ax.set(xlabel="Predicted risk", ylabel="Observed risk", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend_beside(ax, handles, list(table["cohort"].unique()))


def plot_decision_curve(ax: Axes, curve: pd.DataFrame) -> None:
    """The net benefit (`estimate`, `lower`, `upper`) at each `threshold`, beside `act_on_all` and acting on none."""
    ax.fill_between(curve["threshold"], curve["lower"], curve["upper"], color=BLUE, alpha=0.12, linewidth=0)
    handles = [
        *ax.plot(curve["threshold"], curve["estimate"], color=BLUE, linewidth=1.8),
        *ax.plot(curve["threshold"], curve["act_on_all"], color=GREY, linewidth=1.2),
        ax.axhline(0, color="black", linewidth=0.8),
    ]
    top = max(curve["upper"].max(), curve["act_on_all"].max(), 0.05) if curve["upper"].notna().any() else 1
    ax.set(xlabel="Risk at which to act", ylabel="Net benefit", xlim=(0, 0.95), ylim=(-0.2 * top, 1.05 * top))
    legend_beside(ax, handles, ["by the signature", "on everyone", "on nobody"])
