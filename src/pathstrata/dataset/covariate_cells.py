"""What the cells of a covariate mean: a measurement, a stage, a category, or a code for "unknown"."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.spelling import words_of
from pathstrata.data.stages import is_named_as_steps, may_be_a_step, read_steps
from pathstrata.data.unknowns import AGE, NUMBER_CODE, known_labels
from pathstrata.dataset.columns import handling
from pathstrata.errors import InputError, listing

MOST_LEVELS = 20
MOST_NUMBERED_LEVELS = 10
_OLDEST = 125
_ENOUGH_TO_JUDGE = 30  # values, of what a column can hold
_PER_LABEL = 5  # samples, on average
_UNCLASSIFIED = re.compile(r"(un|not |cannot be )classifi(ed|able)", re.IGNORECASE)
_LABEL_NAME = re.compile(
    r"\b(id|code|\w*clust(er)?|(sub)?(type|group|class)|category|histology|morphology|region|ward|surgeon|race|ethnicity"
    r"|location|arm|regimen)$"
)
_AMOUNT_NAME = re.compile(
    r"\b(age|size|\w*nodes?|count|number of|score|index|length|depth|dose|cycles|distance|volume|weight|percent"
    r"|pct|reads|time|stay|(hour|day|week|month|year)s?|[cm]m)\b"
)
_IF_MONTHS = " If the ages are in months or days, say so in the name of the column, as in age_months."
_NUMBER = re.compile(
    r"(?P<sign>[<>≤≥]=?|over|above|under|below)? ?(?P<number>[-+]?\d+(?:\.\d+)?) ?\+? ?"
    r"(?P<unit>y|yrs?|years?(?: old)?|%|[cm]m|kg)? ?(?:(?:or|and|&) (?:older|over|above|more|younger|under|less))?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Cells:
    """One cohort's column. `values` are floats, or else labels; `unknown` are the cells that were taken as missing."""

    values: "pd.Series[Any]"
    unknown: "pd.Series[Any]"

    @property
    def are_numbers(self) -> bool:
        return self.values.dtype == float


def read_cells(name: str, column: "pd.Series[Any]", cohort: str) -> Cells:
    """A value that cannot be, and is no usual code for unknown, is refused."""
    written = as_labels(column)
    labels = known_labels(column.rename(name))
    # It may be set against a class, but as a level it would hide a subtype that the genes then tell.
    labels = labels.mask(labels.isin([x for x in labels.dropna().unique() if _UNCLASSIFIED.fullmatch(x)]))
    _require_steps(name, cohort, labels)
    numbers, text = parse_numbers(column.where(labels.notna()) if pd.api.types.is_numeric_dtype(column) else labels)
    _refuse(name, cohort, written[np.isinf(numbers)], "no finite number")
    if len(text):
        numbers, text = _with_units_and_bounds(numbers, text)
    elif _are_labels(numbers.dropna().rename(name)):
        labels = as_labels(numbers)
        return Cells(labels, written[written.notna() & labels.isna()])
    if text.empty or _is_measurement(numbers, text):
        _refuse(name, cohort, text, "no number, among numbers")
        values = numbers
        if AGE.search(name):
            _refuse(name, cohort, written[_impossible_ages(name, values)], "no possible age", _IF_MONTHS)
        _refuse(name, cohort, written[_stray_negatives(values)], "a negative number far from all the others")
    else:
        values = labels
    return Cells(values, written[written.notna() & values.isna()])


def _require_steps(name: str, cohort: str, labels: "pd.Series[Any]") -> None:
    """As a level, a code for unknown would hide the stage that the genes then tell. Left out, a real stage is lost."""
    steps = read_steps(labels)
    if is_named_as_steps(name) and len(steps) > 1 and labels.isin(steps).sum() > labels.count() / 2:
        odd = [label for label in labels.dropna().unique() if not may_be_a_step(label)]
        if odd:
            raise InputError(
                f"Column {name!r} of {cohort} has what may be a stage or grade, or a code for unknown: "
                f"{named_cells(labels[labels.isin(odd)])}. Write it as the others are written, or leave the cell empty."
            )


def _are_labels(numbers: "pd.Series[float]") -> bool:
    """Whether they number sites, plates or kinds, so that no curve through them means anything."""
    name, distinct = " ".join(words_of(str(numbers.name))), np.unique(numbers)
    if len(distinct) < 3 or (distinct % 1).any() or _AMOUNT_NAME.search(name) or AGE.search(str(numbers.name)):
        return False
    if _LABEL_NAME.search(name) or (role := handling(numbers)) == "processing":
        return len(distinct) <= max(MOST_LEVELS, len(numbers) / 2)
    # Categories also fit an amount that runs from 1 without a gap, while a curve does not fit labels.
    is_numbering = distinct[0] == 1 and distinct[-1] == len(distinct) <= len(numbers) / _PER_LABEL
    return bool(is_numbering and role != "time" and MOST_NUMBERED_LEVELS < len(distinct) <= MOST_LEVELS)


def _is_measurement(numbers: "pd.Series[float]", text: "pd.Series[Any]") -> bool:
    ordinary = [number for number in numbers.dropna().unique() if not NUMBER_CODE.fullmatch(f"{number:g}")]
    many = len(ordinary) > MOST_NUMBERED_LEVELS or max(ordinary, default=0) > MOST_LEVELS
    return many and numbers.count() > len(text)


def _with_units_and_bounds(
    numbers: "pd.Series[float]", text: "pd.Series[Any]"
) -> "tuple[pd.Series[float], pd.Series[Any]]":
    """`65 years` is 65, unless other cells have another unit. `>89` is 90, unless the cells are groups such as <60."""
    found = {label: parts for label in text.unique() if (parts := _NUMBER.fullmatch(label))}
    if len({parts["unit"][0].lower() for parts in found.values() if parts["unit"]}) > 1:
        return numbers, text
    values = {
        label: float(parts["number"]) + ((parts["sign"] or "").lower() in (">", "over", "above") and "." not in label)
        for label, parts in found.items()
    }
    exact = [label for label, parts in found.items() if not parts["sign"] and label.endswith(parts["unit"] or "\0")]
    for wanted in (exact, list(found)):
        numbers, text = numbers.fillna(text[text.isin(wanted)].map(values).astype(float)), text[~text.isin(wanted)]
        if not _is_measurement(numbers, text):
            break
    return numbers, text


def _impossible_ages(name: str, ages: "pd.Series[float]") -> "pd.Series[bool]":
    """Ages in days or months are mostly above any in years. Many are negative if they are centred, or count back."""
    if (ages < 0).sum() > 0.2 * ages.count():
        return ages > np.inf
    in_years = not re.search("day|week|month", name, re.IGNORECASE) and (ages > _OLDEST).mean() < 0.1
    return (ages < 0) | (ages > (_OLDEST if in_years else _OLDEST * 366))


def _stray_negatives(values: "pd.Series[float]") -> "pd.Series[bool]":
    """In a column that is otherwise an amount, such as a size."""
    low, high = values.quantile([0.25, 0.75]) if values.count() >= _ENOUGH_TO_JUDGE else (np.nan, np.nan)
    is_amount = high > low and (values < 0).sum() <= 2 and (values[values < 0] < low - high).all()
    return (values < 0) & bool(is_amount)


def _refuse(name: str, cohort: str, cells: "pd.Series[Any]", what: str, hint: str = "") -> None:
    if len(cells):
        raise InputError(
            f"Column {name!r} of {cohort} has {what}: {named_cells(cells)}. Put the right number there, or leave "
            f"the cell empty.{hint}"
        )


def named_cells(cells: "pd.Series[Any]") -> str:
    return "; ".join(
        f"{'samples' if len(own) > 1 else 'sample'} {listing(own.index)} {'have' if len(own) > 1 else 'has'} '{value}'"
        for value, own in list(cells.groupby(cells.to_numpy(), sort=False))[:8]
    )
