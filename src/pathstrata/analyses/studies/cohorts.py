"""The cohorts of a study: read, filtered, and with their columns under the study's names."""

from collections.abc import Mapping
from typing import Any

from pathstrata.analyses.filters import filtered, listed_samples
from pathstrata.analyses.paths import anchored
from pathstrata.analyses.reading import read_source
from pathstrata.analyses.studies.columns import (
    endpoint_table,
    has_columns,
    recoded_column,
    with_columns,
    with_endpoints,
)
from pathstrata.analyses.studies.entries import CohortEntry
from pathstrata.analyses.studies.mistakes import Mistakes, dotted
from pathstrata.analyses.studies.recipe import recorded
from pathstrata.data.cohort import Cohort
from pathstrata.errors import InputError, listing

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
            cohort = with_columns(cohort, {label: recoded_column(given, label, column)})
    whole = cohort
    for label, wanted in entry.where.items():
        with mistakes.at(*key, "where", label):
            [cohort] = filtered([cohort], label, wanted, [whole])
    if entry.samples:
        with mistakes.at(*key, "samples"):
            cohort = listed_samples(cohort, entry.samples)
    endpoints = {}
    for label, endpoint in entry.endpoints.items():
        if has_columns(whole, endpoint, (*key, "endpoints", label), mistakes):
            with mistakes.at(*key, "endpoints", label):
                endpoints[label] = endpoint_table(cohort, label, endpoint)
    return with_endpoints(cohort, endpoints, entry) if len(mistakes.found) == before else None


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
