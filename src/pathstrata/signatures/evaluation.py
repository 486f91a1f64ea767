"""A score judged in each cohort of a dataset, and over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, rows_with_gaps
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.covariates import absent_covariates, covariate_tables
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.binary import Binary
from pathstrata.signatures import measures
from pathstrata.signatures.cross_fitting import refitted_risk
from pathstrata.signatures.diagnosis import Diagnosis, evaluate_diagnosis
from pathstrata.signatures.measures import Measures, Scored
from pathstrata.signatures.model import as_groups
from pathstrata.signatures.proliferation import proliferation
from pathstrata.stats.cox import CoxFit
from pathstrata.stats.kaplan_meier import LogRank, SurvivalByGroup, survival_by_group

Role: TypeAlias = Literal["held-out", "validation", "training"]

_SAMPLES_PER_RISK_GROUP = 25


@dataclass(frozen=True)
class EvaluationOptions:
    """How scores are judged."""

    adjust: tuple[str, ...]
    horizon: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class CohortMetrics:
    """One outcome in one cohort. `measures` are means over the passes; curves and tables are of the first."""

    cohort: str
    outcome: Outcome
    measures: Measures
    is_one_fold: bool  # left out whole, while the other cohorts trained its model
    groups: SurvivalByGroup | None = None
    adjusted: CoxFit | None = None
    calibration: pd.DataFrame | None = None
    diagnosis: Diagnosis | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One cohort. `caveats` say what could not be judged, or not as usual."""

    cohort: str
    role: Role
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: tuple[CohortMetrics, ...] = ()


def evaluate(
    cohort: Cohort,
    outcomes: Sequence[Outcome],
    passes: Sequence[Scored],
    role: Role,
    options: EvaluationOptions,
    gene_values: Floats | None = None,
) -> Evaluation:
    """Set a cohort's scores against each outcome; their risk is that of the first. The sign is never refitted.

    Training data get the basic measures only, since no figure from them is evidence.
    """
    absent = absent_covariates(cohort, options.adjust)
    caveats = [f"{cohort.name} has no {name}, so it cannot show what the score adds to that." for name in absent]
    (covariates,) = covariate_tables([cohort], [name for name in options.adjust if name not in absent])
    growth = proliferation(cohort) if role != "training" and isinstance(outcomes[0], Endpoint) else None
    notes, metrics = [], []
    for number, outcome in enumerate(outcomes):
        known = ~np.isnan(outcome.positive) & ~np.isnan(passes[0].score)
        if not outcome.take(known).events:
            lacking = "no event" if isinstance(outcome, Endpoint) else "only one side"
            caveats.append(f"{cohort.name} has {lacking} of {outcome.name}, so that cannot be judged there.")
            continue
        outcome, parts = outcome.take(known), [scored.take(known) for scored in passes]
        horizon = np.inf if isinstance(outcome, Binary) else options.horizon
        status = outcome.status(horizon) if horizon and role != "training" else None
        if status and horizon and (number or any(np.isnan(part.risk).any() for part in parts)):
            parts = [replace(part, risk=refitted_risk(part.per_sd, outcome, horizon, options.seed)) for part in parts]
            notes.append(
                f"The model gives no absolute risk of {outcome.name} in {cohort.name}, so one was fitted there by "
                "cross-validation. Its calibration says nothing of how the model transfers."
            )
        if isinstance(outcome, Binary) and parts[0].own_reference and role != "training":
            caveats.append(
                f"The scores of {cohort.name} do not fall into two classes, so it gets no cut-off, sensitivity or "
                "specificity."
                if np.isnan(parts[0].high).all()
                else f"The cut-off in {cohort.name} was placed by fitting two classes to its scores, without their "
                "labels. Its sensitivity, specificity and calibration include the error of that; its AUC does not."
            )
        found = [measures.basic_measures(part, outcome) for part in parts]
        terms = covariates.iloc[known, : 0 if absent else None]
        for each, part in zip(found, parts if role != "training" else [], strict=False):
            each |= measures.covariate_measures(
                part, outcome, terms, None if growth is None else growth[known], options.seed
            )
            each |= measures.comparator_measures(part, outcome)
            if horizon:
                each |= measures.risk_measures(part.risk, status)
            if horizon and isinstance(outcome, Endpoint):
                each |= measures.horizon_measures(part, outcome, horizon)
        extras = _extras(parts, outcome, covariates[known], None if gene_values is None else gene_values[:, known])
        if status:
            groups = int(np.clip(known.sum() // _SAMPLES_PER_RISK_GROUP, 2, 5))
            extras["calibration"] = status.calibration(parts[0].risk, groups)
        mean, has_folds = measures.over_repeats(found), parts[0].has_folds
        metrics.append(
            CohortMetrics(
                cohort.name,
                outcome,
                measures.widened(mean) if has_folds else mean,
                role == "held-out" and not has_folds,
                **extras,
            )
        )
    return Evaluation(
        cohort.name, role, tuple(notes), tuple(caveats), _predictions(cohort, passes, role), tuple(metrics)
    )


def _extras(
    passes: Sequence[Scored], outcome: Outcome, covariates: pd.DataFrame, gene_values: Floats | None
) -> dict[str, Any]:
    if isinstance(outcome, Binary):
        return {"diagnosis": evaluate_diagnosis(passes, outcome, gene_values)}
    can_adjust = covariates.shape[1] and outcome.take(~rows_with_gaps(covariates.to_numpy(float))).events
    first = passes[0]
    groups = (
        None if np.isnan(first.high).all() else survival_by_group(outcome.time, outcome.event, as_groups(first.high))
    )
    if first.has_folds:  # the usual tests would take the folds to be independent
        return {"groups": groups and replace(groups, log_rank=LogRank(np.nan, 0, np.nan))}
    return {"groups": groups, "adjusted": measures.cox_model(first, outcome, covariates) if can_adjust else None}


def _predictions(cohort: Cohort, passes: Sequence[Scored], role: Role) -> pd.DataFrame:
    tables = []
    for repeat, scored in enumerate(passes, 1):
        columns = {
            "sample": cohort.samples,
            "score": scored.score,
            "group": as_groups(scored.high),
            "risk": scored.risk,
        }
        table = pd.DataFrame(columns)
        tables.append(table.assign(repeat=repeat, fold=scored.fold + 1) if role == "held-out" else table)
    return pd.concat(tables, ignore_index=True)
