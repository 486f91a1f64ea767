"""The cohorts of a study: read, filtered, and with their columns under the study's names."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pathstrata.data.cells import as_labels, has_value
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoint import endpoint_columns, read_endpoint
from pathstrata.data.events import read_events
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing
from pathstrata.workflows.filters import filtered, require_values
from pathstrata.workflows.reading import anchored, read_source
from pathstrata.workflows.studies.entries import CohortEntry, ColumnEntry, EndpointEntry
from pathstrata.workflows.studies.mistakes import Mistakes, dotted
from pathstrata.workflows.studies.recipe import recorded

_READING = ("clinical", "features", "scale", "keep_symbols", "samples_in", "decimal")


def prepare_cohort(name: str, entry: CohortEntry, supplied: Cohort | None, mistakes: Mistakes) -> Cohort | None:
    """None after any mistake, which the analyses would only meet again under their own keys."""
    key, cohort, before = ("cohorts", name), None, len(mistakes.found)
    with mistakes.at(*key, "in_memory" if entry.data is None else "data"):
        cohort = _supplied(name, entry, supplied) if entry.data is None else _read(name, entry)
    if cohort is None:
        return None
    if entry.recorded and entry.data is not None:
        with mistakes.at(*key, "recorded"):
            require_unchanged(entry.recorded.sha256, cohort.checksums, key)
    given = cohort
    for label, column in entry.columns.items():
        with mistakes.at(*key, "columns", label):
            cohort = _with_columns(cohort, {label: _recoded(given, label, column)})
    whole = cohort
    for label, wanted in entry.where.items():
        with mistakes.at(*key, "where", label):
            [cohort] = filtered([cohort], label, wanted, [whole])
    if entry.samples:
        with mistakes.at(*key, "samples"):
            cohort = _listed_samples(cohort, entry.samples)
    endpoints = {}
    for label, endpoint in entry.endpoints.items():
        if _has_columns(whole, endpoint, (*key, "endpoints", label), mistakes):
            with mistakes.at(*key, "endpoints", label):
                endpoints[label] = _endpoint_table(cohort, label, endpoint)
    return _with_endpoints(cohort, endpoints, entry) if len(mistakes.found) == before else None


def cohort_table(entry: CohortEntry, cohort: Cohort) -> dict[str, Any]:
    """The entry as the result's study file has it."""
    table = entry.options("role", "in_memory") if entry.data is None else entry.options("role", "data", *_READING)
    table |= entry.model_dump(include={"columns", "where", "samples", "endpoints"}, by_alias=True)
    return dict(anchored(table), recorded=None if entry.data is None else recorded(cohort))


def require_unchanged(expected: Mapping[str, str], found: Mapping[str, str], key: tuple[str, ...]) -> None:
    if not _same(expected, found):
        differing = [name for name in {**expected, **found} if expected.get(name) != found.get(name)]
        raise InputError(
            f"The input has changed since this file was written: {listing(differing)}. Restore it to get the same "
            f"result or, to use it as it is now, delete [{dotted(key)}.recorded] and the tables under it."
        )


def _same(expected: Mapping[str, str], found: Mapping[str, str]) -> bool:
    """Files go by their content, so that one may be renamed."""
    return sorted(expected.values()) == sorted(found.values())


def _read(name: str, entry: CohortEntry) -> Cohort:
    assert entry.data is not None
    options = entry.options(*_READING)
    cohort = read_source(entry.data, name, **options)
    was = entry.recorded
    if was and not entry.scale and was.scale not in (None, cohort.scale):  # another release detected it otherwise
        options["scale"] = was.scale
        return read_source(entry.data, name, **options) if _same(was.sha256, cohort.checksums) else cohort
    return cohort


def _supplied(name: str, entry: CohortEntry, cohort: Cohort | None) -> Cohort:
    if cohort is None:
        raise InputError(
            "This cohort was built or changed in memory, so no file holds it. For the same result, build it again and "
            f"call pathstrata.run_study(FILE, cohorts={{{name!r}: cohort}}). Or save it with pathstrata.write_cohort, "
            'which keeps gene-level values to 6 decimals, and put data = "FOLDER" in place of this key.'
        )
    if not isinstance(cohort, Cohort) or cohort.fingerprint() != entry.in_memory:
        raise InputError(
            "The cohort supplied is not the one that was analysed: its values, ids, order, scale or clinical table "
            "differ. Supply that one, or analyse this one afresh."
        )
    return cohort.annotated(name=name)


def _recoded(cohort: Cohort, label: str, entry: ColumnEntry) -> "pd.Series[Any]":
    source = entry.source or label
    cells = cohort.column(source)
    if not entry.values:
        return cells
    require_values([cohort], source, [value for values in entry.values.values() for value in values])
    recoded, taken = as_labels(cells), pd.Series(False, cells.index)
    for new, values in entry.values.items():
        matches = pd.concat([has_value(cells, value) for value in values], axis=1).any(axis=1)
        if (twice := matches & taken).any():
            raise InputError(f"{listing(as_labels(cells)[twice].unique())} is given two labels. Keep one.")
        recoded, taken = recoded.mask(matches, new), taken | matches
    return recoded


def _with_columns(cohort: Cohort, columns: Mapping[str, "pd.Series[Any]"]) -> Cohort:
    """A new column replaces any of the same name, whatever its case and punctuation."""
    replaced = [name for name in cohort.clinical.columns if plain_name(name) in map(plain_name, columns)]
    return cohort.with_clinical(pd.concat([cohort.clinical.drop(columns=replaced), pd.DataFrame(columns)], axis=1))


def _listed_samples(cohort: Cohort, samples: list[str]) -> Cohort:
    if absent := [sample for sample in samples if sample not in cohort.samples]:
        raise InputError(
            f"{cohort.name}, as filtered, has no sample {listing(absent)}. Choose from: {listing(cohort.samples)}."
        )
    kept = cohort.subset(list(dict.fromkeys(samples)))
    return kept.annotated(notes=[f"Kept the {len(kept.samples):,} listed of {len(cohort.samples):,} samples."])


def _has_columns(cohort: Cohort, entry: EndpointEntry, key: tuple[str, ...], mistakes: Mistakes) -> bool:
    before = len(mistakes.found)
    for part, column in entry.options("time", "start", "end", "event").items():
        if column is not None:
            with mistakes.at(*key, part):
                cohort.column(column)
    if entry.event_value and len(mistakes.found) == before:
        with mistakes.at(*key, "event_value"):
            require_values([cohort], entry.event, entry.event_value)
    return len(mistakes.found) == before


def _endpoint_table(cohort: Cohort, name: str, entry: EndpointEntry) -> dict[str, "pd.Series[Any]"]:
    """Years, and 1 or 0 for the event, in the columns where the analyses look for them."""
    times = [cohort.column(column) for column in (entry.time, entry.start, entry.end) if column is not None]
    table = pd.DataFrame({str(column.name).replace(":", " "): column for column in times})
    status, happened = cohort.column(entry.event), f"{name} happened"
    spec = ":".join([*table.columns, happened])
    if entry.unit and entry.time:
        table[f"{table.columns[0]}_unit"] = entry.unit
    # A filter may have left only some of the values, and `read_events` refuses one that it does not meet.
    values = [value for value in entry.event_value or [] if has_value(status, value).any()]
    wanted: Sequence[str | None] = values or entry.event_value or (None,)
    readings = [read_events(status, value, cohort.name) for value in wanted]
    table[happened] = pd.concat(readings, axis=1).max(axis=1)
    endpoint = read_endpoint(cohort.with_clinical(table), spec)
    if not endpoint.in_years:
        raise InputError(f'The name {entry.time!r} tells no unit. Add unit = "days", "weeks", "months" or "years".')
    columns = {f"{name}_years": endpoint.time, f"{name}_event": endpoint.event}
    return {label: pd.Series(values, cohort.samples) for label, values in columns.items()}


def _with_endpoints(cohort: Cohort, tables: Mapping[str, Mapping[str, "pd.Series[Any]"]], entry: CohortEntry) -> Cohort:
    """The columns that an endpoint came from go, and so do any others that could be taken for it."""
    if not tables:
        return cohort
    new = {label: column for table in tables.values() for label, column in table.items()}
    sources = [column for e in entry.endpoints.values() for column in (e.time, e.start, e.end, e.event) if column]
    gone = {cohort.column(column).name for column in sources if column not in entry.columns}
    cohort = _with_columns(cohort, new)
    gone |= {column.name for name in tables for columns in endpoint_columns(cohort, name) for column in columns}
    notes = [
        f"{name}: time from {e.time or f'{e.start} to {e.end}'}, event from {e.event}."
        for name, e in entry.endpoints.items()
    ]
    kept = [label for label in cohort.clinical.columns if label in new or label not in gone]
    return cohort.with_clinical(cohort.clinical[kept]).annotated(notes=notes)
