import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import floats, reference

import pathstrata as ps

R = reference("clustering")


def test_tree_and_cuts_equal_hclust():
    tree = ps.sample_tree(floats(R["x"]))
    assert_allclose(tree[:, 2], R["heights"], rtol=1e-9)
    for k, cut, ari in zip(range(2, 9), R["cuts"], R["ari"], strict=True):
        assert ps.misallocated(ps.cut_tree(tree, k), cut) == 0
        assert ps.adjusted_rand_index(ps.cut_tree(tree, k), R["truth"]) == pytest.approx(ari, rel=1e-9)


def test_a_cut_has_k_clusters_even_among_identical_samples():
    assert len(set(ps.cut_tree(ps.sample_tree(np.ones((4, 6))), 3))) == 3


def test_agreement_ignores_names_and_unlabelled_samples():
    labels = ["x", "x", "y", "y", "y", None]
    assert ps.adjusted_rand_index([2, 2, 1, 1, 1, 2], labels) == 1
    assert ps.misallocated([2, 2, 2, 1, 3, 2], labels) == 2
