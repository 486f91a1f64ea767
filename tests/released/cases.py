"""The samples that the stored models were trained on and applied to. The stored results depend on every line."""

from functools import cache

import pathstrata as ps


@cache
def leukaemia(sex):
    return ps.demo_cohort().where("sex", sex)


@cache
def rescaled(sex):
    """The same patients, as if on another platform."""
    cohort = leukaemia(sex)
    return ps.Cohort(1.5 * cohort.expression + 2, cohort.clinical, name="rescaled", scale="log")


def prediction_cases():
    """By name, the samples and their reference. The models were trained on men."""
    return {
        "alike": (leukaemia("F"), None),
        "alike with reference": (leukaemia("F"), leukaemia("M")),
        "unlike": (rescaled("F"), None),
        "unlike with reference": (rescaled("F"), rescaled("M")),
    }
