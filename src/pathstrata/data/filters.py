"""Conditions on clinical columns, which choose the samples of an analysis."""

from collections.abc import Sequence

from pathstrata.data.cells import split_assignment
from pathstrata.data.cohort import Cohort, require_values, value_occurs
from pathstrata.errors import InputError


def parse_filters(conditions: Sequence[str]) -> dict[str, str]:
    """Those of `--where`, as the key `where` of a study file has them."""
    filters = dict(split_assignment(condition, "--where") for condition in conditions)
    if len(filters) < len(conditions):
        raise InputError("--where names a column twice. For either of two values, give COLUMN=VALUE,VALUE.")
    return filters


def apply_filters(cohorts: list[Cohort], conditions: Sequence[str]) -> list[Cohort]:
    """For a command that has no specification."""
    whole = cohorts
    for column, wanted in parse_filters(conditions).items():
        cohorts = filtered(cohorts, column, wanted, whole)
    return cohorts


def filtered(cohorts: Sequence[Cohort], column: str, wanted: str | list[str], whole: Sequence[Cohort]) -> list[Cohort]:
    """Each value must occur in the `whole` cohorts, as they were before any filter. Commas may part the values."""
    if isinstance(wanted, str):
        wanted = [wanted] if value_occurs(whole, column, wanted) else [value.strip() for value in wanted.split(",")]
    require_values(whole, column, wanted)
    return [cohort.where(column, wanted) for cohort in cohorts]
