"""A small Cox model from the genes of the signature pathways."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.dataset import Dataset
from pathstrata.parallel import distribute
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.concordance import concordance
from pathstrata.stats.cox_screen import cox_screen
from pathstrata.stats.stepwise import StepwiseFit, stepwise_cox

FOLDS = 5
_MOST_FOR_ALL_REPEATS = 500  # patients; with more, one round of folds differs less from the next


@dataclass(frozen=True, eq=False)
class CompactModel:
    """`screen` has each gene's own Cox model and whether it is a `candidate`; `stepwise` chose among those.

    `apparent_c` is the C-index on the patients it was fitted to, and `corrected_c` that on held-out patients, in
    so many `repeats` of cross-validation.
    """

    screen: pd.DataFrame
    stepwise: StepwiseFit
    apparent_c: float
    corrected_c: float
    repeats: int


def fit_compact_model(
    values: pd.DataFrame, endpoint: Endpoint, dataset: Dataset, parameters: SubtypeParameters, rng: np.random.Generator
) -> CompactModel:
    """`values` is genes x samples, complete, in the order of the endpoint.

    The optimism is taken out by cross-validation, with the screen and the search repeated in every fold. A bootstrap
    would judge each model partly on its own patients, which leaves much of it in when genes are many.
    """
    strata = dataset.cohort_of
    screen, stepwise = _select(values, endpoint, strata, parameters)
    apparent = concordance(endpoint.time, endpoint.event, _risk(values, stepwise), strata=strata).value

    def held_out_c(held: Bools) -> float:
        _, model = _select(values.loc[:, ~held], endpoint.take(~held), strata[~held], parameters)
        risk = _risk(values.loc[:, held], model)
        return concordance(endpoint.time[held], endpoint.event[held], risk, strata=strata[held]).value

    # Whole patients are dealt out, balanced by outcome and cohort.
    _, first, patient = np.unique(pd.factorize(dataset.patients)[0], return_index=True, return_inverse=True)
    folds, possible = [], np.nansum(endpoint.event[first]) >= FOLDS and len(values)
    repeats = math.ceil(parameters.compact_repeats * min(_MOST_FOR_ALL_REPEATS / len(first), 1)) if possible else 0
    for _ in range(repeats):
        dealt = np.argsort(np.lexsort((rng.random(len(first)), strata[first], endpoint.event[first]))) % FOLDS
        folds += [dealt[patient] == fold for fold in range(FOLDS)]
    held_out = pd.Series(distribute(held_out_c, folds, "Cross-validating the compact model"), dtype=float)
    return CompactModel(screen, stepwise, apparent, float(held_out.mean()), repeats)


def _select(
    values: pd.DataFrame, endpoint: Endpoint, strata: Ints, parameters: SubtypeParameters
) -> tuple[pd.DataFrame, StepwiseFit]:
    screen = cox_screen(values, endpoint.time, endpoint.event, strata=strata).sort_values("p_wald", kind="stable")
    screen["candidate"] = screen["p_wald"] < parameters.screen_p
    stepwise = stepwise_cox(
        values.loc[screen.index[screen["candidate"]]].T,
        endpoint.time,
        endpoint.event,
        entry=parameters.entry_p,
        removal=parameters.removal_p,
        strata=strata,
    )
    return screen, stepwise


def _risk(values: pd.DataFrame, model: StepwiseFit) -> Floats:
    coefficients = model.fit.table["coef"].dropna()
    return np.asarray(coefficients.to_numpy() @ values.loc[coefficients.index].to_numpy())
