"""Where the header of a delimited table is, and how its cells and numbers are written."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathstrata.data.cells import unguard_formula
from pathstrata.errors import InputError, listing
from pathstrata.io.files import open_text

_LINES_EXAMINED = 100
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)
_EITHER_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    skipped: int  # lines before the first row of data
    rows: list[list[str]]  # the first rows of data


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def split_rows(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line number and trimmed cells of each row that is not empty."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [unguard_formula(cell.strip()) for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for an unclosed quote above it.") from None


def find_layout(path: Path) -> Layout:
    """Examine the first lines. Titles, comments and empty rows above the header are passed over."""
    with open_text(path) as stream:
        lines = list(islice(stream, _LINES_EXAMINED))
    delimiter = find_delimiter(lines)
    rows = list(split_rows(lines, delimiter, path))
    width = Counter(len(cells) for _, cells in rows[::-1]).most_common(1)[0][0] if rows else 0
    start = next((n for n, (_, cells) in enumerate(rows) if _is_header(cells, width)), None)
    if start is not None:
        # cBioPortal puts four commented rows of full width above the header; Xena comments the header itself.
        comments = next((n for n, (_, cells) in enumerate(rows[start:]) if not cells[0].startswith("#")), 0)
        start += comments if comments > 1 else 0
    if start is None or width < 2 or start + 1 >= len(rows):
        raise InputError(
            f"{path} is not a table with a header and rows of data. Separate its columns with tabs, "
            "commas or semicolons."
        )
    line, header = rows[start]
    if len(header) == width - 1:  # R writes no name above the row names; some programs end each row with a delimiter
        trailing = not any(cells[-1] for _, cells in rows[start + 1 :])
        header = [*header, ""] if trailing else ["", *header]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(
            f"{path}, line {line}: several columns are called {listing(repeated)}. Rename or remove the repeats."
        )
    return Layout(delimiter, header, line, [cells for _, cells in rows[start + 1 :]])


def find_delimiter(lines: list[str]) -> str:
    """Tab or semicolon if most lines have one, since commas also stand in numbers and text."""
    filled = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip() and not line.startswith("#")]
    counts = {mark: sum(mark in line for line in filled) for mark in "\t;,"}
    return next(mark for mark, count in counts.items() if count >= 0.7 * max(counts.values()))


def uses_decimal_comma(cells: Iterable[str], path: Path, delimiter: str) -> bool:
    """Whether the commas in these numbers are decimal marks. 1,234 alone could be either, and is refused."""
    with_comma = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    if with_comma and delimiter != ";" and all(_EITHER_COMMA.fullmatch(cell) for cell in with_comma):
        raise InputError(
            f"{path}: the comma in '{with_comma[0]}' could mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    return bool(with_comma)


def _is_header(cells: list[str], width: int) -> bool:
    # A title is one cell, which a spreadsheet pads to the table's width.
    filled = sum(map(bool, cells))
    if width == 2:
        return len(cells) <= 2 and (filled == 2 or not cells[0])
    return len(cells) >= width - 1 and filled >= 2
