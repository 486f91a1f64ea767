"""Whether a treatment's effect differs with a score or subtype, for the reports of both."""

from typing import TYPE_CHECKING, Any

from pathstrata.notes import Note
from pathstrata.outcomes.metrics import SIGNIFICANCE
from pathstrata.treatment.interaction import Treatment
from pathstrata.wording import interval, joined, p_phrase, prose

if TYPE_CHECKING:
    from pathstrata.report.page import Page

_MOST_EFFECTS = 4  # in a conclusion


def treatment_sentences(found: Treatment | None) -> list[str]:
    if not found:
        return []
    subject = f"the effect of {found.column} on {found.outcome.label}"
    if found.interaction_p is None:
        return [f"Whether {subject} differs with {found.marker} cannot be answered: {found.why_unanswered}."]
    differs, measure = found.interaction_p <= SIGNIFICANCE, found.outcome.COEFFICIENT
    beside = f", given {joined(found.adjust)}" if found.adjust else ""
    effects = [
        f"{row['arm']} against {row['reference']} in group {row['group']}, "
        f"{interval(row[measure.key], row['lower'], row['upper'])}"
        for row in found.effects.to_dict("records")
    ]
    return [
        prose(
            f"In {joined(found.cohorts)} ({found.outcome.size(found.outcome.counts())}), {subject} "
            f"{'differs' if differs else 'does not clearly differ'} with {found.marker}{beside} (interaction "
            f"{p_phrase(found.interaction_p)}).",
            len(effects) <= _MOST_EFFECTS and f"The {measure.name} is, for {'; for '.join(effects)}.",
            not differs and "An effect that is clear in one group only is no evidence of a difference.",
            "Unless the treatment was assigned at random, this is no proof of benefit or harm.",
        )
    ]


def treatment_notes(found: Treatment | None) -> list[Note]:
    if not (found and found.left_out and found.interaction_p is not None):
        return []
    reasons = "; ".join(f"{name} {why}" for name, why in found.left_out.items())
    return [Note("treatment_left_out", f"The test of {found.column} leaves out some cohorts: {reasons}.", "serious")]


def treatment_summary(found: Treatment | None) -> dict[str, Any]:
    if not found:
        return {}
    key = found.outcome.COEFFICIENT.key
    return {
        "treatment": {
            "column": found.column,
            "interaction_p": found.interaction_p,
            "why_unanswered": found.why_unanswered or None,
            "cohorts": found.cohorts,
            "per_sd": {
                arm: dict(zip((key, "lower", "upper"), found.shown(own), strict=True))
                for arm, own in found.per_sd.items()
            },
            "effects": found.effects.to_dict("records"),
        }
    }


def treatment_methods(found: Treatment | None) -> list[str]:
    if not found or found.interaction_p is None:
        return []
    terms = [found.column, f"{found.marker} and its square" if found.per_sd else found.marker, *found.adjust]
    return [
        prose(
            f"The interaction of {found.column} with {found.marker} was tested in a {found.outcome.REGRESSION} of "
            f"{joined(terms)}, within cohorts and any batches. We took the larger P of the likelihood ratio and of "
            "Wald's test with robust errors.",
            found.per_sd and "The score was standardised in each cohort, and split at its median there for the groups.",
            "The treatment's effect was then estimated within each group.",
        )
    ]


def add_treatment(page: "Page", found: Treatment | None) -> None:
    if not found:
        return
    page.section(f"Treatment: {found.column}")
    page.text(prose(*treatment_sentences(found), *treatment_methods(found)))
    if found.interaction_p is None:
        return
    name = found.outcome.COEFFICIENT.name
    for arm, own in found.per_sd.items():
        change = "is multiplied by" if found.outcome.COEFFICIENT.chance == 1 else "changes by"
        page.text(f"With each SD of the score, the {name} of {arm} {change} {interval(*found.shown(own))}.")
    page.table("treatment_effects", found.effects, f"The {name} of each arm against the reference, within each group.")
    page.file("treatment_patients", found.patients.drop(columns="stratum").reset_index())
    page.show(*found.outcome.by_arm(found.patients, found.effects, found.column))
