import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, subtype_tables

import pathstrata as ps


def find(cohorts, **options):
    return ps.find_subtypes(cohorts, SETS, null_sets=0, resamples=30, compact_repeats=0, **options)


def two_groups(seed, first, second, level):
    expression = noise(seed, first + second, f"c{seed}_") + level
    expression.iloc[:30, :first] += 2
    expression.iloc[30:60, first:] += 2
    return ps.Cohort(expression, pd.DataFrame({"group": ["a"] * first + ["b"] * second}, expression.columns))


@pytest.mark.parametrize("mixes", [((36, 24), (24, 36)), ((54, 6), (28, 32))])
def test_cohorts_with_different_mixes_share_their_subtypes(mixes):
    batch = np.random.default_rng(0).normal(0, 1, (600, 1))
    result = find([two_groups(1, *mixes[0], 0), two_groups(2, *mixes[1], batch)], labels="group")
    assert (result.k, result.agreement.ari) == (2, 1)


def test_aligning_cohorts_makes_no_subtypes_of_noise():
    assert find([ps.Cohort(noise(seed, 40, f"c{seed}_") + seed) for seed in (1, 2, 3)]).k == 1


def test_repeat_samples_of_a_patient_are_no_subtype():
    rng = np.random.default_rng(0)
    expression = pd.concat(
        [(noise(1, 20) + rng.normal(0, 0.1, (600, 20))).add_suffix(visit) for visit in "abc"], axis=1
    )
    result = find(ps.Cohort(expression, pd.DataFrame({"patient": expression.columns.str[:-1]}, expression.columns)))
    assert (result.k, len(result.assignments)) == (1, 60)


def test_gaps_in_log_ratios_are_no_subtype():
    ratios = noise(1, 100) - 8
    ratios.iloc[:60] += 3
    ratios.iloc[:60, :18] = np.nan
    assert find(ps.Cohort(ratios, scale="log-ratio")).k == 1


def test_a_covariate_that_few_patients_have_is_not_said_to_explain_survival():
    expression, clinical = subtype_tables(1, 90)
    age = np.where(np.arange(90) < 12, np.random.default_rng(0).normal(60, 5, 90), np.nan)
    result = find(ps.Cohort(expression, clinical.assign(age=age)), survival="os", adjust="age")
    assert "in the 12 patients" in " ".join(result.conclusion)
