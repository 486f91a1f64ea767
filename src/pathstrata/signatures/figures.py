"""Evaluations as tables of numbers, per cohort and pooled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.signatures.evaluation import CohortMetrics, Evaluation
from pathstrata.signatures.measures import RATIOS, Measures, over_cohorts, widened
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, heterogeneity
from pathstrata.stats.p_values import chi_square_p, normal_p

POOLED = "pooled"


def metrics_of(evaluations: Sequence[Evaluation], outcome: str) -> list[CohortMetrics]:
    return [each for evaluation in evaluations for each in evaluation.metrics if each.outcome.name == outcome]


def with_pooled(metrics: Sequence[CohortMetrics]) -> dict[str, Measures]:
    """The measures of each cohort and, if there are several, of all together."""
    by_cohort = {each.cohort: each.measures for each in metrics}
    pooled = over_cohorts(list(by_cohort.values()), [each.outcome for each in metrics])
    pooled = widened(pooled) if any(each.is_one_fold for each in metrics) else pooled
    return by_cohort | {POOLED: pooled} if len(metrics) > 1 else by_cohort


def figure_rows(metrics: Sequence[CohortMetrics]) -> list[dict[str, Any]]:
    """A row per cohort, then the pooled one. Each measure has `_lower` and `_upper` limits."""
    rows = []
    for cohort, measures in with_pooled(metrics).items():
        own = [each for each in metrics if cohort in (each.cohort, POOLED)]
        row: dict[str, Any] = {
            "cohort": cohort,
            "outcome": own[0].outcome.name,
            "samples": sum(len(each.outcome.positive) for each in own),
            "events": sum(int(each.outcome.positive.sum()) for each in own),
        }
        for name, estimate in measures.items():
            if isinstance(name, str) and name not in ("z", "hazards_test"):
                row |= dict(
                    zip((name, f"{name}_lower", f"{name}_upper"), _limits(estimate, name in RATIOS), strict=True)
                )
        row["z"] = measures["z"].value / measures["z"].se
        row["p_value"] = float(normal_p(row["z"]))
        if "hazard_ratio" in measures:
            row |= _survival_tests(own, measures["hazard_ratio"])
        rows.append(row)
    return rows


def performance_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    groups = dict.fromkeys(
        (evaluation.role, each.outcome.name) for evaluation in evaluations for each in evaluation.metrics
    )
    rows = [
        {"role": role, **row}
        for role, outcome in groups
        for row in figure_rows(metrics_of([e for e in evaluations if e.role == role], outcome))
    ]
    return pd.DataFrame(rows)


def curve_table(metrics: Sequence[CohortMetrics], name: str, position: str) -> pd.DataFrame:
    """The points of a curve, or the rivals, by cohort and pooled: `estimate`, `lower`, `upper`."""
    rows = [
        (cohort, key[1], *_limits(estimate, is_ratio=False))
        for cohort, measures in with_pooled(metrics).items()
        for key, estimate in measures.items()
        if isinstance(key, tuple) and key[0] == name
    ]
    return pd.DataFrame(rows, columns=["cohort", position, "estimate", "lower", "upper"])


def _survival_tests(metrics: Sequence[CohortMetrics], log_ratio: Estimate) -> dict[str, float]:
    chi2 = pd.Series([each.measures["hazards_test"].value for each in metrics]).dropna()
    # The Wald P goes with the interval beside it; the score test stands in where the ratio is infinite.
    tests = {"p_value": float(normal_p(log_ratio.value / log_ratio.se))} if log_ratio.se > 0 else {}
    tests["hazards_test_p"] = chi_square_p(chi2.sum(), len(chi2))
    if len(metrics) == 1:
        return tests | {"log_rank_p": metrics[0].groups.log_rank.p_value if metrics[0].groups else np.nan}
    ratios = [each.measures.get("hazard_ratio", NOT_ESTIMABLE) for each in metrics]
    value, se = np.array([[ratio.value, ratio.se] for ratio in ratios]).T[..., None]
    i_squared, p_value = heterogeneity(value / se**2, 1 / se**2)
    return tests | {"i_squared": i_squared[0], "heterogeneity_p": p_value[0]}


def _limits(estimate: Estimate, is_ratio: bool) -> list[float]:
    """An error of 0 means that the classes are wholly apart, not that the value is certain."""
    values = [estimate.value, *((estimate.lower, estimate.upper) if estimate.se > 0 else (np.nan, np.nan))]
    return np.exp(np.minimum(values, 700)).tolist() if is_ratio else values
