"""Groups within a cohort whose patients must be compared only with each other."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pathstrata.data.cells import as_labels
from pathstrata.data.cohort import Cohort, optional_column
from pathstrata.errors import InputError
from pathstrata.outcomes.base import Outcome

_MOST_STRATA = 10
_BATCH_COLUMNS = ("cohort", "batch")
_SMALLEST_BATCH = 8
# A batch effect can pass for signal only about as often as the batches themselves go with the outcome.
_CONFOUNDED_P = 0.05


def named_strata(cohort: Cohort, column: str) -> "pd.Series[Any]":
    """Each sample's value; empty throughout if the cohort has none."""
    cells = cohort.find_column(column)
    labels = pd.Series("", cohort.samples) if cells is None or cells.isna().all() else as_labels(cells)
    if labels.nunique() > _MOST_STRATA:
        raise InputError(
            f"Column {column!r} of {cohort.name} has over {_MOST_STRATA} values. Stratify by a column of few groups."
        )
    return labels


def confounding_batches(
    cohorts: Sequence[Cohort], outcomes: Sequence[Outcome]
) -> tuple[str, list["pd.Series[Any]"]] | None:
    """A column of batches that goes with the outcome in some cohort, and each cohort's strata by it."""
    for column in _BATCH_COLUMNS:
        strata = [_batches(cohort, column, outcome) for cohort, outcome in zip(cohorts, outcomes, strict=True)]
        if any(labels.nunique() > 1 for labels in strata):
            return column, strata
    return None


def _batches(cohort: Cohort, column: str, outcome: Outcome) -> "pd.Series[Any]":
    if (cells := optional_column(cohort, column)) is not None:
        labels = as_labels(cells)
        labels = labels.where(labels.map(labels.value_counts()) >= _SMALLEST_BATCH, "other")
        batch, outcome = pd.factorize(labels[outcome.known])[0], outcome.take(outcome.known)
        if batch.any() and outcome.events and outcome.batch_p(batch) <= _CONFOUNDED_P:
            return labels
    return pd.Series("", cohort.samples)
