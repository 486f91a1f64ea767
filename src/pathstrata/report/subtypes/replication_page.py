"""The report on stored subtypes in other cohorts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.dataset.cohort_axes import with_axes
from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import styled, survival_figure, survival_table
from pathstrata.plots.classes import plot_components
from pathstrata.report.page import Page
from pathstrata.report.sections import add_data, add_provenance
from pathstrata.report.subtypes.comparisons import add_group_cox, cross_table, subtype_styles
from pathstrata.report.subtypes.methods import add_replication_paper, replication_method
from pathstrata.report.subtypes.replication_conclusions import replication_conclusion, replication_notes
from pathstrata.subtypes.model import UNCLASSIFIED
from pathstrata.subtypes.replication import CohortReplication, ReplicationAnalysis


def replication_page(result: ReplicationAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"{result.model.name} in {listing(cohort.name for cohort in result.cohorts)}"
    page = Page(title, replication_conclusion(result), replication_notes(result))
    page.file("assignments", result.assignments)
    page.section("Replication")
    page.text(f"A classifier gives any sample a nearest subtype, so that shows nothing. {replication_method(result)}")
    page.table("replication", result.table, "ARI and P compare the nearest subtype with the fresh clusters.")
    for item in result.replications:
        _add_cohort(page, result, item)
    add_data(page, result.data)
    add_replication_paper(page, result, summary)
    add_provenance(page, summary)
    return page


def _add_cohort(page: Page, result: ReplicationAnalysis, item: CohortReplication) -> None:
    name, table = item.cohort.name, item.assignments
    page.section(name)
    page.notes(item.notes)
    page.table(f"{name}_subtypes", item.subtypes, "The samples nearest to each subtype, and those classified as it.")
    label = pd.Categorical(table["subtype"].astype(str), [*map(str, item.subtypes.index), UNCLASSIFIED])
    samples = pd.DataFrame({"sample": table["sample"], "group": label})
    samples = with_axes(samples, item.fresh.components, item.fresh.shares)[item.fresh.matrix.core]
    looks = subtype_styles(result.model.k)
    samples = styled(samples, {str(number): style for number, style in looks.items()}, grouping="Subtype")
    caption = "The cohort on its own first two axes of the model's genes, by assigned subtype."
    page.figure(f"{name}_principal_components", plot_components, samples, caption, name)
    page.file(f"{name}_number_of_subtypes", item.fresh.evidence)
    if result.labels:
        caption = f"Samples by {result.labels} and nearest subtype."
        page.table(f"{name}_by_label", cross_table(table["label"], table["nearest"].rename("subtype")), caption)
    for survival in item.survival:
        endpoint = survival.endpoint
        stem = f"{name}_survival_{endpoint.name}"
        if len(survival.by_subtype.curves):
            curves = survival_table(survival.by_subtype, endpoint, looks, "Subtype")
            page.show(survival_figure(stem, curves, "Kaplan-Meier curves of the classified samples.", name))
        add_group_cox(page, f"{stem}_cox", survival, result.adjust, "subtype")
