"""Dates in clinical columns, as numbers of days."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.errors import InputError

type _Column = pd.Series[Any]
# Three numbers or words, before any time of day. What they mean is left to pandas.
_DATE_FIELDS = r"^(\d++|[a-z]{3})([-/. ]*)(\d++|[a-z]{3})[-/., ]*(\d++)(?:[ t].*)?$"
_LAST_SHORT_YEAR = 2050  # 51 is 1951, where pandas would say 2051


def days_between(start: _Column, end: _Column, cohort: str) -> "pd.Series[float]":
    if all(_are_serial_dates(column) for column in (start, end)):
        return parse_numbers(end)[0] - parse_numbers(start)[0]
    first, last = read_dates([start, end], cohort)
    return last - first


def read_dates(columns: list[_Column], cohort: str) -> "list[pd.Series[float]]":
    """All are read in one convention. 03/04/2010 is refused unless another date shows which that is."""
    cells = pd.concat(list(map(as_labels, columns)), keys=[column.name for column in columns])
    best, other = sorted(_date_readings(cells), key=lambda days: -days.count())
    if len(wrong := cells[cells.notna() & best.isna()]):
        problem = "is not a date in the form of the others, or is out of range"
    elif other.count() == cells.count() and len(wrong := cells[(best - other).abs() > 0]):
        problem = "could have the day or the month first"
    else:
        return [pd.Series(days, columns[0].index) for days in np.split(best.to_numpy(), len(columns))]
    column, sample = wrong.index[0]
    raise InputError(
        f"Column {column!r} of {cohort}, sample {sample}: '{wrong.iloc[0]}' {problem}. Write dates as 2010-03-25."
    )


def in_time_order(column: _Column) -> "pd.Series[float]":
    """Numbers that sort as the dates, months or quarters do. NaN for a cell that is none of those."""
    numbers, text = parse_numbers(column)
    if len(text) < numbers.count():
        return numbers
    labels = as_labels(column)
    # Either convention will do if both fit: a few dates out of order only blur the edge of a period.
    best = max(_date_readings(labels), key=pd.Series.count)
    if best.count() < labels.count():
        others = pd.to_datetime(labels, format="mixed", errors="coerce", utc=True).rank(method="dense")
        best = max([best, _date_readings("1-" + labels)[0], others], key=pd.Series.count)
    return best


def _are_serial_dates(column: "pd.Series[Any]") -> bool:
    """Spreadsheets count days from 1900, and R from 1970. A year by itself is neither."""
    values, text = parse_numbers(column)
    return text.empty and bool(values.dropna().between(3000, 80_000).all())


def _date_readings(cells: _Column) -> "list[pd.Series[float]]":
    """Day numbers with the day first, and with the month first.

    The formats are given, since pandas' own inference swaps day and month cell by cell, and makes up a missing day.
    """
    text = cells.fillna("").str.lower().str.replace(r"(?<=[a-z]{3})[a-z]+", "", regex=True)  # Sept is Sep
    fields = text.str.replace(r"^(\d{4})(\d\d)(\d\d)", r"\1-\2-\3", regex=True).str.extract(_DATE_FIELDS).fillna("")
    plain = fields[0] + " " + fields[2] + " " + fields[3]
    certain = _day_numbers(plain, "%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
    day_first, month_first = _day_numbers(plain, "%d %m %Y", "%d %m %y"), _day_numbers(plain, "%m %d %Y", "%m %d %y")
    dotted = fields[1].str.startswith(".")  # where dates have dots, the day comes first
    return [certain.fillna(day_first), certain.fillna(day_first.where(dotted, month_first))]


def _day_numbers(texts: "pd.Series[str]", *formats: str) -> "pd.Series[float]":
    """By the first format that fits, and NaN if none does."""
    days = pd.Series(np.nan, texts.index)
    for form in formats:
        dates = pd.to_datetime(texts, format=form, errors="coerce")
        if form.endswith("%y"):
            dates = dates.mask(dates.dt.year > _LAST_SHORT_YEAR, dates - pd.DateOffset(years=100))
        days = days.fillna(pd.Series(pd.DatetimeIndex(dates).to_julian_date(), texts.index))
    return days
