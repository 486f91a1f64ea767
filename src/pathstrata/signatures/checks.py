"""Refusals, before any long work, of studies that no signature can be learnt from."""

import numpy as np
import pandas as pd

from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.combat import confounded
from pathstrata.dataset.dataset import Dataset
from pathstrata.errors import InputError, listing
from pathstrata.outcomes.binary import Binary

FEWEST_EVENTS = 10
FEWEST_IN_CLASS = 5


def require_class(dataset: Dataset) -> None:
    classes = dataset.outcomes[0]
    if isinstance(classes, Binary) and not np.any(classes.positive == 1):
        raise InputError(f"No sample has {classes.name}. Choose from: {listing(sorted(set(classes.labels)), 20)}.")


def require_learnable(dataset: Dataset) -> None:
    require_class(dataset)
    for outcome in dataset.outcomes:
        if isinstance(outcome, Endpoint):
            if np.isnan(outcome.time).all():
                raise InputError(
                    f"No training cohort has the endpoint {outcome.name!r}. {dataset.cohorts[0].column_hint()}"
                )
            if outcome.events < FEWEST_EVENTS:
                raise InputError(
                    f"The training data have {outcome.events} events of {outcome.name}, and a signature needs at least "
                    f"{FEWEST_EVENTS}. Add cohorts, or choose an endpoint with more events."
                )
        elif outcome.events < FEWEST_IN_CLASS:
            raise InputError(
                f"{np.sum(outcome.positive == 1)} samples have {outcome.name} and "
                f"{np.sum(outcome.positive == 0)} do not. "
                f"A signature needs at least {FEWEST_IN_CLASS} of each: add cohorts, or choose a larger class."
            )
        elif all(outcome.take(dataset.rows_of(cohort)).events < 2 for cohort in range(len(dataset.cohorts))):
            cohorts = pd.Series([dataset.cohorts[cohort].name for cohort in dataset.cohort_of], name="cohort")
            raise confounded(f"The class {outcome.name}", pd.Series(outcome.labels, name="label"), cohorts)
