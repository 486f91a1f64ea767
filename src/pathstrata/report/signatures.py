"""The reports of finding a signature and of validating one."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.errors import listing
from pathstrata.parameters import Adjustment
from pathstrata.plots.style import p_phrase, shorten
from pathstrata.plots.survival import plot_survival
from pathstrata.report.curves import add_curves
from pathstrata.report.page import Page
from pathstrata.report.performance import add_measures, add_null, add_rivals, add_study
from pathstrata.report.sections import MOST_ROWS, add_pathways, add_provenance
from pathstrata.report.signature_conclusions import (
    held_out_design,
    metric_name,
    signature_caveats,
    signature_conclusion,
    validation_conclusion,
)
from pathstrata.report.wording import adjusted_p_is, count, pathway_label, threshold
from pathstrata.stats.survival_groups import SurvivalByGroup
from pathstrata.validation.discovery import SignatureAnalysis
from pathstrata.validation.external import ValidationAnalysis
from pathstrata.validation.pathway_curves import PathwayCurves

_MOST_GENES = 100
_RANDOM = "Random signatures of the same size and expression, their signs learnt"


def signature_page(result: SignatureAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"Signature for {result.study.question} from {listing(result.training_cohorts)}"
    page = Page(title, signature_conclusion(result), signature_caveats(result))
    page.file("performance", result.performance)
    if result.model.genes:
        _add_held_out(page, result)
    _add_validation(page, result)
    _add_selection(page, result)
    _add_training(page, result)
    if result.pathway_curves:
        page.section("Survival by pathway score")
    for curves in result.pathway_curves:
        _add_pathway_curves(page, result, curves)
    add_study(page, result.study)
    add_provenance(page, summary)
    return page


def validation_page(result: ValidationAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"{result.model.name} in {listing(dict.fromkeys(result.study.sources))}"
    page = Page(title, validation_conclusion(result), signature_caveats(result))
    page.file("performance", result.performance)
    _add_validation(page, result)
    _add_training(page, result)
    page.section("Signature")
    genes = pd.DataFrame([gene.model_dump(include={"gene", "weight", "pathways"}) for gene in result.model.genes])
    _add_genes(page, result, genes, "The genes and their weights.")
    add_study(page, result.study)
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
    add_rivals(page, result, "held-out")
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
        add_rivals(page, result, "validation")
        add_curves(page, result, "validation")


def _add_training(page: Page, result: ValidationAnalysis) -> None:
    if result.evaluations_of("training"):
        page.section("Training performance")
        page.text("The genes were chosen because they fit these samples. Even pure noise looks good here.")
        add_measures(page, result, "training")
        add_curves(page, result, "training")


def _add_selection(page: Page, result: SignatureAnalysis) -> None:
    p, question = result.parameters, result.study.question
    published = (
        "Welch's t-test (z is the normal deviate with its P)" if question.target else "the score test of a Cox model"
    )
    residual = f"a score test on the residuals of {'the class' if question.target else 'a Cox model'}"
    test = (
        published
        if p.test == "published"
        else residual + (f" given {listing(result.scrutiny.adjust)}" * result.adjusted)
    )
    how = {
        "combat": " after merging the cohorts with ComBat",
        "stratify": ", adding up the evidence of the cohorts that measure it",
    }
    every = " Each must have one sign for every endpoint." if len(question.survival) > 1 else ""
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
        + f"A weight of +1 means that higher is {'more like the class' if question.target else 'worse'}."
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
    _add_genes(page, result, result.genes, caption)
    nearest = result.candidates.head(0 if len(result.genes) else MOST_ROWS)
    page.table("candidate_genes", _joined(result.candidates), "The genes that came nearest.", nearest)


def _rule(adjustment: Adjustment, limit: float, share: float, of: str) -> str:
    rules = [f"less than {threshold(adjustment, limit)}"] * (limit < 1) + [f"{share:.0%} or more of {of}"] * (share > 0)
    return " and ".join(rules) or "any association at all"


def _add_genes(page: Page, result: ValidationAnalysis, genes: pd.DataFrame, caption: str) -> None:
    page.table(
        "signature",
        _joined(genes),
        caption,
        genes.head(_MOST_GENES).drop(columns=["p_value", "heterogeneity_p"], errors="ignore"),
    )
    if len(result.overlap):
        page.table("comparison_overlap", result.overlap, "What each other signature shares with this one.")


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
    _add_panels(
        page,
        f"combined_pathways_{endpoint.name}",
        curves.combined,
        endpoint.unit,
        "Pathway scores combined with their signs.",
    )
    caption = f"The strongest {len(single)} of {len(result.model.pathways):,} selected pathways."
    _add_panels(page, f"single_pathways_{endpoint.name}", single, endpoint.unit, caption)


def _add_panels(page: Page, name: str, splits: Mapping[str, SurvivalByGroup], unit: str, caption: str) -> None:
    def draw(axes: Any) -> None:
        for ax, (title, split) in zip(axes, splits.items(), strict=False):
            plot_survival(ax, split.curves, detailed=False)
            ax.set_title(f"{shorten(title, 32, 2)}\n{p_phrase(split.log_rank.p_value)}", fontsize=8)
            ax.set_yticks([0, 0.5, 1])
        for ax in axes[len(splits) :]:
            ax.remove()
        axes[0].figure.supxlabel(f"Time ({unit})", fontsize=9)
        axes[0].figure.supylabel("Share without the event", fontsize=9)

    numbers = pd.concat({title: split.curves for title, split in splits.items()}, names=["pathway", None]).droplevel(1)
    grid = -(-len(splits) // 4), min(len(splits), 4)
    caption += " Red is above the median score, blue below; P is the log-rank test's."
    page.figure(name, numbers, caption, draw, (0.4 + 2.4 * grid[1], 0.4 + 1.9 * grid[0]), grid)
