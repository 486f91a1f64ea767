"""The report's sections that set the subtypes and the pathways against labels and clinical columns."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pathstrata.plots.diagrams import plot_decision_tree
from pathstrata.plots.performance import plot_null_panels
from pathstrata.plots.subtype_evidence import plot_separation
from pathstrata.report.page import Page
from pathstrata.report.subtypes.conclusions import group_noun
from pathstrata.report.subtypes.styles import label_styles
from pathstrata.subtypes.agreement import Agreement
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.decision_tree import Node
from pathstrata.subtypes.separation import Separation
from pathstrata.wording import count, pathway_label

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
    page.table("associations", table, caption, table.drop(columns=["technical", "follow"]))


def add_agreement(page: Page, result: SubtypeAnalysis, agreement: Agreement) -> None:
    noun = group_noun(result)
    page.section(f"Agreement with {result.labels}")
    table = cross_table(result.assignments["label"], result.groups.rename(noun))
    page.table(f"{noun}s_by_label", table, f"Samples by known label and {noun}.")
    if (tree := agreement.tree) is None:
        return
    add_separation(page, result, agreement, "pathway_agreement")
    nodes = _tree_rows(tree, list(_pathway_names(result).values()), list(agreement.labels.categories))
    nodes["style"] = nodes["label"].map(label_styles(result))
    caption = (
        "A decision tree on the pathways' clusters; leaves show total/wrong. It misclassifies "
        f"{tree.errors} of {tree.total} "
        f"training samples, and {agreement.cross_validated_errors} under 10-fold cross-validation, which "
        "is the fair figure."
    )
    if tree.branches:
        page.figure("decision_tree", plot_decision_tree, nodes, caption)
    else:
        page.text("There is no decision tree, as no pathway's clusters do better than guessing the commonest label.")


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
        page.figure(f"{name}_nulls", plot_separation, ranges.reset_index(), caption)
    elif len(separation.null):
        draws = separation.null.iloc[:, :_NULLS_SHOWN].melt(var_name="panel", value_name="estimate")
        tests = table.set_index("pathway").loc[draws["panel"]]
        draws = draws.assign(observed=tests["ari"].to_numpy(), p_value=tests["ari_p"].to_numpy())
        draws = draws.assign(panel=draws["panel"].map(names), measure="Adjusted Rand index")
        page.figure("null_ari", plot_null_panels, draws, "Random sets (grey) and the pathway (line).")


def _tree_rows(root: Node, pathways: Sequence[str], labels: Sequence[str]) -> pd.DataFrame:
    """A row per node, parents first: `depth`, the `cluster` that leads to it, its `pathway` or `label`, and counts."""
    rows = []

    def visit(node: Node, depth: int, cluster: int | None) -> None:
        split = "" if node.pathway is None else pathways[node.pathway]
        rows.append((depth, cluster, split, "" if split else labels[node.label], node.total, node.errors))
        for number, branch in node.branches.items():
            visit(branch, depth + 1, number)

    visit(root, 0, None)
    table = pd.DataFrame(rows, columns=["depth", "cluster", "pathway", "label", "total", "wrong"])
    return table.astype({"cluster": "Int64"})


def _pathway_names(result: SubtypeAnalysis) -> dict[str, str]:
    return {name: pathway_label(name, result.gene_sets.descriptions.get(name)) for name in result.partitions.columns}
