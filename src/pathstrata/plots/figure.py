"""What makes a way of drawing a public figure: its table is checked, it has our style, and it gets room."""

from collections.abc import Callable, Iterator, Mapping
from inspect import getdoc
from pathlib import Path
from textwrap import indent
from typing import Any, Protocol, cast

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
from pathstrata.plots.panel import Panel, Size
from pathstrata.plots.style import Look, house_style, look_of

type TableSource = pd.DataFrame | str | Path
_MARGIN = 4  # points
GROUPS = {"group": str, "style": "", "grouping": ""}

_HELP = """{summary}

Parameters
----------
table : DataFrame, str or Path
    A table, or the path of one, as in the `tables/` of a report. Its columns:

{columns}
ax : matplotlib.axes.Axes, optional
    Where to draw. Leave room for the text around it, as `layout="constrained"` does. By default, a new pyplot
    figure of the right size.
title : str, optional
    Written above the axes.

Returns
-------
matplotlib.axes.Axes
    The axes that it drew on.

Examples
--------
>>> import pathstrata as ps
>>> import matplotlib.pyplot as plt
>>> import pandas as pd
{example}
>>> ax = ps.{name}(table)
>>> ax.figure.savefig("figure.pdf")
>>> plt.close(ax.figure)
"""
_COMMON_COLUMNS = {
    "grouping": "the heading of the legend.",
    "unit": 'the unit of time, such as "years".',
    "style": 'a matplotlib colour, or one of the report\'s own looks, such as "cohort 2".',
}


class Plot(Protocol):
    draw: Callable[[TableSource, Panel, str], Size]  # returns the size that suits the axes

    def __call__(self, table: TableSource, *, ax: Axes | None = None, title: str = "") -> Axes: ...


def figure(**columns: Any) -> Callable[[Callable[[pd.DataFrame, Panel], Size]], Plot]:
    """Make a public figure. Name its table's columns: a required one with its type, an optional one with its default.

    The function's docstring has a summary, then "Columns:" and a list of them, then `>>>` lines that make a `table`.
    The rest of its help is added here.
    """

    def decorate(body: Callable[[pd.DataFrame, Panel], Size]) -> Plot:
        def draw(table: TableSource, panel: Panel, title: str) -> Size:
            size = body(_checked_table(table, columns, body.__name__), panel)
            if title:
                panel.title(title, max(size[0], 200))
            return size

        def plot(table: TableSource, *, ax: Axes | None = None, title: str = "") -> Axes:
            if ax is not None:
                if not isinstance(ax, Axes):
                    raise InputError(f"ax must be one matplotlib axes, not a {type(ax).__name__}. Pick one of them.")
                with house_style():
                    draw(table, Panel(ax), title)
                return ax
            from matplotlib import pyplot

            new = pyplot.figure(layout="none")
            try:
                with house_style():
                    ax = new.add_axes((0, 0, 1, 1))
                    fit_figure(new, ax, draw(table, Panel(ax), title))
            except InputError:
                pyplot.close(new)
                raise
            return ax

        for name in ("__name__", "__qualname__", "__module__"):
            setattr(plot, name, getattr(body, name))
        plot.__doc__ = _help(body, columns)
        vars(plot)["draw"] = draw
        return cast(Plot, plot)

    return decorate


def fit_figure(blank: Figure, ax: Axes, size: Size) -> None:
    """The axes gets this size, and the figure grows round whatever lies outside it, so that nothing is cut off."""
    blank.set_size_inches(size[0] / 72, size[1] / 72)
    used = (ax.get_tightbbox() or ax.bbox).padded(_MARGIN * blank.dpi / 72)
    place = Bbox((ax.bbox.get_points() - used.min) / used.size)
    blank.set_size_inches(used.width / blank.dpi, used.height / blank.dpi)
    ax.set_position(place)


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
            yield name, rows, look_of(first(rows, "style") or f"{kind} {number + 1}")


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


def _checked_table(given: TableSource, columns: Mapping[str, Any], plot: str) -> pd.DataFrame:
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
    convert: dict[type, Any] = {float: floats, str: categories, bool: _flags}
    converted = {}
    for name, kind in columns.items():
        column = table[name] if name in table else pd.Series(kind, table.index)
        converted[name] = convert[kind if isinstance(kind, type) else type(kind)](column.rename(name))
    return pd.concat([pd.DataFrame(converted), table.drop(columns=list(columns), errors="ignore")], axis=1)


def _read(path: Path, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Names stay text, even if they are NA or 007."""
    layout = find_layout(path)
    table = read_text_table(path, layout).reset_index(drop=True)
    numeric = [name for name in table if columns.get(str(name)) is float or isinstance(columns.get(str(name)), float)]
    return pd.concat([typed(table[numeric], path, layout.delimiter), table.drop(columns=numeric)], axis=1)


def _flags(column: "pd.Series[Any]") -> "pd.Series[bool]":
    return column.astype(str).str.lower().isin(["true", "1", "1.0"])


def _help(body: Callable[..., Any], columns: Mapping[str, Any]) -> str:
    summary, _, rest = (getdoc(body) or "").partition("\n\nColumns:\n")
    own, _, example = rest.partition("\n\n")
    common = [f"- `{name}` (optional): {meaning}" for name, meaning in _COMMON_COLUMNS.items() if name in columns]
    listed = indent("\n".join([own, *common]), "    ")
    return _HELP.format(summary=summary, columns=listed, example=example, name=body.__name__)
