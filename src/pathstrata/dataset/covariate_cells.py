"""What the cells of a covariate mean: a measurement, a stage, a category, or a code for "unknown"."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.measurements import (
    MOST_LEVELS,
    MOST_NUMBERED_LEVELS,
    is_measurement,
    named_cells,
    refuse_cells,
    require_possible_ages,
    with_units_and_bounds,
)
from pathstrata.data.spelling import words_of
from pathstrata.data.stages import is_named_as_steps, may_be_a_step, read_steps
from pathstrata.data.unknowns import AGE, known_labels
from pathstrata.dataset.columns import handling
from pathstrata.errors import InputError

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
    refuse_cells(name, cohort, written[np.isinf(numbers)], "no finite number")
    if len(text):
        numbers, text = with_units_and_bounds(numbers, text)
    elif _are_labels(numbers.dropna().rename(name)):
        labels = as_labels(numbers)
        return Cells(labels, written[written.notna() & labels.isna()])
    if text.empty or is_measurement(numbers, text):
        refuse_cells(name, cohort, text, "no number, among numbers")
        values = numbers
        require_possible_ages(name, cohort, written, values)
        refuse_cells(name, cohort, written[_stray_negatives(values)], "a negative number far from all the others")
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


def _stray_negatives(values: "pd.Series[float]") -> "pd.Series[bool]":
    """In a column that is otherwise an amount, such as a size."""
    low, high = values.quantile([0.25, 0.75]) if values.count() >= _ENOUGH_TO_JUDGE else (np.nan, np.nan)
    is_amount = high > low and (values < 0).sum() <= 2 and (values[values < 0] < low - high).all()
    return (values < 0) & bool(is_amount)
