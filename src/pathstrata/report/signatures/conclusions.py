"""What a signature analysis found, in plain words and in numbers, and what to beware of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, outcome_fields
from pathstrata.outcomes.metrics import SIGNIFICANCE, Role, estimate_text
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.resampling import NullTest
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import Grade, capitalised, joined, p_phrase, prose, strength

# docs/report.md states the same rule for the strength of the evidence.
_ENOUGH_EVENTS = 100
_CLEAR_P = 0.01
_MOST_DOUBTS = 2


def signature_conclusion(result: SignatureAnalysis) -> list[str]:
    if not result.model.genes:
        outcomes = joined(outcome.label for outcome in result.dataset.outcomes)
        miss = result.learner.nearest_miss(result.tables)
        return [f"No signature for {outcomes}: {result.learner.WHY_NOTHING}.", *([miss] if miss else [])]
    sentences = [_headline(result), _signature_strength(result), _held_out(result)]
    if result.signal:
        sentences += _comparisons(result, "held-out", result.held_out.random)
    return sentences + (_validation(result) if result.pooled else [])


def validation_conclusion(result: ValidationAnalysis) -> list[str]:
    name, outcome = result.model.name, result.outcome.label
    name = f"The {name}" if "-gene signature" in name else name
    if result.pooled:
        beyond = f" beyond {listing(result.options.adjust)}" if result.options.adjust else ""
        verdict = f"holds: it predicts {outcome}" if result.validated else f"is not confirmed for {outcome}{beyond}"
        return [f"{name} {verdict} in {_validated_in(result)}.", _validation_strength(result), *_validation(result)]
    if result.overall("training"):
        return [
            "Not a validation: the model was trained on these samples, so the figures below overstate how well it does."
        ]
    return [f"{name} could not be judged on {outcome} in these cohorts."]


def signature_notes(result: ValidationAnalysis) -> list[Note]:
    model, notes = result.model, []
    if result.pooled and not model.training_samples:
        text = (
            "This model does not record its training samples. Check that none of these cohorts helped to make it, or "
            "this is no validation."
        )
        notes.append(Note("training_samples_unknown", text, "serious"))
    if model.genes:
        notes += [note for evaluation in result.evaluations for note in evaluation.notes]
        if model.standardise == "cohort":
            text = "Genes are standardised within each cohort, so a score and its group depend on who else is in it."
            notes.append(Note("cohort_standardised", text, "caveat"))
        notes += result.outcome.caveats(result.performance_of("held-out"), result.performance_of("validation"))
        if result.evaluations_of("training"):
            text = (
                "Figures marked as training come from the samples that chose the genes. Do not report them as evidence."
            )
            notes.append(Note("training_performance", text, "caveat"))
    if conflict := result.dataset.time_unit_conflict():
        notes.append(Note("time_units_differ", f"Nothing was judged at a fixed time. {conflict}", "serious"))
    return [*notes, *result.data.notes]


def signature_summary(result: SignatureAnalysis) -> dict[str, Any]:
    held, numbers = result.held_out, result.overall("held-out")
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
            **{name: value for name, value in numbers.items() if name not in ("z", *usual_tests(result.outcome))},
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


def held_out_design(result: SignatureAnalysis) -> str:
    folds = result.held_out.folds
    repeats = f"{len(folds.fold)} repeats of " if len(folds.fold) > 1 else ""
    return (
        "leave-one-cohort-out validation" if folds.by_cohort else f"{repeats}{len(folds.names)}-fold cross-validation"
    )


def usual_tests(outcome: Outcome) -> list[str]:
    """The measures that are not given of held-out samples: folds share training data, so their P would be too small."""
    return [name for name, measure in outcome.MEASURES.items() if measure.needs_independence]


def _headline(result: SignatureAnalysis) -> str:
    """Validation is part of it, since a reader may stop here."""
    beyond = f" beyond {listing(result.options.adjust)}" if result.adjusted else ""
    verb = "predicts" if result.signal else "does not clearly predict"
    claim = f"the {len(result.model.genes)}-gene signature {verb} {result.outcome.label}{beyond} in held-out samples"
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
    shuffled, numbers, metric = result.held_out.shuffled, result.overall("held-out"), result.outcome.METRIC
    as_good = round(shuffled.p_value * (len(shuffled.null) + 1)) - 1
    return prose(
        f"In held-out samples ({held_out_design(result)}; {result.outcome.size(numbers)}), the {metric.name} is "
        f"{estimate_text(numbers, metric.key)}, where {metric.chance:g} is chance.",
        result.adjusted and f"With the covariates taken out of the score it is {shuffled.observed:.2f}.",
        f"Of {len(shuffled.null):,} reruns on shuffled outcomes, {as_good or 'none'} did as well "
        f"({p_phrase(shuffled.p_value)}).",
        result.held_out.rests_on_degenerate_null
        and "Many of those selected nothing, so beating them shows little, and the interval includes chance.",
    )


def _validation(result: ValidationAnalysis) -> list[str]:
    pooled, metric, effect = result.pooled, result.outcome.METRIC, result.outcome.EFFECT
    text = f"In validation ({result.outcome.size(pooled)}), the {metric.name} is {estimate_text(pooled, metric.key)}"
    if effect:
        text += f", and the {effect.name}{effect.unit} {estimate_text(pooled, effect.key)}"
    text += f"; {p_phrase(pooled['p_value'])}."
    if cohorts := result.performance_of("validation").rows[:-1]:
        key, name, *_ = effect or metric
        each = "; ".join(f"{row['cohort']} {row[key]:.2f}, {p_phrase(row['p_value'])}" for row in cohorts)
        text += f" {capitalised(name)} by cohort: {each}."
    return [text, *(_comparisons(result, "validation", result.random) if result.validated else [])]


def _validated_in(result: ValidationAnalysis) -> str:
    source_of = {c.name: source for c, source in zip(result.dataset.cohorts, result.dataset.sources, strict=True)}
    names = list(dict.fromkeys(source_of[each.cohort] for each in result.performance_of("validation").cohorts))
    return f"{len(names)} validation cohorts taken together" if len(names) > 1 else names[0]


def _comparisons(result: ValidationAnalysis, role: Role, random: NullTest | None) -> list[str]:
    """What a signature that works is worth beside cheaper ways to the same answer."""
    numbers, where = result.overall(role), "In validation" if role == "validation" else "In the held-out samples"
    text = prose(
        random
        and f"{where}, it {'beats' if random.p_value <= SIGNIFICANCE else 'does not clearly beat'} random signatures "
        f"of its size (their median is {random.median:.2f}; {p_phrase(random.p_value)}).",
        "gain" in numbers
        and f"Added to {listing(result.options.adjust)}, it changes the {result.outcome.METRIC.name} by "
        f"{estimate_text(numbers, 'gain')}.",
        result.outcome.further_findings(numbers),
    )
    return [text] if text else []


def _signature_strength(result: SignatureAnalysis) -> str:
    """Only cohorts that had no part in training can make the evidence strong."""
    if result.validated:
        return _validation_strength(result, [] if result.signal else ["it did not beat chance in the training data"])
    if not result.signal:
        limit = "" if result.adjusted else _not_ruled_out(result, "held-out")
        return strength("none", f"Do not use these genes as a signature. {limit}")
    if result.pooled:
        return strength("weak", f"It worked within the training data only. {_failure(result)}")
    held, metric = result.held_out, result.outcome.METRIC
    doubts = _doubts(result, "held-out", held.random, held.shuffled.p_value, adds=result.adjusted)
    if result.overall("held-out")[f"{metric.key}_lower"] <= metric.chance:
        doubts.append("its interval includes chance")
    design = "with each cohort left out in turn" if held.folds.by_cohort else "in cross-validation"
    lacking = (
        "No validation cohort could judge it, so it is not yet validated."
        if result.evaluations_of("validation")
        else "It has yet to be validated in a cohort that had no part in training."
    )
    reasons = f"It beats chance {design}{_but(doubts)}. {lacking} {_in_practice(result, 'held-out')}"
    return strength("weak" if doubts else "moderate", reasons)


def _validation_strength(result: ValidationAnalysis, earlier_doubts: Sequence[str] = ()) -> str:
    if not result.validated:
        return strength("none", _failure(result))
    doubts = [*earlier_doubts, *_doubts(result, "validation", result.random, result.pooled["p_value"])]
    if result.performance_of("validation").events < _ENOUGH_EVENTS:
        doubts.append(f"there are only {_information(result, 'validation')}")
    grade: Grade = "strong" if not doubts else "moderate" if len(doubts) <= _MOST_DOUBTS else "weak"
    rest = _but(doubts) or f", with {_information(result, 'validation')}"
    return strength(grade, f"It beats chance in validation{rest}. {_in_practice(result, 'validation')}")


def _doubts(
    result: ValidationAnalysis, role: Role, random: NullTest | None, p_value: float, adds: bool = False
) -> list[str]:
    numbers, added = result.overall(role), result.outcome.ADDED_VALUE
    adds = adds or numbers.get(f"{added.key}_lower", np.nan) > added.chance or numbers.get("gain_lower", 0) > 0
    doubts = {
        f"P is above {_CLEAR_P}": p_value > _CLEAR_P,
        "the cohorts disagree": numbers.get("heterogeneity_p", 1) <= SIGNIFICANCE,
        "it is not clearly better than random genes": random is not None and random.p_value > SIGNIFICANCE,
        f"it is not shown to add to {listing(result.options.adjust)}": bool(result.options.adjust) and not adds,
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _but(doubts: list[str]) -> str:
    return f", but {joined(doubts)}" if doubts else ""


def _in_practice(result: ValidationAnalysis, role: Role) -> str:
    """Strong evidence can be of a small effect."""
    return result.outcome.in_practice(result.overall(role)[result.outcome.METRIC.key])


def _failure(result: ValidationAnalysis) -> str:
    if result.pooled["z"] < 0:
        return "In validation the score points the wrong way."
    if result.validated_alone:
        return f"In validation it beats chance by itself, but is not shown to add to {listing(result.options.adjust)}."
    return f"In validation it does not beat chance. {_not_ruled_out(result, 'validation')}"


def _not_ruled_out(result: ValidationAnalysis, role: Role) -> str:
    metric = result.outcome.METRIC
    upper = result.overall(role).get(f"{metric.key}_upper", np.nan)
    text = f"With {_information(result, role)}, it is not ruled out that {result.outcome.at_best(upper)}."
    return text if upper >= metric.chance + 0.005 else ""


def _information(result: ValidationAnalysis, role: Role) -> str:
    return result.outcome.information(result.performance_of(role).events)
