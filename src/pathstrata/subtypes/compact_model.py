"""A small Cox model from the genes of the signature pathways."""

from dataclasses import dataclass

import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.data.outcomes import Endpoint
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.cox_screen import cox_screen
from pathstrata.stats.stepwise import StepwiseFit, stepwise_cox


@dataclass(frozen=True, eq=False)
class CompactModel:
    """`screen` has each gene's own Cox model and whether it is a `candidate`; `stepwise` chose among those."""

    screen: pd.DataFrame
    stepwise: StepwiseFit


def fit_compact_model(
    values: pd.DataFrame, endpoint: Endpoint, strata: Ints, parameters: SubtypeParameters
) -> CompactModel:
    """`values` is genes x samples, complete, in the order of the endpoint."""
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
    return CompactModel(screen, stepwise)
