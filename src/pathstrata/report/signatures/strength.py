"""How far a signature can be trusted, as a grade with its reasons. docs/report.md states the same rule."""

from collections.abc import Sequence

from pathstrata.errors import listing
from pathstrata.report.wording import Grade, count, joined, strength
from pathstrata.validation.discovery import SignatureAnalysis
from pathstrata.validation.evaluation import Role
from pathstrata.validation.external import SIGNIFICANCE, ValidationAnalysis
from pathstrata.validation.figures import judgements_of
from pathstrata.validation.nulls import NullTest

_ENOUGH_EVENTS = 100
_CLEAR_P = 0.01
_MOST_DOUBTS = 2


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
    return "auc" if result.study.question.target else "c_index"


def _doubts(
    result: ValidationAnalysis, role: Role, random: NullTest | None, p_value: float, adds: bool = False
) -> list[str]:
    figures, covariates = result.figures_of(role), listing(result.scrutiny.adjust)
    adds = adds or figures.get("hazard_ratio_adjusted_lower", 0) > 1 or figures.get("gain_lower", 0) > 0
    doubts = {
        f"P is above {_CLEAR_P}": p_value > _CLEAR_P,
        "the cohorts disagree": figures.get("heterogeneity_p", 1) <= SIGNIFICANCE,
        "it is not clearly better than random genes": random is not None and random.p_value > SIGNIFICANCE,
        f"it is not shown to add to {covariates}": bool(result.scrutiny.adjust) and not adds,
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _but(doubts: list[str]) -> str:
    return f", but {joined(doubts)}" if doubts else ""


def _in_practice(result: ValidationAnalysis, role: Role) -> str:
    """Strong evidence can be of a small effect."""
    share = result.figures_of(role)[metric_key(result)]
    pairs = "samples, one of the class and one not," if result.study.question.target else "patients"
    return f"It puts {share:.0%} of pairs of {pairs} in the right order; a coin toss gets 50%."


def _failure(result: ValidationAnalysis) -> str:
    if result.pooled["z"] < 0:
        return "In validation the score points the wrong way."
    if result.validated_alone:
        return f"In validation it beats chance by itself, but is not shown to add to {listing(result.scrutiny.adjust)}."
    return f"In validation it does not beat chance. {_not_ruled_out(result, 'validation')}"


def _not_ruled_out(result: ValidationAnalysis, role: Role) -> str:
    upper = result.figures_of(role).get(f"{metric_key(result)}_upper", 0)
    text = f"With {_size(result, role)}, it is not ruled out that it puts up to {upper:.0%} of pairs in the right order"
    return f"{text} (a coin toss gets 50%)." if upper >= 0.505 else ""


def _events(result: ValidationAnalysis, role: Role) -> int:
    """For a class, the samples on its smaller side."""
    return sum(e.outcome.events for e in judgements_of(result.evaluations_of(role), result.study.outcomes[0].name))


def _size(result: ValidationAnalysis, role: Role) -> str:
    events = _events(result, role)
    return f"{count(events, 'sample')} of the rarer class" if result.study.question.target else count(events, "event")
