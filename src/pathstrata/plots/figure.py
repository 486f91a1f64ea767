"""What makes a way of drawing a public figure: its table is checked, it has our style, and it gets room."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from pathstrata.data.cells import as_texts, parse_numbers, tidy
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import find_layout
from pathstrata.io.tables import read_text_table, typed
from pathstrata.outcomes.exhibits import Palette
from pathstrata.plots.palette import Look, look
from pathstrata.plots.panel import Panel, Size
from pathstrata.plots.sheet import SheetPanel, new_sheet, save_sheet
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
GROUPS = {"group": str, "style": "", "grouping": ""}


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


def figure_table(given: pd.DataFrame | str | Path, columns: Mapping[str, Any], plot: str) -> pd.DataFrame:
    """A copy with those columns as floats, flags or categories. `columns` has each one's type, or else its default."""
    if isinstance(given, str | Path):
        table = _read(Path(given).expanduser(), columns)
    elif isinstance(given, pd.DataFrame):
        # The rows of a Cox model's table go by their terms.
        named = given.rename_axis("term") if "term" in columns and given.index.dtype.kind == "O" else given
        table = named.reset_index(drop=not any(named.index.names) or any(n in named for n in named.index.names))
    else:
        raise InputError(f"{plot} takes a table, or the path of one in an output folder, not a {type(given).__name__}.")
    if absent := [name for name, kind in columns.items() if isinstance(kind, type) and name not in table]:
        raise InputError(f"{plot} needs the columns {listing(absent)}, but the table has {listing(table.columns, 20)}.")
    if table.empty:
        raise InputError(f"{plot} got a table without rows, so there is nothing to draw.")
    converted = {}
    for name, kind in columns.items():
        column = table[name] if name in table else pd.Series(kind, table.index)
        converted[name] = _CONVERT[kind if isinstance(kind, type) else type(kind)](column.rename(name))
    return pd.concat([pd.DataFrame(converted), table.drop(columns=list(columns), errors="ignore")], axis=1)


def prefixed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The columns such as "gene: TP53", under the rest of their names."""
    chosen = table.loc[:, [str(name).startswith(prefix) for name in table.columns]]
    if chosen.columns.empty:
        raise InputError(f"The figure needs columns whose names start with {prefix!r}, and its table has none.")
    return chosen.rename(columns=lambda name: name.removeprefix(prefix))


def groups(table: pd.DataFrame, kind: Palette, column: str = "group") -> Iterator[tuple[str, pd.DataFrame, Look]]:
    """Each group's name, rows and look. Without a `style`, its place among the categories gives its look."""
    for number, name in enumerate(table[column].cat.categories):
        rows = table[table[column].cat.codes == number]
        if len(rows):
            yield name, rows, look(first(rows, "style") or f"{kind} {number + 1}")


def first(table: pd.DataFrame, column: str) -> Any:
    """The value of a column that is the same in every row."""
    return table[column].iloc[0]


def floats(column: "pd.Series[Any]") -> "pd.Series[float]":
    values, text = parse_numbers(column)
    if len(text):
        raise InputError(f"Column {column.name!r} of the figure's table has {text.iloc[0]!r}. Put a number there.")
    return values


def categories(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Text, in the order of the column's categories if it has them, and else as it first appears."""
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype)
    codes, values = (column.cat.codes.to_numpy(), column.cat.categories) if is_ordered else pd.factorize(column)
    places, names = pd.factorize(np.array([*map(tidy, as_texts(pd.Series(values))), ""], object))
    return pd.Series(pd.Categorical.from_codes(places[codes], pd.Index(names)), column.index)


def _flags(column: "pd.Series[Any]") -> "pd.Series[bool]":
    return column.astype(str).str.lower().isin(["true", "1", "1.0"])


def _read(path: Path, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Names stay text, even if they are NA or 007."""
    layout = find_layout(path)
    table = read_text_table(path, layout).reset_index(drop=True)
    numeric = [name for name in table if columns.get(str(name)) is float or isinstance(columns.get(str(name)), float)]
    return pd.concat([typed(table[numeric], path, layout.delimiter), table.drop(columns=numeric)], axis=1)


_CONVERT: dict[type, Any] = {float: floats, str: categories, bool: _flags}
