"""The body of a large delimited table, read a few megabytes at a time."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pathstrata.arrays import Floats
from pathstrata.data import limits
from pathstrata.data.cells import NO_NUMBER, tidy
from pathstrata.errors import InputError
from pathstrata.io.files import count_lines, open_bytes, reading
from pathstrata.io.layout import (
    Decimal,
    Layout,
    assumed_decimal,
    data_rows,
    read_number,
    shown_decimal,
)
from pathstrata.parallel import parallel_stream

_Chunk: TypeAlias = tuple[int, bytes]  # the lines before it, and whole lines
_Block: TypeAlias = tuple[list[list[str]], Floats]  # by column the labels, and by row the values

_CHUNK_BYTES = 2**23
_SPARE_ROWS = 100  # for totals and footnotes: the exact size is checked later
_NULLS = sorted({form for word in NO_NUMBER for form in (word, word.upper(), word.title())})


@dataclass(frozen=True)
class Body:
    """`text` and `numbers` are positions of columns. `end` starts the line that must follow the last row."""

    path: Path
    layout: Layout
    text: list[int]
    numbers: list[int]
    decimal: Decimal | None = None
    end: bytes = b""

    def read(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The numbers and any further text columns, both indexed by the first text column."""
        if not self.numbers:
            raise InputError(
                f"{self.path} has no column of numbers. Give a table with ids in the first column and a "
                "column per sample."
            )
        values = np.empty((0, len(self.numbers)))
        ids, *labels = columns = [list[str]() for _ in self.text]
        for cells, block in parallel_stream(self._parse, self._chunks()):
            # Grown in place, as joining the blocks at the end would hold the matrix twice.
            with reading(self.path):
                values.resize((len(ids) + len(block), len(self.numbers)), refcheck=False)
            values[len(ids) :] = block
            for column, more in zip(columns, cells, strict=True):
                column += more
        pa.default_memory_pool().release_unused()
        if not ids:
            raise InputError(f"{self.path} has a header but no rows. Check that it is the whole file.")
        index, header = pd.Index(ids, dtype=object, name=self.layout.header[self.text[0]]), self.layout.header
        annotations = pd.DataFrame(
            {header[n]: column for n, column in zip(self.text[1:], labels, strict=True)}, index, dtype=object
        )
        return pd.DataFrame(
            values, index, pd.Index([header[n] for n in self.numbers], dtype=object), copy=False
        ), annotations

    def _chunks(self) -> Iterator[_Chunk]:
        line, rows, rest, ended = 0, 0, b"", False
        with open_bytes(self.path, limits.MOST_MATRIX_BYTES) as stream:
            while data := rest + (more := stream.read(_CHUNK_BYTES)):
                cut = (data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1) if more else len(data)
                data, rest = data[:cut], data[cut:]
                if line < self.layout.skipped:
                    lines = data.splitlines(keepends=True)
                    data = b"".join(lines[self.layout.skipped - line :])
                    line = min(self.layout.skipped, line + len(lines))
                if self.end and self.end in data:
                    data, ended = data[: data.index(self.end)].removesuffix(b'"'), True
                count = count_lines(data)
                rows += min(count, len(data) // len(self.layout.header))  # empty lines are no rows
                limits.check_unoriented_size(max(rows - _SPARE_ROWS, 0), len(self.numbers), self.path)
                if data and not data.isspace():
                    yield line, data
                line += count
                if ended:
                    stream.read(2**16)  # reaches the checksum at the end of a .gz
                    return
        if self.end:
            raise InputError(
                f"{self.path} ends before its line {self.end.decode()}, so it was cut short. Download it again."
            )

    def _parse(self, chunk: _Chunk) -> _Block:
        with reading(self.path):
            try:
                block = self._parse_clean(chunk[1])
            except pa.ArrowInvalid:
                return self._parse_cell_by_cell(*chunk)
            swallowed_rows = any("\n" in cell for column in block[0] for cell in column)
            return self._parse_cell_by_cell(*chunk) if swallowed_rows else block

    def _parse_clean(self, data: bytes) -> _Block:
        names = [str(position) for position in range(len(self.layout.header))]
        types = {names[n]: pa.string() for n in self.text} | {names[n]: pa.float64() for n in self.numbers}
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(delimiter=self.layout.delimiter),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point="," if self.decimal == "comma" else ".",
            ),
        )
        labels = [list(map(tidy, table[names[n]].to_pylist())) for n in self.text]
        batches = table.select(range(len(self.text), len(types))).to_batches()
        parts = [np.asarray(batch.to_tensor(null_to_nan=True)) for batch in batches]
        return labels, parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, len(self.numbers))), *parts])

    def _parse_cell_by_cell(self, before: int, data: bytes) -> _Block:
        """For what the fast reader rejects: accept what is only untidy, and point at what is wrong."""
        rows = data_rows(io.StringIO(data.decode(), newline=None), self.layout, self.path, before)
        distinct = dict.fromkeys(cells[n] for cells in rows.values() for n in self.numbers)
        decimal = self.decimal or shown_decimal(distinct) or assumed_decimal(distinct, self.layout.delimiter, self.path)
        numbers = {cell: read_number(cell, decimal) for cell in distinct}
        kept, values = [], []
        for line, cells in rows.items():
            row = [numbers[cells[n]] for n in self.numbers]
            if None not in row:
                kept.append(cells)
                values.append(row)
            elif cells[self.text[0]] or any(value is not None and not np.isnan(value) for value in row):  # not units
                position = self.numbers[row.index(None)]
                raise InputError(
                    f"{self.path}, line {line}, column {self.layout.header[position]}: '{cells[position][:60]}' is "
                    f"not a number with a decimal {decimal}. Correct it, or leave the cell empty; a row that "
                    "describes the samples belongs in the clinical table."
                )
        return [[cells[n] for cells in kept] for n in self.text], np.array(values, float).reshape(-1, len(self.numbers))
