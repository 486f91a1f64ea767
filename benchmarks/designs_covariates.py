"""Studies in which genes and outcome both follow a covariate, or in which a cohort lacks a covariate or the genes."""

from functools import partial

import numpy as np
import pandas as pd
from design_support import Study, cohort, finds_signal, outcome, tumours, with_program

_STAGES = [
    ("stage", [1, 2, 3, 4]),
    ("ajcc_stage", ["Stage I", "Stage II", "Stage III", "Stage IV"]),
    ("FIGO", ["IB", "IIA", "IIIC", "IV"]),
    ("pT", ["T1", "T2b", "T3", "T4"]),
    ("extent", [0, 1, 2, 3]),
]


def _patients(rng, least=120, most=220):
    expression = tumours(rng, rng.integers(least, most))
    return expression, expression.shape[1]


def _driven_by(rng, expression, effect, is_planted):
    """A covariate's `effect` raises one program and the risk. A planted program raises the risk beside it."""
    effect, risk = (effect - effect.mean()) / effect.std(), np.zeros(len(effect))
    expression = with_program(rng, expression, effect, rng.uniform(0.6, 1.5))
    if is_planted:
        activity = rng.normal(size=len(effect))
        expression, risk = with_program(rng, expression, activity), activity * 6.5 / np.sqrt(len(effect))
    return expression, *outcome(rng, risk + rng.uniform(0.5, 0.9) * effect)


def _adjusted(expression, clinical, asked, name, column):
    return lambda: finds_signal(cohort(expression, clinical | {name: column}), adjust=name, **asked)


def _stage(rng, count):
    name, labels = _STAGES[rng.integers(len(_STAGES))]
    step = rng.choice(4, count, p=[0.3, 0.25, 0.25, 0.2])
    return name, np.array(labels, object)[step], step


def last_stage_alone(rng, is_planted):
    expression, count = _patients(rng)
    name, column, step = _stage(rng, count)
    study = _driven_by(rng, expression, (step == 3) * 1.0, is_planted)
    return Study(_adjusted(*study, name, column), _adjusted(*study, "metastatic", np.where(step == 3, "yes", "no")))


def curved_measurement(rng, is_planted):
    expression, count = _patients(rng)
    age, size = rng.normal(62, 11, count).round(), np.exp(rng.normal(3, 0.8, count)).round()
    name, column, effect = [
        ("age", age, (age - 60) ** 2),
        ("age_at_diagnosis", age, (age > rng.integers(55, 72)) * 1.0),
        ("Age (years)", age, ((age < 50) | (age > 72)) * 1.0),
        ("size_mm", size, np.log(size)),
    ][rng.integers(4)]
    study = _driven_by(rng, expression, effect, is_planted)
    return Study(_adjusted(*study, name, column), _adjusted(*study, "effect", effect))


def codes_for_unknown(rng, is_planted):
    expression, count = _patients(rng)
    if rng.random() < 0.5:
        name, column = "age", rng.normal(60, 10, count).round().clip(25, 88)
        effect, code = column, rng.choice([999, -99, -1, 9999])
    else:
        name, column, effect = _stage(rng, count)
        code = rng.choice(["Stage X", "not staged"]) if isinstance(column[0], str) else rng.choice([9, 99, -1])
    unknown = rng.random(count) < rng.uniform(0.05, 0.2)
    study = _driven_by(rng, expression, effect * 1.0, is_planted)
    coded, empty = (pd.Series(column, dtype=object).mask(unknown, cell).to_numpy() for cell in (code, None))
    return Study(_adjusted(*study, name, coded), _adjusted(*study, name, empty))


def cohorts_that_cannot_test(rng, is_planted):
    """Two of four cohorts have the covariate for few patients or none, or one value of it, or measure few genes."""
    expression, count = _patients(rng, 240, 340)
    name, column, step = _stage(rng, count)
    expression, clinical, asked = _driven_by(rng, expression, step * 1.0, is_planted)
    clinical, part = pd.DataFrame(clinical | {name: column}, expression.columns), rng.permutation(count) % 6 % 4
    parts, kind = [(expression.loc[:, part == n], clinical[part == n]) for n in range(4)], rng.integers(5)

    def lacking(values, table):
        return [
            (values, table.drop(columns=name)),
            (values, table.assign(**{name: table[name].mask(rng.random(len(table)) < 0.8)})),
            (values.iloc[:60], table),
            (values, table.assign(**{name: column[0]})),
        ][min(kind, 3)]

    cohorts = [cohort(*(own if n < 2 else lacking(*own)), f"centre {n}") for n, own in enumerate(parts)]
    return Study(*(partial(finds_signal, own, adjust=name, **asked) for own in (cohorts, cohorts[:2])))


def genes_in_one_cohort(rng, planted):
    """The second cohort lacks the program, and up to half of the other genes."""
    real, count = _patients(rng, 139, 220)
    activity, first = rng.normal(size=count), np.arange(count) < 0.6 * count
    expression = with_program(rng, real, activity, 1.2)
    clinical, asked = outcome(rng, 0.8 * planted * activity)
    kept, clinical = (
        (expression == real).all(axis=1) & (rng.random(len(real)) > rng.uniform(0, 0.5)),
        pd.DataFrame(clinical, real.columns),
    )
    full, partial_ = (
        cohort(expression.loc[:, first], clinical[first], "a"),
        cohort(expression.loc[kept, ~first], clinical[~first], "b"),
    )
    return Study(partial(finds_signal, [full, partial_], **asked), partial(finds_signal, full, **asked))


DESIGNS = {
    "The last stage alone matters": last_stage_alone,
    "Age or size acts through a curve or a threshold": curved_measurement,
    "Codes for unknown in a covariate": codes_for_unknown,
    "Cohorts lack the covariate or the genes": cohorts_that_cannot_test,
    "One of two cohorts measures the genes that matter": genes_in_one_cohort,
}
