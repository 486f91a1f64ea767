import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import floats, real_data, reference

import pathstrata as ps

R = reference("classes")
X, MEMBER = floats(R["x"]), R["member"]


def test_welch_equals_r_down_to_tiny_p_values():
    table = ps.welch_t(X, MEMBER)
    for column, expected in R["welch"].items():
        assert_allclose(table[column], expected, rtol=1e-9)
    assert table["p_value"].min() < 1e-45


def test_welch_has_no_p_for_a_constant_row():
    assert ps.welch_t(np.full((1, len(MEMBER)), 0.1), MEMBER)["p_value"].isna().all()


@pytest.mark.parametrize("row", range(5))
def test_roc_equals_proc(row):
    roc = ps.roc(MEMBER, X[row])
    assert_allclose([roc.auc.lower, roc.auc.value, roc.auc.upper], R["roc"][row], rtol=1e-9)
    assert np.trapezoid(roc.curve["sensitivity"], 1 - roc.curve["specificity"]) == pytest.approx(roc.auc.value)
    assert math.erfc(abs(roc.z) / math.sqrt(2)) == pytest.approx(R["mann_whitney"][row], rel=1e-9, abs=0)


@pytest.mark.parametrize("method", ["holm", "bh"])
def test_adjusted_p_equals_r(method):
    assert_allclose(ps.adjust_p(floats(R["p"]), method), floats(R[method]), rtol=1e-9)


def test_fisher_equals_r():
    assert_allclose(ps.fisher_p(*np.transpose(R["tables"])), R["fisher"], rtol=1e-8)


def test_ease_gives_a_single_hit_no_credit():
    assert ps.ease_p([0, 1], 50, 3, 5000).tolist() == [1, 1]


def test_ease_equals_the_kegg_rows_of_real_david_charts():
    charts = pd.concat(pd.read_csv(path, sep="\t") for path in real_data("formats", "david").iterdir())
    charts = charts.rename(columns=lambda name: name.replace(".", " ")).T.groupby(level=0).first().T
    rows = charts[charts["Category"] == "KEGG_PATHWAY"]
    counts = rows[["Count", "List Total", "Pop Hits", "Pop Total"]].to_numpy(float).T
    assert len(rows) == 39
    assert_allclose(ps.ease_p(*counts), rows["PValue"].astype(float), rtol=1e-8)
