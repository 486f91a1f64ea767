"""Forest plots."""

import numpy as np
import pandas as pd

from pathstrata.errors import InputError
from pathstrata.plots.figure import figure, first
from pathstrata.plots.panel import Panel, Size, dot
from pathstrata.plots.style import INK, SMALL, look_of, width
from pathstrata.wording import format_p

_WIDEST = 0.01, 100
# The ticks for an axis whose ends differ by less than each factor.
_TICKS = {
    3: [0.5, 0.8, 1, 1.25, 1.5, 2],
    8: [0.2, 0.3, 0.5, 1, 1.5, 2, 3, 5],
    40: [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20],
    200: [0.02, 0.05, 0.2, 0.5, 1, 2, 5, 20, 50],
}


@figure(term=str, hazard_ratio=np.nan, auc=np.nan, lower=float, upper=float, p_value=np.nan, style="", measure="")
def plot_forest(table: pd.DataFrame, panel: Panel) -> Size:
    """A forest plot of covariates or cohorts, with each estimate written beside it.

    A row whose `style` is "overall" is a diamond. An arrow marks what goes beyond the axis.

    Columns:
    - `term`: the name of each row. The index will do, as in the table of a Cox model.
    - `hazard_ratio` or `auc`, `lower`, `upper`: the estimate and its 95% limits.
    - `p_value` (optional): written beside them.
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
    if table["p_value"].notna().any():
        columns.append(["P", *("" if np.isnan(p) else format_p(p) for p in table["p_value"])])
    offset = 10.0
    for heading, *cells in columns:
        panel.text(heading, 1, 1, panel.at("axes", offset, 1), ha="left", va="bottom", size=SMALL, bold=True)
        for row, cell in enumerate(cells):
            panel.text(cell, 1, row, panel.at("y", offset), ha="left", size=SMALL)
        offset += 10 + max(width(heading, SMALL, True), width("\n".join(cells), SMALL))
    panel.headroom = 10
    return 150, tall * 1.15


def _estimate(value: float, lower: float, upper: float) -> str:
    if not np.isfinite(value):
        return "not estimable"
    written = [f"{x:.2f}" if 0.01 <= x < 1000 or x == 0 else f"{x:.2g}" for x in (value, lower, upper)]
    return "{} ({} to {})".format(*written).replace("inf", "∞") if lower < upper else written[0]
