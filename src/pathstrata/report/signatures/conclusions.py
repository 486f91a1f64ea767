"""What a signature analysis found, in plain words, and what to beware of."""

import numpy as np

from pathstrata.errors import listing
from pathstrata.plots.wording import p_phrase
from pathstrata.report.signatures.strength import metric_key, signature_strength, validation_strength
from pathstrata.report.wording import (
    count,
    exclusion_caveats,
    interval,
    joined,
    outcome_name,
    pathway_labels,
    threshold,
)
from pathstrata.validation.discovery import SignatureAnalysis
from pathstrata.validation.evaluation import Role
from pathstrata.validation.external import SIGNIFICANCE, ValidationAnalysis
from pathstrata.validation.figures import figure_rows, judgements_of
from pathstrata.validation.nulls import NullTest


def signature_conclusion(result: SignatureAnalysis) -> list[str]:
    if not result.model.genes:
        outcomes = joined(outcome_name(outcome.name) for outcome in result.study.outcomes)
        return [f"No signature for {outcomes}: the thresholds selected nothing.", _nearest_miss(result)]
    sentences = [_headline(result), signature_strength(result), _held_out(result)]
    if result.signal:
        sentences += _scrutiny(result, "held-out", result.held_out.random)
    return sentences + (_validation(result) if result.pooled else [])


def validation_conclusion(result: ValidationAnalysis) -> list[str]:
    name = "The " * ("-gene signature" in result.model.name) + result.model.name
    outcome = outcome_name(result.study.outcomes[0].name)
    if result.pooled:
        beyond = f" beyond {listing(result.scrutiny.adjust)}" * bool(result.scrutiny.adjust)
        verdict = f"holds: it predicts {outcome}" if result.validated else f"is not confirmed for {outcome}{beyond}"
        return [f"{name} {verdict} in {_validated_in(result)}.", validation_strength(result), *_validation(result)]
    if result.figures_of("training"):
        return [
            "Not a validation: the model was trained on these samples, so the figures below overstate how well it does."
        ]
    return [f"{name} could not be judged on {outcome} in these cohorts."]


def signature_caveats(result: ValidationAnalysis) -> list[str]:
    """Those of this run come before those that hold for every run of its kind."""
    caveats, general = [], []
    if result.model.genes:
        caveats += list(dict.fromkeys(caveat for evaluation in result.evaluations for caveat in evaluation.caveats))
        caveats += _miscalibration(result) + _changing_hazards(result)
        if result.pooled and not result.model.training_samples:
            caveats.insert(
                0,
                "This model does not record its training samples. Check that none of these cohorts helped to make it, "
                "or this is no validation.",
            )
        if result.model.standardise == "cohort":
            general.append(
                "Genes are standardised within each cohort, so a score and its group depend on who else is in it."
            )
        if result.study.question.survival and result.study.question.survival[0].lower() != "os":
            general.append(
                "Competing events, such as death from another cause, are not modelled. If they count as censoring "
                "in your data, the absolute risks are too high."
            )
        if result.evaluations_of("training"):
            general.append(
                "Figures marked as training come from the samples that chose the genes. Do not report them as evidence."
            )
    if conflict := result.study.time_unit_conflict():
        caveats.append(f"Nothing was judged at a fixed time. {conflict}")
    return caveats + exclusion_caveats(result.study.exclusions) + general


def metric_name(result: ValidationAnalysis) -> str:
    return "AUC" if result.study.question.target else "C-index"


def held_out_design(result: SignatureAnalysis) -> str:
    folds = result.held_out.folds
    repeats = f"{len(folds.fold)} repeats of " * (len(folds.fold) > 1)
    return (
        "leave-one-cohort-out validation" if folds.by_cohort else f"{repeats}{len(folds.names)}-fold cross-validation"
    )


def _headline(result: SignatureAnalysis) -> str:
    """Validation is part of it, since a reader may stop here."""
    subject, outcome = f"the {len(result.model.genes)}-gene signature", outcome_name(result.study.outcomes[0].name)
    what = outcome + f" beyond {listing(result.scrutiny.adjust)}" * result.adjusted + " in held-out samples"
    claim = f"{subject} {'predicts' if result.signal else 'does not clearly predict'} {what}"
    if not result.pooled:
        return f"{'Signal' if result.signal else 'No signal'}: {claim}."
    label, link = {
        (True, True): ("Signal", "and holds"),
        (True, False): ("Signal in training only", "but is not confirmed"),
        (False, True): ("No signal in training", "yet holds"),
        (False, False): ("No signal", "nor"),
    }[result.signal, result.validated]
    return f"{label}: {claim}, {link} in {_validated_in(result)}."


def _held_out(result: SignatureAnalysis) -> str:
    held, figures = result.held_out, result.figures_of("held-out")
    given = f"With the covariates taken out of the score it is {held.shuffled.observed:.2f}. " * result.adjusted
    as_good = round(held.shuffled.p_value * (len(held.shuffled.null) + 1)) - 1
    empty = " Many of those selected nothing, so beating them shows little, and the interval includes chance."
    return (
        f"In held-out samples ({held_out_design(result)}; {_counts(result, figures)}), the {metric_name(result)} is "
        f"{figure_text(figures, metric_key(result))}, where 0.5 is chance. {given}Of "
        f"{len(held.shuffled.null):,} reruns "
        f"on shuffled outcomes, {as_good or 'none'} did as well ({p_phrase(held.shuffled.p_value)})."
        + empty
        * held.lacks_own_evidence
    )


def _validation(result: ValidationAnalysis) -> list[str]:
    pooled, key = result.pooled, "auc" if result.study.question.target else "hazard_ratio"
    detail = (
        f"In validation ({_counts(result, pooled)}), the {metric_name(result)} is "
        f"{figure_text(pooled, metric_key(result))}"
    )
    if key == "hazard_ratio":
        detail += f", and the hazard ratio per SD of the score {figure_text(pooled, key)}"
    detail += f"; {p_phrase(pooled['p_value'])}."
    if cohorts := figure_rows(judgements_of(result.evaluations_of("validation"), result.study.outcomes[0].name))[:-1]:
        each = "; ".join(f"{row['cohort']} {row[key]:.2f}, {p_phrase(row['p_value'])}" for row in cohorts)
        detail += f" {'AUC' if key == 'auc' else 'Hazard ratio'} by cohort: {each}."
    return [detail, *(_scrutiny(result, "validation", result.random) if result.validated else [])]


def _validated_in(result: ValidationAnalysis) -> str:
    source_of = {cohort.name: source for cohort, source in zip(result.study.cohorts, result.study.sources, strict=True)}
    judged = judgements_of(result.evaluations_of("validation"), result.study.outcomes[0].name)
    names = list(dict.fromkeys(source_of[each.cohort] for each in judged))
    return f"{len(names)} validation cohorts taken together" if len(names) > 1 else names[0]


def _counts(result: ValidationAnalysis, figures: dict[str, float]) -> str:
    samples, events = int(figures.get("samples", 0)), int(figures.get("events", 0))
    if result.study.question.target:
        return f"{count(samples, 'sample')}, {events:,} in the class"
    return f"{count(samples, 'patient')}, {count(events, 'event')}"


def _scrutiny(result: ValidationAnalysis, role: Role, random: NullTest | None) -> list[str]:
    """What a signature that works is worth beside cheaper ways to the same answer."""
    figures, parts = result.figures_of(role), []
    if random:
        verdict = "beats" if random.p_value <= SIGNIFICANCE else "does not clearly beat"
        where = "In validation" if role == "validation" else "In the held-out samples"
        parts.append(
            f"{where}, it {verdict} random signatures of its size (their median is {np.median(random.null):.2f}; "
            f"{p_phrase(random.p_value)})."
        )
    if "gain" in figures:
        parts.append(
            f"Added to {listing(result.scrutiny.adjust)}, it changes the {metric_name(result)} by "
            f"{figure_text(figures, 'gain')}."
        )
    if "hazard_ratio_beyond_proliferation" in figures:
        parts.append(
            "Adjusted for how fast the cells divide (proliferation), its hazard ratio per SD is "
            f"{figure_text(figures, 'hazard_ratio_beyond_proliferation')}."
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


def _changing_hazards(result: ValidationAnalysis) -> list[str]:
    p_value = (result.pooled or result.figures_of("held-out")).get("hazards_test_p", 1)
    text = (
        f"The score's effect changes with time (proportional hazards {p_phrase(p_value)}), so its hazard ratio is an "
        "average over the follow-up. See the AUC over time."
    )
    return [text] if p_value <= SIGNIFICANCE else []


def figure_text(figures: dict[str, float], name: str) -> str:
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
