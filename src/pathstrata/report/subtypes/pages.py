"""The report of a subtype analysis."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.dataset.cohort_axes import cohort_names
from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import styled, styles, with_axes
from pathstrata.plots.classes import plot_components
from pathstrata.plots.subtypes import plot_consensus, plot_gaps, plot_heat_map
from pathstrata.report.page import Page
from pathstrata.report.sections import add_correction, add_data, add_pathways, add_provenance
from pathstrata.report.subtypes.comparisons import (
    add_agreement,
    add_associations,
    add_separation,
    add_subtype_survival,
    cross_table,
    label_styles,
    subtype_styles,
)
from pathstrata.report.subtypes.conclusions import (
    subtype_conclusion,
    subtype_notes,
)
from pathstrata.report.subtypes.methods import (
    add_subtype_paper,
    enrichment_method,
    stability_method,
)
from pathstrata.report.subtypes.programs import add_programs
from pathstrata.report.treatment import add_treatment
from pathstrata.subtypes.analysis import OTHER_BATCHES, SubtypeAnalysis
from pathstrata.subtypes.k_selection import KSelection
from pathstrata.subtypes.markers import Markers
from pathstrata.subtypes.stability import Stability
from pathstrata.wording import adjusted_p_is, count, prose, shorten

type Grouping = tuple[str, pd.Categorical[Any], dict[Any, str]]  # its name, each sample's group, the styles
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
    if len(result.levels) and result.k_selection:
        _add_levels(page, result, result.k_selection)
    add_programs(page, result)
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
    add_treatment(page, result.treatment)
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
    gaps = evidence[["gap", "cloud_limit", "supported"]].rename_axis("k").reset_index()
    if len(gaps):
        caption = "The gap is the log of how many times tighter the groups are than those cut from a Gaussian cloud."
        page.figure("gaps", plot_gaps, gaps.assign(chosen=gaps["k"] == selection.found_k), caption)
    page.table(
        "number_of_subtypes",
        evidence.drop(columns=["cloud_limit", "p_alone"]),
        "The evidence for each k. Recurrence is the agreement of two halves. Separation is that of the closest two "
        "groups, and 1 or more is a gap. A k is supported if it adds something to the one before, or was chosen.",
    )


def _add_levels(page: Page, result: SubtypeAnalysis, selection: KSelection) -> None:
    page.heading("Coarser and finer divisions")
    caption = "The groups at each other supported k, and how their samples fall among the subtypes. --k N takes one."
    page.table("levels", result.levels, caption)
    columns = {f"k_{k}": selection.partitions[k] + 1 for k in selection.supported}
    page.file("level_assignments", result.assignments[["sample"]].assign(**columns))


def _add_axes(page: Page, result: SubtypeAnalysis, selection: KSelection) -> None:
    page.section("Main axes of variation")
    samples = pd.DataFrame({"sample": result.assignments["sample"], "group": result.group_labels})
    samples = with_axes(samples, selection.components, selection.shares)[selection.matrix.core]
    table = styled(samples, subtype_styles(result), grouping=result.noun.capitalize())
    outliers = len(result.groups) - len(table)
    without = f", without {count(outliers, 'outlier')}" if outliers else ""
    caption = f"The samples on the first two axes of what was clustered{without}."
    page.figure("principal_components", plot_components, table, caption)
    if result.axes is not None and len(result.axes):
        axes = result.axes.copy()
        axes.insert(1, "share_of_variance", selection.shares[axes["axis"] - 1])
        shown = axes.groupby(["axis", "direction"]).head(_AXIS_THEMES_SHOWN).drop(columns=["pathway", "similar"])
        caption = "The pathways that go up and down along each axis. z ranks them, and is no test."
        page.table("axes", axes, caption, shown.rename(columns={"title": "pathway"}))


def _add_groups(page: Page, result: SubtypeAnalysis) -> None:
    table, noun, groups = result.assignments, result.noun, pd.Series(result.group_labels, name=result.noun)
    page.section("A cut through a continuum" if result.is_cut else "Subtypes")
    if result.is_cut:
        page.text(
            "These parts are not subtypes. They are the cut that recurs best, for those who need groups "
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
    groups = result.group_labels
    groupings: list[Grouping] = [(result.noun.capitalize(), groups, subtype_styles(result))]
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
