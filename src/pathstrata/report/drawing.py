"""A figure of a report: the function that draws it, and its numbers."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pathstrata.plots.figure import Plot, save_figure

_PIXELS_PER_INCH = 125  # on the page, where print sizes would be small


@dataclass(frozen=True)
class Image:
    address: str  # holds the SVG
    width: int


@dataclass(frozen=True, eq=False)
class Drawing:
    """`function(table, title=title)` draws it."""

    function: Plot = field(repr=False)
    table: pd.DataFrame = field(repr=False)
    caption: str
    title: str = ""

    def plot(self, ax: Axes | None = None) -> Axes:
        return self.function(self.table, ax=ax, title=self.title)


def render(drawing: Drawing, stem: Path) -> Image:
    """Save a figure as PNG and SVG."""
    svg, inches = save_figure(drawing.function, drawing.table, drawing.title, stem)
    return Image(
        "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(), round(inches * _PIXELS_PER_INCH)
    )


def styled(table: pd.DataFrame, styles: Mapping[Any, str], column: str = "group", **constants: Any) -> pd.DataFrame:
    """With each group's `style`, and in the order of any categories, which a file would not keep."""
    if isinstance(table[column].dtype, pd.CategoricalDtype):
        table = table.sort_values(column, kind="stable")
    return table.assign(style=[styles.get(name, "other") for name in table[column]], **constants)
