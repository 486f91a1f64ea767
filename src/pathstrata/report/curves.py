"""The figures of how a signature does in each cohort."""

from collections.abc import Sequence

import pandas as pd

from pathstrata.data.outcomes import Endpoint
from pathstrata.plots.accuracy import plot_auc_over_time, plot_calibration, plot_decision_curve
from pathstrata.plots.classes import plot_components, plot_roc, plot_score_boxes
from pathstrata.plots.survival import plot_hazard_ratios
from pathstrata.report.page import Page
from pathstrata.report.sections import add_cox_model, add_survival
from pathstrata.signatures.calibration import time_span
from pathstrata.validation.diagnosis import Diagnosis
from pathstrata.validation.evaluation import Judgement, Role
from pathstrata.validation.external import ValidationAnalysis
from pathstrata.validation.figures import curve_table, figure_rows, judgements_of


def add_curves(page: Page, result: ValidationAnalysis, role: Role) -> None:
    evaluations = result.evaluations_of(role)
    for outcome in result.study.outcomes:
        judgements = judgements_of(evaluations, outcome.name)
        if judgements and role != "training":
            _add_across_cohorts(page, f"{role}_{outcome.name}", judgements, result.scrutiny.horizon)
    for evaluation in evaluations:
        if evaluation.judgements:
            page.heading(f"{evaluation.cohort} ({role})")
        for each in evaluation.judgements:
            name = f"{role}_{each.cohort}_{each.outcome.name}"
            if each.groups and isinstance(each.outcome, Endpoint):
                title = f"{each.outcome.name}, {role}: {each.cohort}"
                caption = "The high and the low group. The cut-off is a median score, and was not searched for."
                add_survival(page, name, title, each.groups, each.outcome, caption)
            if each.adjusted:
                caption = f"Multivariate Cox model of {each.outcome.name}."
                add_cox_model(page, f"{name}_adjusted", each.adjusted, caption, forest=role == "validation")
            if each.diagnosis:
                _add_diagnosis(page, name, each.diagnosis)


def _add_across_cohorts(page: Page, name: str, judgements: Sequence[Judgement], horizon: float | None) -> None:
    outcome, what = judgements[0].outcome, "the class"
    if isinstance(outcome, Endpoint):
        what = f"an event of {outcome.name} within {time_span(horizon or 0, outcome.in_years)}"
        if len(judgements) > 1:
            ratios = (
                pd.DataFrame(figure_rows(judgements)).set_index("cohort").filter(regex="^hazard_ratio(_lower|_upper)?$")
            )
            ratios.columns = pd.Index(["hazard_ratio", "lower", "upper"])
            caption = f"{outcome.name}, per SD of the score."
            page.figure(
                f"{name}_forest",
                ratios,
                caption,
                lambda ax: plot_hazard_ratios(ax, ratios),
                (5.2, 1 + 0.25 * len(ratios)),
            )
        aucs = curve_table(judgements, "auc_at_time", "time")
        if aucs["estimate"].notna().any():
            caption = f"The AUC for {outcome.name} by each time. The band is the 95% interval over all cohorts."
            page.figure(f"{name}_auc", aucs, caption, lambda ax: plot_auc_over_time(ax, aucs, outcome.unit))
    tables = {each.cohort: each.calibration for each in judgements if each.calibration is not None}
    if tables:
        points = pd.concat(tables, names=["cohort", None]).droplevel(1).reset_index()
        cohorts = [each.cohort for each in judgements]
        caption = f"Calibration of the risk of {what}, with 95% intervals."
        page.figure(f"{name}_calibration", points, caption, lambda ax: plot_calibration(ax, points, cohorts))
    benefit = curve_table(judgements, "net_benefit", "threshold")
    if len(benefit):
        benefit["act_on_all"] = curve_table(judgements, "net_benefit_of_all", "threshold")["estimate"]
        overall = benefit[benefit["cohort"] == benefit["cohort"].iloc[-1]]
        caption = f"Decision curve for acting on the risk of {what}, over all cohorts, with its 95% band."
        page.figure(f"{name}_decision", benefit, caption, lambda ax: plot_decision_curve(ax, overall))


def _add_diagnosis(page: Page, name: str, diagnosis: Diagnosis) -> None:
    samples = diagnosis.samples
    labels = list(samples["label"].cat.categories)
    page.table(
        f"{name}_contrasts",
        diagnosis.contrasts,
        "The class against the others: the AUC, and Welch's t-test of the score.",
    )
    page.figure(f"{name}_roc", diagnosis.curves, "ROC curves.", lambda ax: plot_roc(ax, diagnosis.curves, labels))
    page.figure(
        f"{name}_boxes",
        samples[["label", "score"]],
        "The score in each class.",
        lambda ax: plot_score_boxes(ax, samples),
    )
    if diagnosis.variance_shares is not None:
        shares, caption = diagnosis.variance_shares.tolist(), "Principal components of the signature's genes."
        page.figure(
            f"{name}_pca", samples[["label", "pc1", "pc2"]], caption, lambda ax: plot_components(ax, samples, shares)
        )
