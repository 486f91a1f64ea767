"""The report of a subtype analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.dataset.cohort_axes import corrected_axes
from pathstrata.errors import listing
from pathstrata.plots.heat_maps import plot_heat_map
from pathstrata.report.page import Page
from pathstrata.report.sections import add_correction, add_data, add_pathways, add_provenance
from pathstrata.report.subtypes.checklist import add_subtype_paper
from pathstrata.report.subtypes.comparisons import add_agreement, add_associations, add_separation, cross_table
from pathstrata.report.subtypes.conclusions import group_noun, subtype_conclusion, subtype_notes
from pathstrata.report.subtypes.evidence import add_axes, add_consensus, add_evidence
from pathstrata.report.subtypes.styles import batches_of, strips
from pathstrata.report.subtypes.survival import add_subtype_survival
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.arrangement import arrange
from pathstrata.subtypes.description import Description
from pathstrata.wording import adjusted_p_is, shorten, threshold

_THEMES_SHOWN = 3
_MARKERS_NAMED = 10


def subtype_page(result: SubtypeAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"Subtypes of {listing(cohort.name for cohort in result.cohorts)}"
    page = Page(title, subtype_conclusion(result), subtype_notes(result))
    page.file("assignments", result.assignments)
    if result.discovery:
        add_evidence(page, result, result.discovery)
        add_axes(page, result, result.discovery)
    if result.description:
        _add_groups(page, result)
        _add_description(page, result, result.description)
    _add_pathways(page, result)
    if result.separation:
        page.heading(f"Each pathway alone against the {group_noun(result)}s")
        add_separation(page, result, result.separation, "pathway_separation")
    if result.agreement:
        add_agreement(page, result, result.agreement)
    if len(result.associations):
        add_associations(page, result)
    for survival in result.survival:
        add_subtype_survival(page, result, survival)
    features = result.features[["read", "kept"]].add_prefix("features_")
    add_data(page, result.data, features)
    if result.batch or len(result.cohorts) > 1:
        grouping, batches, looks = batches_of(result)
        axes = corrected_axes(result.cohorts, batches, result.profiles)
        add_correction(page, axes, looks, grouping, "the correction that was made before clustering")
    add_subtype_paper(page, result, summary)
    add_provenance(page, summary)
    return page


def _add_pathways(page: Page, result: SubtypeAnalysis) -> None:
    p = result.parameters
    page.section("Signature pathways")
    most = f", and at most {p.max_pathways} are kept" if p.max_pathways else ""
    page.text(
        f"The feature genes are the {len(result.feature_genes):,} of {result.gene_count:,} genes "
        f"({len(result.feature_genes) / result.gene_count:.0%}) that vary most. "
        f"{len(result.pathways):,} pathways of {result.gene_sets.name} were tested for enrichment in them with "
        f"{'the EASE score' if p.enrichment_test == 'ease' else 'the one-sided Fisher test'}, against "
        "the measured genes "
        f"that are in any set. The threshold is {threshold(p.pathway_adjustment, p.pathway_p)}{most}."
    )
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


def _add_groups(page: Page, result: SubtypeAnalysis) -> None:
    table, noun, stability = result.assignments, group_noun(result), result.stability
    groups = result.groups.rename(noun)
    sizes = groups.groupby(groups).size().to_frame("samples")
    page.section("A cut through a continuum" if result.is_cut else "Subtypes")
    if result.is_cut:
        page.text(
            "These parts are not subtypes. They are the most stable way to cut the samples, for those who need groups "
            "all the same; the boundary between them is arbitrary. Stability is no sign of real groups: a long cloud "
            "is cut at the same place every time."
        )
    if stability:
        page.text(
            f"The samples were clustered by k-means on the {len(result.feature_genes):,} most variable genes, each "
            f"divided by the root of its SD. So were {result.parameters.resamples:,} subsamples of them. "
            "tables/assignments.tsv has every sample."
        )
        sizes = sizes.assign(stability=stability.by_group, mean_confidence=table["confidence"].groupby(groups).mean())
        caption = (
            "Stability is the mean Jaccard index with the most similar cluster of a subsample. A sample's confidence "
            f"is the share of subsamples that keep it in its {noun}."
        )
    else:
        page.text(
            f"The samples were clustered on each signature pathway's {result.parameters.cluster_on} genes (uncentred "
            f"correlation, average linkage, {result.requested_k} clusters), and each sample joined the subtype that "
            "most pathways gave it. tables/assignments.tsv has every sample."
        )
        sizes["mean_vote_share"] = table["vote_share"].groupby(groups).mean()
        caption = "The subtypes, and the share of pathways that agree with each assignment."
    if result.description:
        sizes.insert(0, "name", result.description.names)
    page.table("cut" if result.is_cut else "subtypes", sizes, caption)
    if len(result.cohorts) > 1:
        page.table(f"{noun}s_by_cohort", cross_table(table["cohort"], groups), f"Samples by cohort and {noun}.")
    if stability:
        add_consensus(page, result, stability)
    _add_heat_map(page, result)
    flagged = table[["sample", "cohort"]].assign(**{noun: groups}, flag=table["flag"])[table["flag"] != ""]
    if len(flagged):
        page.table("flagged_samples", flagged, "Samples to check. They were kept.")


def _add_heat_map(page: Page, result: SubtypeAnalysis) -> None:
    shown, noun = arrange(result.profiles, np.asarray(result.groups, np.intp)), group_noun(result)
    genes = shown.values.T.astype(float).round(3).add_prefix("gene: ").reset_index(drop=True)
    table = pd.concat([strips(result, shown.samples).assign(height=shown.heights), genes], axis=1)
    caption = (
        f"The {genes.shape[1]} most variable of the {len(result.profiles):,} genes that were clustered, in "
        f"{len(table):,} of {len(result.groups):,} samples. The dendrograms order the samples within each {noun} "
        f"(uncentred correlation on all those genes, average linkage); they did not make the {noun}s."
    )
    page.figure("heat_map", plot_heat_map, table, caption)


def _add_description(page: Page, result: SubtypeAnalysis, description: Description) -> None:
    noun = group_noun(result)
    page.heading(f"What sets each {noun} apart")
    page.text(
        f"These pathways and genes describe the {noun}s and are not evidence for them: groups made from expression "
        "always differ in expression. So z only ranks the pathways, and no P is given."
    )
    pathways, markers = (t.rename(columns={"subtype": noun}) for t in (description.pathways, description.markers))
    shown = pathways.groupby([noun, "direction"]).head(_THEMES_SHOWN).drop(columns=["pathway", "similar"])
    caption = f"Pathways higher or lower than in the other {noun}s. Sets that share half their genes count as one."
    page.table(f"{noun}_pathways", pathways, caption, shown.rename(columns={"title": "pathway"}))
    page.table(f"{noun}_markers", markers, f"The genes that mark each {noun}.")
    page.notes(
        [
            f"Markers of {noun} {number}: {', '.join(genes[:_MARKERS_NAMED])}."
            for number, genes in markers.groupby(noun)["gene"]
        ]
    )
