"""The report sections on how a signature does in each cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathstrata.data.outcomes import Endpoint
from pathstrata.plots.classes import plot_components, plot_roc, plot_score_boxes
from pathstrata.plots.survival import plot_hazard_ratios
from pathstrata.preprocess.study import Study
from pathstrata.report.data import add_data
from pathstrata.report.page import Page
from pathstrata.report.sections import add_cox_model, add_survival
from pathstrata.stats.survival_groups import survival_by_group
from pathstrata.validation.comparison import Comparison
from pathstrata.validation.diagnosis import Diagnosis
from pathstrata.validation.evaluation import Evaluation, figure_table

_HIDDEN = ["z", "z_score", "p_score", "t"]
_PROGNOSIS = (
    "Cox model of the score, per SD; Harrell's C; and the log-rank test of the halves above and below the median."
)
_DIAGNOSIS = "AUC with DeLong's interval and the Mann-Whitney P, and Welch's t-test of the score."


def add_performance(page: Page, name: str, evaluations: Sequence[Evaluation]) -> None:
    table = figure_table(evaluations)
    if len(table):
        caption = _DIAGNOSIS if "auc" in table else _PROGNOSIS
        page.table(f"{name}_performance", table, caption, table.drop(columns=_HIDDEN, errors="ignore"))
    if "hazard_ratio" in table and len(table) > 1:
        forest = table.set_index((table["cohort"] + ", " + table["endpoint"]).rename("row"))[
            ["hazard_ratio", "lower", "upper"]
        ]
        size = 6, 1 + 0.25 * len(forest)
        page.figure(f"{name}_forest", forest, "Per SD of the score.", lambda ax: plot_hazard_ratios(ax, forest), size)
    for evaluation in evaluations:
        page.heading(f"{evaluation.cohort} ({evaluation.role})")
        page.notes(evaluation.notes)
        prefix = f"{name}_{evaluation.cohort}"
        if len(evaluation.predictions):
            page.file(f"{prefix}_scores", evaluation.predictions)
        for prognosis in evaluation.prognoses:
            endpoint = prognosis.endpoint
            title = f"{endpoint.name}, {evaluation.role}: {evaluation.cohort}"
            add_survival(
                page,
                f"{prefix}_{endpoint.name}",
                title,
                prognosis.halves,
                endpoint,
                "Split at the cohort's median score.",
            )
            if prognosis.adjusted:
                add_cox_model(
                    page,
                    f"{prefix}_{endpoint.name}_adjusted",
                    prognosis.adjusted,
                    f"Multivariate Cox model of {endpoint.name}.",
                )
        if evaluation.diagnosis:
            _add_diagnosis(page, prefix, evaluation.diagnosis, evaluation.predictions["sample"].to_list())


def add_comparison(page: Page, comparison: Comparison | None) -> None:
    if comparison is None:
        return
    page.section("Other signatures")
    page.table("comparison_overlap", comparison.overlap, "What each shares with this one.")
    table = comparison.performance
    caption = "Compare only the rows marked validation: a signature flatters itself in its training cohorts."
    page.table("comparison", table, caption, table.drop(columns=[*_HIDDEN, "hazards_test_p"], errors="ignore"))
    page.notes(comparison.notes)


def add_study(page: Page, study: Study) -> None:
    """The cohorts, with their event counts and their own survival curves."""
    counts = {}
    for outcome in study.outcomes:
        label = f"events of {outcome.name}" if isinstance(outcome, Endpoint) else "in_class"
        counts[label] = np.bincount(study.cohort_of, np.nan_to_num(outcome.positive)).astype(int)
    add_data(page, study.cohorts, study.exclusions, pd.DataFrame(counts))
    cohorts = pd.Categorical.from_codes(study.cohort_of, pd.Index([cohort.name for cohort in study.cohorts]))
    for outcome in study.outcomes:
        if isinstance(outcome, Endpoint) and outcome.events:
            groups = survival_by_group(outcome.time, outcome.event, cohorts)
            add_survival(
                page,
                f"cohorts_{outcome.name}",
                f"{outcome.name} by cohort",
                groups,
                outcome,
                "Each cohort's own survival.",
            )


def _add_diagnosis(page: Page, prefix: str, diagnosis: Diagnosis, ids: list[str]) -> None:
    samples = diagnosis.samples.set_axis(pd.Index(ids, name="sample"))
    labels = list(samples["label"].cat.categories)
    page.figure(f"{prefix}_roc", diagnosis.curves, "ROC curves.", lambda ax: plot_roc(ax, diagnosis.curves, labels))
    page.figure(
        f"{prefix}_boxes",
        samples[["label", "score"]],
        "The score in each class.",
        lambda ax: plot_score_boxes(ax, samples),
    )
    page.figure(
        f"{prefix}_pca",
        samples[["label", "pc1", "pc2"]],
        "Principal components of the signature's genes.",
        lambda ax: plot_components(ax, samples, diagnosis.variance_shares.tolist()),
    )
