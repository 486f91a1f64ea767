"""CEL files in their three forms: text (version 3), binary (version 4) and Command Console."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pathstrata.affy.vendor_files import Cursor, cell_numbers, setting, text_columns
from pathstrata.arrays import Floats

_TEXT, _BINARY, _CONSOLE = b"[CEL]", b"\x40\0\0\0\x04\0\0\0", b"\x3b\x01"
_BRIGHTEST = 65536  # scanners have 16 bits


@dataclass(frozen=True)
class Header:
    chip: str
    columns: int
    rows: int


def parse_header(data: bytes) -> Header:
    """The header, from the first bytes of a file."""
    if data.startswith(_TEXT):
        return _text_header(data)
    if data.startswith(_BINARY):
        return _text_header(Cursor(data, "<", 20).string())
    if data.startswith(_CONSOLE):
        return _console_header(data)
    raise ValueError("it starts like none of the three forms of CEL file" if data else "it is empty")


def parse_intensities(data: bytes) -> Floats:
    """The mean intensity of each cell, where cell = x + columns * y."""
    header = parse_header(data)
    if data.startswith(_TEXT):
        values = _text_intensities(data, header)
    else:
        values = _binary_intensities(data) if data.startswith(_BINARY) else _console_intensities(data)
    if len(values) != header.columns * header.rows:
        raise ValueError(f"it has {len(values):,} cells for a grid of {header.columns} x {header.rows}")
    if len(wrong := np.flatnonzero(~((values >= 0) & (values <= _BRIGHTEST)))):
        y, x = divmod(wrong[0], header.columns)
        raise ValueError(f"the cell at x = {x}, y = {y} has the intensity {values[wrong[0]]:g}")
    # No scanned cell is wholly dark, so these are bytes that were never written.
    if (dark := np.mean(values == 0)) > 0.01:
        raise ValueError(f"{dark:.0%} of its cells have the intensity 0")
    return values.astype(np.float64, copy=False)


def _text_header(text: bytes) -> Header:
    names = [word for word in re.split("[ \x14]", setting(text, "DatHeader")) if word.endswith(".1sq")]
    if not names:
        raise ValueError("its DatHeader line names no chip type")
    return Header(names[0].removesuffix(".1sq"), int(setting(text, "Cols")), int(setting(text, "Rows")))


def _text_intensities(data: bytes, header: Header) -> Floats:
    title = re.search(rb"\[INTENSITY\].*?CellHeader=([^\r\n]*)\s*\n", data, re.DOTALL)
    if title is None:
        raise ValueError("it has no [INTENSITY] section")
    end = data.find(b"[", title.end())
    lines: bytes | memoryview = memoryview(data)[title.end() : end if end > 0 else None]
    if b"\t" not in bytes(lines[:100]):
        lines = b"\n".join(b"\t".join(line.split()) for line in bytes(lines).splitlines())
    table = text_columns(lines, title[1].decode().split(), {"X": pa.int32(), "Y": pa.int32(), "MEAN": pa.float64()})
    if len(table) != header.columns * header.rows:
        raise ValueError(f"it lists {len(table):,} of {header.columns * header.rows:,} cells")
    values = np.full(len(table), np.nan)
    x, y, mean = (column.to_numpy() for column in table.columns)
    values[cell_numbers(x, y, header.columns, header.rows)] = mean
    return values


def _binary_intensities(data: bytes) -> Floats:
    cursor = Cursor(data, "<", 16)
    cells = cursor.count()
    for _ in ("header", "algorithm", "algorithm parameters"):
        cursor.string()
    cursor.take(16)
    return cursor.records([("mean", "<f4"), ("sd", "<f4"), ("pixels", "<i2")], cells)["mean"]


def _console_header(data: bytes) -> Header:
    cursor = Cursor(data, ">", 10)
    if (kind := cursor.string()) != b"affymetrix-calvin-intensity":
        raise ValueError(f"it is a Command Console file of the kind {kind[:60].decode('latin-1')!r}")
    cursor.string()  # the file's id, then its date and locale
    cursor.wide_string()
    cursor.wide_string()
    values = _console_parameters(cursor)
    columns, rows = (Cursor(values[f"affymetrix-cel-{side}"], ">").count() for side in ("cols", "rows"))
    return Header(values["affymetrix-array-type"].decode("utf-16-be").partition("\0")[0], columns, rows)


def _console_parameters(cursor: Cursor) -> dict[str, bytes]:
    entries = [(cursor.wide_string(), cursor.string(), cursor.wide_string()) for _ in range(cursor.count())]
    return {name: value for name, value, _ in entries}


def _console_intensities(data: bytes) -> Floats:
    group = Cursor(data, ">", Cursor(data, ">", 6).count())
    _, position, count = group.fields("III")
    intensities = None
    for _ in range(count):
        cursor = Cursor(data, ">", position)
        start, position = cursor.fields("II")
        name = cursor.wide_string()
        _console_parameters(cursor)
        columns = []  # the type and size of each
        for _ in range(cursor.count()):
            cursor.wide_string()
            columns.append(cursor.fields("bI"))
        # Every data set is taken, so that a file that was cut short after the intensities is noticed too.
        values = Cursor(data, ">", start).take(cursor.count() * sum(size for _, size in columns))
        if name == "Intensity" and columns == [(6, 4)]:
            intensities = np.frombuffer(values, ">f4")
    if intensities is None:
        raise ValueError("it has no intensities")
    return intensities
