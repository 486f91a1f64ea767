"""What each analysis found, in plain words, and what to beware of. The command line prints the same words."""

import numpy as np
import pandas as pd

from pathstrata.data.samples import is_normal_tissue
from pathstrata.errors import listing
from pathstrata.plots.style import p_phrase
from pathstrata.report.wording import count, interval, pathway_labels, threshold
from pathstrata.stats.partitions import adjusted_rand_index
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.validation.analysis import SignatureAnalysis, ValidationAnalysis

_TINY_SUBTYPE = 3
_FOLLOWS_COHORT = 0.3


def subtype_conclusion(result: SubtypeAnalysis) -> list[str]:
    chosen = result.pathways[result.pathways["selected"]]
    if chosen.empty:
        best, p = result.pathways.iloc[0], result.parameters
        return [
            f"No subtypes: no pathway is enriched in variable genes at {threshold(p.pathway_adjustment, p.pathway_p)}.",
            f"The nearest was {pathway_labels(result.pathways)[0]}, with {p_phrase(best['p_value'])} and adjusted "
            f"{p_phrase(best['adjusted_p'])}.",
        ]
    sizes = listing(result.assignments["subtype"].value_counts().sort_index(), 50)
    sentences = [
        f"{count(len(chosen), 'signature pathway')} split the {len(result.assignments):,} samples into "
        f"{count(result.k, 'subtype')} (sizes {sizes}).",
        f"Most enriched: {'; '.join(pathway_labels(chosen)[:3])}.",
    ]
    if agreement := result.agreement:
        sentences.append(
            f"Against {result.labels}, the adjusted Rand index is {agreement.ari:.2f} (1 is full agreement, 0 chance), "
            f"with {agreement.misallocated:,} of {agreement.labels.notna().sum():,} labelled samples misallocated."
        )
    for survival in result.survival:
        p_value = survival.by_subtype.log_rank.p_value
        verdict = "differ" if p_value <= 0.05 else "do not clearly differ"
        sentences.append(
            f"The subtypes {verdict} in {survival.endpoint.name} (log-rank {p_phrase(p_value)}; "
            f"{count(survival.endpoint.events, 'event')})."
        )
    return sentences


def subtype_caveats(result: SubtypeAnalysis) -> list[str]:
    table, caveats = result.assignments, []
    if result.partitions.shape[1]:
        if (
            len(result.cohorts) > 1
            and (ari := adjusted_rand_index(table["subtype"], table["cohort"])) > _FOLLOWS_COHORT
        ):
            caveats.append(
                f"The subtypes follow the cohorts (adjusted Rand index {ari:.2f}), so they may be batch effects."
            )
        caveats.append(
            f"k = {result.requested_k} was given, not found. The method splits any data, and does not test that "
            "the groups are real."
        )
        if result.k < result.requested_k:
            caveats.append(f"Only {result.k} of the {result.requested_k} clusters won any sample in the vote.")
        if len(tiny := table["subtype"].value_counts().loc[lambda sizes: sizes < _TINY_SUBTYPE]):
            caveats.append(
                f"Subtype {listing(sorted(tiny.index))}: fewer than {_TINY_SUBTYPE} samples, so more likely "
                "outliers than a subtype."
            )
        if not (result.pathways["adjusted_p"] <= 0.05).any():
            caveats.append(
                "No pathway stays enriched after adjustment for multiple testing, so they describe these "
                "subtypes only weakly."
            )
    if normals := sum(is_normal_tissue(cohort.clinical).sum() for cohort in result.cohorts):
        caveats.append(f"The samples include {normals:,} of normal tissue. To cluster tumours alone, use --where.")
    return caveats + _exclusion_caveats(result.exclusions)


def signature_conclusion(result: SignatureAnalysis) -> list[str]:
    held, question, genes = result.held_out, result.study.question, len(result.model.genes)
    if not genes:
        return [f"No signature for {question}: the thresholds selected nothing.", _nearest_miss(result)]
    verdict = "predicts" if result.signal else "does not clearly predict"
    how = "each cohort left out in turn" if held.by_cohort else f"{held.parts['fold'].nunique()}-fold cross-validation"
    sentences = [
        f"{'Signal' if result.signal else 'No signal'}: the {genes}-gene signature {verdict} "
        f"{question.survival[0] if question.survival else question} in held-out samples.",
        f"With the whole selection rerun under {how}, the {metric_name(result)} is {held.estimate.value:.2f}, "
        "where 0.5 is chance "
        f"({p_phrase(held.p_value)} against {len(held.null):,} reruns on shuffled outcomes).",
    ]
    return sentences + (validation_conclusion(result) if result.pooled else [])


def validation_conclusion(result: ValidationAnalysis) -> list[str]:
    pooled, question = result.pooled, result.study.question
    if not pooled:
        return [
            "Not a validation: the model was trained on these samples, so the figures below overstate how well it does."
        ]
    names = [e.cohort for e in result.evaluations if e.role == "validation" and len(e.figures)]
    where = listing(names) + (" taken together" if len(names) > 1 else "")
    verdict = "holds" if result.validated else "is not confirmed"
    subject = "It" if isinstance(result, SignatureAnalysis) else result.model.name
    if question.target:
        detail = f"The AUC for {question} is {pooled['auc']:.2f} ({p_phrase(pooled['p_value'])})."
    else:
        ratio = interval(pooled["hazard_ratio"], pooled["lower"], pooled["upper"])
        detail = (
            f"The hazard ratio for {question.survival[0]} is {ratio} per SD of the score, "
            f"{p_phrase(pooled['p_value'])}; "
            f"C-index {pooled['c_index']:.2f}; {count(int(pooled['events']), 'event')} in "
            f"{pooled['samples']:,.0f} patients."
        )
    wrong_way = ["The score points the wrong way there."] if pooled["z"] < 0 else []
    return [f"{subject} {verdict} in {where}.", " ".join([detail, *wrong_way, *_each_cohort(result, names)])]


def signature_caveats(result: ValidationAnalysis) -> list[str]:
    caveats = [note for e in result.evaluations for note in e.notes if not note.startswith(f"{e.cohort} measures")]
    if result.model.genes:
        caveats.append(
            "Genes are standardised within each cohort, so a score and its group are relative to that cohort, "
            "not absolute risks."
        )
    if isinstance(result, SignatureAnalysis) and result.model.genes:
        if unscored := int((result.held_out.parts["note"] != "").sum()):
            caveats.append(
                f"{unscored} of {len(result.held_out.parts)} held-out parts had no signature that could score them, "
                "and count as chance."
            )
        caveats.append(
            "Figures marked as training come from the samples that chose the genes. They overstate performance: do "
            "not report them as evidence."
        )
    return caveats + _exclusion_caveats(result.study.exclusions)


def metric_name(result: ValidationAnalysis) -> str:
    return "AUC" if result.study.question.target else "C-index"


def _each_cohort(result: ValidationAnalysis, names: list[str]) -> list[str]:
    if len(names) < 2:
        return []
    rows = result.performance.drop_duplicates("cohort").set_index("cohort").loc[names]
    values = rows["auc" if result.study.question.target else "hazard_ratio"]
    parts = (
        f"{name} {value:.2f}, {p_phrase(p)}" for name, value, p in zip(names, values, rows["p_value"], strict=True)
    )
    return [f"By cohort: {'; '.join(parts)}."]


def _nearest_miss(result: SignatureAnalysis) -> str:
    p, chosen = result.parameters, int(result.pathways["selected"].sum())
    if chosen and result.candidates.empty:
        return f"{count(chosen, 'pathway')} passed, but none of their genes points the same way."
    table = result.candidates if chosen else result.pathways
    adjustment, limit = (p.gene_adjustment, p.gene_p) if chosen else (p.pathway_adjustment, p.pathway_p)
    name = table["gene"].iloc[0] if chosen else pathway_labels(table)[0]
    reached = np.max(table.filter(regex="^p_value" if adjustment == "none" else "^adjusted_p").to_numpy()[0])
    start = f"{count(chosen, 'pathway')} passed, but no gene" if chosen else "No pathway"
    every = " for every endpoint, with one sign" if len(result.study.outcomes) > 1 else ""
    return f"{start} came below {threshold(adjustment, limit)}{every}. The nearest was {name}, at {p_phrase(reached)}."


def _exclusion_caveats(exclusions: pd.DataFrame) -> list[str]:
    reasons = exclusions["reason"].value_counts()
    return (
        [f"Samples left out: {'; '.join(f'{reason} ({n:,})' for reason, n in reasons.items())}."]
        if len(reasons)
        else []
    )
