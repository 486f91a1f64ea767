"""What a signature analysis found, in plain words, and what to beware of."""

import numpy as np

from pathstrata.errors import listing
from pathstrata.plots.style import p_phrase
from pathstrata.report.wording import count, exclusion_caveats, interval, pathway_labels, threshold
from pathstrata.validation.analysis import SignatureAnalysis, ValidationAnalysis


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
    return caveats + exclusion_caveats(result.study.exclusions)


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
