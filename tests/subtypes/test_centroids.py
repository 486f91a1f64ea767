import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from support import noise, real_data, subtype_tables

import pathstrata as ps
from pathstrata.cli.main import main

EXPRESSION, CLINICAL = subtype_tables(1, name="new")
TRAINING, KNOWN = subtype_tables(0)
LEVELS = (TRAINING.iloc[:60] + np.arange(60)[:, None] / 4).T.groupby(KNOWN["group"]).mean().T
CENTRED = LEVELS.sub(LEVELS.mean(axis=1), axis=0)


def load(table, path, **options):
    table.to_csv(path, **options)
    return ps.load_model(path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load(CENTRED, tmp_path_factory.mktemp("centroids") / "published.csv")


def test_a_sample_gets_the_class_of_the_highest_spearman_correlation(model):
    table = model.predict(EXPRESSION)
    assert table["subtype"].tolist() == CLINICAL["group"].tolist()
    centred = EXPRESSION.iloc[:60].sub(EXPRESSION.iloc[:60].median(axis=1), axis=0).iloc[:, 0]
    assert table["correlation"][0] == pytest.approx(spearmanr(centred, CENTRED[table["subtype"][0]]).statistic)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (2**CENTRED, {"sep": "\t"}),
        (CENTRED, {"sep": ";", "decimal": ","}),
        (CENTRED.rename_axis("gene").reset_index(), {}),
        (CENTRED.rename_axis("symbol").reset_index().assign(entrez=np.arange(60), note="text"), {}),
    ],
    ids=["ratios", "decimal commas", "row numbers", "further columns"],
)
def test_other_ways_to_save_the_table_give_the_same(model, tmp_path, table, options):
    found = load(table, tmp_path / "table.txt", **options).predict(EXPRESSION)
    pd.testing.assert_frame_equal(found, model.predict(EXPRESSION))


@pytest.mark.parametrize("table", [LEVELS, 2**LEVELS], ids=["logs", "intensities"])
def test_mean_levels_give_the_classes_even_in_an_uneven_mix(tmp_path, table):
    kept = (CLINICAL["group"] == "a") | (CLINICAL.groupby("group").cumcount() < 4)
    found = load(table, tmp_path / "table.csv").predict(EXPRESSION.loc[:, kept])
    assert found["nearest"].tolist() == CLINICAL["group"][kept].tolist()
    assert ps.load_model(tmp_path / "table.csv").predict(EXPRESSION)["subtype"].tolist() == CLINICAL["group"].tolist()


def test_one_sample_needs_a_reference_and_another_disease_gets_no_class(model):
    with pytest.raises(ps.InputError, match="--reference"):
        model.predict(EXPRESSION.iloc[:, :1])
    assert model.predict(EXPRESSION.iloc[:, :1], EXPRESSION)["subtype"][0] == CLINICAL["group"].iloc[0]
    assert set(model.predict(noise(5, 40))["reason"]) == {"the cohort lacks these subtypes"}


def test_they_are_validated_and_the_result_is_made_again_from_its_copy(tmp_path):
    CENTRED.to_csv(tmp_path / "published.csv")
    ps.write_cohort(ps.Cohort(EXPRESSION, CLINICAL), tmp_path / "data")
    arguments = [tmp_path / "published.csv", tmp_path / "data", "--labels", "group", "--out", tmp_path / "out"]
    assert main(["validate", *map(str, arguments), "--quiet"]) == 0
    (again,) = ps.run_study(tmp_path / "out", tmp_path / "again").results.values()
    assert (again.replicated, again.summary["cohorts"][0]["labels_ari"]) == (True, 1)
    assert set(again.assignments["subtype"]) == set("abc")


def test_a_table_of_results_stays_a_signature_and_a_gap_is_refused(tmp_path):
    results = CENTRED.set_axis(["coef", "se", "p"], axis=1).rename_axis("gene")
    assert isinstance(load(results, tmp_path / "results.csv"), ps.SignatureModel)
    with pytest.raises(ps.InputError, match="line 4: expected a gene and a number for each class"):
        load(CENTRED.mask(CENTRED.iloc[2, 0] == CENTRED), tmp_path / "gap.csv")


def test_konecnys_table_is_read_by_its_entrez_ids():
    model = ps.load_model(real_data("formats", "konecny_centroids.csv"))
    assert model.subtype_names == ("C1_immL", "C2_diffL", "C3_profL", "C4_mescL")
    assert model.gene_names[:2] == ["COL8A1", "THBS2"]


def test_genes_may_be_in_columns(tmp_path):
    table = CENTRED.set_axis(ps.demo_cohort().expression.index[:60])
    assert load(table.T, tmp_path / "wide.csv").genes == load(table, tmp_path / "long.csv").genes


def test_mean_levels_of_markers_are_known_though_some_are_negative(tmp_path):
    assert load(CENTRED + np.linspace(0, 3, 60)[:, None], tmp_path / "levels.csv").are_levels


@pytest.mark.parametrize("names", [["HR+", "HER2+", "TNBC"], ["PR", "SD", "PD"], ["alpha", "beta", "gamma"]])
def test_a_class_may_be_named_like_a_statistic(tmp_path, names):
    assert load(CENTRED.set_axis(names, axis=1), tmp_path / "table.csv").subtype_names == tuple(names)


@pytest.mark.parametrize(("table", "name"), [(CENTRED, "F"), (CENTRED, "av-rank-in-CV"), (LEVELS, "Variance")])
def test_a_column_of_statistics_is_no_class(tmp_path, table, name):
    assert load(table.assign(**{name: np.linspace(1.1, 9, 60)}), tmp_path / "t.csv").subtype_names == tuple("abc")
