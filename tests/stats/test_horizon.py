import numpy as np
import pytest
from support import reference

import pathstrata as ps

R, DATA = reference("horizon"), reference("survival")
ARGUMENTS = DATA["time"], DATA["event"], R["risk"]


@pytest.mark.parametrize("number", [0, 1])
def test_accuracy_at_a_horizon_equals_r(number):
    horizon = R["horizons"][number]
    auc, brier = ps.time_dependent_auc(*ARGUMENTS, horizon), ps.brier_score(*ARGUMENTS, horizon)
    assert auc.value == pytest.approx(R["auc"][number], rel=1e-9)
    assert brier.value == pytest.approx(R["brier"][number], rel=1e-9)
    assert ps.uno_concordance(*ARGUMENTS, horizon).value == pytest.approx(R["uno"][number], rel=1e-9)
    # R divides by n - 1, and its AUC allows for the weights being estimated.
    assert brier.se == pytest.approx(R["brier_se"][number], rel=0.01)
    assert auc.se == pytest.approx(R["auc_se"][number], rel=0.05)


@pytest.mark.parametrize("metric", [ps.time_dependent_auc, ps.brier_score])
def test_nothing_is_estimated_beyond_the_follow_up(metric):
    assert np.isnan(metric(*ARGUMENTS, max(DATA["time"])).value)
    assert 0 <= metric(*ARGUMENTS, max(DATA["time"]) - 0.01).value <= 1


def test_a_score_is_not_a_risk():
    with pytest.raises(ps.InputError, match="between 0 and 1"):
        ps.brier_score(DATA["time"], DATA["event"], DATA["x"][0], 3)
