import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import SETS, noise

import pathstrata as ps

DATA = noise(0, 30)
GENES = SETS["set00"]
MODEL = ps.SignatureModel(name="m", genes=[{"gene": g, "weight": (-1) ** n} for n, g in enumerate(GENES)])
Z = DATA.loc[GENES].T.pipe(lambda table: (table - table.mean()) / table.std())


def test_the_score_is_the_published_sum_split_at_the_median():
    table = MODEL.predict(DATA)
    expected = Z @ MODEL.weights
    assert list(table.columns[:2]) == ["sample", "score"]
    assert_allclose(table["score"], expected)
    assert ((table["group"] == "high").to_numpy() == (expected > expected.median())).all()


def test_one_sample_needs_a_reference_and_then_scores_as_among_them():
    with pytest.raises(ps.InputError, match="--reference"):
        MODEL.predict(DATA[["s004"]])
    alone, together = MODEL.predict(DATA[["s004"]], reference=DATA).iloc[0], MODEL.predict(DATA).iloc[4]
    assert (alone["score"], alone["group"]) == (pytest.approx(together["score"]), together["group"])


def test_a_missing_value_counts_nowhere_and_touches_one_sample():
    gap = DATA.copy()
    gap.loc[GENES[0], "s000"] = np.nan
    scores = MODEL.predict(gap, reference=DATA)["score"]
    assert_allclose(scores[1:], MODEL.predict(DATA)["score"][1:])
    assert scores[0] == pytest.approx((Z.iloc[0] * MODEL.weights)[1:].mean() * len(GENES))


def test_low_coverage_is_reported_and_then_refused():
    assert "Low coverage" in MODEL.predict(DATA.drop(GENES[:5])).attrs["notes"][0]
    with pytest.raises(ps.InputError, match="3 of the model's 20 genes"):
        MODEL.predict(DATA.drop(GENES[:17]))


def test_a_saved_model_loads_unchanged(tmp_path):
    MODEL.save(tmp_path / "model.json")
    assert ps.load_model(tmp_path / "model.json") == MODEL


@pytest.mark.parametrize(
    ("name", "up", "down", "renamed"), [("lung-prognosis-43", 37, 6, "SGO1"), ("lung-adenocarcinoma-32", 3, 29, "PAK5")]
)
def test_the_built_in_signatures_are_the_published_tables(name, up, down, renamed):
    weights = ps.load_model(name).weights
    assert weights.value_counts().to_dict() == {1: up, -1: down}
    assert renamed in weights
