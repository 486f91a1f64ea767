"""The tables of how a signature does: per cohort, against chance, and against other signatures."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.cohort_axes import cohort_names
from pathstrata.outcomes.exhibits import styles, survival_figure, survival_table
from pathstrata.plots.performance import plot_null
from pathstrata.report.page import Page
from pathstrata.report.sections import add_data
from pathstrata.report.signatures.conclusions import metric_name
from pathstrata.signatures.calibration import time_span
from pathstrata.signatures.evaluation import Role
from pathstrata.signatures.figures import curve_table, figure_rows, metrics_of
from pathstrata.signatures.nulls import NullTest
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.stats.kaplan_meier import survival_by_group
from pathstrata.wording import format_p, outcome_name, p_phrase

_MEASURES = {
    "samples": "Samples",
    "events": "{events}",
    "c_index": "Harrell's C",
    "auc": "AUC",
    "sensitivity": "Sensitivity of the high group",
    "specificity": "Specificity",
    "hazard_ratio": "Hazard ratio per SD",
    "p_value": "P",
    "i_squared": "Heterogeneity between cohorts (I²)",
    "heterogeneity_p": "Heterogeneity P",
    "hazard_ratio_beyond_proliferation": "Hazard ratio given proliferation",
    "hazard_ratio_adjusted": "Hazard ratio given {covariates}",
    "clinical_alone": "{metric} of {covariates} alone",
    "gain": "Gain in {metric} from adding the score",
    "uno_c": "Uno's C{at}",
    "auc_at_horizon": "AUC{at}",
    "brier": "Brier score{at}",
    "brier_null": "Brier score of one risk for all",
    "observed_over_expected": "Observed over expected{at}",
    "hazards_test_p": "Proportional hazards P",
    "log_rank_p": "Log-rank P of the groups",
}


def add_measures(page: Page, result: ValidationAnalysis, role: Role) -> None:
    """A table per outcome, with a column per cohort."""
    evaluations = result.evaluations_of(role)
    for outcome in result.dataset.outcomes:
        rows = pd.DataFrame(figure_rows(metrics_of(evaluations, outcome.name)))
        if rows.empty:
            continue
        is_survival = isinstance(outcome, Endpoint)
        words = {
            "events": "Events" if is_survival else "In the class",
            "metric": metric_name(result),
            "covariates": ", ".join(result.options.adjust),
            "at": f" at {time_span(result.options.horizon, outcome.in_years)}"
            if isinstance(outcome, Endpoint) and result.options.horizon
            else "",
        }
        # Folds share their training data, so the usual P would be too small; the shuffled reruns give theirs.
        hidden = ("p_value", "log_rank_p") if role == "held-out" else ()
        names = [name for name in _MEASURES if name in rows and name not in hidden]
        shown = pd.DataFrame(
            [[_cell(row, name) for row in rows.to_dict("records")] for name in names], columns=rows["cohort"].tolist()
        )
        shown.insert(0, "", [_MEASURES[name].format(**words) for name in names], allow_duplicates=True)
        caption = (
            f"Performance for {outcome_name(outcome.name)}, with 95% intervals. What the follow-up or the events do "
            "not allow is not estimable."
        )
        page.table(
            f"{role}_{outcome.name}", rows.drop(columns=list(hidden), errors="ignore"), caption, shown, whole=True
        )
    page.notes([note for evaluation in evaluations for note in evaluation.notes] if role != "training" else [])
    for evaluation in evaluations:
        if len(evaluation.predictions):
            page.file(f"{role}_{evaluation.cohort}_scores", evaluation.predictions)


def add_null(page: Page, name: str, test: NullTest | None, label: str, caption: str) -> None:
    if test:
        caption += f" (grey; {len(test.null):,} draws), and this signature (line): {p_phrase(test.p_value)}."
        table = pd.DataFrame({"estimate": test.null, "observed": test.observed, "p_value": test.p_value})
        page.figure(name, plot_null, table.assign(measure=label), caption)


def add_comparators(page: Page, result: ValidationAnalysis, role: Role) -> None:
    metrics = metrics_of(result.evaluations_of(role), result.dataset.outcomes[0].name)
    theirs, lead = (
        curve_table(metrics, name, "signature").set_index(["signature", "cohort"]) for name in ("rival", "lead")
    )
    if len(theirs):
        table = theirs.join(lead.set_axis(["lead", "lead_lower", "lead_upper"], axis=1)).sort_index(
            level=0, sort_remaining=False
        )
        caption = (
            f"The {metric_name(result)} of other signatures on the same samples, and this signature's lead over each. "
            "It is n/a where too few of their genes were measured, or where they were trained on those samples."
        )
        page.table(f"{role}_comparison", table, caption, table.rename(columns={"estimate": metric_name(result)}))


def add_dataset(page: Page, result: ValidationAnalysis) -> None:
    """The cohorts, with their event counts and their own survival curves."""
    dataset, counts = result.dataset, {}
    for outcome in dataset.outcomes:
        label = f"events of {outcome.name}" if isinstance(outcome, Endpoint) else "in_class"
        counts[label] = np.bincount(dataset.cohort_of, np.nan_to_num(outcome.positive)).astype(int)
    names = [cohort.name for cohort in dataset.cohorts]
    add_data(page, result.data, pd.DataFrame(counts))
    for outcome in dataset.outcomes:
        if isinstance(outcome, Endpoint) and outcome.events:
            groups = survival_by_group(outcome.time, outcome.event, cohort_names(dataset.cohorts))
            table = survival_table(groups, outcome, styles("cohort", names), "Cohort")
            page.show(survival_figure(f"cohorts_{outcome.name}", table, "Each cohort's own survival."))


def _cell(row: dict[Any, Any], name: str) -> str:
    value = row[name]
    if name in ("samples", "events"):
        return f"{value:,}"
    if np.isnan(value):
        return "" if name in ("i_squared", "heterogeneity_p", "log_rank_p") else "not estimable"
    if name.endswith("_p") or name == "p_value":
        return format_p(value)
    digits = 3 if name.startswith("brier") or name == "gain" else 2
    limits = row.get(f"{name}_lower", np.nan), row.get(f"{name}_upper", np.nan)
    return f"{value:z.{digits}f}" + (
        "" if np.isnan(limits).any() else f" ({limits[0]:z.{digits}f} to {limits[1]:z.{digits}f})"
    )
