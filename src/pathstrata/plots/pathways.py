"""The pathways that were tested, and the genes that they hold."""

import numpy as np
import pandas as pd

from pathstrata.plots.figure import figure
from pathstrata.plots.panel import Panel, Size, dot, swatch
from pathstrata.plots.style import BLUE, GREY, INK, PALE, RED, SMALL, fitted

_SIGNS = {1: ("positive weight", RED), -1: ("negative weight", BLUE)}
_COLUMN = 9
_MOST_BARS = 30


@figure(pathway=str, p_value=float, selected=True, weight=0.0, feature_genes=np.nan, measured_genes=np.nan)
def plot_pathways(table: pd.DataFrame, panel: Panel) -> Size:
    """The enrichment plot: a bar of -log10 P for each of the first 30 pathways.

    Columns:
    - `pathway`, `p_value`: its name and its P value.
    - `selected`, `weight` (optional): whether it was selected, and its weight in a signature. They colour the bar.
    - `feature_genes`, `measured_genes` (optional): its feature genes and all its measured ones, written as 12/140.

    >>> table = pd.DataFrame({"pathway": ["Hypoxia", "Apoptosis"], "p_value": [1e-6, 0.2], "selected": [True, False]})
    """
    table = table.head(_MOST_BARS)
    rows, strength = np.arange(len(table)), -np.log10(table["p_value"].clip(1e-300).fillna(1).to_numpy())
    kinds = [
        _SIGNS.get(np.sign(weight), ("selected", INK)) if selected else ("not selected", GREY)
        for selected, weight in zip(table["selected"], table["weight"], strict=True)
    ]
    panel.boxes(0, rows - 0.36, strength, rows + 0.36, facecolor=[colour for _, colour in kinds])
    counted = table["feature_genes"].notna().any()
    if counted:
        for row, (hits, size) in enumerate(table[["feature_genes", "measured_genes"]].to_numpy()):
            panel.text(f"{hits:,.0f}/{size:,.0f}", strength[row], row, panel.at("data", 3), ha="left", size=SMALL)
    panel.x_axis("\N{MINUS SIGN}log₁₀ P", (0, max(strength.max(), 1) * (1.4 if counted else 1.03)))
    panel.legend(("", [(name, swatch(colour)) for name, colour in dict(kinds).items()]))
    return 160, panel.rows(table["pathway"].tolist(), 230)


@figure(pathway=str, gene=str, weight=float)
def plot_pathway_genes(table: pd.DataFrame, panel: Panel) -> Size:
    """The map of pathways to genes.

    Columns:
    - `pathway`, `gene`: a pathway and one of its genes. Each row is a dot.
    - `weight`: the gene's weight, whose sign colours the dot.

    >>> table = pd.DataFrame({"pathway": "Hypoxia", "gene": ["VEGFA", "BCL2"], "weight": [0.4, -0.2]})
    """
    pathways, genes = (table[name].cat.remove_unused_categories().cat for name in ("pathway", "gene"))
    x, y, across, down = genes.codes, pathways.codes, len(genes.categories), len(pathways.categories)
    panel.segments(-0.6, range(down), across - 0.4, range(down), color=PALE, zorder=1)
    panel.segments(range(across), -0.6, range(across), down - 0.4, color=PALE, zorder=1)
    keys = []
    for sign, (name, colour) in _SIGNS.items():
        if (chosen := (table["weight"] < 0) == (sign < 0)).any():
            keys.append((name, dot(colour) | {"markersize": 6}))
            panel.line(x[chosen], y[chosen], **keys[-1][1])
    for column, gene in enumerate(genes.categories):
        panel.text(fitted(gene, 80, 1, SMALL), column, 0, panel.at("x", 0, -3), ha="right", size=SMALL, upright=True)
    panel.ax.set_xlim(-0.6, across - 0.4)
    panel.legend(("", keys))
    return _COLUMN * (across + 0.2), panel.rows(list(pathways.categories), 190)
