import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import SETS, noise, subtype_tables

import pathstrata as ps

EXPRESSION, CLINICAL = subtype_tables(0)


def find(expression=EXPRESSION, clinical=CLINICAL, sets=SETS, **options):
    return ps.find_subtypes(ps.Cohort(expression, clinical), sets, **{"preset": "paper", "null_sets": 40, **options})


@pytest.fixture(scope="module")
def result():
    return find(labels="group", survival="os")


def test_planted_subtypes_and_their_pathways_are_found(result):
    assert result.k == 3
    assert set(result.pathways.query("selected")["pathway"]) == {"set00", "set01", "set02"}
    assert (result.agreement.ari, result.agreement.misallocated) == (1, 0)
    assert result.agreement.cross_validated_errors == result.agreement.tree.errors == 0
    assert result.agreement.pathways[["ari_p", "share_larger"]].drop_duplicates().to_numpy().tolist() == [[1 / 41, 0]]
    assert result.survival[0].by_subtype.log_rank.p_value < 1e-6
    assert len(result.survival[0].compact_model.stepwise.fit.table) >= 1


def test_the_background_is_the_measured_annotated_genes():
    padded = {name: [*genes, *(f"absent_{name}_{n}" for n in range(50))] for name, genes in SETS.items()}
    row = find(sets=padded, k=3).pathways.iloc[0]
    counts = row[["feature_genes", "annotated_feature_genes", "measured_genes", "annotated_genes"]].tolist()
    assert counts == [20, 60, 20, 500]
    assert row["p_value"] == ps.ease_p(*counts)


def test_labels_survival_order_and_workers_do_not_touch_the_clustering():
    expression = EXPRESSION + 2 * noise(7, 60) - 16  # weak enough that the pathways disagree
    options = {"k": 4, "pathway_p": 0.5, "seed": 0}
    plain = find(expression, labels="group", jobs=1, **options)
    shuffled = find(
        expression.sample(frac=1, random_state=0).iloc[:, ::-1], labels="group", survival="os", jobs=3, **options
    )
    relabelled = find(expression, CLINICAL.assign(group=np.roll(CLINICAL["group"], 1)), labels="group", **options)
    assert (plain.assignments["vote_share"] < 1).any()
    pd.testing.assert_frame_equal(plain.assignments, shuffled.assignments)
    pd.testing.assert_frame_equal(plain.agreement.null, shuffled.agreement.null)
    assert plain.assignments["subtype"].equals(relabelled.assignments["subtype"])


def test_noise_has_no_subtypes():
    result = find(noise(3, 60), k=3, labels="group", survival="os")
    assert result.k == 1
    assert set(result.assignments["subtype"]) == {1}
    assert "The nearest was" in result.conclusion[1]


def test_gaps_in_intensities_get_the_median_not_zero():
    gaps = EXPRESSION.copy()
    gaps.iloc[0, :2] = np.nan
    gaps.iloc[1, :4] = np.nan
    result = find(gaps, k=3)
    assert result.features["kept"].tolist() == [599]
    assert_allclose(result.profiles.loc["gene000"].iloc[:2], 0, atol=1e-12)


def test_the_null_pool_lacks_co_expressed_genes_and_may_be_too_small():
    expression = EXPRESSION.copy()
    expression.loc["gene100"] = 0.05 * expression.loc["gene000"] + 7
    assert 100 not in find(expression, labels="group").agreement.pool.rows
    few = {"planted": SETS["set00"] + SETS["set01"] + SETS["set02"], "other": SETS["set03"] + SETS["set04"]}
    row = find(sets=few, labels="group").agreement.pathways.iloc[0]
    assert np.isnan(row["ari_p"])
    assert "too small" in row["note"]


def test_clustering_can_use_the_feature_genes_alone():
    sets = SETS | {"set00": SETS["set00"] + SETS["set20"][:5]}
    sizes = [len(find(sets=sets, k=3, cluster_on=genes).profiles) for genes in ("measured", "feature")]
    assert sizes == [65, 60]


def test_k_must_come_from_somewhere():
    with pytest.raises(ps.InputError, match=r"--k N.*--labels"):
        find()


def test_cohorts_at_different_levels_are_clustered_together():
    expression, clinical = subtype_tables(1)
    cohorts = [ps.Cohort(EXPRESSION, CLINICAL), ps.Cohort(expression + 3, clinical)]
    result = ps.find_subtypes(cohorts, SETS, labels="group", preset="paper", null_sets=0)
    assert result.agreement.ari == 1
    assert result.assignments["sample"].tolist() == 2 * list(EXPRESSION.columns)


def test_new_samples_are_assigned_alone_among_their_own_kind_or_on_another_platform(result):
    expression, clinical = subtype_tables(1)
    expected = clinical["group"].map(result.assignments.groupby("label", observed=True)["subtype"].first())
    one_kind = expression.loc[:, clinical["group"] == "a"]
    for data in (expression, expression.iloc[:, :1], one_kind, expression + 4):
        assert result.model.predict(data)["subtype"].tolist() == expected[data.columns].tolist()
    with pytest.raises(ps.InputError, match="--reference"):
        result.model.predict(expression.iloc[:, :1] + 4)
