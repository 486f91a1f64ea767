"""What makes a way of drawing a public figure: its table is checked, it has our style, and it gets room."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from pathstrata.errors import InputError
from pathstrata.plots.panel import Panel, Size
from pathstrata.plots.sheet import SheetPanel, new_sheet, save_sheet
from pathstrata.plots.tables import figure_table
from pathstrata.plots.text import FONT, SMALL

Table: TypeAlias = pd.DataFrame | str | Path
_Draw: TypeAlias = Callable[[Table, Panel, str], Size]

_MARGIN = 4  # points
_STYLE = {
    "font.family": [FONT],
    "legend.borderaxespad": 0.8,
    "legend.borderpad": 0,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.4,
    "lines.linewidth": 1.2,
    "image.composite_image": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pathstrata",
}
_DEFAULTS = {
    name: value
    for name, value in matplotlib.rcParamsDefault.items()
    if name.split(".")[0] in ("axes", "figure", "font", "image", "legend", "lines", "patch", "path", "svg", "text")
}


class Plot(Protocol):
    draw: _Draw  # returns the size that suits the axes

    def __call__(self, table: Table, *, ax: Axes | None = None, title: str = "") -> Axes: ...


def figure(**columns: Any) -> Callable[[Callable[[pd.DataFrame, Panel], Size]], Plot]:
    """Name the table's columns: a required one with its type, an optional one with its default."""

    def decorate(body: Callable[[pd.DataFrame, Panel], Size]) -> Plot:
        def draw(table: Table, panel: Panel, title: str) -> Size:
            size = body(figure_table(table, columns, body.__name__), panel)
            if title:
                panel.title(title, max(size[0], 200))
            return size

        def plot(table: Table, *, ax: Axes | None = None, title: str = "") -> Axes:
            if ax is not None:
                if not isinstance(ax, Axes):
                    raise InputError(f"ax must be one matplotlib axes, not a {type(ax).__name__}. Pick one of them.")
                with _styled():
                    draw(table, Panel(ax), title)
                return ax
            from matplotlib import pyplot

            new = pyplot.figure(layout="none")
            try:
                with _styled():
                    return _fill(new, Panel, draw, table, title)
            except InputError:
                pyplot.close(new)
                raise

        for name in ("__name__", "__qualname__", "__module__", "__doc__"):
            setattr(plot, name, getattr(body, name))
        vars(plot)["draw"] = draw
        return cast(Plot, plot)

    return decorate


def save_figure(plot: Plot, table: Table, title: str, stem: Path) -> tuple[str, float]:
    """Write a figure as PNG and SVG. Returns the SVG and its width in inches."""
    with _styled():
        sheet = new_sheet()
        _fill(sheet, SheetPanel, plot.draw, table, title)
        return save_sheet(sheet, stem), sheet.get_figwidth()


@contextmanager
def _styled() -> Iterator[None]:
    wanted: dict[Any, Any] = _DEFAULTS | _STYLE
    changes = {name: value for name, value in wanted.items() if matplotlib.rcParams[name] != value}
    with matplotlib.rc_context(changes), warnings.catch_warnings():
        # The page shows the SVG, whose text the browser sets in a font that has these characters.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield


def _fill(blank: Figure, panel: type[Panel], draw: _Draw, table: Table, title: str) -> Axes:
    """The axes gets the size that suits it, and the figure grows round whatever lies outside, so nothing is cut off."""
    ax = blank.add_axes((0, 0, 1, 1))
    across, down = draw(table, panel(ax), title)
    blank.set_size_inches(across / 72, down / 72)
    used = (ax.get_tightbbox() or ax.bbox).padded(_MARGIN * blank.dpi / 72)
    place = Bbox((ax.bbox.get_points() - used.min) / used.size)
    blank.set_size_inches(used.width / blank.dpi, used.height / blank.dpi)
    ax.set_position(place)
    return ax
