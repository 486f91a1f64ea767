import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, subtype_tables

import pathstrata as ps


def find(cohorts, **options):
    return ps.find_subtypes(cohorts, SETS, null_sets=0, resamples=30, compact_repeats=0, **options)


def two_groups(seed, first, second, level):
    expression = noise(seed, first + second, f"c{seed}_") + level
    expression.iloc[:30, :first] += 2
    expression.iloc[30:60, first:] += 2
    return ps.Cohort(expression, pd.DataFrame({"group": ["a"] * first + ["b"] * second}, expression.columns))


@pytest.mark.parametrize("mixes", [((36, 24), (24, 36)), ((54, 6), (28, 32))])
def test_cohorts_with_different_mixes_share_their_subtypes(mixes):
    batch = np.random.default_rng(0).normal(0, 1, (600, 1))
    result = find([two_groups(1, *mixes[0], 0), two_groups(2, *mixes[1], batch)], labels="group")
    assert (result.k, result.agreement.ari) == (2, 1)


def test_aligning_cohorts_makes_no_subtypes_of_noise():
    assert find([ps.Cohort(noise(seed, 40, f"c{seed}_") + seed) for seed in (1, 2, 3)]).k == 1


def test_repeat_samples_of_a_patient_are_no_subtype():
    rng = np.random.default_rng(0)
    expression = pd.concat(
        [(noise(1, 20) + rng.normal(0, 0.1, (600, 20))).add_suffix(visit) for visit in "abc"], axis=1
    )
    result = find(ps.Cohort(expression, pd.DataFrame({"patient": expression.columns.str[:-1]}, expression.columns)))
    assert (result.k, len(result.assignments)) == (1, 60)


def test_gaps_in_log_ratios_are_no_subtype():
    ratios = noise(1, 100) - 8
    ratios.iloc[:60] += 3
    ratios.iloc[:60, :18] = np.nan
    assert find(ps.Cohort(ratios, scale="log-ratio")).k == 1


def test_a_covariate_that_some_patients_lack_is_said_to_leave_them_out():
    expression, clinical = subtype_tables(1, 90)
    age = np.where(np.arange(90) < 60, np.random.default_rng(0).normal(60, 5, 90), np.nan)
    result = find(ps.Cohort(expression, clinical.assign(age=age)), survival="os", adjust="age")
    assert "in the 60 patients" in " ".join(result.conclusion)


@pytest.mark.parametrize("mixes", [((57, 5), (5, 45)), ((50, 12), (0, 8))], ids=["opposite", "small and pure"])
def test_cohorts_are_matched_by_their_groups(mixes):
    batch = np.random.default_rng(0).normal(0, 0.5, (600, 1))
    result = find([two_groups(1, *mixes[0], 0), two_groups(2, *mixes[1], batch)], labels="group")
    assert (result.k, result.agreement.ari) == (2, 1)


def test_a_technical_difference_along_a_main_axis_makes_no_subtypes():
    def cohort(seed, level):
        expression = noise(seed, 50, f"c{seed}_")
        expression.iloc[:60] += np.random.default_rng(seed).normal(level, 1, 50)
        return ps.Cohort(expression)

    assert [find([cohort(1, 0), cohort(2, level)]).k for level in (2, 4, 8)] == [1, 1, 1]


def in_batches(column, **others):
    """Two subtypes, crossed with a stronger batch effect."""
    cohort, second = two_groups(1, 30, 30, 0), np.arange(60) % 2
    expression = cohort.expression + np.outer(np.random.default_rng(0).normal(0, 1.5, 600), second)
    others = {name: np.array(values)[second] for name, values in others.items()}
    return ps.Cohort(expression, cohort.clinical.assign(**{column: second}, **others))


@pytest.mark.parametrize(("column", "batch"), [("Plate_ID", "auto"), ("treatment", "auto"), ("V7", "V7")])
def test_batches_are_evened_out_and_named(column, batch):
    cohort = in_batches(column)
    result = find(cohort, labels="group", batch=batch)
    assert (result.batch, result.k, result.agreement.ari) == (column, 2, 1)
    assert f"within each value of {column}" in " ".join(result.conclusion)
    assigned = result.assignments.set_index("sample")["subtype"]
    for samples in (cohort, cohort.where(column, 1), cohort.subset(cohort.samples[1:2])):
        assert result.model.predict(samples)["subtype"].tolist() == assigned[samples.samples].tolist()


def test_batches_stay_if_asked_or_if_biology_explains_them_as_well():
    for cohort, batch in (
        (in_batches("plate"), "none"),
        (in_batches("plate", histology=["adeno", "squamous"]), "auto"),
        (in_batches("lab_diagnosis"), "auto"),
        (in_batches("germinal_center"), "auto"),
    ):
        result = find(cohort, batch=batch)
        assert (result.batch, result.k) == (None, 4)
    with pytest.raises(ps.InputError, match="no clinical column 'lot'"):
        find(in_batches("plate"), batch="lot")


def test_subtypes_that_guide_the_treatment_are_kept_with_a_doubt():
    groups = two_groups(1, 36, 24, 0)
    treated = (groups.clinical["group"] == groups.clinical["group"].iloc[0]) ^ (np.arange(60) % 40 == 0)
    result = find(ps.Cohort(groups.expression, treated.to_frame("hormone_therapy")))
    assert (result.batch, result.k) == (None, 2)
    assert "batch" not in result.conclusion[0]
    assert "--batch hormone_therapy" in result.conclusion[1]


def test_every_batch_that_shapes_the_data_is_taken_out():
    cohort, days = in_batches("Site"), np.random.default_rng(0).permutation(60)
    expression = cohort.expression + np.outer(np.random.default_rng(1).normal(0, 1.5, 600), days > 25)
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * days, "D")).strftime("%d/%m/%Y")
    result = find(ps.Cohort(expression, cohort.clinical.assign(hybridised=dates)), labels="group")
    assert (sorted(result.batch.split(" and ")), result.k, result.agreement.ari) == (["Site", "hybridised"], 2, 1)


def test_the_labels_are_never_a_batch():
    groups = two_groups(1, 36, 24, 0)
    cohort = ps.Cohort(groups.expression, groups.clinical.rename(columns={"group": "Study"}))
    assert find(cohort).batch == "Study"
    result = find(cohort, labels="Study")
    assert (result.batch, result.k, result.agreement.ari) == (None, 2, 1)


def with_far_samples(own_noise):
    """192 samples, and 8 that lie far from them and `own_noise` times as far from each other as those do."""
    expression = noise(1, 200)
    expression.iloc[:, :8] = 8 + own_noise * (expression.iloc[:, :8] - 8)
    expression.iloc[:60, :8] += np.random.default_rng(0).normal(0, 2.5, (60, 1))
    return expression


def test_a_small_far_group_is_a_subtype():
    result = find(ps.Cohort(with_far_samples(1)), max_k=4)
    assert result.groups.tolist() == [2] * 8 + [1] * 192
    assert result.k == 2
    assert result.k_selection.matrix.core.all()


@pytest.mark.parametrize("own_noise", [0.2, 3], ids=["repeats of one sample", "scattered"])
def test_far_samples_that_are_no_group_stay_outliers(own_noise):
    clusterer = ps.SubtypeClusterer().fit(with_far_samples(own_noise).T)
    assert (clusterer.n_clusters_, np.flatnonzero(clusterer.outliers_).tolist()) == (1, list(range(8)))


def test_repeat_samples_are_no_evidence_of_replication():
    def gradient(seed, patients):
        expression = noise(seed, patients, f"c{seed}_")
        expression.iloc[:60] += np.random.default_rng([seed, 9]).normal(size=patients)
        return expression

    model, rng = find(ps.Cohort(gradient(0, 80)), k=2).model, np.random.default_rng(0)
    for seed in range(1, 5):
        arrays = pd.concat(
            [(gradient(seed, 25) + rng.normal(0, 0.25, (600, 25))).add_suffix(v) for v in "abcd"], axis=1
        )
        result = ps.validate(
            model, ps.Cohort(arrays, pd.DataFrame({"patient": arrays.columns.str[:-1]}, arrays.columns))
        )
        assert result.table["verdict"][0] in ("continuum", "not replicated")
        assert len(result.assignments) == 100


def test_the_sexes_are_no_subtypes():
    genes = ["RPS4Y1", "DDX3Y", "JARID1D", "EIF1AY", "UTY", "XIST"]
    expression = noise(1, 60).rename(index=dict(zip(SETS["set00"], genes, strict=False)))
    expression.loc[genes] += np.outer([5, 5, 5, 5, 5, -5], np.arange(60) % 2)
    result = find(ps.Cohort(expression))
    assert (result.k, len(result.sex_genes)) == (1, 6)
    assert ps.SubtypeClusterer().fit(expression.T).n_clusters_ == 1


def test_normal_tissue_is_no_subtype_unless_asked_for():
    groups = two_groups(1, 50, 10, 0)
    cohort = ps.Cohort(
        groups.expression, groups.clinical["group"].map({"a": "tumor", "b": "normal"}).to_frame("tissue")
    )
    result = find(cohort)
    assert (result.k, len(result.assignments), result.exclusions["reason"].tolist()) == (1, 50, ["normal tissue"] * 10)
    assert find(cohort, keep_normal=True).k == find(cohort, labels="tissue").k == 2
    assert len(find(cohort.where("tissue", "normal")).assignments) == 10


def test_subtypes_replicate_in_logs_of_uneven_depth_and_no_new_patient_is_taken_for_an_old_one():
    cohorts = [two_groups(seed, 30, 30, 0) for seed in (1, 2)]
    depths = np.random.default_rng(0).normal(0, 2, (2, 60))
    first, second = (ps.Cohort(c.expression + depth, scale="log") for c, depth in zip(cohorts, depths, strict=True))
    found = ps.validate_subtypes(find(first).model, second)
    assert (found.replicated, len(found.exclusions)) == (True, 0)


def test_a_panel_whose_genes_follow_one_cell_type_keeps_it():
    infiltrated = np.arange(60) < 30
    expression = noise(1, 60) + np.outer(np.random.default_rng(0).gamma(2, 1.5, 600), infiltrated)
    result = find(ps.Cohort(expression, pd.DataFrame({"hot": infiltrated}, expression.columns)), labels="hot")
    assert result.agreement.ari == 1
