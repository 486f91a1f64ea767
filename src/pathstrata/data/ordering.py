"""Which cells lie above a limit: numbers, stages and grades, or dates.

A cell is a span, so that `>89`, `50-59` and stage III (which holds IIIA to IIIC) are placed only where that is certain.
"""

import math
import re
from typing import Any, NamedTuple

import pandas as pd

from pathstrata.data.cells import NO_NUMBER, as_labels, has_value
from pathstrata.data.dates import read_dates
from pathstrata.data.stages import read_step
from pathstrata.data.unknowns import known_labels
from pathstrata.errors import InputError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"([<>]=?)? ?({_NUMBER})(?:(\+)| ?(?:-|to) ?({_NUMBER}))? ?(%|[a-z]+(?: old)?)?")
_UNITS = re.compile(r"%|y|yrs?|years?( old)?|months?|weeks?|days?|[cm]m|kg")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _Span(NamedTuple):
    """From `low` up to but without `high`; NaN for "cannot be assessed". `unit` is such as years, or the T of T2."""

    low: float
    high: float
    unit: str = ""


def compare(column: "pd.Series[Any]", operator: str, limit: str, cohort: str) -> "pd.Series[float]":
    """1 where the cell is `<`, `<=`, `>` or `>=` the limit, 0 where not, and NaN where it is missing."""
    labels = known_labels(column).mask(has_value(column, limit), as_labels(column))
    labels = labels.mask(labels.map(lambda label: str(label).lower() in NO_NUMBER).astype(bool))
    subject = f"Column {column.name!r} of {cohort}"
    if _ISO_DATE.fullmatch(limit):
        cells, edge = _dates(labels, limit, cohort)
    else:
        cells, edge = _numbers_or_steps(sorted(labels.dropna().unique()), limit, subject)
    boundary = edge.low if operator in ("<", ">=") else edge.high
    if across := [label for label, span in cells.items() if span.low < boundary < span.high]:
        raise InputError(
            f"{subject} holds '{across[0]}', which may or may not be {operator} {limit}. Choose a limit that does not "
            "divide that value, or name the values wanted with =."
        )
    known = {label: span for label, span in cells.items() if not math.isnan(span.low)}
    return labels.map({x: (span.low >= boundary) == (">" in operator) for x, span in known.items()}).astype(float)


def _numbers_or_steps(labels: list[str], limit: str, subject: str) -> tuple[dict[str, _Span], _Span]:
    # Among whole numbers, >89 begins at 90.
    whole = not any("." in label for label in labels)
    # 1+ beside 2+ or 3+ is a score of staining, and not "1 or more".
    scores = {text: found[1] for text in (*labels, limit) if (found := re.fullmatch(r"([0-3]) ?\+?", text))}
    are_scores = len(scores) == len({*labels, limit}) and len({scores[x] for x in labels} - {"0"}) > 1
    numbers = {text: _quantity(scores[text] if are_scores else text, whole) for text in (*labels, limit)}
    steps = {text: _steps(text) for text in numbers}
    readings = [spans for spans in (numbers, steps) if (edge := spans[limit]) and math.isfinite(edge.high - edge.low)]
    if not readings:
        raise InputError(
            f"{limit!r} is no limit to compare with. Give one number (49.5), stage or grade (III), or date "
            "(2010-03-25), and each further condition by itself. For other text, use = or !=."
        )
    spans = min(readings, key=lambda spans: list(spans.values()).count(None))
    if unread := [label for label in labels if spans[label] is None]:
        raise InputError(
            f"{subject} holds '{unread[0]}', which cannot be put in order with {limit}. Correct or empty such cells, "
            "or name the values wanted with =. Dates are compared with a limit such as 2010-03-25."
        )
    read = {text: span for text, span in spans.items() if span}
    if len(units := {span.unit: text for text, span in read.items() if span.unit}) > 1:
        first, second, *_ = units.values()
        raise InputError(f"{subject}: '{first}' and '{second}' are not on one scale. Name the values wanted with =.")
    return {label: read[label] for label in labels}, read[limit]


def _quantity(text: str, whole: bool) -> _Span | None:
    plain = text.lower().translate({0x2212: "-", 0x2013: "-", 0x2264: "<=", 0x2265: ">="})
    if not (found := _QUANTITY.fullmatch(plain)) or (found[5] and not _UNITS.fullmatch(found[5])):
        return None
    sign, first, unit = ">=" if found[3] else found[1], float(found[2]), (found[5] or "")[:2].replace("yr", "ye")
    last = float(found[4] or first)
    if last < first:
        return None
    after = math.nextafter(last, math.inf)
    spans = {
        None: (first, after),
        "<": (-math.inf, math.nextafter(first - 1, math.inf) if whole else first),
        "<=": (-math.inf, after),
        ">": (first + 1 if whole else after, math.inf),
        ">=": (first, math.inf),
    }
    return _Span(*spans[sign], "ye" if unit == "y" else unit)


def _steps(text: str) -> _Span | None:
    return _Span(step.low, step.high, step.scale) if (step := read_step(text)) else None


def _dates(labels: "pd.Series[Any]", limit: str, cohort: str) -> tuple[dict[str, _Span], _Span]:
    try:
        day = pd.Timestamp(limit).to_julian_date()
    except ValueError:
        raise InputError(f"{limit} is not a date. Write it as year, month and day: 2010-03-25.") from None
    known = labels.dropna()
    days = read_dates([known], cohort)[0] if len(known) else known
    return {label: _Span(own, own + 1) for label, own in zip(known, days, strict=True)}, _Span(day, day + 1)
