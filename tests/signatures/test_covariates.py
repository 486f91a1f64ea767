import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, outcome_tables, quick_signature

import pathstrata as ps
from pathstrata.dataset.covariates import Covariates
from pathstrata.outcomes.exhibits import cox_exhibits

MODEL = ps.SignatureModel(name="m", genes=[{"gene": gene, "weight": 1} for gene in SETS["set00"]])
AGES = list(range(40, 85))


def validate(cohorts, **options):
    return ps.validate(
        MODEL, cohorts, random_signatures=0, **({} if "class_" in options else {"survival": "os"}) | options
    )


def read(name, cells):
    samples = [f"p{number}" for number in range(len(cells))]
    cohort = ps.Cohort(pd.DataFrame(7.0, ["TP53"], samples), pd.DataFrame({name: cells}, samples), scale="log")
    covariates = Covariates.read([cohort], [name])
    return covariates.table(cohort), " ".join(covariates.notes)


def confounded(shape, samples=200, seed=2):
    """set00 and the outcome follow one covariate, and nothing else."""
    rng = np.random.default_rng(seed)
    age, stage = rng.normal(62, 11, samples).round(), rng.integers(1, 5, samples)
    column, effect = {"last": (stage, stage == 4), "U": (age, (age - 62) ** 2), "step": (age, age > 68)}[shape]
    effect, expression = (effect - effect.mean()) / effect.std(), noise(1, samples).iloc[:100]
    expression.loc[SETS["set00"]] += 0.6 * effect
    clinical = {
        "known": column,
        "os_months": rng.exponential(36 * np.exp(-effect)),
        "os_event": 1,
        "group": np.where(2 * effect + rng.logistic(size=samples) > 0, "case", "control"),
    }
    return ps.Cohort(expression, pd.DataFrame(clinical, expression.columns))


@pytest.mark.parametrize("shape", ["last", "U", "step"])
def test_what_a_covariate_does_by_any_curve_is_not_beyond_it(shape):
    cohort = confounded(shape)
    for outcome in ({}, {"class_": "group=case"}):
        result = validate(cohort, adjust="known", **outcome)
        assert result.validated_alone
        assert not result.validated


@pytest.mark.parametrize("shape", ["last", "step"])
def test_no_signal_is_found_beyond_a_covariate_that_explains_it(shape):
    results = [quick_signature(confounded(shape, seed=n), survival="os", adjust="known", folds=2) for n in (2, 3, 4)]
    assert np.mean([result.held_out.shuffled.observed for result in results]) < 2.5
    assert sum(result.signal for result in results) <= 1  # as one in twenty must


def test_the_published_selection_is_tested_given_the_covariates_too():
    result = quick_signature(confounded("last"), survival="os", adjust="known", preset="paper", folds=2)
    assert result.overall("held-out")["c_index_lower"] > 0.5
    assert not result.signal


def test_subtypes_that_follow_a_threshold_do_not_differ_beyond_it():
    result = ps.find_subtypes(
        confounded("step", 120),
        SETS,
        survival="os",
        adjust="known",
        k=2,
        preset="paper",
        null_sets=0,
        compact_repeats=0,
    )
    (survival,) = result.survival
    assert survival.by_subtype.log_rank.p_value < 1e-4
    assert not survival.cox_p <= 0.05


@pytest.mark.parametrize(
    ("name", "cells", "terms"),
    [
        ("AJCC", ["STAGE IV", "Stage IIIA", "ib", "Stage IB", "IB", "1B"], ["III vs I", "IV vs I"]),
        ("pathologic_T", ["T2a", "pT1", "T4"], ["T2 vs T1", "T4 vs T1"]),
        ("grade", ["Well", "poorly differentiated", "moderate"], ["moderate vs well", "poorly vs well"]),
        ("ecog", [2, 0, 1], ["1 vs 0", "2 vs 0"]),
        ("sex", ["M", "male", "F", "Female", "MALE"], ["female vs male"]),
        ("smoker", ["Y", "yes", "No", "n", "no"], ["yes vs no"]),
        ("menopause", ["<50", ">=50", ">=50"], ["<50 vs >=50"]),
    ],
)
def test_categories_as_people_write_them(name, cells, terms):
    assert list(read(name, cells * 5)[0]) == [f"{name}: {term}" for term in terms]


def test_a_rare_stage_joins_its_neighbour():
    assert list(read("stage", [1, 2, 3] * 6 + [4])[0]) == ["stage: 2 vs 1", "stage: 3/4 vs 1"]


@pytest.mark.parametrize("cell", [">89", "90+", "90 or older", "≥90 years", "90 y"])
def test_the_oldest_have_an_age(cell):
    assert read("age", [*AGES, cell])[0]["age"].iloc[-1] == 90


@pytest.mark.parametrize(
    ("name", "cells", "code"),
    [
        *(("age", AGES, code) for code in (999, -99, -1, 0, "unk")),
        *(("stage", [1, 2, 3, 4] * 5, code) for code in (9, 99, "not staged")),
        ("extent", ["Stage I", "Stage II"] * 5, "Stage X"),
        ("ecog", [0, 1, 2] * 5, 9),
        ("sex", ["M", "F"] * 5, 9),
        ("z", list(np.linspace(-2, 2, 30)), -999),
    ],
)
def test_a_code_for_unknown_is_missing_and_named(name, cells, code):
    table, notes = read(name, [*cells, code])
    assert table.isna().any(axis=1).tolist() == [False] * len(cells) + [True]
    assert f"sample p{len(cells)} has '{code}'" in notes


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("age", [*AGES, 4, 99]),
        ("age_at_diagnosis", [365 * age for age in AGES]),
        ("days_to_birth", [-365 * age for age in AGES]),
        ("nodes", [0] * 30 + [1, 1, 2, 2, 3, 4, 5, 9, 45]),
        ("pack_years", [0, 0, *range(5, 60, 3), 99, 160]),
        ("gleason", [6, 7, 7, 9] * 5),
        ("copy_number", [-1, 0, 0, 1] * 5),
    ],
)
def test_real_extremes_survive(name, cells):
    table, notes = read(name, cells)
    assert (table.notna().all(axis=None), notes) == (True, "")


@pytest.mark.parametrize("cell", [np.inf, -45, 650, "sixty"])
def test_an_impossible_age_is_refused_by_its_cell(cell):
    with pytest.raises(ps.InputError, match="sample p45 has"):
        read("age", [*AGES, cell])


def cohort_with(seed, name, effect=1, **columns):
    expression, clinical = outcome_tables(seed, 80, effect, name)
    return ps.Cohort(expression.iloc[:100], clinical.drop(columns="stage").assign(**columns), name=name)


def test_cox_tables_have_one_reference_and_a_row_for_each_thing_that_can_be_read():
    first = cohort_with(1, "a", sex=["M", "M", "M", "F"] * 20, stage=["IA", "IB", "II", "III"] * 20)
    second = cohort_with(2, "b", sex=["male", "female"] * 10 + ["female"] * 60, stage=[2, 3] * 40)
    result = validate([first, second], adjust="age,sex,stage")
    fits = [each.detail.adjusted for each in result.performance_of("validation").cohorts]
    terms = [list(next(cox_exhibits("", fit, "")).table.index) for fit in fits]
    assert terms[0] == ["age", "sex: male vs female", "stage: 1 vs 2", "stage: 3 vs 2", "score (per SD)"]
    assert terms[1] == ["age", "sex: male vs female", "stage: 3 vs 2", "score (per SD)"]


@pytest.mark.parametrize("stage", [None, "II", [1, 2] * 10 + [None] * 60])
def test_no_claim_rests_on_a_cohort_that_lacks_the_covariate(stage):
    lacking, whole = cohort_with(1, "lacking", stage=stage), cohort_with(2, "whole", 0, stage=[1, 2] * 40)
    alone, both = validate(lacking, adjust="stage"), validate([lacking, whole], adjust="stage")
    assert alone.validated_alone
    assert not alone.validated
    assert "could not be tested for overall survival beyond stage: lacking has" in alone.conclusion[0]
    assert (both.validated, both.pooled["samples"], list(both.summary["not_tested"])) == (False, 80, ["lacking"])
    with pytest.raises(ps.InputError, match="No training cohort can be adjusted"):
        quick_signature(lacking, survival="os", adjust="stage", validate=whole)
