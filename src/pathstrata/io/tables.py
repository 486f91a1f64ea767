"""Small delimited tables of mixed types: clinical data, features, gene weights."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import guard_formula, is_missing, parse_numbers
from pathstrata.errors import InputError
from pathstrata.io.files import open_text
from pathstrata.io.layout import Layout, find_layout, looks_numeric, split_rows, uses_decimal_comma


def read_text_table(path: Path, layout: Layout, *, whole_rows: bool = False) -> pd.DataFrame:
    """Every cell as text, indexed by line number. Empty rows, remarks and repeated headers are dropped."""
    width = len(layout.header)
    needed = max(n for n, name in enumerate(layout.header, 1) if name) if whole_rows else 0
    rows = {}
    with open_text(path) as stream:
        for line, cells in split_rows(stream, layout.delimiter, path):
            is_remark = sum(map(bool, cells)) == 1 and (cells[0].startswith("#") or " " in cells[0])
            if line <= layout.skipped or cells == layout.header or is_remark:
                continue
            if any(cells[width:]) or len(cells) < needed:
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                    "Look for a stray or lost delimiter, or for a file that was cut short."
                )
            rows[line] = (cells + [""] * width)[:width]
    names = [name or f"column {n}" for n, name in enumerate(layout.header, 1)]
    return pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)


def read_table(path: Path, *, as_text: bool = False) -> pd.DataFrame:
    """A table with missing cells as NaN and, unless `as_text`, columns of numbers as numbers."""
    layout = find_layout(path)
    table = read_text_table(path, layout).reset_index(drop=True)
    table = table.loc[:, (table != "").any() | np.array(layout.header, dtype=object).astype(bool)].copy()
    if not as_text:
        numeric = [name for name, column in table.items() if _holds_numbers(column)]
        cells = pd.unique(table[numeric].to_numpy().ravel())
        comma = uses_decimal_comma(cells, path, layout.delimiter)
        for name in numeric:
            values, text = parse_numbers(table[name].str.replace(",", ".") if comma else table[name])
            if text.empty:
                table[name] = values
    text_columns = table.columns[table.dtypes == object]  # noqa: E721
    table[text_columns] = table[text_columns].mask(table[text_columns].map(is_missing))
    return table


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Tab-separated, with `true` and `false`, any named index, and no text that a spreadsheet would run."""
    flat = table.reset_index(allow_duplicates=True) if any(table.index.names) else table.copy()
    for position, dtype in enumerate(flat.dtypes):
        if pd.api.types.is_bool_dtype(dtype):
            flat.isetitem(position, flat.iloc[:, position].map({True: "true", False: "false"}).to_numpy())
        elif not pd.api.types.is_numeric_dtype(dtype):
            flat.isetitem(position, flat.iloc[:, position].map(guard_formula).to_numpy())
    flat.columns = flat.columns.map(guard_formula)
    compression: Any = {"method": "gzip", "mtime": 0, "compresslevel": 1} if path.suffix == ".gz" else None
    flat.to_csv(
        path,
        sep="," if ".csv" in path.suffixes else "\t",
        index=False,
        lineterminator="\n",
        compression=compression,
    )


def _holds_numbers(column: "pd.Series[Any]") -> bool:
    cells = [cell for cell in column.unique() if looks_numeric(cell)]
    # Leading zeros and very long digit strings mark ids, which must stay as they are.
    return (
        bool(cells)
        and not any(re.fullmatch(r"0\d+|\d{16,}", cell) for cell in cells)
        and parse_numbers(column[~column.isin(cells)])[1].empty
    )
