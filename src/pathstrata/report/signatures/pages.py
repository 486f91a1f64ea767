"""The reports of finding a signature and of validating one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.notes import with_severity
from pathstrata.outcomes.exhibits import Exhibit, Surroundings, styles
from pathstrata.outcomes.metrics import POOLED, Measure, Role
from pathstrata.plots.pathways import plot_pathway_genes
from pathstrata.plots.performance import plot_null
from pathstrata.report.methods import add_methods, software
from pathstrata.report.page import Page
from pathstrata.report.sections import add_correction, add_data, add_pathways, add_provenance
from pathstrata.report.signatures import methods
from pathstrata.report.signatures.checklist import add_signature_checklist
from pathstrata.report.signatures.combined import add_combined
from pathstrata.report.signatures.conclusions import (
    signature_conclusion,
    signature_notes,
    usual_tests,
    validation_conclusion,
)
from pathstrata.report.signatures.outputs import add_genes_by_output, in_turns
from pathstrata.report.signatures.panel_sizes import add_panel_sizes
from pathstrata.report.signatures.pooling import add_random_effects
from pathstrata.report.treatment import add_treatment
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.resampling import NullTest
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import adjusted_p_is, count, format_p, joined, p_phrase, pathway_label, prose

_MAPPED_GENES, _MAPPED_PATHWAYS = 36, 15
_RANDOM = "Random signatures of the same size and expression, their signs learnt"


def signature_page(result: SignatureAnalysis, summary: Mapping[str, Any]) -> Page:
    subject = joined(outcome.label for outcome in result.dataset.outcomes)
    title = f"Signature for {subject} from {listing(result.training_cohorts)}"
    page = Page(title, signature_conclusion(result), signature_notes(result))
    page.file("performance", result.performance)
    if result.model.genes:
        _add_held_out(page, result)
    _add_validation(page, result)
    add_combined(page, result)
    add_treatment(page, result.treatment)
    _add_selection(page, result)
    _add_training(page, result)
    by_pathway = {each.heading: found for each in result.by_pathway if (found := each.exhibits(result.gene_sets))}
    if by_pathway:
        page.section("The outcome by pathway score")
    for heading, exhibits in by_pathway.items():
        page.heading(heading)
        page.show(*exhibits)
    _add_dataset(page, result)
    correction = "ComBat" if result.parameters.combine == "combat" else "standardising each gene within its cohort"
    add_correction(page, result.cohort_axes, _cohort_styles(result), "Cohort", correction)
    _add_for_a_paper(page, result, summary, "Sheng et al. 2019")
    return page


def validation_page(result: ValidationAnalysis, summary: Mapping[str, Any]) -> Page:
    model = result.model
    title = f"{model.name} in {listing(dict.fromkeys(result.dataset.sources))}"
    page = Page(title, validation_conclusion(result), signature_notes(result))
    page.file("performance", result.performance)
    _add_validation(page, result)
    add_combined(page, result)
    add_treatment(page, result.treatment)
    _add_training(page, result)
    page.section("Signature")
    genes = model.weights.rename_axis(["output", "gene"] if model.output_names else "gene").reset_index()
    genes["pathways"] = [gene.pathways for _ in model.weight_matrix for gene in model.genes]
    genes = genes[genes["weight"] != 0] if model.output_names else genes
    _add_genes(page, result, genes, "The genes and their weights.", {})
    _add_dataset(page, result)
    _add_for_a_paper(page, result, summary)
    return page


def _add_held_out(page: Page, result: SignatureAnalysis) -> None:
    held, metric = result.held_out, result.outcome.METRIC.name
    page.section("Held-out performance")
    repeats = len(held.folds.fold) > 1 and "Tables are means over the repeats; curves are of the first."
    page.text(prose(methods.held_out_testing(result), "Samples were scored as the predict command would.", repeats))
    _add_measures(page, result, "held-out")
    if held.performance.is_tested:
        tested = "Held-out z, given the covariates" if held.is_adjusted else f"Held-out {metric}"
        _add_null(page, "held_out_shuffled", held.shuffled, tested, "The whole pipeline on shuffled outcomes")
        _add_null(page, "held_out_random", held.random, f"Held-out {metric}", f"{_RANDOM} in each fold")
    _add_comparators(page, result, "held-out")
    own, plain = held.stability
    if result.learner.SELECTS:
        page.text(
            f"Two folds' signatures share {own:.0%} of their genes on average (Jaccard index)"
            f"{'' if plain is None else f', against {plain:.0%} without the pathway stage'}. Another sample of "
            "patients would give other genes."
        )
    _add_exhibits(page, result, "held-out")
    add_panel_sizes(page, result)


def _add_validation(page: Page, result: ValidationAnalysis) -> None:
    if result.evaluations_of("validation"):
        page.section("Validation cohorts")
        _add_measures(page, result, "validation")
        caption = f"{_RANDOM} by cross-validation in these cohorts"
        _add_null(page, "validation_random", result.random, result.outcome.METRIC.name, caption)
        _add_comparators(page, result, "validation")
        _add_exhibits(page, result, "validation")
    if len(result.correlates):
        page.section("Score and clinical variables")
        caption = (
            "The scores of samples that had no part in training, against clinical variables: Spearman's correlation "
            "for a number, and the Kruskal-Wallis test for a category."
        )
        page.table("score_by_covariate", result.correlates, caption)


def _add_training(page: Page, result: ValidationAnalysis) -> None:
    if result.evaluations_of("training"):
        page.section("Training performance")
        page.text("The signature was fitted to these samples. Even pure noise looks good here.")
        _add_measures(page, result, "training")
        _add_exhibits(page, result, "training")


def _add_measures(page: Page, result: ValidationAnalysis, role: Role) -> None:
    """A table per outcome, with a column per cohort."""
    for outcome in result.dataset.outcomes:
        hidden = usual_tests(outcome) if role == "held-out" else []
        found = result.performance_of(role, outcome)
        rows = pd.DataFrame(found.rows).drop(columns=hidden, errors="ignore")
        if rows.empty:
            continue
        words = {
            "metric": outcome.METRIC.name,
            "covariates": ", ".join(result.options.adjust),
            "at": outcome.at(result.options.horizon),
        }
        cells = [
            [measure.label.format(**words), *(_cell(row, name, measure) for row in rows.to_dict("records"))]
            for name, measure in outcome.MEASURES.items()
            if name in rows
        ]
        caption = (
            f"Performance for {outcome.label}, with 95% intervals. What the follow-up or the events do not allow is "
            "not estimable."
        )
        if apart := [each.cohort for each in found.cohorts if each not in found.counted]:
            caption += f" The pooled figures leave out {joined(apart)}, which could not test it."
        page.table(
            f"{role}_{outcome.name}", rows, caption, pd.DataFrame(cells, columns=["", *rows["cohort"]]), whole=True
        )
    evaluations = result.evaluations_of(role)
    if role != "training":
        add_random_effects(page, result, role)
        page.notes(with_severity((note for evaluation in evaluations for note in evaluation.notes), "info"))
    for evaluation in evaluations:
        if len(evaluation.predictions):
            page.file(f"{role}_{evaluation.cohort}_scores", evaluation.predictions)


def _cell(row: Mapping[Any, Any], name: str, measure: Measure) -> str:
    value, limits = row[name], (row.get(f"{name}_lower", np.nan), row.get(f"{name}_upper", np.nan))
    if isinstance(value, int):
        return f"{value:,}"
    if np.isnan(value):
        return measure.blank
    if name.endswith("_p") or name == "p_value":
        return format_p(value)
    estimate, lower, upper = (f"{number:z.{measure.digits}{measure.notation}}" for number in (value, *limits))
    return estimate if np.isnan(limits).any() else f"{estimate} ({lower} to {upper})"


def _add_null(page: Page, name: str, test: NullTest | None, label: str, caption: str) -> None:
    if test:
        caption += f" (grey; {len(test.null):,} draws), and this signature (line): {p_phrase(test.p_value)}."
        table = pd.DataFrame({"estimate": test.null, "observed": test.observed, "p_value": test.p_value})
        page.figure(name, plot_null, table.assign(measure=label), caption)


def _add_comparators(page: Page, result: ValidationAnalysis, role: Role) -> None:
    found, metric = result.performance_of(role), result.outcome.METRIC.name
    theirs, lead = (
        found.curve(name, "signature").set_index(["signature", "cohort"]) for name in ("comparator", "lead")
    )
    if len(theirs):
        table = theirs.join(lead.set_axis(["lead", "lead_lower", "lead_upper"], axis=1))
        table = table.sort_index(level=0, sort_remaining=False)
        caption = (
            f"The {metric} of other signatures on the same samples, and this signature's lead over each. "
            "It is n/a where too few of their genes were measured, or where they were trained on those samples."
        )
        page.table(f"{role}_comparison", table, caption, table.rename(columns={"estimate": metric}))


def _add_exhibits(page: Page, result: ValidationAnalysis, role: Role) -> None:
    """The outcomes' own, over all the cohorts in a role and then of each."""
    evaluations, looks = result.evaluations_of(role), _cohort_styles(result) | {POOLED: "overall"}
    everyone = [each for evaluation in result.evaluations for each in evaluation.metrics]
    around = Surroundings(result.options.horizon, looks, len(evaluations), everyone)
    for outcome in result.dataset.outcomes:
        if (found := result.performance_of(role, outcome)).cohorts:
            page.show(*found.cohorts[0].outcome.exhibits(f"{role}_{outcome.name}", found, around))
    for evaluation in evaluations:
        title, exhibits = f"{evaluation.cohort} ({role})", list[Exhibit]()
        for each in evaluation.metrics:
            exhibits += each.outcome.cohort_exhibits(f"{role}_{each.cohort}_{each.outcome.name}", title, each, around)
        if exhibits:
            page.heading(title)
            page.show(*exhibits)


def _cohort_styles(result: ValidationAnalysis) -> dict[str, str]:
    return styles("cohort", (cohort.name for cohort in result.dataset.cohorts))


def _add_selection(page: Page, result: SignatureAnalysis) -> None:
    p = result.parameters
    page.section("Pathways")
    page.text(
        prose(
            methods.screening(result),
            f"A weight of +1 means that higher is {result.outcome.HIGHER_MEANS}.",
            p.pathway_p == 1
            and result.model.pathways
            and "Their selection is a lenient filter for the genes, not a finding: judge a pathway by its adjusted P.",
        )
    )
    add_pathways(
        page,
        in_turns(result.pathways),
        result.dropped_sets,
        f"The pathways tested. {adjusted_p_is(p.pathway_adjustment)}",
    )
    page.section("Genes")
    page.text(result.learner.describe(result.tables))
    caption = f"Each gene's training test, and how often folds selected it. {adjusted_p_is(p.gene_adjustment)}"
    _add_genes(page, result, result.genes, caption, result.gene_sets.descriptions)
    page.table("candidate_genes", _joined(result.candidates), "Every candidate gene tested.", result.candidates)


def _add_genes(
    page: Page, result: ValidationAnalysis, genes: pd.DataFrame, caption: str, descriptions: Mapping[str, str]
) -> None:
    shown = in_turns(genes).drop(columns=["p_value", "heterogeneity_p"], errors="ignore")
    page.table("signature", _joined(genes), caption, shown)
    if "output" in genes:
        add_genes_by_output(page, genes)
    else:
        _add_map(page, genes, descriptions)
    if len(result.overlap):
        page.table("comparison_overlap", result.overlap, "What each other signature shares with this one.")


def _add_map(page: Page, genes: pd.DataFrame, descriptions: Mapping[str, str]) -> None:
    """The pathways that bring in most of the weightiest genes, each followed by the genes that it adds."""
    heaviest = genes.loc[genes["weight"].abs().nlargest(_MAPPED_GENES).index, ["pathways", "gene", "weight"]]
    pairs = heaviest.explode("pathways").dropna().rename(columns={"pathways": "pathway"})
    if pairs.empty:
        return
    # Gene sets overlap so much that the largest alone would all hold the same few genes.
    chosen, left = list[str](), pairs
    while len(chosen) < min(_MAPPED_PATHWAYS, pairs["pathway"].nunique()):
        pool = left if len(left) else pairs[~pairs["pathway"].isin(chosen)]
        chosen.append(str(pool.groupby("pathway", sort=False).size().idxmax()))
        left = left[~left["gene"].isin(pairs.loc[pairs["pathway"] == chosen[-1], "gene"])]
    table = pd.concat(pairs[pairs["pathway"] == name] for name in chosen)
    table["pathway"] = [pathway_label(name, descriptions.get(name)) for name in table["pathway"]]
    caption = (
        f"The pathways that the genes came from: {table['gene'].nunique()} of the "
        f"{count(len(genes), 'gene')} with most "
        "weight, and the pathways that cover them. tables/signature.tsv has all."
    )
    page.figure("pathway_gene_map", plot_pathway_genes, table, caption)


def _joined(genes: pd.DataFrame) -> pd.DataFrame:
    return genes.assign(pathways=genes["pathways"].map("; ".join))


def _add_dataset(page: Page, result: ValidationAnalysis) -> None:
    dataset = result.dataset
    tallies = [
        {name: number for outcome in dataset.outcomes_of(cohort) for name, number in outcome.tally().items()}
        for cohort in range(len(dataset.cohorts))
    ]
    add_data(page, result.data, pd.DataFrame(tallies))
    page.show(*result.outcome_overview)


def _add_for_a_paper(page: Page, result: ValidationAnalysis, summary: Mapping[str, Any], source: str = "") -> None:
    add_methods(page, [*methods.paragraphs(result), software(summary, result.parameters, source)])
    add_signature_checklist(page, result)
    add_provenance(page, summary)
