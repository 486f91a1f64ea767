import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, real_data, subtype_tables

import pathstrata as ps

EXPRESSION, CLINICAL = subtype_tables(0)
QUICK = {"null_sets": 19, "resamples": 20, "compact_repeats": 0, "null_draws": 99}


def find(expression=EXPRESSION, clinical=CLINICAL, sets=SETS, **options):
    return ps.find_subtypes(ps.Cohort(expression, clinical), sets, **QUICK | options)


def continuum(seed=0):
    """set00 and set01 rise together along one axis."""
    expression = noise(seed, 60)
    expression.iloc[:40] += np.random.default_rng([seed, 9]).normal(size=60)
    return expression


def test_planted_subtypes_are_counted_and_stable():
    result = find(labels="group", survival="os")
    assert (result.k, result.agreement.ari) == (3, 1)
    assert result.stability.by_group.tolist() == [1, 1, 1]
    assert (result.summary["verdict"], result.summary["supported_k"]) == ("distinct", [2, 3])
    assert (result.assignments["confidence"] == 1).all()
    assert result.survival[0].by_subtype.log_rank.p_value < 1e-6
    assert result.summary["found_k"] == 3


def test_a_subtype_is_described_by_its_pathway_once_and_by_its_markers():
    expression = noise(1, 60)
    expression.loc[SETS["set05"], expression.columns[:20]] += 3
    result = find(expression, sets=SETS | {"most of set05": SETS["set05"][:15]})
    up = result.markers.pathways.query("subtype == 2 and direction == 'up'")
    assert up[["pathway", "similar"]].to_numpy().tolist() == [["set05", "most of set05"]]
    assert set(result.markers.genes.query("subtype == 2")["gene"][:20]) == set(SETS["set05"])
    assert [name[:9] for name in result.model.subtype_names] == ["set05 low", "set05 hig"]


def test_labels_survival_order_and_workers_touch_neither_k_nor_the_clusters():
    expression = EXPRESSION + 4 * (noise(7, 60) - noise(8, 60))  # weak enough to be uncertain
    plain = find(expression, jobs=1)
    other = find(
        expression.sample(frac=1, random_state=0).iloc[:, ::-1],
        CLINICAL.assign(group=np.arange(60) % 5),
        labels="group",
        survival="os",
        jobs=3,
    )
    assert (plain.assignments["confidence"] < 1).any()
    pd.testing.assert_frame_equal(plain.assignments, other.assignments.drop(columns="label"))
    pd.testing.assert_frame_equal(plain.k_selection.evidence, other.k_selection.evidence)


def test_a_continuum_has_no_subtypes_but_axes_and_a_labelled_cut(tmp_path):
    result = find(continuum(), labels="group", survival="os")
    assert (result.k, set(result.assignments["subtype"])) == (1, {1})
    assert result.assignments["cut"].nunique() > 1
    assert set(result.axes.query("axis == 1")["pathway"]) == {"set00", "set01"}
    summary = result.summary
    assert (summary["sizes"], summary["ari"], summary["survival"]["os"]["log_rank_p"]) == ([60], None, None)
    assert sum(summary["cut"]["sizes"]) == 60
    page = result.save(tmp_path / "out").read_text()
    assert "No subtypes" in page
    assert "A cut through a continuum" in page
    assert summary["verdict"] == "none"
    assert list(result.model.predict(continuum(1))) == ["sample", "flag", "program_1"]
    with pytest.raises(ps.InputError, match="holds no subtypes"):
        find(noise(1, 60)).model.predict(EXPRESSION)


def test_a_given_k_is_obeyed_and_the_evidence_still_told():
    result = find(continuum(), k=3)
    assert (result.k, result.summary["found_k"]) == (3, 1)
    assert "finds no subtypes" in result.conclusion[0]
    assert "gives 3" in find(k=7).conclusion[0]


def test_outliers_take_no_cluster_and_are_flagged():
    expression = EXPRESSION.copy()
    expression.iloc[:, :2] += np.random.default_rng(0).normal(0, 8, (600, 1)) + noise(5, 2).to_numpy() - 8
    result = find(expression)
    assert result.k == 3
    assert result.assignments.query("flag != ''")["sample"].tolist() == ["s000", "s001"]
    assert ps.adjusted_rand_index(result.assignments["subtype"].to_numpy()[2:], CLINICAL["group"].to_numpy()[2:]) == 1


def test_subtypes_outside_every_pathway_are_found(tmp_path):
    result = find(sets=dict(list(SETS.items())[3:]), labels="group", survival="os")
    assert not result.pathways["selected"].any()
    assert (result.k, result.agreement.ari) == (3, 1)
    assert result.save(tmp_path / "out").exists()


def test_the_fair_null_does_not_credit_a_pathway_for_being_variable():
    table = find().separation.pathways
    assert (table["ari_p"] == 0.05).all()
    assert (table["matched_p"] > 0.5).all()


def test_subtypes_that_follow_a_batch_are_called_out():
    rng = np.random.default_rng(0)
    plate = np.where(CLINICAL["group"] == "c", "p1", rng.choice(["p2", "p3"], 60))
    result = find(clinical=CLINICAL.assign(Plate_ID=plate, age=rng.normal(60, 9, 60), patient=CLINICAL.index))
    assert result.summary["follows_batch"] == ["Plate_ID"]
    assert "batch effect, not biology" in result.conclusion[1]
    assert dict(result.associations[["column", "follow"]].to_numpy()) == {"Plate_ID": True, "group": True, "age": False}
    assert find(clinical=CLINICAL.assign(plate=rng.permutation(plate))).summary["follows_batch"] == []


def test_cohorts_of_other_level_scale_and_mix_share_their_subtypes():
    def cohort(seed, high, change):
        expression = noise(seed, 40)
        expression.iloc[:60, :high] += 1.2
        return ps.Cohort(change(expression), pd.DataFrame({"high": np.arange(40) < high}, expression.columns))

    cohorts = [cohort(1, 18, lambda x: x), cohort(2, 22, lambda x: 0.5 * x + 6)]
    result = ps.find_subtypes(cohorts, SETS, labels="high", **QUICK)
    assert (result.k, result.agreement.ari, result.summary["follows_batch"]) == (2, 1, [])


def test_an_effect_on_survival_that_a_covariate_explains_goes_on_adjusting():
    rng = np.random.default_rng(1)
    age = 60 + 12 * (CLINICAL["group"] == "c") + rng.normal(0, 6, 60)
    clinical = CLINICAL.assign(age=age, os_years=rng.exponential(5 * np.exp(-(age - 60) / 5)), os_event=1)
    result = find(clinical=clinical, survival="os", adjust="age")
    assert result.survival[0].by_subtype.log_rank.p_value < 0.01 < 0.05 < result.survival[0].cox_p
    assert "but not once adjusted for age" in " ".join(result.conclusion)
    with pytest.raises(ps.InputError, match="--survival"):
        find(adjust="age")


def test_the_compact_model_keeps_real_skill_and_loses_its_optimism():
    options = {"survival": "os", "compact_repeats": 2, "null_sets": 0}
    assert find(**options).survival[0].compact_model.corrected_c > 0.65
    chance = find(noise(4, 60), pathway_p=1, **options).survival[0].compact_model
    assert chance.apparent_c > 0.7
    assert chance.corrected_c == pytest.approx(0.5, abs=0.12)


def test_the_smallest_and_the_flattest_data():
    assert find(EXPRESSION.iloc[:, :6], CLINICAL, k=5).k == 5
    with pytest.raises(ps.InputError, match="No gene varies"):
        find(EXPRESSION.apply(lambda _: EXPRESSION.iloc[:, 0]))
    with pytest.raises(ps.InputError, match="3 distinct samples cannot form 4"):
        find(EXPRESSION.iloc[:, [0, 1, 2] * 4].set_axis(EXPRESSION.columns[:12], axis=1), k=4)


@pytest.mark.parametrize(
    ("name", "where", "known"),
    [("nci60_ross2000_esl", ("in_paper_35", 1), 5), ("srbct_khan2001", ("subtype", ["EWS", "BL", "NB", "RMS"]), 4)],
)
def test_real_cohorts_give_about_the_known_number(name, where, known):
    cohort = ps.read_cohort(real_data("cohorts", name)).where(*where)
    assert abs(ps.find_subtypes(cohort, "hallmark", **QUICK).k - known) <= 1
