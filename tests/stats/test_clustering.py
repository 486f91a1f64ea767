from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from support import floats, reference

import pathstrata as ps
from pathstrata.stats.association import category_association, rank_association
from pathstrata.stats.consensus import cluster_stability, consensus_matrix, sample_confidence
from pathstrata.stats.geometry import unit_columns
from pathstrata.stats.kmeans import k_means

R = reference("clustering")


def test_tree_and_cuts_equal_hclust():
    tree = ps.sample_tree(floats(R["x"]))
    assert_allclose(tree[:, 2], R["heights"], rtol=1e-9)
    for k, cut, ari in zip(range(2, 9), R["cuts"], R["ari"], strict=True):
        assert ps.misallocated(ps.cut_tree(tree, k), cut) == 0
        assert ps.adjusted_rand_index(ps.cut_tree(tree, k), R["truth"]) == pytest.approx(ari, rel=1e-9)


def test_the_tree_equals_scipy_even_with_ties():
    values = np.eye(4)[:, np.random.default_rng(0).integers(4, size=40)] * np.arange(40)
    for matrix in (values, np.random.default_rng(1).normal(size=(5, 200))):
        unit = unit_columns(matrix)
        assert_allclose(ps.sample_tree(matrix), linkage(1 - squareform(unit.T @ unit, checks=False), "average"))


def test_a_cut_has_k_clusters_even_among_identical_samples():
    assert len(set(ps.cut_tree(ps.sample_tree(np.ones((4, 6))), 3))) == 3


def test_agreement_ignores_names_and_unlabelled_samples():
    labels = ["x", "x", "y", "y", "y", None]
    assert ps.adjusted_rand_index([2, 2, 1, 1, 1, 2], labels) == 1
    assert ps.misallocated([2, 2, 2, 1, 3, 2], labels) == 2


def test_k_means_finds_the_best_of_all_partitions():
    values = np.random.default_rng(0).normal(size=(8, 30))

    def within(clusters):
        return sum(np.sum((values[clusters == c] - values[clusters == c].mean(axis=0)) ** 2) for c in set(clusters))

    clusters, found = k_means(values @ values.T, 3, 30, np.random.default_rng(0))
    assert found == pytest.approx(within(clusters))
    assert found == pytest.approx(min(within(np.array((0, *rest))) for rest in product(range(3), repeat=7)))


def test_consensus_counts_only_the_subsamples_that_hold_a_sample():
    clusters, resampled = np.array([0, 0, 1, 1]), np.array([[1, 1, 0, -1], [0, 1, 1, 1], [0, -1, 1, 1]])
    assert_allclose(consensus_matrix(resampled)[1], [0.5, 1, 0.5, 1])
    assert_allclose(sample_confidence(clusters, resampled), [1, 0.5, 1, 1])
    assert_allclose(cluster_stability(clusters, resampled), [2.5 / 3, (2 + 2 / 3) / 3])


def test_associations_equal_scipy():
    rng = np.random.default_rng(0)
    groups, values = rng.integers(3, size=200), rng.integers(30, size=200)
    p_value, explained = category_association(groups, values % 2, rng)
    assert p_value == pytest.approx(stats.chi2_contingency(stats.contingency.crosstab(groups, values % 2).count).pvalue)
    assert rank_association(groups, values)[0] == pytest.approx(
        stats.kruskal(*(values[groups == g] for g in range(3))).pvalue
    )
    assert explained.max() < 0.05
    assert category_association(groups, groups, rng)[1] == pytest.approx(1)
    assert rank_association(groups, 1.0 * (groups == 2))[1][2] == pytest.approx(1)
