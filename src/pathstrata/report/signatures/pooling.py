"""Random effects over cohorts, in words and as a table."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.outcomes.metrics import Role
from pathstrata.outcomes.pooling import between_cohorts
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import capitalised, interval, prose

if TYPE_CHECKING:
    from pathstrata.report.page import Page

_ROLES: tuple[Role, ...] = ("held-out", "validation")
_ENOUGH_COHORTS = 5


def random_effects_summary(result: ValidationAnalysis) -> dict[str, Any]:
    found = {role.replace("-", "_"): own for role in _ROLES if (own := between_cohorts(result.performance_of(role)))}
    return {"random_effects": found} if found else {}


def next_cohort_sentences(result: ValidationAnalysis) -> list[str]:
    """For a signature that works, by the validation cohorts if there are several."""
    key, name, _, unit = result.outcome.EFFECT or result.outcome.METRIC
    for role in reversed(_ROLES):
        found = between_cohorts(result.performance_of(role)).get(key)
        if found and (result.validated if role == "validation" else result.signal):
            mean = interval(found["estimate"], found["lower"], found["upper"])
            return [
                prose(
                    f"By random effects over the {found['cohorts']} {role} cohorts, the {name}{unit} is {mean}, and in "
                    f"a further cohort should lie from {found['next_lower']:.2f} to {found['next_upper']:.2f}.",
                    found["cohorts"] < _ENOUGH_COHORTS and "So few cohorts may well make that range too narrow.",
                )
            ]
    return []


def random_effects_methods(result: ValidationAnalysis) -> str:
    return (
        "We also pooled the cohorts by random effects (restricted maximum likelihood, with bounded measures on the "
        "logit scale), with I² and a 95% prediction interval for a further cohort (Viechtbauer 2010)."
        if random_effects_summary(result)
        else ""
    )


def add_random_effects(page: "Page", result: ValidationAnalysis, role: Role) -> None:
    for outcome in result.dataset.outcomes:
        if not (found := between_cohorts(result.performance_of(role, outcome))):
            continue
        table = pd.DataFrame.from_dict(found, orient="index").rename_axis("measure").reset_index()
        names = {own.key: capitalised(own.name) for own in (outcome.EFFECT, outcome.METRIC, outcome.ADDED_VALUE) if own}
        shown = pd.DataFrame(
            {
                "": names[key],
                "Cohorts": own["cohorts"],
                "Mean": interval(own["estimate"], own["lower"], own["upper"]),
                "In a further cohort": f"{own['next_lower']:.2f} to {own['next_upper']:.2f}",
                "I²": f"{own['i_squared']:.0%}",
            }
            for key, own in found.items()
        )
        caption = prose(
            f"Random effects for {outcome.label}, with the 95% prediction interval. It is too narrow if the spread "
            f"between cohorts is underrated, as it often is with under {_ENOUGH_COHORTS}.",
            role == "held-out" and "The error of the mean is widened for the shared training data.",
        )
        page.table(f"{role}_{outcome.name}_random_effects", table, caption, shown, whole=True)
