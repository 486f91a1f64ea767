"""The report's sections on whether there are subtypes, the main axes of variation, and stability."""

import pandas as pd

from pathstrata.dataset.cohort_axes import with_axes
from pathstrata.outcomes.exhibits import styled
from pathstrata.plots.classes import plot_components
from pathstrata.plots.heat_maps import plot_consensus
from pathstrata.plots.subtype_evidence import plot_gaps
from pathstrata.report.page import Page
from pathstrata.report.subtypes.conclusions import group_noun
from pathstrata.report.subtypes.styles import strips, subtype_styles
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.apartness import APART_P
from pathstrata.subtypes.discovery import Discovery, Stability
from pathstrata.subtypes.space import SMALLEST_SUBTYPE
from pathstrata.wording import count

_THEMES_SHOWN = 2


def add_evidence(page: Page, result: SubtypeAnalysis, discovery: Discovery) -> None:
    p, evidence = result.parameters, discovery.evidence
    page.section("Are there subtypes?")
    page.text(
        "Clustering splits any data. So for each k, the tightness of k groups on the first k - 1 principal components "
        f"is set against {p.null_draws:,} data sets each of two kinds without groups: one Gaussian cloud with these "
        "genes' variances and correlations, and an even continuum of mixtures, such as tumour purity makes. A k is "
        f"supported if it beats both at P ≤ {p.groups_p:g} (each over all k that were tried), or "
        f"if every pair of its groups lies clearly apart, and no group has fewer than {SMALLEST_SUBTYPE} samples. "
        "The supported k with the largest gap is chosen, or a larger one whose groups all lie apart."
    )
    gaps = evidence[["gap", "cloud_limit", "continuum_limit", "supported"]].rename_axis("k").reset_index()
    if len(gaps):
        caption = "The gap is the log of how many times tighter the groups are than those cut from a Gaussian cloud."
        page.figure("gaps", plot_gaps, gaps.assign(chosen=gaps["k"] == discovery.found_k), caption)
    table = evidence.drop(columns=["cloud_limit", "continuum_limit"])
    if result.stability:
        table["least_stability"] = result.stability.by_k
    page.table(
        "number_of_subtypes",
        table,
        f"The evidence for each k. Groups lie apart if even the closest pair has P ≤ {APART_P}. Stability takes no "
        "part in the choice.",
    )


def add_axes(page: Page, result: SubtypeAnalysis, discovery: Discovery) -> None:
    page.section("Main axes of variation")
    samples = pd.DataFrame({"sample": result.assignments["sample"], "group": pd.Categorical(result.groups)})
    samples = with_axes(samples, discovery.components, discovery.shares)[discovery.space.core]
    table = styled(samples, subtype_styles(result.groups.max()), grouping=group_noun(result).capitalize())
    outliers = len(result.groups) - len(table)
    without = f", without {count(outliers, 'outlier')}" if outliers else ""
    caption = f"The samples on the feature genes' first two axes{without}."
    page.figure("principal_components", plot_components, table, caption)
    if result.axes is not None and len(result.axes):
        axes = result.axes.copy()
        axes.insert(1, "share_of_variance", discovery.shares[axes["axis"] - 1])
        shown = axes.groupby(["axis", "direction"]).head(_THEMES_SHOWN).drop(columns=["pathway", "similar"])
        caption = "The pathways that go up and down along each axis. z ranks them, and is no test."
        page.table("axes", axes, caption, shown.rename(columns={"title": "pathway"}))


def add_consensus(page: Page, result: SubtypeAnalysis, stability: Stability) -> None:
    table = strips(result, stability.shown)
    together = pd.DataFrame(stability.consensus.astype(float).round(3), columns=table["sample"].tolist()).add_prefix(
        "with: "
    )
    caption = (
        f"How often each pair of samples clusters together, for {len(table):,} of {len(result.groups):,} samples. "
        "Outliers are left out."
    )
    page.figure("consensus", plot_consensus, pd.concat([table, together], axis=1), caption)
