"""The report's sections that set the subtypes and the pathways against labels, clinical columns and survival."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import cox_exhibits, styles, survival_figure, survival_table
from pathstrata.parameters import SubtypeParameters
from pathstrata.plots.diagrams import plot_decision_tree
from pathstrata.plots.performance import plot_null_panels
from pathstrata.plots.subtypes import plot_separation
from pathstrata.report.page import Page
from pathstrata.report.subtypes.methods import compact_model_method, random_sets_method
from pathstrata.subtypes.agreement import TREE_FOLDS, Agreement, Node, Separation
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.survival import CompactModel, GroupSurvival, SubtypeSurvival
from pathstrata.wording import capitalised, count, outcome_name, p_phrase, pathway_label, prose

_NULLS_SHOWN = 12


def subtype_styles(result: SubtypeAnalysis) -> dict[Any, str]:
    return styles("subtype", result.group_labels.categories)


def label_styles(result: SubtypeAnalysis) -> dict[Any, str]:
    return styles("class", result.assignments["label"].cat.categories)


def cross_table(rows: "pd.Series[Any]", groups: "pd.Series[Any]") -> pd.DataFrame:
    return pd.crosstab(rows, groups).add_prefix(f"{groups.name}_")


def add_separation(page: Page, result: SubtypeAnalysis, separation: Separation, name: str) -> None:
    names, table = _pathway_names(result), separation.pathways
    page.text(
        prose(
            random_sets_method(result) or "The samples were clustered on each pathway alone.",
            f"The published null has {count(len(separation.pool.rows), 'annotated gene')} to draw from, whose |r| "
            f"with every gene of a signature pathway is at most {separation.pool.threshold:.2f}. As that pool "
            "lacks the most informative genes, it favours the pathways.",
            len(separation.matched_null) and "The null of like variance (matched P) is the fair one.",
        )
    )
    caption = "P counts the random sets that do at least as well. The paper gives the share that do better."
    page.table(name, table, caption, table.assign(pathway=list(names.values())))
    if len(separation.matched_null):
        ranges = separation.null_ranges.head(2 * _NULLS_SHOWN).rename(index=names)
        caption = "Each pathway, over the middle 90% of its random sets."
        page.figure(f"{name}_nulls", plot_separation, ranges.reset_index(), caption)
    elif len(separation.null):
        draws = separation.null.iloc[:, :_NULLS_SHOWN].melt(var_name="panel", value_name="estimate")
        tests = table.set_index("pathway").loc[draws["panel"]]
        draws = draws.assign(observed=tests["ari"].to_numpy(), p_value=tests["ari_p"].to_numpy())
        draws = draws.assign(panel=draws["panel"].map(names), measure="Adjusted Rand index")
        page.figure("null_ari", plot_null_panels, draws, "Random sets (grey) and the pathway (line).")


def add_agreement(page: Page, result: SubtypeAnalysis, agreement: Agreement) -> None:
    noun = result.noun
    page.section(f"Agreement with {result.labels}")
    table = cross_table(result.assignments["label"], pd.Series(result.group_labels, name=noun))
    page.table(f"{noun}s_by_label", table, f"Samples by known label and {noun}.")
    if (tree := agreement.tree) is None:
        return
    add_separation(page, result, agreement, "pathway_agreement")
    nodes = _tree_rows(tree, list(_pathway_names(result).values()), list(agreement.labels.categories))
    nodes["style"] = nodes["label"].map(label_styles(result))
    caption = (
        f"A decision tree on the pathways' clusters; leaves show total/wrong. It misclassifies {tree.errors} of "
        f"{tree.total} training samples, and {agreement.cross_validated_errors} under {TREE_FOLDS}-fold "
        "cross-validation, which is the fair figure."
    )
    if tree.branches:
        page.figure("decision_tree", plot_decision_tree, nodes, caption)
    else:
        page.text("There is no decision tree, as no pathway's clusters do better than guessing the commonest label.")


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


def add_associations(page: Page, result: SubtypeAnalysis) -> None:
    noun = result.noun
    page.section("Clinical columns and batch")
    table = result.associations.rename(columns={"subtype": noun})
    caption = (
        f"Explained is the largest share of one {noun}'s membership that the column accounts for (adjusted R²). "
        "Adjusted P is Benjamini-Hochberg's. With small counts P comes from 1,999 shuffles, so it is at least 0.0005."
    )
    page.table("associations", table, caption, table.drop(columns=["technical", "follow"]))


def add_subtype_survival(page: Page, result: SubtypeAnalysis, survival: SubtypeSurvival) -> None:
    endpoint, noun = survival.endpoint, result.noun
    page.section(capitalised(outcome_name(endpoint.name).removeprefix("the ")))
    strata = " The test is stratified by cohort." if len(result.cohorts) > 1 else ""
    titles = {"subtype": "part of the cut" if result.is_cut else noun, "label": str(result.labels)}
    for by, groups in survival.curves.items():
        if by == "label":
            name, table = by, survival_table(groups, endpoint, label_styles(result), titles[by])
        else:
            name, table = noun, survival_table(groups, endpoint, subtype_styles(result), noun.capitalize())
        caption = f"Kaplan-Meier curves by {titles[by]}.{strata}"
        page.show(survival_figure(f"survival_{endpoint.name}_by_{name}", table, caption))
    caption = f"The share without the event at {survival.horizon:g} {endpoint.unit}; n/a where follow-up ends sooner."
    page.table(f"survival_{endpoint.name}_rates", survival.rates.rename(index=titles), caption)
    add_group_cox(page, f"survival_{endpoint.name}_cox", survival, result.adjust, noun)
    if len(survival.compact_model.screen):
        _add_compact_model(page, f"compact_{endpoint.name}", survival.compact_model, result.parameters)


def add_group_cox(page: Page, name: str, survival: GroupSurvival, adjust: Sequence[str], noun: str) -> None:
    if survival.cox:
        beside = f", adjusted for {listing(adjust, 20)}" if adjust else ""
        caption = f"Cox model{beside}. For the {noun}s together, likelihood-ratio {p_phrase(survival.cox_p)}."
        page.show(*cox_exhibits(name, survival.cox, caption))


def _add_compact_model(page: Page, name: str, compact: CompactModel, parameters: SubtypeParameters) -> None:
    screen, stepwise, diverged = compact.screen, compact.stepwise, int(compact.screen["diverged"].sum())
    page.heading("Compact Cox model")
    page.file(f"{name}_steps", stepwise.steps)
    page.text(
        prose(
            compact_model_method(parameters, [compact]),
            f"Of {count(len(screen), 'gene')}, {screen['candidate'].sum():,} passed the screen, and the search kept "
            f"{len(stepwise.fit.table)}.",
            stepwise.capped and "It stopped at one gene per five events.",
            diverged and f"{count(diverged, 'gene')} separated the events perfectly and could not be fitted.",
        )
    )
    page.table(f"{name}_screen", screen, "Each of those genes alone in a Cox model.")
    if len(stepwise.fit.table):
        page.text(
            "These genes were chosen on the same patients, so their P values are too small and their hazard "
            "ratios too extreme."
        )
        if not math.isnan(compact.corrected_c):
            page.text(
                f"Corrected for that optimism, the C-index is {compact.corrected_c:.2f} (0.5 is chance), against "
                f"{compact.apparent_c:.2f} on the patients it was fitted to."
            )
        page.show(*cox_exhibits(name, stepwise.fit, "Per unit of log expression."))
