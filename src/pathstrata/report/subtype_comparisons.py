"""The report's sections that set the subtypes and the pathways against labels and clinical columns."""

from typing import Any

import pandas as pd

from pathstrata.plots.evidence import plot_null
from pathstrata.plots.style import shorten
from pathstrata.plots.subtype_evidence import plot_separation
from pathstrata.plots.subtypes import plot_tree, tree_rows
from pathstrata.report.page import Page
from pathstrata.report.sections import MOST_ROWS
from pathstrata.report.subtype_conclusions import group_noun
from pathstrata.report.wording import count, pathway_label
from pathstrata.subtypes.agreement import Agreement
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.separation import Separation

_NULLS_SHOWN = 12


def cross_table(rows: "pd.Series[Any]", groups: "pd.Series[Any]") -> pd.DataFrame:
    return pd.crosstab(rows, groups).add_prefix(f"{groups.name}_")


def add_associations(page: Page, result: SubtypeAnalysis) -> None:
    noun = group_noun(result)
    page.section("Clinical columns and batch")
    table = result.associations.rename(columns={"subtype": noun})
    caption = (
        f"Explained is the largest share of one {noun}'s membership that the column accounts for (adjusted R²). "
        "Adjusted P is Benjamini-Hochberg's. With small counts P comes from 1,999 shuffles, so it is at least 0.0005."
    )
    page.table("associations", table, caption, table.drop(columns=["technical", "follow"]).head(MOST_ROWS))


def add_agreement(page: Page, result: SubtypeAnalysis, agreement: Agreement) -> None:
    noun = group_noun(result)
    page.section(f"Agreement with {result.labels}")
    table = cross_table(result.assignments["label"], result.groups.rename(noun))
    page.table(f"{noun}s_by_label", table, f"Samples by known label and {noun}.")
    if (tree := agreement.tree) is None:
        return
    add_separation(page, result, agreement, "pathway_agreement")
    nodes = tree_rows(tree, list(_pathway_names(result).values()), list(agreement.labels.categories))
    caption = (
        "A decision tree on the pathways' clusters; leaves show total/wrong. It misclassifies "
        f"{tree.errors} of {tree.total} "
        f"training samples, and {agreement.cross_validated_errors} under 10-fold cross-validation, which "
        "is the fair figure."
    )
    page.figure("decision_tree", nodes, caption, lambda ax: plot_tree(ax, nodes), (8, 0.4 + 0.32 * len(nodes)))


def add_separation(page: Page, result: SubtypeAnalysis, separation: Separation, name: str) -> None:
    names, table = _pathway_names(result), separation.pathways
    page.text(
        f"The samples were clustered on each pathway alone, and on {result.parameters.null_sets:,} random gene sets of "
        f"its size. The published null draws from {count(len(separation.pool.rows), 'annotated gene')} that are not in "
        f"a signature pathway and have |r| of at most {separation.pool.threshold:.2f} with every gene that is. As that "
        "pool lacks the most informative genes, it favours the pathways."
        + (
            " The fair null (matched P) draws genes of like variance, and bars none."
            if len(separation.matched_null)
            else ""
        )
    )
    caption = "P counts the random sets that do at least as well. The paper gives the share that do better."
    page.table(name, table, caption, table.assign(pathway=list(names.values())))
    observed = table.set_index("pathway")["ari"]
    if len(separation.matched_null):
        ranges = observed.to_frame()
        for key, null in (("published", separation.null), ("matched", separation.matched_null)):
            ranges = ranges.assign(**{f"{key}_low": null.quantile(0.05), f"{key}_high": null.quantile(0.95)})
        ranges = ranges.head(2 * _NULLS_SHOWN).rename(index=names)
        caption = "Each pathway, over the middle 90% of its random sets."
        page.figure(
            f"{name}_nulls", ranges, caption, lambda ax: plot_separation(ax, ranges), (9, 0.9 + 0.25 * len(ranges))
        )
    elif len(separation.null):
        _add_histograms(page, separation.null, observed, names)


def _add_histograms(page: Page, null: pd.DataFrame, observed: "pd.Series[float]", names: dict[str, str]) -> None:
    shown = null.columns[:_NULLS_SHOWN]

    def draw(axes: Any) -> None:
        for ax, name in zip(axes, shown, strict=False):
            plot_null(ax, null[name].to_numpy(), observed[name], "Adjusted Rand index")
            ax.set_title(shorten(names[name], 30, 2), fontsize=8.5)
        for ax in axes[len(shown) :]:
            ax.remove()

    grid = -(-len(shown) // 4), min(len(shown), 4)
    page.figure(
        "null_ari", null, "Random sets (grey) and the pathway (line).", draw, (2.5 * grid[1], 2 * grid[0]), grid
    )


def _pathway_names(result: SubtypeAnalysis) -> dict[str, str]:
    return {name: pathway_label(name, result.gene_sets.descriptions.get(name)) for name in result.partitions.columns}
