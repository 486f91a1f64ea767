"""The reports of finding a signature and of validating one."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.errors import listing
from pathstrata.plots.evidence import plot_null
from pathstrata.plots.style import p_phrase, shorten
from pathstrata.plots.survival import plot_survival
from pathstrata.report.page import Page
from pathstrata.report.performance import add_comparison, add_performance, add_study
from pathstrata.report.sections import MOST_ROWS, add_pathways, add_provenance
from pathstrata.report.signature_conclusions import (
    metric_name,
    signature_caveats,
    signature_conclusion,
    validation_conclusion,
)
from pathstrata.report.wording import adjusted_p_is, count, pathway_label, threshold
from pathstrata.stats.survival_groups import SurvivalByGroup
from pathstrata.validation.analysis import SignatureAnalysis, ValidationAnalysis
from pathstrata.validation.pathway_curves import PathwayCurves

_MOST_GENES = 100
_MOST_PANELS = 16


def signature_page(result: SignatureAnalysis, summary: Mapping[str, Any]) -> Page:
    study = result.study
    title = f"Signature for {study.question} from {listing(c.name for c in study.cohorts[: result.training_cohorts])}"
    page = Page(title, signature_conclusion(result), signature_caveats(result))
    if result.model.genes:
        _add_held_out(page, result)
    _add_cohorts(page, result, "validation", "Validation cohorts")
    _add_selection(page, result)
    _add_cohorts(page, result, "training", "Training performance")
    if result.pathway_curves:
        page.section("Survival by pathway score")
    for curves in result.pathway_curves:
        _add_pathway_curves(page, result, curves)
    add_comparison(page, result.comparison)
    add_study(page, study)
    add_provenance(page, summary)
    return page


def validation_page(result: ValidationAnalysis, summary: Mapping[str, Any]) -> Page:
    title = f"{result.model.name} in {listing(cohort.name for cohort in result.study.cohorts)}"
    page = Page(title, validation_conclusion(result), signature_caveats(result))
    _add_cohorts(page, result, "validation", "Validation cohorts")
    _add_cohorts(page, result, "training", "Training performance")
    add_comparison(page, result.comparison)
    page.section("Signature")
    _add_genes(page, pd.DataFrame([gene.model_dump() for gene in result.model.genes]), "The genes and their weights.")
    add_study(page, result.study)
    add_provenance(page, summary)
    return page


def _add_cohorts(page: Page, result: ValidationAnalysis, role: str, title: str) -> None:
    if evaluations := [evaluation for evaluation in result.evaluations if evaluation.role == role]:
        page.section(title)
        if role == "training":
            page.text("The genes were chosen because they fit these samples. Even pure noise looks good here.")
        add_performance(page, role, evaluations)


def _add_held_out(page: Page, result: SignatureAnalysis) -> None:
    held, metric = result.held_out, metric_name(result)
    page.section("Held-out performance")
    page.text(
        "Every step, from batch correction to the choice of genes, was rerun without each part below, which "
        "was then scored as "
        f"the predict command would. The headline {metric} is their mean, weighted by events (for a "
        "class, by the size of "
        "the smaller side)."
    )
    page.table(
        "held_out",
        held.parts,
        f"The {metric} of each held-out part.",
        held.parts.rename(columns={"estimate": metric}),
    )
    page.file("held_out_scores", held.scores)
    page.figure(
        "held_out_null",
        pd.DataFrame({"estimate": held.null}),
        "The same procedure on shuffled outcomes (grey), and on the real ones (line).",
        lambda ax: plot_null(ax, held.null, held.estimate.value, f"Held-out {metric}"),
        (5.2, 2.4),
    )


def _add_selection(page: Page, result: SignatureAnalysis) -> None:
    p, question = result.parameters, result.study.question
    test = (
        "Welch's t-test (z is the normal deviate with its P)"
        if question.target
        else "the score test of a univariate Cox model"
    )
    how = {
        "combat": " after merging the cohorts with ComBat",
        "stratify": ", adding up the evidence of the cohorts that measure it",
    }
    every = " for every endpoint, with one sign" if len(question.survival) > 1 else ""
    page.section("Pathways")
    page.text(
        f"{len(result.pathways):,} pathways of {result.gene_sets.name} were scored in each sample with {p.method}, "
        "and each was tested with "
        f"{test}{how[p.combine] if result.training_cohorts > 1 else ''}. "
        f"{result.pathways['selected'].sum():,} came below "
        f"{threshold(p.pathway_adjustment, p.pathway_p)}{every}. A weight of +1 means that higher is "
        f"{'more like the class' if question.target else 'worse'}."
    )
    add_pathways(
        page,
        result.pathways,
        result.dropped_sets,
        f"The pathways tested. {adjusted_p_is(p.pathway_adjustment)}",
    )

    page.section("Genes")
    most = f", up to {p.max_genes}" if p.max_genes else ""
    page.text(
        f"The {count(len(result.candidates), 'candidate')} have the sign of a selected pathway that holds "
        "them. Those below "
        f"{threshold(p.gene_adjustment, p.gene_p)}{every}{most}, form the signature: "
        f"{count(len(result.genes), 'gene')}."
    )
    _add_genes(
        page,
        result.genes,
        f"The signature, with each gene's test on the training samples. {adjusted_p_is(p.gene_adjustment)}",
    )
    nearest = result.candidates.head(0 if len(result.genes) else MOST_ROWS)
    page.table("candidate_genes", _joined(result.candidates), "The genes that came nearest.", nearest)


def _add_genes(page: Page, genes: pd.DataFrame, caption: str) -> None:
    page.table("signature", _joined(genes), caption, genes.head(_MOST_GENES))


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
    shown = dict(list(single.items())[:_MOST_PANELS])
    _add_panels(
        page,
        f"combined_pathways_{endpoint.name}",
        curves.combined,
        endpoint.unit,
        "Pathway scores combined with their signs.",
    )
    _add_panels(
        page,
        f"single_pathways_{endpoint.name}",
        shown,
        endpoint.unit,
        f"The strongest {len(shown)} of {len(single):,} selected pathways.",
    )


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
