"""How a measure varies between cohorts: its random effects, as numbers and as a forest plot."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.outcomes.exhibits import Exhibit, Figure, Surroundings, styled
from pathstrata.outcomes.metrics import POOLED, SHARED_TRAINING, Metric, Performance
from pathstrata.stats.meta_analysis import Limits, RandomEffects, random_effects

RANDOM_EFFECTS, NEXT_COHORT = "random effects", "next cohort"


def between_cohorts(performance: Performance) -> dict[str, dict[str, float]]:
    """By measure, for those that verdicts rest on. The strata of a cohort are pooled first, and count as one."""
    found = {}
    for metric in quoted_metrics(performance):
        if fit := _fit(performance, metric.key):
            (mean, lower, upper), (_, *ends) = (_shown(performance, metric.key, x) for x in (fit.mean, fit.next_cohort))
            found[metric.key] = {
                "cohorts": len(fit.weights),
                **{"estimate": mean, "lower": lower, "upper": upper, "next_lower": ends[0], "next_upper": ends[1]},
                **{"tau": fit.tau, "i_squared": fit.i_squared},
            }
    return found


def quoted_metrics(performance: Performance) -> list[Metric]:
    outcome = performance.outcome
    return [metric for metric in (outcome.EFFECT, outcome.METRIC, outcome.ADDED_VALUE) if metric]


def forest(name: str, performance: Performance, around: Surroundings, axis: str) -> Iterator[Exhibit]:
    """A row per cohort, or per stratum of a lone cohort."""
    if len(performance.cohorts) < 2:
        return
    key, by_source = (performance.outcome.EFFECT or performance.outcome.METRIC).key, performance.by_source()
    rows = [_row(row["cohort"], row, key) for row in performance.rows]
    pooled = "all of them" if len(performance.counted) == len(performance.cohorts) else "those that could test it"
    caption = f"The score and {performance.outcome.label} in each cohort. The pooled figure is over {pooled}."
    if fit := _fit(performance, key):
        weights = dict(zip(_estimated(performance, key), fit.weights, strict=True))
        rows = [
            *(_row(source, own.overall, key) | {"weight": weights.get(source)} for source, own in by_source.items()),
            *(row for row, own in zip(rows, performance.cohorts, strict=False) if own not in performance.counted),
            rows[-1],
        ]
        for term, limits in {RANDOM_EFFECTS: fit.mean, NEXT_COHORT: fit.next_cohort}.items():
            rows.append(
                {"term": term} | dict(zip((key, "lower", "upper"), _shown(performance, key, limits), strict=True))
            )
        rows[-2]["i_squared"] = fit.i_squared
        caption += (
            " Random effects allow the cohorts to differ, and the weights are theirs. The last row is the 95% "
            "prediction interval for the true value in a further cohort."
        )
    table = pd.DataFrame(rows)
    if performance.role == "held-out":  # folds share their training data, so the usual P would be too small
        table = table.drop(columns="p_value")
    looks = {**around.cohort_styles, POOLED: "overall", RANDOM_EFFECTS: "overall", NEXT_COHORT: "black"}
    yield Figure(f"{name}_forest", "plot_forest", styled(table, looks, "term", measure=axis), caption)


def _row(term: str, numbers: Mapping[str, Any], key: str) -> dict[str, Any]:
    names = {"samples": "samples", "events": "events", key: key, f"{key}_lower": "lower", f"{key}_upper": "upper"}
    return {"term": term} | {new: numbers.get(old) for old, new in (names | {"p_value": "p_value"}).items()}


def _estimated(performance: Performance, key: str) -> dict[str, Performance]:
    return {name: own for name, own in performance.by_source().items() if not np.isnan(own.estimate(key).value)}


def _fit(performance: Performance, key: str) -> RandomEffects | None:
    estimates = [own.estimate(key) for own in _estimated(performance, key).values()]
    return random_effects(estimates, SHARED_TRAINING if performance.cohorts_are_folds else 1)


def _shown(performance: Performance, key: str, limits: Limits) -> list[float]:
    return np.exp(limits).tolist() if performance.outcome.MEASURES[key].is_ratio else list(limits)
