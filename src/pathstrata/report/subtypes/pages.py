"""The reports of a subtype analysis, and of stored subtypes in other cohorts."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.dataset.cohort_axes import cohort_names
from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import styled, styles, survival_figure, survival_table, with_axes
from pathstrata.plots.classes import plot_components
from pathstrata.plots.subtypes import plot_consensus, plot_gaps, plot_heat_map
from pathstrata.report.page import Page
from pathstrata.report.sections import add_correction, add_data, add_pathways, add_provenance
from pathstrata.report.subtypes.comparisons import (
    add_agreement,
    add_associations,
    add_group_cox,
    add_separation,
    add_subtype_survival,
    cross_table,
    label_styles,
    subtype_styles,
)
from pathstrata.report.subtypes.conclusions import (
    replication_conclusion,
    replication_notes,
    subtype_conclusion,
    subtype_notes,
)
from pathstrata.report.subtypes.methods import (
    add_replication_paper,
    add_subtype_paper,
    enrichment_method,
    replication_method,
    stability_method,
)
from pathstrata.subtypes.analysis import OTHER_BATCHES, SubtypeAnalysis
from pathstrata.subtypes.k_selection import APART_P, KSelection, Stability
from pathstrata.subtypes.markers import Markers
from pathstrata.subtypes.model import UNCLASSIFIED
from pathstrata.subtypes.replication import CohortReplication, ReplicationAnalysis
from pathstrata.wording import adjusted_p_is, count, prose, shorten

Grouping: TypeAlias = "tuple[str, pd.Categorical[Any], dict[Any, str]]"  # its name, each sample's group, the styles
_THEMES_SHOWN = 3
_MARKERS_NAMED = 10
_AXIS_THEMES_SHOWN = 2


def subtype_page(result: SubtypeAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"Subtypes of {listing(cohort.name for cohort in result.cohorts)}"
    page = Page(title, subtype_conclusion(result), subtype_notes(result))
    page.file("assignments", result.assignments)
    if result.k_selection:
        _add_evidence(page, result, result.k_selection)
        _add_axes(page, result, result.k_selection)
    if result.markers:
        _add_groups(page, result)
        _add_markers(page, result, result.markers)
    _add_pathways(page, result)
    if result.separation:
        page.heading(f"Each pathway alone against the {result.noun}s")
        add_separation(page, result, result.separation, "pathway_separation")
    if result.agreement:
        add_agreement(page, result, result.agreement)
    if len(result.associations):
        add_associations(page, result)
    for survival in result.survival:
        add_subtype_survival(page, result, survival)
    add_data(page, result.data, result.features[["read", "kept"]].add_prefix("features_"))
    grouping, _, looks = _batch_grouping(result)
    add_correction(page, result.batch_axes, looks, grouping, "the correction that was made before clustering")
    add_subtype_paper(page, result, summary)
    add_provenance(page, summary)
    return page


def _add_evidence(page: Page, result: SubtypeAnalysis, selection: KSelection) -> None:
    evidence = selection.evidence
    page.section("Are there subtypes?")
    page.text(f"Clustering splits any data, so the groups were tested. {result.text.paragraph}")
    gaps = evidence[["gap", "cloud_limit", "continuum_limit", "supported"]].rename_axis("k").reset_index()
    if len(gaps):
        caption = "The gap is the log of how many times tighter the groups are than those cut from a Gaussian cloud."
        page.figure("gaps", plot_gaps, gaps.assign(chosen=gaps["k"] == selection.found_k), caption)
    table = evidence.drop(columns=["cloud_limit", "continuum_limit"])
    if result.stability:
        table["least_stability"] = result.stability.by_k
    page.table(
        "number_of_subtypes",
        table,
        f"The evidence for each k. Groups lie apart if even the closest pair has P ≤ {APART_P}. Stability takes no "
        "part in the choice.",
    )


def _add_axes(page: Page, result: SubtypeAnalysis, selection: KSelection) -> None:
    page.section("Main axes of variation")
    samples = pd.DataFrame({"sample": result.assignments["sample"], "group": pd.Categorical(result.groups)})
    samples = with_axes(samples, selection.components, selection.shares)[selection.matrix.core]
    table = styled(samples, subtype_styles(result.groups.max()), grouping=result.noun.capitalize())
    outliers = len(result.groups) - len(table)
    without = f", without {count(outliers, 'outlier')}" if outliers else ""
    caption = f"The samples on the feature genes' first two axes{without}."
    page.figure("principal_components", plot_components, table, caption)
    if result.axes is not None and len(result.axes):
        axes = result.axes.copy()
        axes.insert(1, "share_of_variance", selection.shares[axes["axis"] - 1])
        shown = axes.groupby(["axis", "direction"]).head(_AXIS_THEMES_SHOWN).drop(columns=["pathway", "similar"])
        caption = "The pathways that go up and down along each axis. z ranks them, and is no test."
        page.table("axes", axes, caption, shown.rename(columns={"title": "pathway"}))


def _add_groups(page: Page, result: SubtypeAnalysis) -> None:
    table, noun, groups = result.assignments, result.noun, result.groups.rename(result.noun)
    page.section("A cut through a continuum" if result.is_cut else "Subtypes")
    if result.is_cut:
        page.text(
            "These parts are not subtypes. They are the most stable way to cut the samples, for those who need groups "
            "all the same; the boundary between them is arbitrary. Stability is no sign of real groups: a long cloud "
            "is cut at the same place every time."
        )
    method = "" if result.k_selection else result.text.paragraph  # else it stands above, with the test
    page.text(prose(method, stability_method(result), "tables/assignments.tsv has every sample."))
    caption = prose(f"The {noun}s.", result.support and result.support.meaning)
    page.table("cut" if result.is_cut else "subtypes", result.group_table, caption)
    if len(result.cohorts) > 1:
        page.table(f"{noun}s_by_cohort", cross_table(table["cohort"], groups), f"Samples by cohort and {noun}.")
    if result.stability:
        _add_consensus(page, result, result.stability)
    _add_heat_map(page, result)
    flagged = table[["sample", "cohort"]].assign(**{noun: groups}, flag=table["flag"])[table["flag"] != ""]
    if len(flagged):
        page.table("flagged_samples", flagged, "Samples to check. They were kept.")


def _add_consensus(page: Page, result: SubtypeAnalysis, stability: Stability) -> None:
    table = _strips(result, stability.shown)
    together = pd.DataFrame(stability.consensus.astype(float).round(3), columns=table["sample"].tolist())
    caption = (
        f"How often each pair of samples clusters together, for {len(table):,} of {len(result.groups):,} samples. "
        "Outliers are left out."
    )
    page.figure("consensus", plot_consensus, pd.concat([table, together.add_prefix("with: ")], axis=1), caption)


def _add_heat_map(page: Page, result: SubtypeAnalysis) -> None:
    shown, noun = result.heat_map, result.noun
    genes = shown.values.T.astype(float).round(3).add_prefix("gene: ").reset_index(drop=True)
    table = pd.concat([_strips(result, shown.samples).assign(height=shown.heights), genes], axis=1)
    caption = (
        f"The {genes.shape[1]} most variable of the {len(result.profiles):,} genes that were clustered, in "
        f"{len(table):,} of {len(result.groups):,} samples. The dendrograms order the samples within each {noun} "
        f"(uncentred correlation on all those genes, average linkage); they did not make the {noun}s."
    )
    page.figure("heat_map", plot_heat_map, table, caption)


def _add_markers(page: Page, result: SubtypeAnalysis, markers: Markers) -> None:
    noun = result.noun
    page.heading(f"What sets each {noun} apart")
    page.text(
        f"These pathways and genes describe the {noun}s and are not evidence for them: groups made from expression "
        "always differ in expression. So z only ranks the pathways, and no P is given."
    )
    pathways, genes = (table.rename(columns={"subtype": noun}) for table in (markers.pathways, markers.genes))
    shown = pathways.groupby([noun, "direction"]).head(_THEMES_SHOWN).drop(columns=["pathway", "similar"])
    caption = f"Pathways higher or lower than in the other {noun}s. Sets that share half their genes count as one."
    page.table(f"{noun}_pathways", pathways, caption, shown.rename(columns={"title": "pathway"}))
    page.table(f"{noun}_markers", genes, f"The genes that mark each {noun}.")
    page.notes(
        [
            f"Markers of {noun} {number}: {', '.join(own[:_MARKERS_NAMED])}."
            for number, own in genes.groupby(noun)["gene"]
        ]
    )


def _add_pathways(page: Page, result: SubtypeAnalysis) -> None:
    p = result.parameters
    page.section("Signature pathways")
    page.text(enrichment_method(result))
    add_pathways(
        page,
        result.pathways,
        result.dropped_sets,
        f"Enrichment, with the counts it rests on. {adjusted_p_is(p.pathway_adjustment)}",
    )
    if result.partitions.shape[1]:
        page.file("pathway_clusters", result.partitions)
    page.file("feature_genes", result.feature_genes.to_frame(index=False))
    shown = result.sensitivity.assign(top_percent=result.sensitivity["top_percent"].map("{:g}%".format))
    shown[["gained", "lost"]] = shown[["gained", "lost"]].map(lambda names: shorten(names, 150))
    page.table("sensitivity", result.sensitivity, "The signature pathways with other shares of feature genes.", shown)


def _strips(result: SubtypeAnalysis, shown: Ints) -> pd.DataFrame:
    """The annotation above a heat map, for the samples at those positions."""
    groups = pd.Categorical(result.groups)
    groupings: list[Grouping] = [(result.noun.capitalize(), groups, subtype_styles(result.groups.max()))]
    if len(result.cohorts) > 1:
        groupings.append(_cohort_grouping(result))
    if result.batch:
        groupings.append(_batch_grouping(result))
    if result.labels:
        groupings.append((result.labels, pd.Categorical(result.assignments["label"]), label_styles(result)))
    columns: dict[str, list[Any]] = {"sample": result.profiles.columns[shown].tolist()}
    for name, values, looks in groupings:
        while f"group: {name}" in columns:
            name += " (column)"
        columns[f"group: {name}"] = values[shown].tolist()
        columns[f"style: {name}"] = [looks.get(value, "other") for value in values[shown]]
    return pd.DataFrame(columns)


def _batch_grouping(result: SubtypeAnalysis) -> Grouping:
    """Batches take the looks that the cohorts leave."""
    if not result.batch:
        return _cohort_grouping(result)
    cohorts = [cohort.name for cohort in result.cohorts] if len(result.cohorts) > 1 else []
    return result.batch, result.batches, styles("cohort", [*cohorts, *result.batches.categories.drop(OTHER_BATCHES)])


def _cohort_grouping(result: SubtypeAnalysis) -> Grouping:
    cohorts = cohort_names(result.cohorts)
    return "Cohort", cohorts, styles("cohort", cohorts.categories)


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
