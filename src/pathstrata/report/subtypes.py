"""The report of a subtype analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.plots.evidence import plot_null
from pathstrata.plots.style import shorten
from pathstrata.plots.subtypes import plot_profiles, plot_tree, tree_rows
from pathstrata.report.data import add_data
from pathstrata.report.page import Page
from pathstrata.report.sections import (
    MOST_ROWS,
    add_cox_model,
    add_pathways,
    add_provenance,
    add_survival,
)
from pathstrata.report.subtype_conclusions import subtype_caveats, subtype_conclusion
from pathstrata.report.wording import adjusted_p_is, count, pathway_label, threshold
from pathstrata.subtypes.agreement import Agreement
from pathstrata.subtypes.analysis import SubtypeAnalysis, SubtypeSurvival

_GENES_SHOWN = 50
_NULLS_SHOWN = 12


def subtype_page(result: SubtypeAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"Subtypes of {listing(cohort.name for cohort in result.cohorts)}"
    page = Page(title, subtype_conclusion(result), subtype_caveats(result))
    page.file("assignments", result.assignments)
    _add_pathways(page, result)
    if result.partitions.shape[1]:
        _add_subtypes(page, result)
    if result.agreement:
        _add_agreement(page, result, result.agreement)
    for survival in result.survival:
        _add_survival(page, result, survival)
    add_data(page, result.cohorts, result.exclusions, result.features[["read", "kept"]].add_prefix("features_"))
    add_provenance(page, summary)
    return page


def _add_pathways(page: Page, result: SubtypeAnalysis) -> None:
    p = result.parameters
    page.section("Signature pathways")
    most = f", and at most {p.max_pathways} are kept" if p.max_pathways else ""
    page.text(
        f"The feature genes are the {len(result.feature_genes):,} of {result.gene_count:,} genes "
        f"({p.top_percent:g}%) that vary most. "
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
    page.file("feature_genes", result.feature_genes.to_frame(index=False))
    shown = result.sensitivity.assign(top_percent=result.sensitivity["top_percent"].map("{:g}%".format))
    shown[["gained", "lost"]] = shown[["gained", "lost"]].map(lambda names: shorten(names, 150))
    page.table("sensitivity", result.sensitivity, "The signature pathways with other shares of feature genes.", shown)


def _add_subtypes(page: Page, result: SubtypeAnalysis) -> None:
    page.section("Subtypes")
    table = result.assignments
    page.text(
        f"The samples were clustered on each signature pathway's {result.parameters.cluster_on} genes "
        "(uncentred correlation, "
        f"average linkage, {result.requested_k} clusters), and each sample joined the subtype that most "
        "pathways gave it. "
        "tables/assignments.tsv has every sample."
    )
    sizes = table.groupby("subtype").agg(samples=("sample", "size"), mean_vote_share=("vote_share", "mean"))
    page.table("subtypes", sizes, "The subtypes, and the share of pathways that agree with each assignment.")
    if len(result.cohorts) > 1:
        page.table("subtypes_by_cohort", _cross_table(table, "cohort"), "Samples by cohort and subtype.")
    page.file("pathway_clusters", result.partitions)

    order = np.lexsort((-table["vote_share"], table["subtype"]))
    subtypes = table["subtype"].to_numpy()[order]
    profiles = result.profiles.loc[result.profiles.var(axis=1).nlargest(_GENES_SHOWN).index].iloc[:, order]
    profiles = profiles.iloc[np.argsort(profiles.T.groupby(subtypes).mean().to_numpy().argmax(axis=0), kind="stable")]
    page.figure(
        "heat_map",
        profiles,
        f"The {len(profiles)} most variable of the genes that were clustered.",
        lambda ax: plot_profiles(ax, profiles, subtypes.tolist()),
        (9, 1.6 + 0.115 * len(profiles) + 0.2 * (result.k // 6)),
    )
    flagged = table.loc[table["flag"] != "", ["sample", "cohort", "subtype", "flag"]]
    if len(flagged):
        page.table("flagged_samples", flagged, "Samples to check. They were kept.", flagged.head(MOST_ROWS))


def _add_agreement(page: Page, result: SubtypeAnalysis, agreement: Agreement) -> None:
    page.section(f"Agreement with {result.labels}")
    page.table("subtypes_by_label", _cross_table(result.assignments, "label"), "Samples by known label and subtype.")
    names = {name: pathway_label(name, result.gene_sets.descriptions.get(name)) for name in result.partitions.columns}
    page.text(
        f"Each pathway's clusters are set against {result.parameters.null_sets:,} random gene sets of its "
        "size. These come from "
        f"{count(len(agreement.pool.rows), 'annotated gene')} that are not in a signature pathway and "
        "have |r| of at most "
        f"{agreement.pool.threshold:.2f} with every gene that is. As that pool lacks the most informative genes, the "
        "comparison favours the pathways."
    )
    caption = "P counts the random sets that do at least as well. The paper gives the share that do better."
    page.table(
        "pathway_agreement", agreement.pathways, caption, agreement.pathways.assign(pathway=list(names.values()))
    )
    shown = agreement.null.columns[:_NULLS_SHOWN]
    if len(shown):
        observed = agreement.pathways.set_index("pathway")["ari"]

        def draw(axes: Any) -> None:
            for ax, name in zip(axes, shown, strict=False):
                plot_null(ax, agreement.null[name].to_numpy(), observed[name], "Adjusted Rand index")
                ax.set_title(shorten(names[name], 30, 2), fontsize=8.5)
            for ax in axes[len(shown) :]:
                ax.remove()

        grid = -(-len(shown) // 4), min(len(shown), 4)
        page.figure(
            "null_ari",
            agreement.null,
            "Random sets (grey) and the pathway (line).",
            draw,
            (2.5 * grid[1], 2 * grid[0]),
            grid,
        )

    tree, nodes = (
        agreement.tree,
        tree_rows(agreement.tree, list(names.values()), list(agreement.labels.categories)),
    )
    caption = (
        "A decision tree on the pathways' clusters; leaves show total/wrong. It misclassifies "
        f"{tree.errors} of {tree.total} "
        f"training samples, and {agreement.cross_validated_errors} under 10-fold cross-validation, which "
        "is the fair figure."
    )
    page.figure("decision_tree", nodes, caption, lambda ax: plot_tree(ax, nodes), (8, 0.4 + 0.32 * len(nodes)))


def _add_survival(page: Page, result: SubtypeAnalysis, survival: SubtypeSurvival) -> None:
    endpoint, p = survival.endpoint, result.parameters
    page.section(f"Survival: {endpoint.name}")
    strata = " The test is stratified by cohort." if len(result.cohorts) > 1 else ""
    groupings = {"subtype": survival.by_subtype, "label": survival.by_label}
    titles = {"subtype": "subtype", "label": str(result.labels)}
    for key, groups in groupings.items():
        if groups and len(groups.curves):
            caption = f"Kaplan-Meier curves by {titles[key]}.{strata}"
            add_survival(
                page,
                f"survival_{endpoint.name}_by_{key}",
                f"{endpoint.name} by {titles[key]}",
                groups,
                endpoint,
                caption,
            )
    rates = [
        groups.at(p.horizon).assign(by=titles[key])
        for key, groups in groupings.items()
        if groups and len(groups.curves)
    ]
    table = pd.concat(rates).astype({"group": str}).set_index("by")
    caption = f"The share without the event at {p.horizon:g} {endpoint.unit}; n/a where follow-up ends sooner."
    page.table(f"survival_{endpoint.name}_rates", table, caption)

    screen, stepwise = survival.compact_model.screen, survival.compact_model.stepwise
    if screen.empty:
        return
    page.heading("Compact Cox model")
    page.file(f"compact_{endpoint.name}_screen", screen)
    page.file(f"compact_{endpoint.name}_steps", stepwise.steps)
    page.text(
        f"{screen['candidate'].sum():,} of the signature pathways' {len(screen):,} genes have a univariate P "
        f"below {p.screen_p:g}. "
        f"Stepwise selection (entry {p.entry_p:g}, removal {p.removal_p:g}) kept {len(stepwise.fit.table)}."
        + (" It stopped at one gene per five events." if stepwise.capped else "")
        + (
            f" {count(screen['diverged'].sum(), 'gene')} separated the events perfectly and could not be fitted."
            if screen["diverged"].any()
            else ""
        )
    )
    if len(stepwise.fit.table):
        page.text(
            "These genes were chosen on the same patients, so their P values are too small and their hazard "
            "ratios too extreme."
        )
        add_cox_model(page, f"compact_{endpoint.name}", stepwise.fit, "Per unit of log expression.")


def _cross_table(assignments: pd.DataFrame, column: str) -> pd.DataFrame:
    return pd.crosstab(assignments[column], assignments["subtype"]).add_prefix("subtype_")
