"""Kaplan-Meier curves and forest plots."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from pathstrata.plots.style import BLUE, GREY, colour, legend_beside, line_style, shorten


def plot_survival(ax: Axes, curves: pd.DataFrame, unit: str = "years", *, detailed: bool = True) -> None:
    """Draw stacked Kaplan-Meier tables with a categorical `group` column, which fixes each group's colour.

    `detailed` adds the 95% bands, the censored, the legend and the numbers at risk.
    """
    end = curves["time"].max() or 1
    ticks = [tick for tick in MaxNLocator(6 if detailed else 3, steps=[1, 2, 5, 10]).tick_values(0, end) if tick <= end]
    groups = [(n, name, curves[curves["group"] == name]) for n, name in enumerate(curves["group"].cat.categories)]
    groups = [group for group in groups if len(group[2])]
    handles = []
    for row, (number, name, curve) in enumerate(groups):
        time, survival, lower, upper = (
            np.concatenate([[column != "time"], curve[column]]) for column in ("time", "survival", "lower", "upper")
        )
        tint = colour(number)
        handles += ax.step(time, survival, where="post", color=tint, linewidth=1.4, linestyle=line_style(number))
        if not detailed:
            continue
        if len(groups) <= 4:
            ax.fill_between(time, lower, upper, step="post", color=tint, alpha=0.1, linewidth=0)
        censored = curve[curve["censored"] > 0]
        ax.plot(censored["time"], censored["survival"], "|", color=tint, markersize=5, markeredgewidth=0.7)
        depth = -50 - 11 * row
        _below(ax, shorten(name, 18), 0, depth, tint, left=True)
        for tick, count in zip(
            ticks, np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)], strict=True
        ):
            _below(ax, str(count), tick, depth, tint)
    ax.set(xlim=(0, end * 1.03), ylim=(0, 1.03), xticks=ticks)
    if detailed:
        _below(ax, "At risk", 0, -39, "black", left=True)
        ax.set(xlabel=f"Time ({unit})", ylabel="Share without the event")
        legend_beside(ax, handles, [name for _, name, _ in groups])


def plot_hazard_ratios(ax: Axes, table: pd.DataFrame) -> None:
    """A forest plot of the columns `hazard_ratio`, `lower` and `upper`, labelled by the index."""
    rows = np.arange(len(table))
    ratio, lower, upper = (table[name].clip(0.01, 100).to_numpy(float) for name in ("hazard_ratio", "lower", "upper"))
    ax.axvline(1, color=GREY, linewidth=0.8)
    ax.hlines(rows, lower, upper, color=BLUE)
    ax.plot(ratio, rows, "s", color=BLUE, markersize=4)
    low, high = np.nanmin([*lower, 0.8]) / 1.1, np.nanmax([*upper, 1.25]) * 1.1
    ax.set(xscale="log", xlim=(low, high), ylim=(len(table) - 0.4, -0.6), xlabel="Hazard ratio (95% interval)")
    wanted = (
        [0.5, 0.8, 1, 1.25, 1.5, 2, 3]
        if high / low < 5
        else [0.1, 0.25, 0.5, 1, 2, 4, 10]
        if high / low < 60
        else [0.01, 0.1, 1, 10, 100]
    )
    ax.xaxis.set(major_locator=FixedLocator(wanted), minor_locator=NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_yticks(rows, [shorten(name, 45) for name in table.index])


def _below(ax: Axes, text: str, time: float, depth: float, tint: str, left: bool = False) -> None:
    ax.annotate(
        text,
        (time, 0),
        (-16 if left else 0, depth),
        textcoords="offset points",
        ha="right" if left else "center",
        color=tint,
        fontsize=8,
        annotation_clip=False,
    )
