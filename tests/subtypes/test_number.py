import numpy as np
import pandas as pd
import pytest

import pathstrata as ps

SAMPLES, GENES = 60, 500


def cloud(rng):
    """A few strong axes of falling length, as in tumours."""
    loadings = np.random.default_rng(0).normal(size=(8, GENES)) * 0.6 / np.arange(1, 9)[:, None]
    return rng.normal(size=(SAMPLES, 8)) @ loadings + rng.normal(0, 0.5, (SAMPLES, GENES))


def found_k(values):
    return ps.SubtypeClusterer().fit(values).n_clusters_


def verdicts(shape, runs):
    rng = np.random.default_rng(1)
    return [ps.SubtypeClusterer(max_k=4).fit(shape(cloud(rng), rng)).verdict_ for _ in range(runs)]


@pytest.mark.parametrize(
    "shape",
    [lambda x, rng: np.log2(1 + 2**x), lambda x, rng: x + np.outer(rng.uniform(0, 6, SAMPLES), np.arange(GENES) < 50)],
    ids=["skewed", "gradient"],
)
def test_a_continuum_is_never_called_distinct(shape):
    assert "distinct" not in verdicts(shape, 10)


def test_noisy_samples_are_no_structure():
    assert verdicts(lambda x, rng: x / np.sqrt(rng.chisquare(5, (SAMPLES, 1)) / 5), 8).count("none") >= 7


def test_groups_that_touch_are_overlapping_and_new_samples_are_right_as_often_as_stated():
    rng, groups = np.random.default_rng(0), np.arange(1500) % 3
    positions = 2.5 * np.eye(3)[groups] + rng.normal(size=(1500, 3))
    values = pd.DataFrame(positions @ rng.normal(size=(3, GENES)) + rng.normal(size=(1500, GENES))).add_prefix("g")
    found = ps.SubtypeClusterer().fit(values[:300])
    assert (found.verdict_, found.n_clusters_) == ("overlapping", 3)
    assert ps.adjusted_rand_index(found.labels_, groups[:300]) > 0.6

    new = found.model_.predict(ps.Cohort(values[300:].T.add_prefix("s"), scale="log"))
    match = pd.crosstab(groups[:300], found.labels_).idxmax(axis=1).to_numpy()
    assert new["confidence"].mean() == pytest.approx(np.mean(new["nearest"] == match[groups[300:]] + 1), abs=0.03)


def test_a_spike_of_one_gene_in_a_few_samples_is_no_distinct_subtype():
    values = np.random.default_rng(0).normal(size=(100, GENES))
    values[:8, 0] += 25
    assert ps.SubtypeClusterer(max_k=4).fit(values).verdict_ != "distinct"


@pytest.mark.parametrize(
    "centres",
    [*(np.eye(k) for k in range(2, 9)), [[0], [1], [2]], [[0, 0], [0, 1], [3, 0], [3, 1]]],
    ids=[*map(str, range(2, 9)), "in a line", "nested"],
)
def test_planted_groups_are_counted(centres):
    rng, centres = np.random.default_rng(2), np.array(centres)
    shifts = centres @ rng.choice([-4, 4], (centres.shape[1], GENES))
    assert found_k(cloud(rng) + shifts[np.arange(SAMPLES) % len(centres)]) == len(centres)


def test_a_small_tight_group_is_told_from_a_broad_continuum():
    rng = np.random.default_rng(4)
    position = np.concatenate([rng.normal(4.5, 0.1, 25), rng.normal(0, 1, 225)])
    found = ps.SubtypeClusterer().fit(np.outer(position, rng.normal(size=GENES)) + rng.normal(0, 0.5, (250, GENES)))
    assert (found.verdict_, found.n_clusters_) == ("distinct", 2)
    assert found.labels_[:25].tolist() == [1] * 25


@pytest.mark.slow
def test_a_gaussian_cloud_has_no_subtypes_and_an_even_p_although_genes_are_selected():
    rng = np.random.default_rng(3)
    fits = [ps.SubtypeClusterer(max_k=3).fit(cloud(rng)) for _ in range(30)]
    assert 0.3 < np.mean([fit.evidence_["cloud_p"].min() <= 0.5 for fit in fits]) < 0.75
    assert sum(fit.verdict_ == "none" for fit in fits) >= 28
