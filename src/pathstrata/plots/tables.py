"""The table of a figure, from a result or read back from its file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_texts, parse_numbers, tidy
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import find_layout
from pathstrata.io.tables import read_text_table, typed
from pathstrata.plots.palette import Kind, Look, look

GROUPS = {"group": str, "style": "", "grouping": ""}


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


def groups(table: pd.DataFrame, kind: Kind, column: str = "group") -> Iterator[tuple[str, pd.DataFrame, Look]]:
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
