"""Results that between them have every figure, for any number of groups and samples."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from support import SETS, noise, outcome_tables, quick_signature

import pathstrata as ps


def named(kind, number, long):
    """Long names differ only at their end."""
    return (
        f"{kind} WITH a VERY long name as MOLECULAR PATHOLOGISTS write_them_without_any_gap_or_end {number}"
        if long
        else f"{kind}{number}"
    )


def gene_sets(long):
    return {named("set", number, long): genes for number, genes in enumerate(SETS.values())}


@cache
def subtypes(groups, samples, long, **options):
    rng, cohorts = np.random.default_rng(groups), []
    pattern = rng.normal(0, 1.2, (60, groups))
    for number in range(2):
        expression = noise(number, samples // 2, f"c{number}_")
        group = rng.permutation(np.arange(samples // 2) % groups)
        expression.iloc[:60] += pattern[:, group]
        clinical = {
            "label": [named("label", each, long) for each in group],
            "os_years": rng.exponential(2 + group).round(2),
            "os_event": rng.binomial(1, 0.7, len(group)),
            named("age", "", long): rng.integers(40, 80, len(group)),
        }
        shifted = expression + number * rng.normal(0, 1, (len(expression), 1))
        cohorts.append(
            ps.Cohort(shifted, pd.DataFrame(clinical, expression.columns), name=named("cohort", number, long))
        )
    asked = {"labels": "label", "survival": "os", "adjust": named("age", "", long), "k": groups, "null_sets": 10}
    quick = {"null_draws": 99, "resamples": 20, "compact_repeats": 1, "max_k": 8}
    return ps.find_subtypes(cohorts, gene_sets(long), **asked | quick | options)


def outcome_cohorts(count, samples, long, classes=2):
    cohorts = []
    for number in range(count):
        expression, clinical = outcome_tables(number, samples, name=f"c{number}_")
        others = [named("class", 1 + row % (classes - 1), long) for row in range(samples)]
        clinical["group"] = np.where(clinical["group"] == "case", named("class", 0, long), others)
        cohorts.append(ps.Cohort(expression, clinical, name=named("cohort", number, long)))
    return cohorts


@cache
def prognosis(groups, samples, long, **options):
    """With a cohort for each group, and one more to validate in."""
    *training, validation = outcome_cohorts(groups + 1, max(samples // groups, 30), long)
    asked = {"survival": "os", "validate": validation, "adjust": "age,stage"}
    return quick_signature(training, gene_sets(long), **asked | options)


@cache
def diagnosis(groups, samples, long):
    cohorts = outcome_cohorts(2, samples, long, groups)
    model = quick_signature(
        outcome_cohorts(3, 60, long)[2], gene_sets(long), class_=("group", named("class", 0, long))
    ).model
    return ps.validate(model, cohorts, random_signatures=20)


@cache
def other_kind(key, column):
    """Only the figures that no other result has."""
    result = quick_signature(outcome_cohorts(1, 60, True, 4), gene_sets(True), folds=2, max_genes=5, **{key: column})
    return SimpleNamespace(figures={k: v for k, v in result.figures.items() if k.endswith(("confusion", "observed"))})
