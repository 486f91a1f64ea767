import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import outcome_cohort, outcome_tables, quick_signature

import pathstrata as ps

NEW = outcome_tables(1, 80, name="new")[0]
PLATFORMS = {
    "the same": NEW,
    "shifted": NEW + np.random.default_rng(0).normal(1, 1, (len(NEW), 1)),
    "log ratios": NEW.sub(NEW.mean(axis=1), axis=0),
}


@pytest.fixture(scope="module")
def model():
    return quick_signature(outcome_cohort(0, 150), survival="os").model


def with_gaps(table):
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.1)


def test_the_score_is_the_weighted_mean_of_frozen_z_scores(model):
    training, weights = outcome_cohort(0, 150).expression.loc[model.weights.index].T, model.weights
    z = (NEW.loc[weights.index].T - training.mean()) / training.std()
    assert_allclose(model.predict(NEW)["score"], z @ weights / weights.abs().sum())


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_sample_scores_the_same_alone_and_its_gaps_do_not_upset_the_order(model, platform):
    data = with_gaps(PLATFORMS[platform])
    together = model.predict(data)["score"]
    assert_allclose([model.predict(data.iloc[:, [n]])["score"][0] for n in range(4)], together[:4], rtol=1e-12)
    assert together.corr(model.predict(NEW)["score"]) > 0.98


def test_a_missing_value_counts_as_little_as_a_missing_row(model):
    gene = model.genes[0].gene
    gap = NEW.copy()
    gap.loc[gene] = np.nan
    assert_allclose(model.predict(gap)["score"], model.predict(NEW.drop(gene))["score"])


def test_data_like_the_training_data_get_the_same_group_and_risk_alone(model):
    together = model.predict(NEW)
    alone = pd.concat([model.predict(NEW.iloc[:, [n]]) for n in range(10)], ignore_index=True)
    assert together["risk"].between(0, 1).all()
    assert 25 < (together["group"] == "high").sum() < 55
    pd.testing.assert_frame_equal(alone[["group", "risk", "note"]], together[["group", "risk", "note"]][:10])


@pytest.mark.parametrize(
    "data", [PLATFORMS["shifted"], PLATFORMS["log ratios"], NEW + 0.3, PLATFORMS["shifted"].iloc[:, :1]]
)
def test_another_platform_gets_no_group_or_risk_and_the_reason(model, data):
    predictions = model.predict(data)
    assert predictions["score"].notna().all()
    assert predictions[["group", "risk"]].isna().all().all()
    assert predictions["note"].str.contains("--reference").all()


def test_a_reference_from_the_new_platform_brings_them_back(model):
    shifted = PLATFORMS["shifted"]
    one, everyone = model.predict(shifted.iloc[:, :1], reference=shifted), model.predict(shifted, reference=shifted)
    assert one["score"][0] == pytest.approx(model.predict(shifted)["score"][0])
    assert (one["group"][0], one["risk"][0]) == (everyone["group"][0], pytest.approx(everyone["risk"][0]))
    assert_allclose(everyone["risk"], model.predict(NEW)["risk"], atol=0.12)
    with pytest.raises(ps.InputError, match="too few to standardise"):
        model.predict(shifted, reference=shifted.iloc[:, :3])


def test_a_frozen_model_loads_unchanged(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert ps.load_model(tmp_path / "model.json") == model
