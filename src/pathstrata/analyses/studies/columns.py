"""A cohort's own clinical columns and codes, under the names that the whole study uses."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pathstrata.analyses.studies.entries import CohortEntry, ColumnEntry, EndpointEntry
from pathstrata.analyses.studies.mistakes import Mistakes
from pathstrata.data.cells import as_labels, has_value
from pathstrata.data.cohort import Cohort, require_values
from pathstrata.data.endpoints import endpoint_columns, read_endpoint, read_events
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing


def recoded_column(cohort: Cohort, label: str, entry: ColumnEntry) -> "pd.Series[Any]":
    source = entry.source or label
    cells = cohort.column(source)
    if not entry.values:
        return cells
    require_values([cohort], source, [value for values in entry.values.values() for value in values])
    recoded, taken = as_labels(cells), pd.Series(False, cells.index)
    for new, values in entry.values.items():
        matches = _has_any(cells, values)
        if (twice := matches & taken).any():
            raise InputError(f"{listing(as_labels(cells)[twice].unique())} is given two labels. Keep one.")
        recoded, taken = recoded.mask(matches, new), taken | matches
    return recoded


def with_columns(cohort: Cohort, columns: Mapping[str, "pd.Series[Any]"]) -> Cohort:
    """A new column replaces any of the same name, whatever its case and punctuation."""
    replaced = [name for name in cohort.clinical.columns if plain_name(name) in map(plain_name, columns)]
    return cohort.with_clinical(pd.concat([cohort.clinical.drop(columns=replaced), pd.DataFrame(columns)], axis=1))


def has_columns(cohort: Cohort, entry: EndpointEntry, key: tuple[str, ...], mistakes: Mistakes) -> bool:
    before = len(mistakes.found)
    for part, column in entry.options("time", "start", "end", "event").items():
        if column is not None:
            with mistakes.at(*key, part):
                cohort.column(column)
    for part, values in entry.options("event_value", "censored_value").items():
        if values and cohort.find_column(entry.event) is not None:
            with mistakes.at(*key, part):
                require_values([cohort], entry.event, values)
    return len(mistakes.found) == before


def endpoint_table(cohort: Cohort, name: str, entry: EndpointEntry) -> dict[str, "pd.Series[Any]"]:
    """Years, and 1 or 0 for the event, in the columns where the analyses look for them."""
    times = [cohort.column(column) for column in (entry.time, entry.start, entry.end) if column is not None]
    table = pd.DataFrame({str(column.name).replace(":", " "): column for column in times})
    happened = f"{name} happened"
    spec = ":".join([*table.columns, happened])
    if entry.unit and entry.time:
        table[f"{table.columns[0]}_unit"] = entry.unit
    table[happened] = _events(cohort, entry)
    endpoint = read_endpoint(cohort.with_clinical(table), spec)
    if not endpoint.in_years:
        raise InputError(f'The name {entry.time!r} tells no unit. Add unit = "days", "weeks", "months" or "years".')
    columns = {f"{name}_years": endpoint.time, f"{name}_event": endpoint.event}
    table = pd.DataFrame(columns, cohort.samples)
    if not read_endpoint(cohort.with_clinical(table), name).in_years:
        raise InputError("The name of an endpoint cannot hold a unit of time. Give another, such as os.")
    return {label: table[label] for label in columns}


def with_endpoints(cohort: Cohort, tables: Mapping[str, Mapping[str, "pd.Series[Any]"]], entry: CohortEntry) -> Cohort:
    """The columns that an endpoint came from go, and so do any others that could be taken for it."""
    if not tables:
        return cohort
    new = {label: column for table in tables.values() for label, column in table.items()}
    sources = [column for e in entry.endpoints.values() for column in (e.time, e.start, e.end, e.event) if column]
    gone = {cohort.column(column).name for column in sources if column not in entry.columns}
    cohort = with_columns(cohort, new)
    gone |= {column.name for name in tables for columns in endpoint_columns(cohort, name) for column in columns}
    notes = [
        f"{name}: time from {e.time or f'{e.start} to {e.end}'}, event from {e.event}."
        for name, e in entry.endpoints.items()
    ]
    kept = [label for label in cohort.clinical.columns if label in new or label not in gone]
    return cohort.with_clinical(cohort.clinical[kept]).annotated(notes=notes)


def _events(cohort: Cohort, entry: EndpointEntry) -> "pd.Series[float]":
    """1 for an event, 0 for none, NaN where unknown."""
    status = cohort.column(entry.event)
    labels = as_labels(status)
    if entry.event_value is None:
        try:
            return read_events(status, None, cohort.name)
        except InputError:
            raise InputError(
                f"{status.name!r} holds {listing(sorted(labels.dropna().unique()))}, so it is not clear which value "
                "is the event. Say which with event_value."
            ) from None
    is_event = _has_any(status, entry.event_value)
    others = sorted(labels[~is_event].dropna().unique())
    if entry.censored_value is None and len(others) > 1:
        raise InputError(
            f"{status.name!r} also holds {listing(others)}. List those that mean no event as censored_value; any "
            "others then count as unknown."
        )
    is_censored = _has_any(status, entry.censored_value or others)
    if (is_event & is_censored).any():
        raise InputError("A value is both an event_value and a censored_value. Keep it in one.")
    return is_event.astype(float).where(is_event | is_censored)


def _has_any(cells: "pd.Series[Any]", values: Sequence[str]) -> "pd.Series[bool]":
    found = pd.Series(False, cells.index)
    for value in values:
        found |= has_value(cells, value)
    return found
