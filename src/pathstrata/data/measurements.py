"""The numbers in a clinical column, where some are written as `65 years` or `>89`, and some cannot be."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.unknowns import AGE, NUMBER_CODE
from pathstrata.errors import InputError, listing

MOST_LEVELS = 20
MOST_NUMBERED_LEVELS = 10
_OLDEST = 125
_IF_MONTHS = " If the ages are in months or days, say so in the name of the column, as in age_months."
_NUMBER = re.compile(
    r"(?P<sign>[<>≤≥]=?|over|above|under|below)? ?(?P<number>[-+]?\d+(?:\.\d+)?) ?\+? ?"
    r"(?P<unit>y|yrs?|years?(?: old)?|%|[cm]m|kg)? ?(?:(?:or|and|&) (?:older|over|above|more|younger|under|less))?",
    re.IGNORECASE,
)


def is_measurement(numbers: "pd.Series[float]", text: "pd.Series[Any]") -> bool:
    ordinary = [number for number in numbers.dropna().unique() if not NUMBER_CODE.fullmatch(f"{number:g}")]
    many = len(ordinary) > MOST_NUMBERED_LEVELS or max(ordinary, default=0) > MOST_LEVELS
    return many and numbers.count() > len(text)


def with_units_and_bounds(
    numbers: "pd.Series[float]", text: "pd.Series[Any]"
) -> "tuple[pd.Series[float], pd.Series[Any]]":
    """`65 years` is 65, unless other cells have another unit. `>89` is 90, unless the cells are groups such as <60."""
    found = {label: parts for label in text.unique() if (parts := _NUMBER.fullmatch(label))}
    if len(set(map(written_unit, found)) - {""}) > 1:
        return numbers, text
    values = {
        label: float(parts["number"]) + ((parts["sign"] or "").lower() in (">", "over", "above") and "." not in label)
        for label, parts in found.items()
    }
    exact = [label for label, parts in found.items() if not parts["sign"] and label.endswith(parts["unit"] or "\0")]
    for wanted in (exact, list(found)):
        numbers, text = numbers.fillna(text[text.isin(wanted)].map(values).astype(float)), text[~text.isin(wanted)]
        if not is_measurement(numbers, text):
            break
    return numbers, text


def _impossible_ages(name: str, ages: "pd.Series[float]") -> "pd.Series[bool]":
    """Ages in days or months are mostly above any in years. Many are negative if they are centred, or count back."""
    if (ages < 0).sum() > 0.2 * ages.count():
        return ages > np.inf
    in_years = not re.search("day|week|month", name, re.IGNORECASE) and (ages > _OLDEST).mean() < 0.1
    return (ages < 0) | (ages > (_OLDEST if in_years else _OLDEST * 366))


def require_possible_ages(name: str, cohort: str, written: "pd.Series[Any]", values: "pd.Series[float]") -> None:
    if AGE.search(name):
        refuse_cells(name, cohort, written[_impossible_ages(name, values)], "no possible age", _IF_MONTHS)


def refuse_cells(name: str, cohort: str, cells: "pd.Series[Any]", what: str, hint: str = "") -> None:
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


def written_unit(label: str) -> str:
    """Such as mm, or y for years; empty if the cell has none."""
    unit = (parts["unit"] or "").lower() if (parts := _NUMBER.fullmatch(label)) else ""
    return "y" if unit.startswith("y") else unit
