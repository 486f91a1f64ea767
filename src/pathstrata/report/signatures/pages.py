"""The reports of finding a signature and of validating one."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.dataset.cohort_axes import combat_axes, standardised_axes
from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import styles
from pathstrata.parameters import Adjustment
from pathstrata.plots.pathways import plot_pathway_genes
from pathstrata.report.page import Page
from pathstrata.report.sections import add_correction, add_pathways, add_provenance
from pathstrata.report.signatures.checklist import add_signature_paper
from pathstrata.report.signatures.conclusions import (
    held_out_design,
    metric_name,
    signature_conclusion,
    signature_notes,
    validation_conclusion,
)
from pathstrata.report.signatures.curves import add_curves, add_panels
from pathstrata.report.signatures.performance import add_comparators, add_dataset, add_measures, add_null
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.pathway_curves import PathwayCurves
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import adjusted_p_is, count, joined, outcome_name, pathway_label, threshold

_MAPPED_GENES, _MAPPED_PATHWAYS = 36, 15
_RANDOM = "Random signatures of the same size and expression, their signs learnt"


def signature_page(result: SignatureAnalysis, summary: Mapping[str, Any]) -> Page:
    outcome_spec = result.dataset.outcome_spec
    subject = outcome_spec if outcome_spec.target else joined(map(outcome_name, outcome_spec.survival))
    title = f"Signature for {subject} from {listing(result.training_cohorts)}"
    page = Page(title, signature_conclusion(result), signature_notes(result))
    page.file("performance", result.performance)
    if result.model.genes:
        _add_held_out(page, result)
    _add_validation(page, result)
    _add_correlates(page, result)
    _add_selection(page, result)
    _add_training(page, result)
    if result.pathway_curves:
        page.section("Survival by pathway score")
    for curves in result.pathway_curves:
        _add_pathway_curves(page, result, curves)
    add_dataset(page, result)
    _add_correction(page, result)
    add_signature_paper(page, result, summary)
    add_provenance(page, summary)
    return page


def validation_page(result: ValidationAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"{result.model.name} in {listing(dict.fromkeys(result.dataset.sources))}"
    page = Page(title, validation_conclusion(result), signature_notes(result))
    page.file("performance", result.performance)
    _add_validation(page, result)
    _add_correlates(page, result)
    _add_training(page, result)
    page.section("Signature")
    genes = pd.DataFrame([gene.model_dump(include={"gene", "weight", "pathways"}) for gene in result.model.genes])
    _add_genes(page, result, genes, "The genes and their weights.", {})
    add_dataset(page, result)
    add_signature_paper(page, result, summary)
    add_provenance(page, summary)
    return page


def _add_held_out(page: Page, result: SignatureAnalysis) -> None:
    held, metric = result.held_out, metric_name(result)
    page.section("Held-out performance")
    page.text(
        f"The whole pipeline was rerun under {held_out_design(result)}, and the samples left out were scored as the "
        "predict command would. Samples are compared only within their cohort and fold. "
        "Folds share their training data, so an interval that spans several is widened by a factor of 1.41."
        + (
            ""
            if len(held.folds.fold) == 1
            else " Tables are means over the repeats; curves of survival, calibration and ROC are of the first."
        )
    )
    add_measures(page, result, "held-out")
    tested = f"Held-out {metric}" + (", covariates taken out" if result.adjusted else "")
    add_null(page, "held_out_shuffled", held.shuffled, tested, "The whole pipeline on shuffled outcomes")
    add_null(page, "held_out_random", held.random, f"Held-out {metric}", f"{_RANDOM} in each fold")
    add_comparators(page, result, "held-out")
    page.text(
        f"Two folds' signatures share {held.stability[0]:.0%} of their genes on average (Jaccard index), against "
        f"{held.stability[1]:.0%} without the pathway stage. Another sample of patients would give other genes."
    )
    add_curves(page, result, "held-out")


def _add_validation(page: Page, result: ValidationAnalysis) -> None:
    if result.evaluations_of("validation"):
        page.section("Validation cohorts")
        add_measures(page, result, "validation")
        caption = f"{_RANDOM} by cross-validation in these cohorts"
        add_null(page, "validation_random", result.random, metric_name(result), caption)
        add_comparators(page, result, "validation")
        add_curves(page, result, "validation")


def _add_correlates(page: Page, result: ValidationAnalysis) -> None:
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
        page.text("The genes were chosen because they fit these samples. Even pure noise looks good here.")
        add_measures(page, result, "training")
        add_curves(page, result, "training")


def _add_selection(page: Page, result: SignatureAnalysis) -> None:
    p, outcome_spec = result.parameters, result.dataset.outcome_spec
    published = (
        "Welch's t-test (z is the normal deviate with its P)"
        if outcome_spec.target
        else "the score test of a Cox model"
    )
    residual = f"a score test on the residuals of {'the class' if outcome_spec.target else 'a Cox model'}"
    test = (
        published
        if p.test == "published"
        else residual + (f" given {listing(result.options.adjust)}" * result.adjusted)
    )
    how = {
        "combat": " after merging the cohorts with ComBat",
        "stratify": ", adding up the evidence of the cohorts that measure it",
    }
    every = " Each must have one sign for every endpoint." if len(outcome_spec.survival) > 1 else ""
    rule = _rule(p.pathway_adjustment, p.pathway_p, p.pathway_share, "the largest |z|")
    page.section("Pathways")
    page.text(
        f"{len(result.pathways):,} pathways of {result.gene_sets.name} were scored in each sample with {p.method}, "
        "and each was tested with "
        f"{test}{how[p.combine] if len(result.held_out.evaluations) > 1 else ''}. "
        f"{result.pathways['selected'].sum():,} were selected, for {rule}.{every} "
        + (
            "That is a lenient filter for the genes, not a finding: judge a pathway by its adjusted P. "
            if p.pathway_p == 1
            else ""
        )
        + f"A weight of +1 means that higher is {'more like the class' if outcome_spec.target else 'worse'}."
    )
    add_pathways(
        page, result.pathways, result.dropped_sets, f"The pathways tested. {adjusted_p_is(p.pathway_adjustment)}"
    )

    page.section("Genes")
    most = f", and at most {p.max_genes} are kept" if p.max_genes else ""
    shared = " Ridge regression shares the weight among genes that say the same." if p.weights == "ridge" else ""
    page.text(
        f"The {count(len(result.candidates), 'candidate')} have the sign of a selected pathway that "
        "holds them. They need "
        f"{_rule(p.gene_adjustment, p.gene_p, p.gene_share, 'the strength of the best')}{most}.{shared} The signature "
        f"has {count(len(result.genes), 'gene')}."
    )
    caption = f"Each gene's training test, and how often folds selected it. {adjusted_p_is(p.gene_adjustment)}"
    _add_genes(page, result, result.genes, caption, result.gene_sets.descriptions)
    page.table("candidate_genes", _joined(result.candidates), "Every candidate gene tested.", result.candidates)


def _add_correction(page: Page, result: SignatureAnalysis) -> None:
    dataset, p = result.dataset, result.parameters
    training = [
        c for c, source in zip(dataset.cohorts, dataset.sources, strict=True) if source in result.training_cohorts
    ]
    if len(training) < 2:
        return
    axes = (combat_axes if p.combine == "combat" else standardised_axes)(training, p.collapse)
    correction = "ComBat" if p.combine == "combat" else "standardising each gene within its cohort"
    add_correction(page, axes, styles("cohort", (cohort.name for cohort in dataset.cohorts)), "Cohort", correction)


def _rule(adjustment: Adjustment, limit: float, share: float, of: str) -> str:
    rules = [f"less than {threshold(adjustment, limit)}"] * (limit < 1) + [f"{share:.0%} or more of {of}"] * (share > 0)
    return " and ".join(rules) or "any association at all"


def _add_genes(
    page: Page, result: ValidationAnalysis, genes: pd.DataFrame, caption: str, descriptions: Mapping[str, str]
) -> None:
    page.table(
        "signature", _joined(genes), caption, genes.drop(columns=["p_value", "heterogeneity_p"], errors="ignore")
    )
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


def _add_pathway_curves(page: Page, result: SignatureAnalysis, curves: PathwayCurves) -> None:
    endpoint = curves.endpoint
    page.heading(f"{endpoint.name} in {curves.cohort} (training)")
    single = {
        pathway_label(name, result.gene_sets.descriptions.get(name)): split for name, split in curves.single.items()
    }
    tests = pd.DataFrame(
        [(name, split.log_rank.p_value) for name, split in (curves.combined | curves.single).items()],
        columns=["pathway", "p_value"],
    )
    page.file(f"pathway_log_rank_{endpoint.name}", tests)
    caption = "Pathway scores combined with their signs, and split at the median."
    add_panels(page, f"combined_pathways_{endpoint.name}", curves.combined, endpoint, caption)
    caption = f"The strongest {len(single)} of {len(result.model.pathways):,} selected pathways, split at the median."
    add_panels(page, f"single_pathways_{endpoint.name}", single, endpoint, caption)
