"""Filters: conditions on clinical columns, which choose the samples of an analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pathstrata.data.cells import as_labels
from pathstrata.data.conditions import Condition, parse_conditions
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note

if TYPE_CHECKING:
    from pathstrata.data.cohort import Cohort

FILTER = "filter"  # the code of the notes that a conclusion repeats


def parse_filters(given: object) -> tuple[Condition, ...]:
    """Those of `--where`, or of the key `where`."""
    conditions = parse_conditions(given)
    named = [condition.column for condition in conditions if condition.operator == "="]
    if len(set(named)) < len(named):
        raise InputError("--where names a column twice with =. For either of two values, give COLUMN=VALUE,VALUE.")
    return conditions


def apply_filters(cohorts: list["Cohort"], conditions: Sequence[str]) -> list["Cohort"]:
    """For a command that has no specification."""
    whole = cohorts
    for condition in parse_filters(conditions):
        cohorts = filtered(cohorts, condition, whole)
    return cohorts


def filtered(cohorts: Sequence["Cohort"], condition: Condition, whole: Sequence["Cohort"]) -> list["Cohort"]:
    """Each value must occur in the `whole` cohorts, as they were before any filter."""
    _require_column(whole, condition.column)
    condition = condition.with_operator(whole).with_values(whole)
    condition.require_values(whole)
    condition.require_one_spelling(whole)
    return [keep_samples(cohort, condition) for cohort in cohorts]


def select[Filtered: "Cohort"](cohort: Filtered, column: str, values: object) -> tuple[Filtered, Condition]:
    """For `Cohort.where`: the samples kept, and the filter as a study file can repeat it."""
    conditions = parse_conditions(column if values is None else {column: values})
    if len(conditions) > 1:
        raise InputError("Give one condition to each call of where, and chain the calls.")
    condition = conditions[0].with_operator([cohort])
    cells = condition.cells(cohort)
    if condition.operator == "!=" or values is None:
        condition = condition.with_values([cohort])
        condition.require_values([cohort])
    kept = keep_samples(cohort, condition)
    condition.require_one_spelling([cohort])
    if condition.operator == "=":
        condition = replace(condition, value=tuple(x for x in condition.values if condition.occurs(x, [cohort])))
    return kept, replace(condition, column=str(cells.name))


def keep_samples[Filtered: "Cohort"](cohort: Filtered, condition: Condition) -> Filtered:
    holds = condition.holds(cohort)
    keep, column = (holds == 1).to_numpy(), condition.column
    if not keep.any():
        known = sorted(as_labels(condition.cells(cohort)).dropna().unique())
        raise InputError(f"No sample of {cohort.name} has {condition}. Choose from: {listing(known, 20)}.")
    wanted, gaps = listing(condition.values), int(holds.isna().sum())
    if condition.operator == "=":
        left_out, unknown = [(f"{column} is not {wanted}", int((~keep).sum()))], ""
    else:
        reason = {"!=": "is"}.get(condition.operator or "", f"is not {condition.operator}")
        left_out = [(f"{column} {reason} {wanted}", int((holds == 0).sum())), (f"{column} is unknown", gaps)]
        unknown = f"; {gaps:,} of the others have no known {column}" if gaps else ""
    note = Note(FILTER, f"Kept {keep.sum():,} of {len(keep):,} samples with {condition}{unknown}.")
    return cohort.subset(keep).annotated(notes=[note], left_out=left_out)


def _require_column(cohorts: Sequence["Cohort"], column: str) -> None:
    lacking = [c for c in cohorts if (cells := c.find_column(column)) is None or as_labels(cells).isna().all()]
    if 0 < len(lacking) < len(cohorts):
        names = listing(cohort.name for cohort in lacking)
        having = next(cohort.name for cohort in cohorts if cohort not in lacking)
        raise InputError(
            f"{names} has no clinical column {column!r}, or it is empty. A filter applies "
            f"to every cohort. To filter only some, use a study file with `where` under [cohorts.{having}], or "
            f'Cohort.where in Python. If the column has another name there, add columns.{column} = "NAME" under that '
            f"cohort. If all its samples qualify, you can also add the column. {lacking[0].column_hint()}"
        )
