"""The clinic alone, the genes alone and both, judged on the same patients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, rows_with_gaps
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.metrics import (
    POOLED,
    CohortMetrics,
    Measures,
    Performance,
    Scored,
    Setting,
    over_repeats,
    widened,
)
from pathstrata.stats.estimate import Estimate

CLINIC, GENES, BOTH = MODELS = ("clinic", "genes", "both")
GAIN = "gain_of_both"
_OF_RISK = ("brier", "observed_over_expected")


def measure_side_by_side(outcome: Outcome, passes: Sequence[Scored], setting: Setting) -> dict[str, CohortMetrics]:
    """By model, in one cohort; empty if it has no combined scores. The `detail` is the first pass."""
    combined = [scored.combined for scored in passes if scored.combined]
    if not (combined and setting.is_evidence and "brier" in outcome.MEASURES):
        return {}
    rows: Bools = np.all([~rows_with_gaps(each.score) for each in combined], axis=0)
    if (outcome := outcome.take(rows)).events < 2:
        return {}
    models = [_models(scored.take(rows)) for scored in passes]
    measured = [_measures(own, outcome, setting) for own in models]
    found, has_folds = {}, models[0][BOTH].has_folds
    for name in MODELS:
        measures = over_repeats([own[name] for own in measured])
        measures = widened(measures) if has_folds else measures
        found[name] = CohortMetrics(setting.cohort.name, setting.role, outcome, measures, has_folds, models[0][name])
    return found


def _models(scored: Scored) -> dict[str, Scored]:
    """Risks too are compared only where all three have one."""
    assert scored.combined
    scores = np.insert(scored.combined.score, 1, scored.score[:, 0], axis=1)
    risks = np.insert(scored.combined.risk, 1, scored.risk[:, 0], axis=1)
    risks[rows_with_gaps(risks)] = np.nan
    return {name: Scored(scores[:, [n]], scored.group, risks[:, [n]], scored.fold) for n, name in enumerate(MODELS)}


def _measures(models: Mapping[str, Scored], outcome: Outcome, setting: Setting) -> dict[str, Measures]:
    metric = {name: outcome.discrimination(own.score, own.fold) for name, own in models.items()}
    return {
        name: {outcome.METRIC.key: metric[name], **outcome.risk_measures(own, setting.horizon)}
        | ({} if name == BOTH else {GAIN: metric[BOTH].minus(metric[name])})
        for name, own in models.items()
    }


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Each model's performance over the cohorts of one role. `GAIN` is the paired lead of both over that model."""

    models: Mapping[str, Performance]
    horizon: float | None

    @property
    def outcome(self) -> Outcome:
        """Of the patients who were compared."""
        parts = [each.outcome for each in self.models[BOTH].cohorts]
        return parts[0].pooled(parts)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per cohort and model, and pooled ones if there are several cohorts."""
        sources = {name: own.by_source() for name, own in self.models.items()}
        rows = [_row(source, name, sources[name][source]) for source in sources[BOTH] for name in MODELS]
        rows += [_row(POOLED, name, own) for name, own in self.models.items() if len(sources[BOTH]) > 1]
        return pd.DataFrame(rows)

    @property
    def overall(self) -> dict[str, dict[str, Any]]:
        """By model, the numbers over all the cohorts."""
        rows = self.table.tail(len(MODELS)).drop(columns="cohort").set_index("model")
        return {
            str(name): {str(key): x for key, x in row.items() if pd.notna(x)}
            for name, row in rows.to_dict("index").items()
        }

    def gain_over(self, model: str) -> Estimate:
        return self.models[model].estimate(GAIN)

    def miscalibrated(self, model: str) -> Iterator[tuple[str, float]]:
        """The cohorts in which observed over expected is clearly not 1, with that ratio."""
        for source, own in self.models[model].by_source().items():
            if (log := own.estimate("observed_over_expected")).lower * log.upper > 0:
                yield source, float(np.exp(log.value))

    def calibration(self) -> pd.DataFrame:
        """Of all the cohorts' patients together, in the first pass."""
        tables = {}
        for name, own in self.models.items():
            risk = np.concatenate([each.detail.risk for each in own.cohorts])
            together = Scored(risk, risk[:, 0], risk, np.zeros(len(risk), np.intp))
            if (table := self.outcome.risk_groups(together, self.horizon)) is not None:
                tables[name] = table
        return pd.concat(tables, names=["model", None]).droplevel(1).reset_index() if tables else pd.DataFrame()

    def net_benefit(self) -> pd.DataFrame:
        tables = {}
        for name, own in self.models.items():
            curve = own.curve("net_benefit", "threshold")
            curve["act_on_all"] = own.curve("net_benefit_of_all", "threshold")["estimate"]
            tables[name] = curve[curve["cohort"].isin(curve["cohort"].tail(1))].drop(columns="cohort")
        return pd.concat(tables, names=["model", None]).droplevel(1).reset_index()


def _row(cohort: str, model: str, own: Performance) -> dict[str, Any]:
    parts = [each.outcome for each in own.cohorts]
    row: dict[str, Any] = {"cohort": cohort, "model": model, **parts[0].pooled(parts).counts()}
    for key in (own.outcome.METRIC.key, GAIN, *_OF_RISK):
        row |= dict(zip((key, f"{key}_lower", f"{key}_upper"), own.limits(key), strict=True))
    return row
