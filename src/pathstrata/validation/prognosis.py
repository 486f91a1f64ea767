"""How a score goes with survival in one cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.outcomes import Endpoint
from pathstrata.signatures.model import median_groups
from pathstrata.stats.cox import CoxFit, fit_cox
from pathstrata.stats.cox_screen import cox_screen
from pathstrata.stats.survival_groups import SurvivalByGroup, survival_by_group

SCORE = "score (per SD)"


@dataclass(frozen=True, eq=False)
class Prognosis:
    """`figures` are the headline numbers, `halves` the split at the median, `adjusted` the model with covariates."""

    endpoint: Endpoint
    figures: dict[str, float]
    halves: SurvivalByGroup
    adjusted: CoxFit | None


def per_sd(score: Floats, endpoint: Endpoint) -> Floats:
    """The score in SDs of the patients who have the endpoint."""
    known = score[~np.isnan(score) & ~np.isnan(endpoint.time)]
    return (score - known.mean()) / (known.std(ddof=1) or 1) if len(known) > 1 else score


def split_at_median(score: Floats, endpoint: Endpoint) -> SurvivalByGroup:
    halves = median_groups(score, score[~np.isnan(endpoint.time)])
    return survival_by_group(endpoint.time, endpoint.event, halves)


def hazard_figures(score: Floats, endpoint: Endpoint, strata: Ints | None = None) -> dict[str, float]:
    """The hazard ratio per unit of the score, with the Wald P that matches its interval, and the score test."""
    fit = fit_cox(pd.DataFrame({SCORE: score}), endpoint.time, endpoint.event, strata=strata)
    test = cox_screen(score, endpoint.time, endpoint.event, strata=strata).iloc[0]
    return {
        "samples": fit.samples,
        "events": fit.events,
        **{name: float(fit.table[name].iloc[0]) for name in ("hazard_ratio", "lower", "upper", "p_value")},
        "z_score": float(test["z_score"]),
        "p_score": float(test["p_score"]),
        "hazards_test_p": float(fit.proportional_hazards()["p_value"].iloc[0]),
    }


def evaluate_prognosis(score: Floats, endpoint: Endpoint, covariates: pd.DataFrame) -> Prognosis:
    """`covariates` is a design matrix in the order of the score; it may have no columns."""
    scaled = per_sd(score, endpoint)
    c_index = endpoint.discrimination(score)
    halves = split_at_median(score, endpoint)
    figures = hazard_figures(scaled, endpoint) | {
        "c_index": c_index.value,
        "c_lower": c_index.lower,
        "c_upper": c_index.upper,
        "log_rank_p": halves.log_rank.p_value,
    }
    design = pd.concat([pd.DataFrame({SCORE: scaled}), covariates.reset_index(drop=True)], axis=1)
    can_adjust = covariates.shape[1] and endpoint.take(design.notna().all(axis=1).to_numpy()).events
    return Prognosis(endpoint, figures, halves, fit_cox(design, endpoint.time, endpoint.event) if can_adjust else None)
