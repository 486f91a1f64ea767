"""Survival endpoints, read from a clinical table."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, has_value, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.outcomes import Endpoint
from pathstrata.errors import InputError, listing

_PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
_EVENT_WORDS = {
    "1",
    "true",
    "t",
    "yes",
    "y",
    "dead",
    "deceased",
    "died",
    "death",
    "event",
    "relapse",
    "relapsed",
}
_CENSORED_WORDS = {"0", "false", "f", "no", "n", "alive", "living", "censored"}


def find_endpoint(cohort: Cohort, name: str, event_value: object = None) -> Endpoint | None:
    """Read `os` from the columns `os_<unit>` and `os_event`, or `TIME:EVENT` from those two. None if absent."""
    if ":" in name:
        time, event = map(cohort.find_column, name.split(":", 1))
    else:
        columns = (cohort.find_column(f"{name}_{unit}") for unit in [*_PER_YEAR, "time"])
        time = next((column for column in columns if column is not None), None)
        event = cohort.find_column(f"{name}_event")
    if time is None or event is None:
        return None
    times, events = _times(time, cohort.name), _events(event, event_value, cohort.name)
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(time.name)).lower())
    units = [unit for unit in _PER_YEAR if unit in words or unit[:-1] in words]
    if len(units) == 1:
        times = (times / _PER_YEAR[units[0]]).round(12)  # equal times in two units stay tied
    known = times.notna() & events.notna()
    return Endpoint(name, times.where(known).to_numpy(), events.where(known).to_numpy(), len(units) == 1)


def read_endpoint(cohort: Cohort, name: str, event_value: object = None) -> Endpoint:
    """`find_endpoint`, for an endpoint that must be there."""
    endpoint = find_endpoint(cohort, name, event_value)
    if endpoint is None:
        needed = (
            " and ".join(name.split(":", 1)) if ":" in name else f"{name}_days (or _months, _years) and {name}_event"
        )
        raise InputError(
            f"{cohort.name} lacks the endpoint {name!r}, which needs the clinical columns {needed}. "
            f"--survival TIME:EVENT names any two columns. {cohort.column_hint()}"
        )
    return endpoint


def _times(column: "pd.Series[Any]", cohort: str) -> "pd.Series[float]":
    times, text = parse_numbers(column)
    wrong = text if len(text) else column[(times < 0) | np.isinf(times)]
    if len(wrong):
        raise InputError(
            f"Column {column.name!r} of {cohort} must hold times of 0 or more, but sample {wrong.index[0]} has "
            f"'{wrong.iloc[0]}'. Correct that cell, or leave it empty."
        )
    return times


def _events(column: "pd.Series[Any]", event_value: object, cohort: str) -> "pd.Series[float]":
    labels = as_labels(column)
    labels = labels.mask(labels.isin(["?"] if "+" in set(labels) else ["?", "-"]))
    values = sorted(labels.dropna().unique())
    if event_value is not None:
        is_event = has_value(labels, event_value)
        if values and not is_event.any():
            raise InputError(
                f"Column {column.name!r} of {cohort} never holds the event value {event_value!r}. "
                f"Give --event-value one of: {listing(values)}."
            )
        return is_event.astype(float).where(labels.notna())
    # cBioPortal writes 1:DECEASED, and spreadsheets 1.0.
    words = {value: re.sub(r"(?<=^[01])(:.*|\.0+)", "", value.lower()) for value in values}
    if not set(words.values()) <= _EVENT_WORDS | _CENSORED_WORDS:
        raise InputError(
            f"Column {column.name!r} of {cohort} holds {listing(values)}, so it is not clear which value is the "
            "event. Say which with --event-value; all others then count as censored."
        )
    return labels.map({value: float(word in _EVENT_WORDS) for value, word in words.items()}).astype(float)
