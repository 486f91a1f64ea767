"""What a signature analysis found, in plain words, and what to beware of."""

import numpy as np

from pathstrata.errors import listing
from pathstrata.plots.style import p_phrase
from pathstrata.report.wording import count, exclusion_caveats, interval, pathway_labels, threshold
from pathstrata.validation.discovery import SignatureAnalysis
from pathstrata.validation.evaluation import Role
from pathstrata.validation.external import SIGNIFICANCE, ValidationAnalysis
from pathstrata.validation.figures import figure_rows, judgements_of
from pathstrata.validation.nulls import NullTest


def signature_conclusion(result: SignatureAnalysis) -> list[str]:
    held, question, genes = result.held_out, result.study.question, len(result.model.genes)
    if not genes:
        return [f"No signature for {question}: the thresholds selected nothing.", _nearest_miss(result)]
    verdict = (
        "Signal: the {}-gene signature predicts"
        if result.signal
        else "No signal: the {}-gene signature does not clearly predict"
    )
    beyond = f" beyond {listing(result.scrutiny.adjust)}" if result.adjusted else ""
    test = f"{p_phrase(held.shuffled.p_value)} against {len(held.shuffled.null):,} reruns on shuffled outcomes"
    given = (
        f"With the covariates taken out of the score it is {held.shuffled.observed:.2f}; " if result.adjusted else ""
    )
    sentences = [
        f"{verdict.format(genes)} {result.study.outcomes[0].name}{beyond} in held-out samples.",
        f"With the whole pipeline rerun under {held_out_design(result)}, the {metric_name(result)} is "
        f"{_figure(result.figures_of('held-out'), _metric_key(result))}, where 0.5 is chance. {given}{test}.",
    ]
    if held.lacks_own_evidence:
        sentences.append(
            "Many reruns selected nothing, so beating them shows little, and the interval includes chance."
        )
    if result.signal:
        sentences += _scrutiny(result, "held-out", held.random)
    return sentences + (validation_conclusion(result) if result.pooled else [])


def validation_conclusion(result: ValidationAnalysis) -> list[str]:
    pooled, outcome = result.pooled, result.study.outcomes[0].name
    if not pooled:
        if result.figures_of("training"):
            return [
                "Not a validation: the model was trained on these samples, so the figures below "
                "overstate how well it does."
            ]
        return [f"{result.model.name} could not be judged on {outcome} in these cohorts."]
    *cohorts, overall = figure_rows(judgements_of(result.evaluations_of("validation"), outcome))
    where = f"{listing(row['cohort'] for row in cohorts)} taken together" if cohorts else overall["cohort"]
    subject = "It" if isinstance(result, SignatureAnalysis) else result.model.name
    key = "auc" if result.study.question.target else "hazard_ratio"
    detail = f"The AUC for {outcome} is {_figure(pooled, key)}, {p_phrase(pooled['p_value'])}."
    if key == "hazard_ratio":
        detail = (
            f"The hazard ratio for {outcome} is {_figure(pooled, key)} per SD of the score, "
            f"{p_phrase(pooled['p_value'])}; "
            f"C-index {pooled['c_index']:.2f}; {count(int(pooled['events']), 'event')} in "
            f"{pooled['samples']:,.0f} patients."
        )
    detail += " The score points the wrong way there." * bool(pooled["z"] < 0)
    if cohorts:
        differ = " The cohorts disagree." * bool(pooled.get("heterogeneity_p", 1) <= SIGNIFICANCE)
        each = "; ".join(f"{row['cohort']} {row[key]:.2f}, {p_phrase(row['p_value'])}" for row in cohorts)
        detail += f"{differ} By cohort: {each}."
    sentences = [f"{subject} {'holds' if result.validated else 'is not confirmed'} in {where}.", detail]
    return sentences + (_scrutiny(result, "validation", result.random) if result.validated else [])


def signature_caveats(result: ValidationAnalysis) -> list[str]:
    caveats: list[str] = []
    if result.model.genes:
        caveats += dict.fromkeys(caveat for evaluation in result.evaluations for caveat in evaluation.caveats)
        caveats += _miscalibration(result)
        if result.model.standardise == "cohort":
            caveats.append(
                "Genes are standardised within each cohort, so a score and its group depend on who else is in it."
            )
        if result.study.question.survival:
            caveats.append(
                "Competing risks are not modelled: hazards are cause-specific, and absolute risks take any other "
                "event as censoring."
            )
        if result.evaluations_of("training"):
            caveats.append(
                "Figures marked as training come from the samples that chose the genes. Do not report them as evidence."
            )
    if conflict := result.study.time_unit_conflict():
        caveats.append(f"Nothing was judged at a fixed time. {conflict}")
    return caveats + exclusion_caveats(result.study.exclusions)


def metric_name(result: ValidationAnalysis) -> str:
    return "AUC" if result.study.question.target else "C-index"


def held_out_design(result: SignatureAnalysis) -> str:
    folds = result.held_out.folds
    repeats = f"{len(folds.fold)} repeats of " * (len(folds.fold) > 1)
    return (
        "leave-one-cohort-out validation" if folds.by_cohort else f"{repeats}{len(folds.names)}-fold cross-validation"
    )


def _scrutiny(result: ValidationAnalysis, role: Role, random: NullTest | None) -> list[str]:
    """What a signature that works is worth beside cheaper ways to the same answer."""
    figures, parts = result.figures_of(role), []
    if random:
        verdict = "beats" if random.p_value <= SIGNIFICANCE else "does not clearly beat"
        parts.append(
            f"It {verdict} random signatures of its size (their median is {np.median(random.null):.2f}; "
            f"{p_phrase(random.p_value)})."
        )
    if "gain" in figures:
        parts.append(
            f"Added to {listing(result.scrutiny.adjust)}, it changes the {metric_name(result)} by "
            f"{_figure(figures, 'gain')}."
        )
    if "hazard_ratio_beyond_proliferation" in figures:
        parts.append(
            f"Given proliferation, its hazard ratio per SD is {_figure(figures, 'hazard_ratio_beyond_proliferation')}."
        )
    return [" ".join(parts)] if parts else []


def _miscalibration(result: ValidationAnalysis) -> list[str]:
    """Cohort by cohort, since errors in opposite directions cancel when pooled."""
    judged = [evaluation for evaluation in result.evaluations if evaluation.role != "training"]
    ratios = {
        each.cohort: each.measures.get("observed_over_expected")
        for each in judgements_of(judged, result.study.outcomes[0].name)
    }
    off = [f"{name} ({np.exp(log.value):.2f})" for name, log in ratios.items() if log and log.lower * log.upper > 0]
    text = f"The absolute risks are off in some cohorts. Observed over expected: {listing(off)}."
    return [text] if off else []


def _metric_key(result: ValidationAnalysis) -> str:
    return "auc" if result.study.question.target else "c_index"


def _figure(figures: dict[str, float], name: str) -> str:
    return interval(*(figures.get(key, np.nan) for key in (name, f"{name}_lower", f"{name}_upper")))


def _nearest_miss(result: SignatureAnalysis) -> str:
    p, chosen = result.parameters, int(result.pathways["selected"].sum())
    if result.pathways.empty:
        return "No pathway could be tested, as none varies among the samples."
    if chosen and result.candidates.empty:
        return f"{count(chosen, 'pathway')} passed, but none of their genes points the same way."
    table = result.candidates if chosen else result.pathways
    adjustment, limit = (p.gene_adjustment, p.gene_p) if chosen else (p.pathway_adjustment, p.pathway_p)
    name = table["gene"].iloc[0] if chosen else pathway_labels(table)[0]
    reached = np.max(table.filter(regex="^p_value" if adjustment == "none" else "^adjusted_p").to_numpy()[0])
    start = f"{count(chosen, 'pathway')} passed, but no gene" if chosen else "No pathway"
    every = " for every endpoint, with one sign" if len(result.study.outcomes) > 1 else ""
    return f"{start} came below {threshold(adjustment, limit)}{every}. The nearest was {name}, at {p_phrase(reached)}."
