"""The clinical variables that a model combines with its genes, and where each training patient lies among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from pathstrata.arrays import Bools, Floats, rows_with_gaps
from pathstrata.dataset.clinical_variables import ClinicalVariable
from pathstrata.dataset.dataset import Dataset
from pathstrata.notes import Note
from pathstrata.outcomes.base import FEWEST_EVENTS
from pathstrata.wording import joined

_USUAL = ("stage", "age", "grade")  # in the order in which they are taken, if few patients have all
_LEAST_COMPLETE = 0.5


@dataclass(frozen=True, eq=False)
class Clinic:
    """`weights` has a block per variable: the dataset's samples x its points. There may be no variables."""

    variables: tuple[ClinicalVariable, ...] = ()
    weights: tuple[Floats, ...] = ()
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, dataset: Dataset, names: Sequence[str] | None) -> Self:
        """Without `names`, those of stage, age and grade that half of the patients have together."""
        found, complete, notes = {}, np.ones(len(dataset.patients), bool), []
        for name in _USUAL if names is None else names:
            variable = None if dataset.outcome_spec.is_read_from(name) else ClinicalVariable.of(name, dataset.cohorts)
            weights = np.vstack([variable.place(each).weights for each in dataset.cohorts]) if variable else None
            if variable and weights is not None and _varies(weights, dataset):
                both = complete & ~rows_with_gaps(weights)
                if names is not None or both.mean() >= _LEAST_COMPLETE:
                    found[name], complete = (variable, weights), both
                    continue
                why = f"under half of the training patients have {joined([*found, name])}"
            elif names is None:
                continue
            else:
                why = "it tells the outcome itself, or does not vary among patients who are compared"
            notes.append(Note("clinic_left_out", f"The combined model leaves out {name}: {why}."))
        if found and (events := dataset.outcomes[0].take(complete).events) < FEWEST_EVENTS:
            text = (
                f"There is no combined model, as the patients with {joined(found)} have only "
                f"{dataset.outcomes[0].information(events)}. --clinic chooses other variables."
            )
            return cls(notes=(*notes, Note("no_combined_model", text, "info" if names is None else "serious")))
        ordered = [
            found[name] for name in (sorted(found, key=("age", "stage", "grade").index) if names is None else found)
        ]
        return cls(tuple(variable for variable, _ in ordered), tuple(weights for _, weights in ordered), tuple(notes))

    @cached_property
    def placed(self) -> Floats:
        """As `Placed.weights`."""
        return np.hstack(self.weights)

    @cached_property
    def complete(self) -> Bools:
        return ~rows_with_gaps(self.placed)

    def terms(self, rows: Bools) -> Floats:
        """Points x terms, for a regression on these complete samples."""
        pairs = zip(self.variables, self.weights, strict=True)
        return np.asarray(block_diag(*(variable.terms(weights[rows].mean(axis=0)) for variable, weights in pairs)))


NO_CLINIC = Clinic()


def _varies(weights: Floats, dataset: Dataset) -> bool:
    return bool((pd.DataFrame(weights).groupby(dataset.cohort_of).std() > 0).any(axis=None))
