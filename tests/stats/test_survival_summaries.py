import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import floats, reference

import pathstrata as ps

R = reference("survival")
TIME, EVENT = R["time"], R["event"]
STRATA = {"plain": None, "strata": R["stratum"]}


def test_kaplan_meier_equals_r():
    curve = ps.kaplan_meier(TIME, EVENT)
    for column, expected in R["kaplan_meier"].items():
        assert_allclose(curve[column], floats(expected), rtol=1e-9, err_msg=column)


def test_survival_beyond_the_follow_up_is_not_estimable():
    curve = ps.kaplan_meier([1, 2, 3, 4], [1, 0, 1, 0])
    assert ps.survival_at(curve, 0.5) == (1, 1, 1)
    assert ps.survival_at(curve, 3)[0] == 0.375
    assert np.isnan(ps.survival_at(curve, 4.1)).all()
    assert ps.survival_at(ps.kaplan_meier([1, 2], [1, 1]), 10)[0] == 0


@pytest.mark.parametrize("layout", STRATA)
def test_log_rank_equals_r(layout):
    test = ps.log_rank(TIME, EVENT, R["group"], strata=STRATA[layout])
    assert (test.chi2, test.df) == (pytest.approx(R["log_rank"][layout], rel=1e-9), 2)


def test_log_rank_of_one_group_has_no_p():
    assert np.isnan(ps.log_rank(TIME, EVENT, ["all"] * len(TIME)).p_value)


@pytest.mark.parametrize("layout", STRATA)
@pytest.mark.parametrize(("kind", "risk"), [("continuous", R["x"][0]), ("coarse", R["group"])])
def test_concordance_equals_r(layout, kind, risk):
    c = ps.concordance(TIME, EVENT, risk, strata=STRATA[layout])
    assert_allclose([c.value, c.se], R["concordance"][kind][layout], rtol=1e-9)


def test_tied_risks_count_half_and_a_wrong_direction_shows():
    assert ps.concordance([1, 2, 3], [1, 1, 1], [5, 5, 5]).value == 0.5
    assert ps.concordance([1, 2, 3], [1, 1, 1], [2, 1, 1]).value == pytest.approx(2.5 / 3)
    assert ps.concordance([1, 2, 3], [1, 1, 1], [1, 2, 3]).value == 0
