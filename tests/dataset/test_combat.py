import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import floats, noise, reference

import pathstrata as ps

R = reference("combat")
X, BATCH, COVARIATES = pd.DataFrame(floats(R["x"])), np.array(R["batch"]), pd.DataFrame(R["covariates"])
OPTIONS = {
    "plain": {},
    "covariates": {"covariates": COVARIATES},
    "reference": {"reference_batch": "b"},
    "mean_only": {"mean_only": True},
    "nonparametric": {"parametric": False},
    "nonparametric_mean_only": {"parametric": False, "mean_only": True},
    "mean_only_reference": {"mean_only": True, "reference_batch": "c"},
    "covariates_reference": {"covariates": COVARIATES, "reference_batch": "a"},
    "gaps": {},
    "gaps_covariates": {"covariates": COVARIATES},
    "gaps_nonparametric": {"parametric": False},
}


@pytest.mark.parametrize("case", OPTIONS)
def test_equals_sva(case):
    data = floats(R["gaps"]) if case.startswith("gaps") else X
    assert_allclose(ps.combat(data, BATCH, **OPTIONS[case]), floats(R["adjusted"][case]), atol=1e-9, rtol=0)


@pytest.mark.parametrize("case", ["plain", "mean_only_reference", "covariates", "nonparametric"])
def test_constant_genes_pass_through_and_are_listed(case):
    data = X.copy()
    data.loc[0] = 0.1
    adjusted = ps.combat(data, BATCH, **OPTIONS[case])
    assert np.isfinite(adjusted.to_numpy()).all()
    assert adjusted.attrs["passed_through"] == (0, 29)
    assert_array_equal(adjusted.loc[[0, 29]], data.loc[[0, 29]])


def test_the_reference_batch_keeps_every_digit():
    adjusted = ps.combat(X, BATCH, reference_batch="a", covariates=COVARIATES)
    assert_array_equal(adjusted.loc[:, BATCH == "a"], X.loc[:, BATCH == "a"])


def test_a_batch_of_one_is_refused_by_name_unless_means_alone_are_corrected():
    batch = ["lonely", *BATCH[1:]]
    with pytest.raises(ps.InputError, match="Batch lonely has one sample"):
        ps.combat(X, batch)
    assert np.isfinite(ps.combat(X, batch, mean_only=True).to_numpy()).all()


def test_a_covariate_determined_by_the_batch_is_refused_with_the_cross_table():
    site = pd.Series(np.where(BATCH == "a", "north", "south"), name="site")
    with pytest.raises(ps.InputError, match=r"(?s)'site' is determined by the batch.*north\s+south.*a\s+7\s+0"):
        ps.combat(X, BATCH, covariates=site)


def test_batches_are_joined_by_id():
    data = X.rename(columns="s{}".format)
    batch = pd.Series(BATCH, data.columns).sample(frac=1, random_state=0)
    assert_allclose(ps.combat(data, batch), R["adjusted"]["plain"], atol=1e-9)


def test_a_known_batch_gets_its_frozen_correction_alone_or_among_others():
    fit = ps.fit_combat(X, BATCH)
    assert_allclose(fit.transform(X, BATCH), R["adjusted"]["plain"], atol=1e-9)
    assert_array_equal(fit.transform(X.iloc[::-1, [8]], ["b"]), fit.transform(X, BATCH).iloc[::-1, [8]])


def test_an_unseen_batch_moves_to_the_training_data_which_stay_as_they_are():
    training, batch = noise(1, 80), np.repeat(["a", "b"], 40)
    fit = ps.fit_combat(training, batch, reference_batch="a")
    before = fit.transform(training, batch)
    clean = noise(2, 60, "new")
    adjusted = fit.transform(2 * clean - 3, ["c"] * 60)
    assert (adjusted - clean).abs().mean().mean() < 0.12
    pd.testing.assert_frame_equal(fit.transform(training, batch), before, check_exact=True)
    assert list(inspect.signature(fit.transform).parameters) == ["expression", "batch"]
    with pytest.raises(ps.InputError, match="Batch c has one sample"):
        fit.transform(clean.iloc[:, :1], ["c"])
