"""Everything that is measured of one score against one outcome in one cohort, and how the figures are pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, rows_with_gaps
from pathstrata.data.endpoints import Endpoint
from pathstrata.outcomes.base import Outcome
from pathstrata.signatures.cross_fitting import gain_over_covariates
from pathstrata.stats.cox import CoxFit, fit_cox
from pathstrata.stats.cox_screen import cox_scores
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Estimate, mean_over_repeats, weighted_mean
from pathstrata.stats.horizon import Status, sorted_uno_concordance
from pathstrata.stats.roc import area_under_roc, roc

SCORE = "score (per SD)"
SHARED_TRAINING = np.sqrt(2)
THRESHOLDS = np.arange(1, 19) / 20
RATIOS = ("hazard_ratio", "hazard_ratio_adjusted", "hazard_ratio_beyond_proliferation", "observed_over_expected")
_TIME_STEPS = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2])

# A key is a name or, for a curve or a rival, a name with a position. Ratios are held as their logs.
Measures: TypeAlias = dict[str | tuple[str, object], Estimate]


@dataclass(frozen=True, eq=False)
class Scored:
    """One pass over a cohort. Samples of one `fold` were scored by one model, and are compared with each other only."""

    score: Floats
    high: Floats
    risk: Floats
    fold: Ints
    comparators: Mapping[str, Floats] = field(default_factory=dict)
    own_reference: bool = False  # whether the groups and risks come from the cohort's own distribution

    def take(self, rows: Bools | Ints) -> "Scored":
        comparators = {name: score[rows] for name, score in self.comparators.items()}
        return Scored(
            self.score[rows], self.high[rows], self.risk[rows], self.fold[rows], comparators, self.own_reference
        )

    @property
    def has_folds(self) -> bool:
        return len(set(self.fold)) > 1

    @property
    def per_sd(self) -> Floats:
        """The score centred in each fold, over its SD within folds."""
        centred = self.score - pd.Series(self.score).groupby(self.fold).transform("mean").to_numpy()
        sd = np.sqrt(centred @ centred / max(len(centred) - len(set(self.fold)), 1))
        return np.asarray(centred / sd if sd > 1e-12 else 0 * centred)


def basic_measures(scored: Scored, outcome: Outcome) -> Measures:
    """`z` is the score test for survival and the Mann-Whitney test for a class; positive is the right way round."""
    if isinstance(outcome, Endpoint):
        fit = cox_model(scored, outcome, pd.DataFrame())
        data = outcome.ordering(scored.fold)
        score, variance = cox_scores(scored.per_sd[None], data, data.order, np.arange(len(data.order))[None])
        return {
            "c_index": outcome.discrimination(scored.score, scored.fold),
            "hazard_ratio": _log_ratio(fit),
            "z": Estimate(float(score.item() / np.sqrt(variance.item())), 1, UNBOUNDED),
            "hazards_test": Estimate(float(fit.proportional_hazards()["chi2"].iloc[0]), np.nan, UNBOUNDED),
        }
    called = ~np.isnan(scored.high)
    return {
        "auc": class_auc(scored, outcome),
        "z": Estimate(roc(outcome.positive, scored.per_sd).z, 1, UNBOUNDED),
        "sensitivity": _share(scored.high[called & (outcome.positive == 1)]),
        "specificity": _share(1 - scored.high[called & (outcome.positive == 0)]),
    }


def class_auc(scored: Scored, outcome: Outcome) -> Estimate:
    """With DeLong's error for one fold, and the jackknife's over several."""
    if scored.has_folds:
        return outcome.discrimination(scored.score, scored.fold)
    return area_under_roc(*(np.sort(scored.score[outcome.positive == side]) for side in (1, 0)))


def horizon_measures(scored: Scored, endpoint: Endpoint, horizon: float) -> Measures:
    """Ranking by a fixed time. Nothing is estimable once the follow-up has ended."""

    def auc_at(time: float) -> Estimate:
        status = endpoint.status(time)
        return status.auc(scored.score, scored.fold) if status else NOT_ESTIMABLE

    measures: Measures = {("auc_at_time", float(time)): auc_at(time) for time in (_TIME_STEPS * horizon).round(9)}
    uno = sorted_uno_concordance(endpoint.ordering(scored.fold), scored.score, horizon)
    return measures | {"uno_c": uno if endpoint.status(horizon) else NOT_ESTIMABLE, "auc_at_horizon": auc_at(horizon)}


def risk_measures(risk: Floats, status: Status | None) -> Measures:
    """Absolute risk against what happened. `brier_null` is the error of giving everyone the observed rate."""
    if status is None or not status.case.any():
        return dict.fromkeys(("brier", "brier_null", "observed_over_expected"), NOT_ESTIMABLE)
    observed, expected = status.observed(), max(float(risk.mean()), 1e-12)
    measures: Measures = {
        "brier": status.brier(risk),
        "brier_null": status.brier(np.full(len(risk), observed.value)),
        "observed_over_expected": Estimate(np.log(observed.value / expected), observed.se / observed.value, UNBOUNDED),
    }
    for threshold in THRESHOLDS.tolist():
        measures["net_benefit", threshold] = status.net_benefit(risk, threshold)
        measures["net_benefit_of_all", threshold] = status.net_benefit(np.ones(len(risk)), threshold)
    return measures


def covariate_measures(
    scored: Scored, outcome: Outcome, covariates: pd.DataFrame, proliferation: Floats | None, seed: int
) -> Measures:
    measures: Measures = {}
    complete = ~rows_with_gaps(covariates.to_numpy(float))
    if covariates.shape[1] and outcome.take(complete).events > 1:
        terms = covariates.to_numpy(float)[complete]
        measures["clinical_alone"], measures["gain"] = gain_over_covariates(
            scored.per_sd[complete], terms, outcome.take(complete), seed
        )
        if isinstance(outcome, Endpoint):
            measures["hazard_ratio_adjusted"] = _log_ratio(cox_model(scored, outcome, covariates))
    if isinstance(outcome, Endpoint) and proliferation is not None:
        fit = cox_model(scored, outcome, pd.DataFrame({"proliferation": proliferation}))
        measures["hazard_ratio_beyond_proliferation"] = _log_ratio(fit)
    return measures


def comparator_measures(scored: Scored, outcome: Outcome) -> Measures:
    """Each rival's C-index or AUC, and our lead over it, on the samples that both scored."""
    measures: Measures = {}
    for name, score in scored.comparators.items():
        theirs = outcome.discrimination(score, scored.fold)
        ours = outcome.discrimination(np.where(np.isnan(score), np.nan, scored.score), scored.fold)
        measures["rival", name], measures["lead", name] = theirs, ours.minus(theirs)
    return measures


def cox_model(scored: Scored, endpoint: Endpoint, covariates: pd.DataFrame) -> CoxFit:
    # The score goes last, so that it is the one dropped if it only repeats a covariate.
    design = pd.concat([covariates.reset_index(drop=True), pd.DataFrame({SCORE: scored.per_sd})], axis=1)
    return fit_cox(design, endpoint.time, endpoint.event, strata=scored.fold)


def over_repeats(passes: Sequence[Measures]) -> Measures:
    return {key: mean_over_repeats([each[key] for each in passes if key in each]) for key in _keys(passes)}


def widened(measures: Measures) -> Measures:
    """For figures that add up folds. Each fold is training data for the others, which can double the variance."""
    return {key: replace(estimate, se=estimate.se * SHARED_TRAINING) for key, estimate in measures.items()}


def over_cohorts(cohorts: Sequence[Measures], outcomes: Sequence[Outcome]) -> Measures:
    """Hazard ratios by inverse variance, rates by the samples behind them, and the rest by events."""
    events = np.array([outcome.events for outcome in outcomes])
    members = np.array([np.sum(outcome.positive == 1) for outcome in outcomes])
    sizes = np.array([len(outcome.positive) for outcome in outcomes])
    weights = {"z": np.sqrt(events), "sensitivity": members, "specificity": sizes - members}
    weights |= dict.fromkeys(("brier", "brier_null", "net_benefit", "net_benefit_of_all"), sizes)
    pooled: Measures = {}
    for key in _keys(cohorts):
        name, estimates = key if isinstance(key, str) else key[0], [each.get(key, NOT_ESTIMABLE) for each in cohorts]
        if name != "hazards_test":
            pooled[key] = weighted_mean(
                estimates, None if name.startswith("hazard_ratio") else weights.get(name, events).tolist()
            )
    return pooled


def _keys(many: Sequence[Measures]) -> list[str | tuple[str, object]]:
    return list(dict.fromkeys(key for each in many for key in each))


def _log_ratio(fit: CoxFit) -> Estimate:
    return Estimate(float(fit.table["coef"].iloc[-1]), float(fit.table["se"].iloc[-1]), UNBOUNDED)


def _share(hits: Floats) -> Estimate:
    """With Agresti and Coull's error, which is not 0 when all or none are hits."""
    if not len(hits):
        return NOT_ESTIMABLE
    smoothed = (hits.sum() + 2) / (len(hits) + 4)
    return Estimate(float(hits.mean()), float(np.sqrt(smoothed * (1 - smoothed) / len(hits))))
