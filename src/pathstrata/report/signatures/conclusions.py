"""What a signature analysis found, in plain words, and what to beware of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import outcome_fields
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.evaluation import Role
from pathstrata.signatures.figures import figure_rows, metrics_of
from pathstrata.signatures.nulls import NullTest
from pathstrata.signatures.validation import SIGNIFICANCE, ValidationAnalysis
from pathstrata.wording import (
    Grade,
    count,
    interval,
    joined,
    outcome_name,
    p_phrase,
    pathway_labels,
    strength,
    threshold,
)

_ENOUGH_EVENTS = 100
_CLEAR_P = 0.01
_MOST_DOUBTS = 2


def signature_conclusion(result: SignatureAnalysis) -> list[str]:
    if not result.model.genes:
        outcomes = joined(outcome_name(outcome.name) for outcome in result.dataset.outcomes)
        return [f"No signature for {outcomes}: the thresholds selected nothing.", _nearest_miss(result)]
    sentences = [_headline(result), signature_strength(result), _held_out(result)]
    if result.signal:
        sentences += _comparisons(result, "held-out", result.held_out.random)
    return sentences + (_validation(result) if result.pooled else [])


def validation_conclusion(result: ValidationAnalysis) -> list[str]:
    name = "The " * ("-gene signature" in result.model.name) + result.model.name
    outcome = outcome_name(result.dataset.outcomes[0].name)
    if result.pooled:
        beyond = f" beyond {listing(result.options.adjust)}" * bool(result.options.adjust)
        verdict = f"holds: it predicts {outcome}" if result.validated else f"is not confirmed for {outcome}{beyond}"
        return [f"{name} {verdict} in {_validated_in(result)}.", validation_strength(result), *_validation(result)]
    if result.figures_of("training"):
        return [
            "Not a validation: the model was trained on these samples, so the figures below overstate how well it does."
        ]
    return [f"{name} could not be judged on {outcome} in these cohorts."]


def signature_notes(result: ValidationAnalysis) -> list[Note]:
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
        if result.dataset.outcome_spec.survival and result.dataset.outcome_spec.survival[0].lower() != "os":
            general.append(
                "Competing events, such as death from another cause, are not modelled. If they count as censoring "
                "in your data, the absolute risks are too high."
            )
        if result.evaluations_of("training"):
            general.append(
                "Figures marked as training come from the samples that chose the genes. Do not report them as evidence."
            )
    if conflict := result.dataset.time_unit_conflict():
        caveats.append(f"Nothing was judged at a fixed time. {conflict}")
    return [
        *(Note("caveat", text, "serious") for text in caveats),
        *result.data.notes,
        *(Note("caveat", text, "caveat") for text in general),
    ]


def metric_name(result: ValidationAnalysis) -> str:
    return "AUC" if result.dataset.outcome_spec.target else "C-index"


def held_out_design(result: SignatureAnalysis) -> str:
    folds = result.held_out.folds
    repeats = f"{len(folds.fold)} repeats of " * (len(folds.fold) > 1)
    return (
        "leave-one-cohort-out validation" if folds.by_cohort else f"{repeats}{len(folds.names)}-fold cross-validation"
    )


def _headline(result: SignatureAnalysis) -> str:
    """Validation is part of it, since a reader may stop here."""
    subject, outcome = f"the {len(result.model.genes)}-gene signature", outcome_name(result.dataset.outcomes[0].name)
    what = outcome + f" beyond {listing(result.options.adjust)}" * result.adjusted + " in held-out samples"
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
    pooled, key = result.pooled, "auc" if result.dataset.outcome_spec.target else "hazard_ratio"
    detail = (
        f"In validation ({_counts(result, pooled)}), the {metric_name(result)} is "
        f"{figure_text(pooled, metric_key(result))}"
    )
    if key == "hazard_ratio":
        detail += f", and the hazard ratio per SD of the score {figure_text(pooled, key)}"
    detail += f"; {p_phrase(pooled['p_value'])}."
    if cohorts := figure_rows(metrics_of(result.evaluations_of("validation"), result.dataset.outcomes[0].name))[:-1]:
        each = "; ".join(f"{row['cohort']} {row[key]:.2f}, {p_phrase(row['p_value'])}" for row in cohorts)
        detail += f" {'AUC' if key == 'auc' else 'Hazard ratio'} by cohort: {each}."
    return [detail, *(_comparisons(result, "validation", result.random) if result.validated else [])]


def _validated_in(result: ValidationAnalysis) -> str:
    source_of = {
        cohort.name: source for cohort, source in zip(result.dataset.cohorts, result.dataset.sources, strict=True)
    }
    judged = metrics_of(result.evaluations_of("validation"), result.dataset.outcomes[0].name)
    names = list(dict.fromkeys(source_of[each.cohort] for each in judged))
    return f"{len(names)} validation cohorts taken together" if len(names) > 1 else names[0]


def _counts(result: ValidationAnalysis, figures: dict[str, float]) -> str:
    samples, events = int(figures.get("samples", 0)), int(figures.get("events", 0))
    if result.dataset.outcome_spec.target:
        return f"{count(samples, 'sample')}, {events:,} in the class"
    return f"{count(samples, 'patient')}, {count(events, 'event')}"


def _comparisons(result: ValidationAnalysis, role: Role, random: NullTest | None) -> list[str]:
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
            f"Added to {listing(result.options.adjust)}, it changes the {metric_name(result)} by "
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
        for each in metrics_of(judged, result.dataset.outcomes[0].name)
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
    every = " for every endpoint, with one sign" if len(result.dataset.outcomes) > 1 else ""
    return f"{start} came below {threshold(adjustment, limit)}{every}. The nearest was {name}, at {p_phrase(reached)}."


def signature_strength(result: SignatureAnalysis) -> str:
    """Only cohorts that had no part in training can make the evidence strong."""
    if result.validated:
        return validation_strength(result, ["it did not beat chance in the training data"] * (not result.signal))
    if not result.signal:
        limit = "" if result.adjusted else _not_ruled_out(result, "held-out")
        return strength("none", f"Do not use these genes as a signature. {limit}")
    if result.pooled:
        return strength("weak", f"It worked within the training data only. {_failure(result)}")
    held = result.held_out
    doubts = _doubts(result, "held-out", held.random, held.shuffled.p_value, adds=result.adjusted)
    if result.figures_of("held-out")[f"{metric_key(result)}_lower"] <= 0.5:
        doubts.append("its interval includes chance")
    design = "with each cohort left out in turn" if held.folds.by_cohort else "in cross-validation"
    lacking = (
        "No validation cohort could judge it, so it is not yet validated."
        if result.evaluations_of("validation")
        else "It has yet to be validated in a cohort that had no part in training."
    )
    reasons = f"It beats chance {design}{_but(doubts)}. {lacking} {_in_practice(result, 'held-out')}"
    return strength("weak" if doubts else "moderate", reasons)


def validation_strength(result: ValidationAnalysis, earlier_doubts: Sequence[str] = ()) -> str:
    if not result.validated:
        return strength("none", _failure(result))
    doubts = [*earlier_doubts, *_doubts(result, "validation", result.random, result.pooled["p_value"])]
    if _events(result, "validation") < _ENOUGH_EVENTS:
        doubts.append(f"there are only {_size(result, 'validation')}")
    grade: Grade = "strong" if not doubts else "moderate" if len(doubts) <= _MOST_DOUBTS else "weak"
    size = f", with {_size(result, 'validation')}" * (not doubts)
    return strength(grade, f"It beats chance in validation{size}{_but(doubts)}. {_in_practice(result, 'validation')}")


def metric_key(result: ValidationAnalysis) -> str:
    return "auc" if result.dataset.outcome_spec.target else "c_index"


def _doubts(
    result: ValidationAnalysis, role: Role, random: NullTest | None, p_value: float, adds: bool = False
) -> list[str]:
    figures, covariates = result.figures_of(role), listing(result.options.adjust)
    adds = adds or figures.get("hazard_ratio_adjusted_lower", 0) > 1 or figures.get("gain_lower", 0) > 0
    doubts = {
        f"P is above {_CLEAR_P}": p_value > _CLEAR_P,
        "the cohorts disagree": figures.get("heterogeneity_p", 1) <= SIGNIFICANCE,
        "it is not clearly better than random genes": random is not None and random.p_value > SIGNIFICANCE,
        f"it is not shown to add to {covariates}": bool(result.options.adjust) and not adds,
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _but(doubts: list[str]) -> str:
    return f", but {joined(doubts)}" if doubts else ""


def _in_practice(result: ValidationAnalysis, role: Role) -> str:
    """Strong evidence can be of a small effect."""
    share = result.figures_of(role)[metric_key(result)]
    pairs = "samples, one of the class and one not," if result.dataset.outcome_spec.target else "patients"
    return f"It puts {share:.0%} of pairs of {pairs} in the right order; a coin toss gets 50%."


def _failure(result: ValidationAnalysis) -> str:
    if result.pooled["z"] < 0:
        return "In validation the score points the wrong way."
    if result.validated_alone:
        return f"In validation it beats chance by itself, but is not shown to add to {listing(result.options.adjust)}."
    return f"In validation it does not beat chance. {_not_ruled_out(result, 'validation')}"


def _not_ruled_out(result: ValidationAnalysis, role: Role) -> str:
    upper = result.figures_of(role).get(f"{metric_key(result)}_upper", 0)
    text = f"With {_size(result, role)}, it is not ruled out that it puts up to {upper:.0%} of pairs in the right order"
    return f"{text} (a coin toss gets 50%)." if upper >= 0.505 else ""


def _events(result: ValidationAnalysis, role: Role) -> int:
    """For a class, the samples on its smaller side."""
    return sum(e.outcome.events for e in metrics_of(result.evaluations_of(role), result.dataset.outcomes[0].name))


def _size(result: ValidationAnalysis, role: Role) -> str:
    events = _events(result, role)
    return (
        f"{count(events, 'sample')} of the rarer class"
        if result.dataset.outcome_spec.target
        else count(events, "event")
    )


def signature_summary(result: SignatureAnalysis) -> dict[str, Any]:
    held, figures = result.held_out, result.figures_of("held-out")
    asked = {
        **outcome_fields(result.dataset.outcome_spec),
        "adjust": result.options.adjust,
        "stratify": result.dataset.strata,
    }
    return {
        "analysis": "signature",
        "signal": result.signal,
        "genes": len(result.model.genes),
        "pathways": len(result.model.pathways),
        "horizon": result.options.horizon,
        "held_out": {
            # The permutation test replaces the usual tests, which would take the folds to be independent.
            **{name: value for name, value in figures.items() if name not in ("z", "log_rank_p")},
            "p_value": held.shuffled.p_value,
            "left_out": "cohorts" if held.folds.by_cohort else "folds",
            "random_signatures_p": held.random.p_value if held.random else None,
            "gene_list_overlap": held.stability[0],
        },
        "training_cohorts": result.training_cohorts,
        **_validation_summary(result),
        "parameters": result.parameters.model_dump() | asked,
    }


def validation_summary(result: ValidationAnalysis) -> dict[str, Any]:
    asked = {"model": result.model.name, **outcome_fields(result.dataset.outcome_spec), "adjust": result.options.adjust}
    return {
        "analysis": "validate",
        "signal": result.signal,
        "horizon": result.options.horizon,
        **_validation_summary(result),
        "parameters": result.parameters.model_dump() | asked,
    }


def _validation_summary(result: ValidationAnalysis) -> dict[str, Any]:
    random = {"random_signatures_p": result.random.p_value} if result.random else {}
    rows = [
        {name: value for name, value in row.items() if pd.notna(value)} for row in result.performance.to_dict("records")
    ]
    return {"validation": result.pooled | random, "cohorts": rows}
