"""What a signature analysis found, in plain words and in numbers, and what to beware of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.notes import Note, has_code
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.kinds import outcome_fields
from pathstrata.outcomes.metrics import NOTABLE_GAP, SIGNIFICANCE, Role, disagree, estimate_text
from pathstrata.report.signatures.combined import combined_notes, combined_sentences, combined_summary
from pathstrata.report.signatures.panel_sizes import size_sentences, size_summary
from pathstrata.report.signatures.pooling import next_cohort_sentences, random_effects_summary
from pathstrata.report.strata import strata_sentences
from pathstrata.report.treatment import treatment_notes, treatment_sentences, treatment_summary
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.resampling import NullTest
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import Grade, capitalised, joined, p_phrase, prose, strength

# docs/report.md states the same rule for the strength of the evidence.
_ENOUGH_EVENTS = 100
_CLEAR_P = 0.01
_MOST_DOUBTS = 2
_NEITHER_WAY = "This says nothing for it or against it."


def signature_conclusion(result: SignatureAnalysis) -> list[str]:
    if not result.model.genes:
        outcomes = joined(outcome.label for outcome in result.dataset.outcomes)
        miss = result.learner.nearest_miss(result.tables)
        return [
            f"No signature for {outcomes}: {result.learner.WHY_NOTHING}.",
            *([miss] if miss else []),
            *strata_sentences(result.dataset),
        ]
    sentences = [prose(_headline(result), _accounted_for(result)), _signature_strength(result), *_design(result)]
    if _is_tested(result, "held-out"):
        sentences.append(_held_out(result))
    if result.signal:
        sentences += _comparisons(result, "held-out", result.held_out.random)
        sentences += size_sentences(result)
    return [*sentences, *(_validation(result) if result.pooled else []), *further_sentences(result)]


def validation_conclusion(result: ValidationAnalysis) -> list[str]:
    name, outcome = result.model.name, f"{result.outcome.label}{_beyond(result)}"
    name = f"The {name}" if "-gene signature" in name else name
    if _is_tested(result, "validation"):
        verdict = f"holds: it predicts {outcome}" if result.validated else f"is not confirmed for {outcome}"
        headline = prose(f"{name} {verdict} in {_validated_in(result)}.", _untested(result, "validation"))
        return [
            prose(headline, _accounted_for(result)),
            _validation_strength(result),
            *_design(result),
            *_validation(result),
            *further_sentences(result),
        ]
    if result.overall("training") and not result.pooled:
        return ["Not a validation: the model was trained on these patients, so the figures below flatter it."]
    reasons = "; ".join(f"{cohort} {why}" for cohort, why in result.untested("validation").items())
    return [
        f"{name} could not be tested for {outcome}: {reasons}.",
        strength("not tested", _NEITHER_WAY),
        *_design(result),
        *(_validation(result) if result.pooled else []),
    ]


def further_sentences(result: ValidationAnalysis) -> list[str]:
    return [*next_cohort_sentences(result), *combined_sentences(result), *treatment_sentences(result.treatment)]


def signature_notes(result: ValidationAnalysis) -> list[Note]:
    model, notes = result.model, list(result.options.covariates.notes)
    listed = result.listed if isinstance(result, SignatureAnalysis) else None
    if listed and (absent := [gene for gene, is_measured in listed.items() if not is_measured]):
        text = f"No training cohort measures {len(absent):,} of the {len(listed):,} genes listed: {listing(absent)}."
        notes.append(Note("listed_genes_absent", text, "serious"))
    if result.pooled and not model.training_samples:
        text = (
            "This model does not record its training samples. Check that none of these cohorts helped to make it, or "
            "this is no validation."
        )
        notes.append(Note("training_samples_unknown", text, "serious"))
    if model.genes and isinstance(result, SignatureAnalysis) and result.platforms_differ:
        text = (
            "The cohorts measure different genes. Where they share enough of them, the signature was chosen so "
            "that each cohort measures 80% of it. Without the smaller platforms it may have other genes, and more."
        )
        notes.append(Note("genes_chosen_for_cohorts", text))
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
        notes.append(Note("time_units_differ", f"{result.outcome.WITHOUT_ONE_UNIT} {conflict}", "serious"))
    elif model.calibration and not result.options.horizon and result.outcome.contradicts_unit_of(model.calibration):
        text = (
            "Nothing was judged at a fixed time, as the times are far from those that the model was trained on. Check "
            "the unit in the name of their column."
        )
        notes.append(Note("time_units_differ", text, "serious"))
    return [*notes, *combined_notes(result), *treatment_notes(result.treatment), *result.data.notes]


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
            "p_value": held.shuffled.p_value if held.performance.is_tested else None,
            "left_out": "cohorts" if held.folds.by_cohort else "folds",
            "random_signatures_p": held.random.p_value if held.random else None,
            "gene_list_overlap": held.stability[0],
        },
        **size_summary(result),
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
    untested = result.untested("held-out") | result.untested("validation")
    return {
        "accounted_for_by": _accounting_columns(result),
        "validation": result.pooled | random,
        **random_effects_summary(result),
        **combined_summary(result),
        **treatment_summary(result.treatment),
        "cohorts": rows,
        **({"not_tested": untested} if untested else {}),
    }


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
    """Validation is part of it, and what could not be tested, since a reader may stop here."""
    subject, outcome = f"the {len(result.model.genes):,}-gene signature", f"{result.outcome.label}{_beyond(result)}"
    signal = result.signal if _is_tested(result, "held-out") else None
    validated = result.validated if _is_tested(result, "validation") else None
    verb = {True: "predicts", False: "does not clearly predict", None: "could not be tested for"}[signal]
    label, link = {
        (True, True): ("Signal", "and holds"),
        (True, False): ("Signal in training only", "but is not confirmed"),
        (True, None): ("Signal", ""),
        (False, True): ("No signal in training", "yet holds"),
        (False, False): ("No signal", "nor"),
        (False, None): ("No signal", ""),
        (None, True): ("Signal in validation", "but holds"),
        (None, False): ("No signal in validation", "and is not confirmed"),
        (None, None): ("Not tested", ""),
    }[signal, validated]
    part = f" of {joined(result.tested_in('held-out'))}" if signal is not None and result.untested("held-out") else ""
    elsewhere = f", {link} in {_validated_in(result)}" if link else ""
    headline = f"{label}: {subject} {verb} {outcome} in held-out samples{part}{elsewhere}."
    return prose(headline, _untested(result, "held-out", "validation"))


def _accounting_columns(result: ValidationAnalysis) -> list[str]:
    return [each.column for each in result.explanations if not each.restates]


def _accounted_for(result: ValidationAnalysis) -> str:
    if not (columns := _accounting_columns(result)):
        return ""
    others = f" (as {'does' if len(columns) == 2 else 'do'} {listing(columns[1:], 3)})" if columns[1:] else ""
    return f"But {columns[0]} accounts for that{others}: it is not clear among samples that are alike in {columns[0]}."


def _design(result: ValidationAnalysis) -> list[str]:
    """The strata, and what the user must decide about other columns."""
    accounting, restating = _accounting_columns(result), [each.column for each in result.explanations if each.restates]
    doubts = prose(
        accounting
        and f"If {accounting[0]} is a batch, this is an artefact: give it to --stratify. If it is biology, --adjust "
        "seeks genes that add to it.",
        restating
        and f"The outcome is determined by {listing(restating, 3)}. If that is a batch, this may be an artefact.",
    )
    return [*strata_sentences(result.dataset), *filter(None, [doubts])]


def _beyond(result: ValidationAnalysis) -> str:
    return f" beyond {listing(result.options.adjust)}" if result.options.adjust else ""


def _is_tested(result: ValidationAnalysis, role: Role) -> bool:
    return result.performance_of(role).is_tested


def _untested(result: ValidationAnalysis, *roles: Role) -> str:
    each = [f"in {name}, which {why}" for role in roles for name, why in result.untested(role).items()]
    return f"It could not be tested {'; nor '.join(each)}." if each else ""


def _thinly_covered(result: ValidationAnalysis) -> dict[str, int]:
    """The validation cohorts that tested it with under 80% of its genes, and how many they have."""
    return {
        result.source_of(each.cohort): each.genes_measured or 0
        for each in result.evaluations_of("validation")
        if not each.why_untested and has_code(each.notes, "low_coverage")
    }


def _held_out(result: SignatureAnalysis) -> str:
    shuffled, numbers, metric = result.held_out.shuffled, result.overall("held-out"), result.outcome.METRIC
    as_good, adjust = round(shuffled.p_value * (len(shuffled.null) + 1)) - 1, result.options.adjust
    return prose(
        f"In held-out samples ({held_out_design(result)}; {result.outcome.size(numbers)}), the {metric.name} is "
        f"{estimate_text(numbers, metric.key)}, where {metric.chance:g} is chance.",
        adjust and f"That includes what it shares with {listing(adjust)}, which the test takes out.",
        f"Of {len(shuffled.null):,} reruns on shuffled outcomes, {as_good or 'none'} "
        f"{'added as much' if adjust else 'did as well'} ({p_phrase(shuffled.p_value)}).",
        result.held_out.rests_on_degenerate_null
        and "Many of those selected nothing, so beating them shows little, and the result is not clear by itself.",
    )


def _validation(result: ValidationAnalysis) -> list[str]:
    pooled, metric, effect = result.pooled, result.outcome.METRIC, result.outcome.EFFECT
    found, added = result.performance_of("validation"), result.outcome.ADDED_VALUE
    opening = (
        "In validation"
        if found.is_tested
        else f"Though that is no test of it, in {joined(result.tested_in('validation'))}"
    )
    alone = " of the score alone" if result.options.adjust else ""
    text = f"{opening} ({result.outcome.size(pooled)}), the {metric.name}{alone} is {estimate_text(pooled, metric.key)}"
    if effect:
        text += f", and the {effect.name}{effect.unit} {estimate_text(pooled, effect.key)}"
    text += f"; {p_phrase(pooled['p_value'])}."
    if found.is_tested and added.key in pooled:
        text += f" Given {listing(result.options.adjust)}, the {added.name} is {estimate_text(pooled, added.key)}."
    cohorts = [row for row, own in zip(found.rows, found.cohorts, strict=False) if own in found.counted]
    if len(cohorts) > 1 and found.is_tested and added.key in pooled:
        each = "; ".join(f"{row['cohort']} {estimate_text(row, added.key)}" for row in cohorts)
        text += f" {capitalised(added.name)} by cohort: {each}."
    elif len(cohorts) > 1:
        key, name, *_ = effect or metric
        each = "; ".join(f"{row['cohort']} {row[key]:.2f}, {p_phrase(row['p_value'])}" for row in cohorts)
        text += f" {capitalised(name)} by cohort: {each}."
    return [text, *(_comparisons(result, "validation", result.random) if result.validated else [])]


def _validated_in(result: ValidationAnalysis) -> str:
    names, thin, genes = result.tested_in("validation"), _thinly_covered(result), len(result.model.genes)
    if len(names) == 1:
        return names[0] + (f", which measures only {thin[names[0]]:,} of its {genes:,} genes" if thin else "")
    each = joined(f"{measured:,} of its {genes:,} genes in {name}" for name, measured in thin.items())
    return f"{len(names)} validation cohorts taken together" + (f", with only {each}" if thin else "")


def _comparisons(result: ValidationAnalysis, role: Role, random: NullTest | None) -> list[str]:
    """What a signature that works is worth beside cheaper ways to the same answer."""
    numbers, where = result.overall(role), "In validation" if role == "validation" else "In the held-out samples"
    text = prose(
        random
        and f"{where}, it {'beats' if random.p_value <= SIGNIFICANCE else 'does not clearly beat'} random signatures "
        f"of its size (their median is {random.median:.2f}; {p_phrase(random.p_value)}).",
        "gain" in numbers
        and not _is_compared_side_by_side(result, role)
        and f"Added to {listing(result.options.adjust)}, it changes the {result.outcome.METRIC.name} by "
        f"{estimate_text(numbers, 'gain')}.",
        result.outcome.further_findings(numbers),
    )
    return [text] if text else []


def _is_compared_side_by_side(result: ValidationAnalysis, role: Role) -> bool:
    """With the covariates. That frozen comparison is then the one to quote."""
    model = result.model.combined
    return bool(model and role in result.side_by_side and set(model.names) == set(result.options.adjust))


def _signature_strength(result: SignatureAnalysis) -> str:
    """Only cohorts that had no part in training can make the evidence strong."""
    if result.validated:
        failed = _is_tested(result, "held-out") and not result.signal
        return _validation_strength(result, ["it did not beat chance in the training data"] if failed else [])
    if not _is_tested(result, "held-out"):
        return (
            _validation_strength(result) if _is_tested(result, "validation") else strength("not tested", _NEITHER_WAY)
        )
    if not result.signal:
        limit = "" if result.options.adjust else _not_ruled_out(result, "held-out")
        chosen = result.platforms_differ and (
            "They were chosen to suit cohorts that measure different genes: try the fullest cohort by itself too."
        )
        return strength("none", prose(f"Do not use these genes as a signature{_beyond(result)}.", limit, chosen))
    if _is_tested(result, "validation"):
        return strength("weak", f"It worked within the training data only. {_failure(result)}")
    held, metric = result.held_out, result.outcome.METRIC
    doubts = _doubts(result, "held-out", held.random, held.shuffled.p_value)
    if result.overall("held-out")[f"{metric.key}_lower"] <= metric.chance:
        doubts.append("its interval includes chance")
    design = "with each cohort left out in turn" if held.folds.by_cohort else "in cross-validation"
    lacking = (
        "No validation cohort could test it, so it is not yet validated."
        if result.evaluations_of("validation")
        else "It has yet to be validated in a cohort that had no part in training."
    )
    reasons = f"It beats chance {design}{_but(doubts)}. {lacking} {_in_practice(result, 'held-out')}"
    return strength("weak" if doubts else "moderate", reasons)


def _validation_strength(result: ValidationAnalysis, earlier_doubts: Sequence[str] = ()) -> str:
    if not result.validated:
        return strength("none", _failure(result))
    p_value = result.pooled["p_value"]
    if result.options.adjust:
        p_value = max(p_value, result.performance_of("validation").estimate(result.outcome.ADDED_VALUE.key).p_value)
    doubts = [*earlier_doubts, *_doubts(result, "validation", result.random, p_value)]
    if result.performance_of("validation").events_tested < _ENOUGH_EVENTS:
        doubts.append(f"there are only {_information(result, 'validation')}")
    grade: Grade = "strong" if not doubts else "moderate" if len(doubts) <= _MOST_DOUBTS else "weak"
    rest = _but(doubts) or f", with {_information(result, 'validation')}"
    return strength(grade, f"It beats chance in validation{rest}. {_in_practice(result, 'validation')}")


def _doubts(result: ValidationAnalysis, role: Role, random: NullTest | None, p_value: float) -> list[str]:
    """With covariates, they are about what the score adds."""
    adjust = result.options.adjust
    metric = Outcome.ADDED_VALUE if adjust else result.outcome.METRIC
    cohorts = result.metric_by_cohort(role, metric.key)
    failed = [name for name, each in cohorts.items() if each.value <= metric.chance and len(cohorts) > 1]
    differ = disagree(cohorts.values()) or (
        not adjust and result.overall(role).get("heterogeneity_p", 1) <= SIGNIFICANCE
    )
    is_validation = role == "validation"
    doubts = {
        f"P is above {_CLEAR_P}": p_value > _CLEAR_P,
        "the cohorts disagree": differ,
        f"it {'adds nothing' if adjust else 'does no better than chance'} in {joined(failed)}": bool(failed)
        and not differ,
        "validation and the held-out samples disagree": is_validation
        and _is_tested(result, "held-out")
        and disagree(result.performance_of(each).estimate(metric.key) for each in ("held-out", "validation")),
        "it is not clearly better than random genes": random is not None and random.p_value > SIGNIFICANCE,
        f"it is not clear beyond {joined(_accounting_columns(result)[:1])}": _accounting_columns(result),
        "only part of it was measured": is_validation and _thinly_covered(result),
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _but(doubts: list[str]) -> str:
    return f", but {joined(doubts)}" if doubts else ""


def _in_practice(result: ValidationAnalysis, role: Role) -> str:
    """Strong evidence can be of a small effect. Estimates that differ are quoted together."""
    metric, found, numbers = result.outcome.METRIC, result.metric_by_cohort(role), result.overall(role)
    if result.options.adjust:
        alone, gain = (numbers.get(key, np.nan) for key in ("clinical_alone", "gain"))
        text = f"It changes the {metric.name} of {listing(result.options.adjust)}, {alone:.2f}, by {gain:+.3f}."
        return "" if np.isnan(gain) or _is_compared_side_by_side(result, role) else text
    if role == "validation" and _is_tested(result, "held-out"):
        found["the held-out samples"] = result.performance_of("held-out").estimate(metric.key)
    low, high = (pick(found, key=lambda where: found[where].value) for pick in (min, max))
    overall = numbers[metric.key]
    if overall - found[low].value < NOTABLE_GAP / 2 or found[high].value - found[low].value < NOTABLE_GAP:
        return result.outcome.in_practice(overall)
    span = f"from {found[low].value:.2f} in {low} to {found[high].value:.2f} in {high}"
    return f"Its {metric.name} ranges {span}, where {metric.chance:g} is chance."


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
    found = result.performance_of(role)
    among = f" among those with {listing(result.options.adjust)}" if found.events_tested < found.events else ""
    return result.outcome.information(found.events_tested) + among
