import numpy as np
import pytest

import pathstrata as ps

SAMPLES, GENES = 60, 500


def cloud(rng):
    """A few strong axes of falling length, as in tumours."""
    loadings = np.random.default_rng(0).normal(size=(8, GENES)) * 0.6 / np.arange(1, 9)[:, None]
    return rng.normal(size=(SAMPLES, 8)) @ loadings + rng.normal(0, 0.5, (SAMPLES, GENES))


def found_k(values):
    return ps.SubtypeClusterer().fit(values).n_clusters_


@pytest.mark.parametrize(
    "shape",
    [
        lambda x, rng: x,
        lambda x, rng: np.log2(1 + 2**x),
        lambda x, rng: np.log2(1 + rng.negative_binomial(10, 10 / (10 + 2 ** (x + 3)))),
        lambda x, rng: x + np.outer(rng.uniform(0, 6, SAMPLES), np.arange(GENES) < 50),
    ],
    ids=["Gaussian", "skewed", "counts", "gradient"],
)
def test_one_cloud_has_no_subtypes(shape):
    rng = np.random.default_rng(1)
    assert sum(found_k(shape(cloud(rng), rng)) == 1 for _ in range(20)) >= 18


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
    assert found.evidence_["continuum_p"][2] > 0.05
    assert found.n_clusters_ == 2
    assert found.labels_[:25].tolist() == [1] * 25


def test_the_p_against_one_cloud_is_calibrated_although_genes_are_selected():
    rng = np.random.default_rng(3)
    p = np.array([ps.SubtypeClusterer().fit(cloud(rng)).evidence_["cloud_p"].min() for _ in range(50)])
    assert 0.3 < np.mean(p <= 0.5) < 0.7
    assert np.mean(p <= 0.05) <= 0.12
