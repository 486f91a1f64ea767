"""The strength of evidence: ranked tests, and an observed value against its null."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pathstrata.arrays import Floats
from pathstrata.plots.style import BLUE, GREY, RED, legend_beside, shorten


def plot_ranked_tests(ax: Axes, table: pd.DataFrame) -> None:
    """A bar of -log10 `p_value` per row, labelled by the index: grey unless `selected`, else by `weight`."""
    signs = table["weight"] if "weight" in table else pd.Series(0, table.index)
    kinds = {"selected, weight +1": RED, "selected, weight -1": BLUE, "selected": BLUE, "not selected": GREY}
    kind = np.select([~table["selected"], signs > 0, signs < 0], ["not selected", *list(kinds)[:2]], "selected")
    ax.barh(
        range(len(table)),
        -np.log10(table["p_value"].clip(1e-300).fillna(1)),
        color=[kinds[name] for name in kind],
    )
    ax.set_yticks(range(len(table)), [shorten(name, 56) for name in table.index], fontsize=8)
    ax.set(xlabel="-log10 P", ylim=(len(table) - 0.4, -0.6))
    shown = [name for name in kinds if name in kind]
    legend_beside(ax, [Patch(color=kinds[name]) for name in shown], shown)


def plot_null(ax: Axes, null: Floats, observed: float, label: str) -> None:
    """A histogram of values by chance, with the observed one as a line."""
    low, high = min(null.min(), observed) - 0.01, max(null.max(), observed) + 0.01
    counts, edges = np.histogram(null, 30, (low, high))
    ax.stairs(counts, edges, fill=True, color=GREY)
    ax.axvline(observed, color=RED, linewidth=1.8)
    ax.set_xlabel(label)
