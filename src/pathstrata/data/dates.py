"""Follow-up from a start date and an end date."""

import re
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.errors import InputError

_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[ T].*)?")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)(?:[ T].*)?")
_NAMED_MONTH = re.compile(r"(?:(\d\d?)[-/. ]*([a-z]{3,})|([a-z]{3,})[-/. ]*(\d\d?))[-/., ]+(\d{4}|\d\d)(?: .*)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def days_between(start: "pd.Series[Any]", end: "pd.Series[Any]", cohort: str) -> "pd.Series[float]":
    """Both columns are read in one convention. 03/04/2010 is refused unless another date shows which that is."""
    if all(_are_serial_dates(column) for column in (start, end)):
        return parse_numbers(end)[0] - parse_numbers(start)[0]
    cells = pd.concat([as_labels(start), as_labels(end)], keys=[start.name, end.name])
    readings = [
        cells.map({cell: _day(cell, day_first) for cell in cells.dropna()}).astype(float) for day_first in (True, False)
    ]
    readings.sort(key=lambda days: -days.count())
    if len(wrong := cells[cells.notna() & readings[0].isna()]):
        problem = "is not a date in the form of the others"
    elif readings[1].count() == cells.count() and len(wrong := cells[(readings[0] - readings[1]).abs() > 0]):
        problem = "could have the day or the month first"
    else:
        days = readings[0].to_numpy()
        return pd.Series(days[len(start) :] - days[: len(start)], start.index)
    column, sample = wrong.index[0]
    raise InputError(
        f"Column {column!r} of {cohort}, sample {sample}: '{wrong.iloc[0]}' {problem}. Write dates as 2010-03-25."
    )


def _are_serial_dates(column: "pd.Series[Any]") -> bool:
    """Spreadsheets count days from 1900, and R from 1970. A year by itself is neither."""
    values, text = parse_numbers(column)
    return text.empty and bool(values.dropna().between(3000, 80_000).all())


def _day(cell: str, day_first: bool) -> float:
    text = cell.lower().replace("t", " ") if cell[:4].isdecimal() else cell.lower()
    try:
        if parts := _YEAR_FIRST.fullmatch(text):
            year, month, day = parts[1], int(parts[3]), parts[4]
        elif parts := _YEAR_LAST.fullmatch(text):
            day, number = parts.group(1, 3) if day_first or parts[2] == "." else parts.group(3, 1)
            year, month = parts[4], int(number)
        elif parts := _NAMED_MONTH.fullmatch(text):
            year, month, day = parts[5], _MONTHS.index((parts[2] or parts[3])[:3]) + 1, parts[1] or parts[4]
        else:
            return np.nan
        century = 0 if len(year) == 4 else 1900 if int(year) > 50 else 2000
        return date(century + int(year), month, int(day)).toordinal()
    except ValueError:
        return np.nan
