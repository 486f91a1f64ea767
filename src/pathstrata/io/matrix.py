"""Large delimited tables of numbers, with ids in the first column."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pathstrata.arrays import Floats, empty_rows
from pathstrata.data.cells import NO_NUMBER, parse_numbers, unguard_formula
from pathstrata.data.features import GENE_ID_COLUMNS, SYMBOL_COLUMNS
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError
from pathstrata.io.files import is_gzipped, reading
from pathstrata.io.layout import Layout, find_layout, looks_numeric, uses_decimal_comma
from pathstrata.io.tables import read_text_table

# Columns that describe the rows even though they may hold numbers.
_ANNOTATIONS = {
    *SYMBOL_COLUMNS,
    *GENE_ID_COLUMNS,
    "description",
    "length",
    "start",
    "end",
    "chr",
    "chromosome",
}
_NULLS = sorted({form for word in NO_NUMBER for form in (word, word.upper(), word.title())})


def read_matrix(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of numbers, and any columns of annotation, both indexed by the ids."""
    layout = find_layout(path)
    text, samples = _classify_columns(layout)
    if not samples:
        raise InputError(
            f"{path} has no column of numbers. Give a table with ids in the first column and a column per sample."
        )
    if all(looks_numeric(name) and not name.isdecimal() for name in samples):
        raise InputError(f"{path}, line {layout.skipped}: these are values, not sample ids. Add a header row.")
    if "" in samples:
        raise InputError(f"{path}, line {layout.skipped}: a column of numbers has no sample id. Name or remove it.")
    positions = [layout.header.index(name) for name in samples]
    cells = (row[n] for row in layout.rows for n in positions if n < len(row) and "," in row[n])
    comma = uses_decimal_comma(cells, path, layout.delimiter)
    try:
        labels, values = _read_clean(path, layout, text, positions, comma)
    except pa.ArrowInvalid:
        labels, values = _read_cell_by_cell(path, layout, text, positions, comma)

    ids = labels.pop(labels.columns[0])
    # HTSeq ends its counts with totals such as __no_feature, which are not genes.
    keep = ((ids != "") | ~empty_rows(values)) & ~ids.str.startswith("__")
    if not keep.all():
        ids, labels, values = ids[keep], labels[keep], values[keep.to_numpy()]
    index = pd.Index(ids.to_numpy(), dtype=object)
    return pd.DataFrame(values, index, samples, copy=False), labels.set_axis(index)


def _classify_columns(layout: Layout) -> tuple[list[int], list[str]]:
    """The positions of the id and annotation columns, and the names of the columns of numbers."""
    text: list[int] = []
    samples = []
    for position, name in enumerate(layout.header):
        cells = [row[position] for row in layout.rows[:20] if position < len(row)]
        filled = [cell for cell in cells if cell.lower() not in NO_NUMBER]
        if not name and not filled:
            continue
        is_text = bool(filled) and not any(map(looks_numeric, filled))
        if not text or is_text or plain_name(name) in _ANNOTATIONS:
            text.append(position)
        else:
            samples.append(name)
    # pandas and R put row numbers before the real ids.
    if len(text) > 1 and not layout.header[text[0]] and _counts_rows(layout, text[0]):
        text = text[1:]
    return text, samples


def _counts_rows(layout: Layout, position: int) -> bool:
    return all(row[position].isdecimal() for row in layout.rows)


def _read_clean(
    path: Path, layout: Layout, text: list[int], positions: list[int], comma: bool
) -> tuple[pd.DataFrame, Floats]:
    names = [str(position) for position in range(len(layout.header))]
    types = {names[n]: pa.string() for n in text} | {names[n]: pa.float64() for n in positions}
    with reading(path), pa.input_stream(path, compression="gzip" if is_gzipped(path) else None) as stream:
        table = csv.read_csv(
            stream,
            csv.ReadOptions(skip_rows=layout.skipped, column_names=names, block_size=2**24),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point="," if comma else ".",
            ),
        )
    values = np.empty((table.num_rows, len(positions)), order="F")
    for column, position in enumerate(positions):
        values[:, column] = table[names[position]].to_numpy()
    labels = {layout.header[n]: [unguard_formula(cell.strip()) for cell in table[names[n]].to_pylist()] for n in text}
    return pd.DataFrame(labels, dtype=object), values


def _read_cell_by_cell(
    path: Path, layout: Layout, text: list[int], positions: list[int], comma: bool
) -> tuple[pd.DataFrame, Floats]:
    """For files that the fast reader rejects: accept what is only untidy, and point at what is wrong."""
    table = read_text_table(path, layout, whole_rows=True)
    values = np.empty((len(table), len(positions)), order="F")
    for column, position in enumerate(positions):
        cells = table.iloc[:, position]
        if comma:  # a point among decimal commas may group thousands, so it is not a number
            cells = cells.str.replace(r"(?<=\d)\.", "_", regex=True).str.replace(",", ".")
        values[:, column], wrong = parse_numbers(cells)
        if len(wrong):
            line = wrong.index[0]
            raise InputError(
                f"{path}, line {line}, column {layout.header[position]}: '{table.iloc[:, position][line]}' is not a "
                f"number with a decimal {'comma' if comma else 'point'}. Correct it, or leave the cell empty."
            )
    return table.iloc[:, text], values
