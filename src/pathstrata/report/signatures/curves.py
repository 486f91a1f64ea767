"""The figures of how a signature does in each cohort."""

from collections.abc import Mapping, Sequence

import pandas as pd

from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.cohort_axes import with_axes
from pathstrata.outcomes.exhibits import cox_exhibits, styled, styles, survival_figure, survival_table
from pathstrata.plots.classes import plot_components, plot_roc, plot_score_boxes
from pathstrata.plots.forest import plot_forest
from pathstrata.plots.performance import plot_auc_over_time, plot_calibration, plot_decision_curve
from pathstrata.plots.survival import plot_survival_panels
from pathstrata.report.page import Page
from pathstrata.signatures.calibration import time_span
from pathstrata.signatures.diagnosis import ALL_OTHERS, Diagnosis
from pathstrata.signatures.evaluation import CohortMetrics, Role
from pathstrata.signatures.figures import POOLED, curve_table, figure_rows, metrics_of
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.stats.kaplan_meier import SurvivalByGroup
from pathstrata.wording import outcome_name

_HALVES = {"low": "low", "high": "high"}
_MOST_TRAINING_CURVES = 3
_CUT_OFF = "The cut-off is a median score, and was not searched for."


def add_curves(page: Page, result: ValidationAnalysis, role: Role) -> None:
    evaluations = result.evaluations_of(role)
    cohorts = styles("cohort", (cohort.name for cohort in result.dataset.cohorts))
    in_panels = role == "training" and len(evaluations) > _MOST_TRAINING_CURVES
    for outcome in result.dataset.outcomes:
        metrics, name = metrics_of(evaluations, outcome.name), f"{role}_{outcome.name}"
        if metrics and role != "training":
            looks = cohorts | ({POOLED: "overall"} if len(metrics) > 1 else {})
            _add_forest(page, name, metrics, role, looks)
            _add_accuracy(page, name, metrics, result.options.horizon, looks)
        splits = {each.cohort: each.groups for each in metrics if each.groups}
        if in_panels and splits and isinstance(outcome, Endpoint):
            add_panels(page, f"{name}_survival", splits, outcome, f"Each training cohort. {_CUT_OFF}")
    classes = _class_styles(result)
    for evaluation in evaluations:
        title = f"{evaluation.cohort} ({role})"
        if any(each.adjusted or each.diagnosis or (each.groups and not in_panels) for each in evaluation.metrics):
            page.heading(title)
        for each in evaluation.metrics:
            name = f"{role}_{each.cohort}_{each.outcome.name}"
            if each.groups and isinstance(each.outcome, Endpoint) and not in_panels:
                table = survival_table(each.groups, each.outcome, _HALVES, "Score")
                page.show(survival_figure(name, table, f"The high and the low group. {_CUT_OFF}", title))
            if each.adjusted:
                caption = f"Multivariate Cox model of {outcome_name(each.outcome.name)}."
                page.show(
                    *cox_exhibits(f"{name}_adjusted", each.adjusted, caption, forest=role == "validation", title=title)
                )
            if each.diagnosis:
                _add_diagnosis(page, name, each.diagnosis, classes, title, role == "held-out" and not each.is_one_fold)


def add_panels(page: Page, name: str, splits: Mapping[str, SurvivalByGroup], endpoint: Endpoint, caption: str) -> None:
    """A small Kaplan-Meier plot for each split into high and low."""
    tables = {title: survival_table(split, endpoint, _HALVES, "Score") for title, split in splits.items()}
    table = pd.concat(tables, names=["panel", None]).droplevel(1).reset_index()
    page.figure(name, plot_survival_panels, table, f"{caption} Bands are 95% intervals, and P is the log-rank test's.")


def _class_styles(result: ValidationAnalysis) -> dict[str, str]:
    found = [each.diagnosis for evaluation in result.evaluations for each in evaluation.metrics if each.diagnosis]
    names = [name for diagnosis in found for name in diagnosis.samples["label"].cat.categories]
    # Cohorts may write one class in different letter cases.
    looks = styles("class", (name.casefold() for name in names if name != "other classes"))
    return {name: looks.get(name.casefold(), "other") for name in names}


def _add_forest(page: Page, name: str, metrics: Sequence[CohortMetrics], role: Role, looks: Mapping[str, str]) -> None:
    if len(metrics) < 2:
        return
    outcome, rows = metrics[0].outcome, pd.DataFrame(figure_rows(metrics))
    column, measure = ("hazard_ratio", "Hazard ratio per SD") if isinstance(outcome, Endpoint) else ("auc", "AUC")
    # Folds share their training data, so the usual P would be too small.
    columns = ["cohort", column, f"{column}_lower", f"{column}_upper", *["p_value"] * (role != "held-out")]
    table = rows.reindex(columns=columns).rename(columns=lambda name: name.removeprefix(f"{column}_"))
    table = styled(table, looks, "cohort", measure=measure).rename(columns={"cohort": "term"})
    caption = f"The score and {outcome_name(outcome.name)} in each cohort. The diamond is over all of them."
    page.figure(f"{name}_forest", plot_forest, table, caption)


def _add_accuracy(
    page: Page, name: str, metrics: Sequence[CohortMetrics], horizon: float | None, looks: Mapping[str, str]
) -> None:
    outcome, what = metrics[0].outcome, "the class"
    if isinstance(outcome, Endpoint):
        event = "death" if outcome.name.lower() == "os" else f"an event ({outcome_name(outcome.name)})"
        what = f"{event} within {time_span(horizon or 0, outcome.in_years)}"
        aucs = curve_table(metrics, "auc_at_time", "time")
        if aucs["estimate"].notna().any():
            caption = f"The AUC for {outcome_name(outcome.name)} by each time, with the 95% band over all cohorts."
            page.figure(f"{name}_auc", plot_auc_over_time, styled(aucs, looks, "cohort", unit=outcome.unit), caption)
    tables = {each.cohort: each.calibration for each in metrics if each.calibration is not None}
    if any(map(len, tables.values())):
        points = pd.concat(tables, names=["cohort", None]).droplevel(1).reset_index()
        caption = f"Calibration of the risk of {what}, with 95% intervals."
        page.figure(f"{name}_calibration", plot_calibration, styled(points, looks, "cohort"), caption)
    benefit = curve_table(metrics, "net_benefit", "threshold")
    if len(benefit):
        benefit["act_on_all"] = curve_table(metrics, "net_benefit_of_all", "threshold")["estimate"]
        caption = f"Decision curve for acting on the risk of {what}, over all cohorts, with its 95% band."
        page.figure(f"{name}_decision", plot_decision_curve, benefit, caption)


def _add_diagnosis(
    page: Page, name: str, diagnosis: Diagnosis, looks: Mapping[str, str], title: str, has_folds: bool
) -> None:
    caption = "The class against the others: the AUC, and Welch's t-test of the score."
    page.table(f"{name}_contrasts", diagnosis.contrasts, caption)
    curves = diagnosis.curves.merge(diagnosis.contrasts[["against", "auc", "lower", "upper"]], "left", "against")
    curves = styled(curves, {**looks, ALL_OTHERS: "overall"}, "against")
    caption = "ROC curves, with the AUC and its 95% interval."
    if has_folds:
        caption += " The curves pool the folds of one repeat. The AUCs are within folds, so they differ from the areas."
    page.figure(f"{name}_roc", plot_roc, curves, caption, title)
    samples = diagnosis.samples.rename(columns={"label": "group"})
    caption = "The score in each class: median, quartiles, and whiskers of at most 1.5 box lengths."
    page.figure(f"{name}_boxes", plot_score_boxes, styled(samples[["group", "score"]], looks), caption, title)
    if diagnosis.variance_shares is not None:
        table = with_axes(samples[["group"]], samples[["pc1", "pc2"]].to_numpy(), diagnosis.variance_shares)
        caption = "Principal components of the signature's genes."
        page.figure(f"{name}_pca", plot_components, styled(table, looks), caption, title)
