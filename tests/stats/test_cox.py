import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import floats, reference

import pathstrata as ps

R = reference("survival")
X, TIME, EVENT, STRATUM = (floats(R[key]) for key in ("x", "time", "event", "stratum"))
SAMPLES = [f"p{n}" for n in range(len(TIME))]
every_variant = pytest.mark.parametrize(
    ("ties", "layout"), [(ties, layout) for ties in ("efron", "breslow") for layout in ("plain", "strata")]
)


def options(ties, layout):
    return {"ties": ties, "strata": STRATUM if layout == "strata" else None}


@every_variant
def test_screen_equals_r(ties, layout):
    table = ps.cox_screen(X, TIME, EVENT, **options(ties, layout))
    for column, expected in R["screen"][ties][layout].items():
        assert_allclose(table[column], expected, rtol=1e-6, err_msg=column)
    assert not table["diverged"].any()


@every_variant
def test_multivariate_fit_and_hazards_test_equal_r(ties, layout):
    fit = ps.fit_cox(pd.DataFrame(X[[0, 1, 2, 3, 11]].T), TIME, EVENT, **options(ties, layout))
    expected = R["multivariate"][ties][layout]
    for column in ("coef", "se", "lower"):
        assert_allclose(fit.table[column], expected[column], rtol=1e-7)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], rel=1e-10)
    assert fit.samples == len(TIME) - 2
    assert_allclose(fit.proportional_hazards()["chi2"], expected["zph_chi2"], rtol=1e-6)
    assert_allclose(fit.proportional_hazards()["p_value"], expected["zph_p"], rtol=1e-6)


def test_shuffled_rows_and_renamed_strata_change_nothing():
    covariates = pd.DataFrame(X[[0, 1, 2, 3, 11]].T, SAMPLES).sample(frac=1, random_state=0)
    time, event = pd.Series(TIME, SAMPLES), pd.Series(EVENT, SAMPLES).sample(frac=1, random_state=1)
    strata = pd.Series(STRATUM, SAMPLES).map({1: "z", 2: "a", 3: "m"})
    fit = ps.fit_cox(covariates, time, event, strata=strata)
    expected = R["multivariate"]["efron"]["strata"]
    assert_allclose(fit.table["coef"], expected["coef"], rtol=1e-7)
    assert_allclose(fit.proportional_hazards()["chi2"], expected["zph_chi2"], rtol=1e-6)
    screen = ps.cox_screen(covariates.T, time, event, strata=strata)
    assert_allclose(screen["coef"], floats(R["screen"]["efron"]["strata"]["coef"])[[0, 1, 2, 3, 11]], rtol=1e-6)


def test_stepwise_takes_the_steps_of_a_search_in_r():
    steps = ps.stepwise_cox(pd.DataFrame(X[:10].T), TIME, EVENT).steps
    assert steps["action"].tolist() == R["stepwise"]["action"]
    assert steps["term"].tolist() == R["stepwise"]["term"]
    assert_allclose(steps["p_value"], R["stepwise"]["p_value"], rtol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_screen_agrees_with_the_general_fit_on_awkward_rows(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(8, 60)
    time, event, strata = rng.integers(1, 15, n), rng.random(n) < 0.7, rng.integers(0, 2, n)
    rows = np.vstack([np.exp(2 * rng.normal(size=(2, n))), rng.random((3, n)) < 0.1, rng.normal(-time, 1.0)])
    screen = ps.cox_screen(rows, time, event, strata=strata)
    for row, found in zip(rows, screen.itertuples(), strict=True):
        fit = ps.fit_cox(pd.DataFrame(row), time, event, strata=strata)
        assert found.diverged == fit.diverged
        assert_allclose([found.coef, found.se], fit.table[["coef", "se"]].iloc[0], rtol=1e-6, atol=1e-9)


def test_separation_is_flagged_in_its_row_alone():
    time = np.arange(1.0, 31)
    rows = np.vstack([-time, time > 15, np.cos(time), np.full(30, 0.1), np.full(30, np.nan)])
    table = ps.cox_screen(rows, time, np.ones(30))
    assert table["diverged"].tolist() == [True, True, False, False, False]
    assert table["coef"].notna().tolist() == [False, False, True, False, False]
    assert table["p_score"].notna().tolist() == [True, True, True, False, False]


def test_diverging_and_redundant_terms_are_flagged_and_the_rest_estimated():
    covariates = pd.DataFrame({"x": X[0], "copy": 2 * X[0], "flat": 1.0, "never": (EVENT == 0) & (TIME > 5)})
    table = ps.fit_cox(covariates, TIME, EVENT).table
    assert table["note"].tolist() == ["", "redundant", "redundant", "diverged"]
    without = ps.fit_cox(covariates.loc[~covariates["never"], ["x"]], pd.Series(TIME), pd.Series(EVENT))
    assert table["coef"].iloc[0] == pytest.approx(without.table["coef"].iloc[0], rel=1e-6)
    assert table["hazard_ratio"].iloc[1:].isna().all()


def test_stepwise_is_capped_and_skips_separation_with_more_genes_than_events():
    rng = np.random.default_rng(0)
    time = rng.exponential(size=30)
    candidates = pd.DataFrame(rng.normal(size=(30, 400))).assign(perfect=-np.argsort(np.argsort(time)))
    result = ps.stepwise_cox(candidates, time, np.arange(30) < 12)
    assert result.capped
    assert len(result.fit.table) == 2
    assert result.steps.iloc[0].tolist()[:2] == ["skipped: diverged", "perfect"]
    assert result.fit.table["coef"].notna().all()


def test_tiny_p_values_keep_their_order():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=1500)
    rows = risk + np.array([[1.0], [0.8], [0.6], [0.4]]) * rng.normal(size=1500)
    p = ps.cox_screen(rows, rng.exponential(np.exp(-1.5 * risk)), np.ones(1500))["p_score"]
    assert p.iloc[0] < 1e-60
    assert p.iloc[-1] > 0
    assert (np.diff(p) < 0).all()


def test_the_number_of_workers_changes_nothing():
    rows = np.random.default_rng(0).normal(size=(7000, len(TIME)))
    tables = []
    for jobs in (1, 3):
        with ps.use_jobs(jobs):
            tables.append(ps.cox_screen(rows, TIME, EVENT))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        (TIME, EVENT + 1, "must be 0/1"),
        (TIME - 2, EVENT, "negative time"),
        (TIME, EVENT * 0, "no event"),
        (TIME[1:], EVENT, "89 values for 90 samples"),
        (pd.Series(TIME, [f"q{n}" for n in range(90)]), EVENT, "no entry for the samples p0"),
    ],
)
def test_bad_outcomes_are_refused(time, event, message):
    with pytest.raises(ps.InputError, match=message):
        ps.cox_screen(pd.DataFrame(X, columns=SAMPLES), time, event)
