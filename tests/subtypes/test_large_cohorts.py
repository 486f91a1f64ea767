import numpy as np
import pandas as pd
import pytest
from support import GENES, SETS, noise

import pathstrata as ps

QUICK = {"null_sets": 0, "resamples": 20, "max_k": 4, "null_draws": 99}


@pytest.fixture
def fitted_on_few(monkeypatch):
    """A large cohort at a size that tests can afford."""
    monkeypatch.setattr("pathstrata.subtypes.feature_matrix.MOST_FITTED", 200)


@pytest.mark.usefixtures("fitted_on_few")
def test_every_sample_is_assigned_whatever_the_order_and_the_workers():
    expression, group = noise(1, 700), np.arange(700) % 3
    for number in range(3):
        expression.iloc[20 * number : 20 * number + 20, group == number] += 1.5
    expression.iloc[:, 1] += np.random.default_rng(0).normal(0, 5, 600)
    result = ps.find_subtypes(ps.Cohort(expression), SETS, jobs=1, **QUICK)
    table = result.assignments
    assert (result.k, len(result.k_selection.matrix.fitted)) == (3, 200)
    assert ps.adjusted_rand_index(table["subtype"].to_numpy()[2:], group[2:]) == 1
    assert table["flag"][1] == "outlier"
    assert (table["confidence"][2:] == 1).all()
    shuffled = ps.Cohort(expression.sample(frac=1, axis=1, random_state=0))
    pd.testing.assert_frame_equal(table, ps.find_subtypes(shuffled, SETS, jobs=2, **QUICK).assignments)


@pytest.mark.usefixtures("fitted_on_few")
def test_samples_outside_the_subsample_are_in_doubt_only_near_a_border():
    expression, position = noise(1, 700), np.linspace(-2, 2, 700)
    expression.iloc[:60] += position
    result = ps.find_subtypes(ps.Cohort(expression), SETS, **QUICK | {"k": 2, "max_k": 2})
    doubtful = np.delete(result.stability.confidence < 1, result.k_selection.matrix.fitted)
    assert doubtful.any()
    assert np.abs(np.delete(position, result.k_selection.matrix.fitted)[doubtful]).max() < 0.5
    assert abs(result.groups.value_counts()[1] - 350) < 10


def test_a_rare_subtype_is_found_although_k_means_would_rather_cut_the_rest():
    expression, rare = noise(1, 500), np.arange(500) < 20
    expression.iloc[:40] += np.random.default_rng(0).normal(0, 1, 500)
    expression.iloc[40:60, rare] += 3
    result = ps.find_subtypes(ps.Cohort(expression), SETS, **QUICK)
    assert (result.k, list(result.k_selection.merged_from)) == (2, [2])
    assert result.assignments["subtype"].tolist() == (rare + 1).tolist()
    assert result.stability.by_group.min() > 0.85


def test_the_search_for_k_goes_on_past_eight():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, (11, 200))[np.arange(66) % 11] + rng.normal(0, 0.5, (66, 200))
    assert ps.SubtypeClusterer().fit(values).n_clusters_ == 11
    assert ps.SubtypeClusterer(max_k=8).fit(values).evidence_.index.max() == 8


def test_the_published_method_refuses_what_it_cannot_scale_to():
    expression = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (30, 5001)), GENES[:30])
    with pytest.raises(ps.InputError, match=r"at most 5,000 samples.*Leave out --preset paper"):
        ps.find_subtypes(ps.Cohort(expression), SETS, preset="paper", k=2)
