"""An observed value against its null."""

import numpy as np
import pandas as pd

from pathstrata.plots.figure import figure
from pathstrata.plots.grid import Grid
from pathstrata.plots.palette import GREY
from pathstrata.plots.panel import USUAL, Panel, Size, padded, round_ticks, swatch
from pathstrata.plots.tables import first
from pathstrata.plots.wording import p_phrase

_BINS = 30
_OBSERVED = {"color": "black", "linewidth": 1.5}
_KEYS = "", [("observed", _OBSERVED), ("by chance", swatch(GREY))]


@figure(estimate=float, observed=float, p_value=np.nan, measure="")
def plot_null(table: pd.DataFrame, panel: Panel) -> Size:
    """A histogram of the values that chance gives, with the observed one as a line.

    Columns: `estimate`, a row per draw, and `observed`; optionally `p_value` and the `measure` on the axis.
    """
    limits, observed = padded(table[["estimate", "observed"]]), first(table, "observed")
    counts, edges = np.histogram(table["estimate"].dropna(), _BINS, limits)
    panel.boxes(edges[:-1], 0, edges[1:], counts, facecolor=GREY, edgecolor="white", linewidth=0.3)
    panel.segments(observed, 0, observed, 1, transform=panel.at("x"), **_OBSERVED)
    top = 1.05 * max(counts.max(), 1)
    panel.x_axis(first(table, "measure"), limits)
    panel.y_axis("Draws", (0, top), round_ticks(0, top, 4, whole=True))
    if not np.isnan(p_value := first(table, "p_value")):
        panel.note(p_phrase(p_value))
    panel.legend(_KEYS)
    return USUAL[0], 85


@figure(panel=str, estimate=float, observed=float, p_value=np.nan, measure="")
def plot_null_panels(table: pd.DataFrame, panel: Panel) -> Size:
    """Small null histograms on common axes. Columns: those of `plot_null`, and the name of each `panel`."""
    limits, parts = padded(table[["estimate", "observed"]]), list(table.groupby("panel", observed=True))
    edges = np.linspace(*limits, _BINS + 1)
    shares = np.array([np.histogram(rows["estimate"].dropna(), edges)[0] / len(rows) for _, rows in parts])
    top = 1.05 * shares.max() or 1
    headings = [(str(name), p_phrase(p) if (p := first(rows, "p_value")) == p else "") for name, rows in parts]
    grid = Grid(panel, headings, (first(table, "measure"), limits), ("Share of draws", (0, top)))
    for cell, (_, rows) in enumerate(parts):
        x, observed = grid.x(cell, edges), grid.x(cell, first(rows, "observed"))
        panel.boxes(x[:-1], grid.y(cell, 0), x[1:], grid.y(cell, shares[cell]), facecolor=GREY)
        panel.segments(observed, grid.y(cell, 0), observed, grid.y(cell, top), **_OBSERVED)
    panel.legend(_KEYS)
    return grid.size
