"""What survival and a class share: an event that one score ranks samples by, and gives a risk of."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.exhibits import Exhibit, Figure, Surroundings, styled
from pathstrata.outcomes.metrics import Measure, Measures, Performance, Scored, Setting
from pathstrata.stats.accuracy import Status, concordances, sorted_concordance
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Estimate
from pathstrata.stats.survival_data import SurvivalData

_THRESHOLDS = np.arange(1, 19) / 20
_SAMPLES_PER_RISK_GROUP = 25
_MOST_WITHOUT_RISK = 0.2

RISK_MEASURES = {
    "brier": Measure("Brier score{at}", digits=3),
    "brier_null": Measure("Brier score of one risk for all", digits=3),
    "observed_over_expected": Measure("Observed over expected{at}", is_ratio=True),
}


class RiskOutcome(Outcome):
    """Its `response` is 1 for the event and 0 for none. Its `detail` has a `calibration` table, or None."""

    PAIRS: ClassVar[str]  # of what a concordance compares

    @abstractmethod
    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData:
        """The samples in the order that a perfect score would give."""

    @abstractmethod
    def status(self, horizon: float | None) -> Status | None:
        """Who has had the event, among samples that all have the outcome. None if that cannot be told."""

    @abstractmethod
    def risk_from(self, score: Floats, new: Floats, horizon: float | None) -> Floats:
        """Learn the risk that goes with these samples' scores, and give that of new scores."""

    def discrimination(self, score: Floats, strata: Ints | None = None) -> Estimate:
        return sorted_concordance(self.ordering(strata, ~np.isnan(score[:, 0])), score[:, 0])

    def discriminations(self, scores: Floats, strata: Ints | None = None) -> Floats:
        return concordances(self.ordering(strata), scores[..., 0])

    def prepared(self, passes: Sequence[Scored], setting: Setting) -> tuple[Sequence[Scored], list[Note]]:
        """Scores that came without an absolute risk get one by cross-fitting, unless only a few lack it."""
        lack_risk = any(np.isnan(scored.risk).mean() > _MOST_WITHOUT_RISK for scored in passes)
        if not (setting.is_evidence and lack_risk and self.status(setting.horizon)):
            return passes, []
        text = (
            f"The model gives no absolute risk of {self.label} in {setting.cohort.name}, so one was fitted there by "
            "cross-validation. Its calibration says nothing of how the model transfers."
        )
        return [replace(scored, risk=self._cross_fitted_risk(scored, setting)) for scored in passes], [
            Note("risk_refitted", text)
        ]

    def _cross_fitted_risk(self, scored: Scored, setting: Setting) -> Floats:
        score, fold, risk = scored.per_sd[:, 0], self.cross_fitting_folds(setting.seed), np.empty(scored.score.shape)
        for number in np.unique(fold):
            held = fold == number
            risk[held, 0] = self.take(~held).risk_from(score[~held], score[held], setting.horizon)
        return risk

    def risk_measures(self, scored: Scored, horizon: float | None) -> Measures:
        """Absolute risk against what happened. `brier_null` is the error of giving everyone the observed rate."""
        risk, status = self._with_risk(scored, horizon)
        if status is None or not status.case.any():
            return dict.fromkeys(RISK_MEASURES, NOT_ESTIMABLE)
        observed, expected = status.observed(), max(float(risk.mean()), 1e-12)
        measures: Measures = {
            "brier": status.brier(risk),
            "brier_null": status.brier(np.full(len(risk), observed.value)),
            "observed_over_expected": Estimate(
                np.log(observed.value / expected), observed.se / observed.value, UNBOUNDED
            ),
        }
        for threshold in _THRESHOLDS.tolist():
            measures["net_benefit", threshold] = status.net_benefit(risk, threshold)
            measures["net_benefit_of_all", threshold] = status.net_benefit(np.ones(len(risk)), threshold)
        return measures

    def calibration_table(self, scored: Scored, setting: Setting) -> pd.DataFrame | None:
        return self.risk_groups(scored, setting.horizon) if setting.is_evidence else None

    def risk_groups(self, scored: Scored, horizon: float | None) -> pd.DataFrame | None:
        risk, status = self._with_risk(scored, horizon)
        groups = int(np.clip(len(risk) // _SAMPLES_PER_RISK_GROUP, 2, 5))
        return status.calibration(risk, groups) if status else None

    def _with_risk(self, scored: Scored, horizon: float | None) -> tuple[Floats, Status | None]:
        """The risks and the status of the samples that have a risk."""
        rows = ~np.isnan(scored.risk[:, 0])
        return scored.risk[rows, 0], self.take(rows).status(horizon) if rows.any() else None

    def pooling_weight(self, measure: str) -> float | None:
        is_a_rate = measure in ("brier", "brier_null", "net_benefit", "net_benefit_of_all")
        return len(self.response) if is_a_rate else super().pooling_weight(measure)

    def counts(self) -> dict[str, int]:
        return super().counts() | {"events": int(np.nansum(self.response))}

    def in_practice(self, value: float) -> str:
        return f"It puts {value:.0%} of pairs of {self.PAIRS} in the right order; a coin toss gets 50%."

    def at_best(self, upper: float) -> str:
        return f"it puts up to {upper:.0%} of pairs in the right order (a coin toss gets 50%)"

    def caveats(self, held_out: Performance, validation: Performance) -> list[Note]:
        """Cohort by cohort, since errors in opposite directions cancel when pooled."""
        ratios = {
            each.cohort: each.measures.get("observed_over_expected")
            for each in (*held_out.cohorts, *validation.cohorts)
        }
        off = [f"{name} ({np.exp(log.value):.2f})" for name, log in ratios.items() if log and log.lower * log.upper > 0]
        text = f"The absolute risks are off in some cohorts. Observed over expected: {listing(off)}."
        return [Note("miscalibrated", text, "serious")] if off else []

    def risk_figures(self, name: str, performance: Performance, around: Surroundings, event: str) -> Iterator[Exhibit]:
        tables = {each.cohort: each.detail.calibration for each in performance.cohorts}
        tables = {cohort: table for cohort, table in tables.items() if table is not None}
        if any(map(len, tables.values())):
            points = styled(
                pd.concat(tables, names=["cohort", None]).droplevel(1).reset_index(), around.cohort_styles, "cohort"
            )
            caption = f"Calibration of the risk of {event}, with 95% intervals."
            yield Figure(f"{name}_calibration", "plot_calibration", points, caption)
        benefit = performance.curve("net_benefit", "threshold")
        if len(benefit):
            benefit["act_on_all"] = performance.curve("net_benefit_of_all", "threshold")["estimate"]
            caption = f"Decision curve for acting on the risk of {event}, over all cohorts, with its 95% band."
            yield Figure(f"{name}_decision", "plot_decision_curve", benefit, caption)
