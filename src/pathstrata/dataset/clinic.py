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
_LEAST_COMPLETE, _LEAST_KEPT = 0.5, 0.6  # of the patients, by the first variable and by each further one


@dataclass(frozen=True, eq=False)
class Clinic:
    """`weights` has a block per variable: the dataset's samples x its points. There may be no variables."""

    variables: tuple[ClinicalVariable, ...] = ()
    weights: tuple[Floats, ...] = ()
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, dataset: Dataset, names: Sequence[str] | None) -> Self:
        """Without `names`, those of stage, age and grade that enough of the patients have together."""
        found: dict[str, tuple[ClinicalVariable, Floats]] = {}
        complete, notes = np.ones(len(dataset.patients), bool), []
        for name in _USUAL if names is None else names:
            variable = ClinicalVariable.of(name, dataset.cohorts)
            if variable is None and names is None:
                continue
            weights = np.vstack([variable.place(each).weights for each in dataset.cohorts]) if variable else None
            why = _why_useless(name, weights, dataset)
            if variable and weights is not None and not why:
                both = complete & ~rows_with_gaps(weights)
                if names is not None or both.sum() >= (_LEAST_KEPT if found else _LEAST_COMPLETE) * complete.sum():
                    found[name], complete = (variable, weights), both
                    continue
                why = f"only {both.mean():.0%} of the training patients have {joined([*found, name])}"
            text = f"The combined model leaves out {name}: {why}."
            notes.append(Note("clinic_left_out", text, "info" if names is None else "serious"))
        shares = pd.Series(complete).groupby(np.array(dataset.sources)[dataset.cohort_of]).mean()
        if len(lost := shares.index[shares < _LEAST_COMPLETE]):
            text = (
                f"Most patients of {joined(lost)} have no part in the combined model: they lack one of "
                f"{joined(found)}, or have it in another unit or spelling. --clinic chooses other variables."
            )
            notes.append(Note("clinic_lacking", text, "serious"))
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


def _why_useless(name: str, weights: Floats | None, dataset: Dataset) -> str:
    if weights is None:
        return "it has only one value, or too many"
    outcome = dataset.outcomes[0].only(~rows_with_gaps(weights))
    is_repeated = outcome.identifier is None and outcome.events > weights.shape[1]
    if dataset.outcome_spec.is_read_from(name) or (is_repeated and np.abs(outcome.residuals(weights)).max() < 1e-6):
        return "it is the outcome itself"
    if not (pd.DataFrame(weights).groupby(dataset.cohort_of).std() > 0).any(axis=None):
        return "it is the same throughout each cohort or stratum. A column that --adjust names is not made a stratum"
    return ""
