"""The report of stored subtypes and programs in other cohorts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import styled, styles, survival_figure, survival_table, with_axes
from pathstrata.plots.classes import plot_components
from pathstrata.report.page import Page
from pathstrata.report.sections import add_data, add_provenance
from pathstrata.report.subtypes.comparisons import add_group_cox, cross_table
from pathstrata.report.subtypes.methods import add_replication_paper, replication_method
from pathstrata.report.subtypes.programs import add_recurrence
from pathstrata.report.subtypes.replication_conclusions import replication_conclusion, replication_notes
from pathstrata.report.treatment import add_treatment
from pathstrata.subtypes.model import UNCLASSIFIED
from pathstrata.subtypes.replication import CohortReplication, ReplicationAnalysis
from pathstrata.subtypes.survival import GroupSurvival


def replication_page(result: ReplicationAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"{result.model.name if result.replications else 'Programs'} in {listing(c.name for c in result.cohorts)}"
    page = Page(title, replication_conclusion(result), replication_notes(result))
    page.file("assignments", result.assignments)
    if result.replications:
        page.section("Replication")
        page.text(
            f"A classifier gives any sample a nearest subtype, so that shows nothing. {replication_method(result)}"
        )
        page.table("replication", result.table, "ARI and P compare the nearest subtype with the fresh clusters.")
    if result.survival:
        page.section("Survival over all cohorts")
        _add_survival(page, result, result.survival, "")
    for item in result.replications:
        _add_cohort(page, result, item)
    add_recurrence(page, result)
    add_treatment(page, result.treatment)
    add_data(page, result.data)
    add_replication_paper(page, result, summary)
    add_provenance(page, summary)
    return page


def _add_cohort(page: Page, result: ReplicationAnalysis, item: CohortReplication) -> None:
    name, table, labels = item.cohort.name, item.assignments, list(map(str, result.model.labels))
    page.section(name)
    page.notes(item.notes)
    page.table(f"{name}_subtypes", item.subtypes, "The samples nearest to each subtype, and those classified as it.")
    codes = np.where(table["reason"] == "", item.nearest, len(labels))
    samples = pd.DataFrame(
        {"sample": table["sample"], "group": pd.Categorical.from_codes(codes, pd.Index([*labels, UNCLASSIFIED]))}
    )
    samples = with_axes(samples, item.fresh.components, item.fresh.shares)[item.fresh.matrix.core]
    samples = styled(samples, styles("subtype", labels), grouping="Subtype")
    caption = "The cohort on its own first two axes of the model's genes, by assigned subtype."
    page.figure(f"{name}_principal_components", plot_components, samples, caption, name)
    page.file(f"{name}_number_of_subtypes", item.fresh.evidence)
    if result.labels:
        nearest = table["nearest"].map(dict(zip(result.model.calls, result.model.labels, strict=True)))
        caption = f"Samples by {result.labels} and nearest subtype."
        page.table(f"{name}_by_label", cross_table(table["label"], nearest.convert_dtypes().rename("subtype")), caption)
    _add_survival(page, result, item.survival, name)


def _add_survival(page: Page, result: ReplicationAnalysis, survival: Sequence[GroupSurvival], cohort: str) -> None:
    """Without a cohort's name, it is of all."""
    for each in survival:
        stem = f"{cohort or 'pooled'}_survival_{each.endpoint.name}"
        # Cohorts are strata of the test, but one curve needs one unit of time.
        if len(each.by_subtype.curves) and (cohort or each.endpoint.in_years):
            curves = survival_table(each.by_subtype, each.endpoint, styles("subtype", result.model.labels), "Subtype")
            caption = "Kaplan-Meier curves by nearest subtype." + (
                "" if cohort else " The test is stratified by cohort."
            )
            page.show(survival_figure(stem, curves, caption, cohort))
        add_group_cox(page, f"{stem}_cox", each, result.adjust, "subtype")
