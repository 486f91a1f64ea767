"""How a score separates classes: principal components, box plots and ROC curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pathstrata.plots.style import GREY, colour, legend_beside, shorten


def plot_components(ax: Axes, samples: pd.DataFrame, shares: Sequence[float]) -> None:
    """`pc1` against `pc2`, coloured by the categorical `label`."""
    handles = [
        ax.scatter(part["pc1"], part["pc2"], s=14, color=colour(number), alpha=0.75, linewidths=0)
        for number, (_, part) in enumerate(samples.groupby("label", observed=False))
    ]
    ax.set(xlabel=f"PC1 ({shares[0]:.0%})", ylabel=f"PC2 ({shares[1]:.0%})")
    legend_beside(ax, handles, list(samples["label"].cat.categories))


def plot_score_boxes(ax: Axes, samples: pd.DataFrame) -> None:
    """The `score` of each categorical `label`, as a box with every sample beside it."""
    names = []
    for number, (label, scores) in enumerate(samples.groupby("label", observed=False)["score"]):
        jitter = (np.arange(len(scores)) * 0.618 % 1 - 0.5) * 0.45
        ax.scatter(scores, number + jitter, s=9, color=colour(number), alpha=0.55, linewidths=0)
        ax.boxplot(
            scores,
            positions=[number],
            orientation="horizontal",
            widths=0.6,
            showfliers=False,
            medianprops={"color": "black"},
        )
        names.append(f"{shorten(label, 24)} ({len(scores)})")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Score", ylim=(len(names) - 0.5, -0.5))


def plot_roc(ax: Axes, curves: pd.DataFrame, labels: Sequence[str] = ()) -> None:
    """A curve per value of `against`. One that is among `labels` has that label's colour; any other is black."""
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="dashed")
    handles = []
    for name, curve in curves.groupby("against", sort=False):
        tint, width = (colour(list(labels).index(str(name))), 1.1) if name in labels else ("black", 2)
        handles += ax.plot(1 - curve["specificity"], curve["sensitivity"], color=tint, linewidth=width)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend_beside(ax, handles, list(curves["against"].unique()), "Against")
