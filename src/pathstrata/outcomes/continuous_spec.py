"""A number as the user asks for it: a clinical column."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import endpoint_columns, endpoint_names, find_endpoint
from pathstrata.data.measurements import (
    MOST_NUMBERED_LEVELS,
    named_cells,
    refuse_cells,
    require_possible_ages,
    with_units_and_bounds,
)
from pathstrata.data.unknowns import known_labels
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.outcomes.calibration import Calibration, Predictions
from pathstrata.outcomes.continuous import Continuous
from pathstrata.outcomes.continuous_calibration import ContinuousCalibration
from pathstrata.stats.ranks import far_out


class ContinuousSpec(OutcomeSpec):
    DEFAULTS: ClassVar[Mapping[str, Any]] = {"weights": "blend", "max_genes": 500}
    CALIBRATION: ClassVar[type[Calibration]] = ContinuousCalibration

    value: str

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        if not isinstance(column := keys["value"], str) or not column.strip():
            raise InputError("Give the name of one clinical column of numbers, such as purity.")
        return cls(value=column.strip())

    @property
    def as_keys(self) -> dict[str, Any]:
        return {"value": self.value}

    def __str__(self) -> str:
        return self.value

    def read(self, cohort: Cohort) -> tuple[Continuous]:
        return (Continuous(self.value, self.numbers(cohort).to_numpy(float)),)

    def numbers(self, cohort: Cohort) -> "pd.Series[float]":
        column, name = cohort.column(self.value), self.value
        written, labels = as_labels(column), known_labels(column)
        numbers, text = parse_numbers(column.where(labels.notna()) if pd.api.types.is_numeric_dtype(column) else labels)
        refuse_cells(name, cohort.name, written[np.isinf(numbers)], "no finite number")
        numbers, text = with_units_and_bounds(numbers, text) if len(text) else (numbers, text)
        if len(text) >= numbers.count() and len(text):
            raise InputError(
                f"Column {name!r} of {cohort.name} has text: {listing(sorted(set(text)))}. If those are classes, give "
                f"--class {name}. If they are amounts, write plain numbers."
            )
        refuse_cells(name, cohort.name, text, "no number, among numbers")
        require_possible_ages(name, cohort.name, written, numbers)
        return numbers

    def check(self, cohorts: Sequence[Cohort], training: Sequence[Cohort]) -> Iterator[InputError]:
        yield from (errors := list(super().check(cohorts, training)))
        for cohort in () if errors else cohorts:
            if endpoint := _endpoint_timed_by(cohort, self.value):
                yield InputError(
                    f"{self.value} is a time of follow-up in {cohort.name}, and for a censored patient only a lower "
                    f"limit. Give --survival {endpoint}."
                )

    def settled(self, cohorts: Sequence[Cohort], training: Sequence[Cohort], outputs: Sequence[str] = ()) -> Self:
        distinct = {number for cohort in training for number in self.numbers(cohort).dropna()}
        if len(distinct) == 1:
            raise InputError(f"{self.value} is {distinct.pop():g} in every training sample. Give a column that varies.")
        if len(distinct) == 2:
            raise InputError(f"{self.value} has only two values. Give --class {self.value}={max(distinct):g}.")
        return self

    def reading_notes(self, cohort: Cohort) -> list[Note]:
        written, numbers, notes = as_labels(cohort.column(self.value)), self.numbers(cohort), []
        if len(unknown := written[numbers.isna()].dropna()):
            notes.append(Note("value_unknown", f"Read as unknown {self}: {named_cells(unknown)}.", "serious"))
        if len(limits := written[numbers.notna() & written.astype(str).str.match("[<>≤≥]")]):
            read = {f"{cell} as {number:g}" for cell, number in zip(limits, numbers[limits.index], strict=True)}
            text = f"{len(limits):,} cells of {self} are limits, and were read as values: {listing(sorted(read))}."
            notes.append(Note("value_is_limit", text, "serious"))
        if 2 < len(distinct := np.unique(numbers.dropna())) <= MOST_NUMBERED_LEVELS and not (distinct % 1).any():
            text = (
                f"{self} has only the values {listing(map('{:g}'.format, distinct), 10)}, which were taken as amounts. "
                f"If they name groups, give --class {self}."
            )
            notes.append(Note("value_may_be_class", text, "serious"))
        if (far := far_out(numbers.to_numpy(float))).any():
            text = (
                f"Check these values of {self}, which lie far from the rest: {named_cells(written[far])}. They hardly "
                "sway the genes or the rank correlation, but count in full in Pearson's and in the errors."
            )
            notes.append(Note("value_outliers", text, "serious"))
        return notes

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.value,)

    def table(self, found: Predictions) -> dict[str, Any]:
        return {"score": found.score[:, 0], "value": found.risk[:, 0]}


def _endpoint_timed_by(cohort: Cohort, column: str) -> str:
    """The endpoint with censored patients whose time that column is, if there is one."""
    own = cohort.column(column).name
    for name in endpoint_names(cohort):
        if own in (*name.split(":")[:1], *(each.name for each in endpoint_columns(cohort, name)[0])):
            with suppress(InputError):
                if (found := find_endpoint(cohort, name)) and not np.any(found.event == 0):
                    continue
            return name
    return ""
