import numpy as np
import pandas as pd
import pytest
from support import noise, real_data, subtype_tables

import pathstrata as ps

LACKS = "the cohort lacks these subtypes"
TRAINING, KNOWN = subtype_tables(0)
MEANS = TRAINING.iloc[:60].T.groupby(KNOWN["group"]).mean().T
CENTRED = MEANS.sub(MEANS.mean(axis=1), axis=0)


@pytest.fixture(scope="module", params=["found", "published"])
def model(request, tmp_path_factory):
    if request.param == "found":
        return ps.SubtypeClusterer(3).fit(TRAINING.T).model_
    CENTRED.to_csv(path := tmp_path_factory.mktemp("centroids") / "table.csv")
    return ps.load_model(path)


def reasons(model, expression):
    return model.predict(expression, expression)["reason"]


def test_a_disease_that_shares_one_part_of_the_pattern_gets_no_subtype(model):
    other, stroma = noise(3, 80), CENTRED.index[CENTRED["a"] > 1][:12]
    other.loc[stroma] += np.random.default_rng(0).normal(0, 2, 80)
    assert set(reasons(model, other)) == {LACKS}


@pytest.mark.parametrize("samples", [12, 90])
def test_a_noisier_platform_keeps_its_subtypes_however_few_the_samples(model, samples):
    expression = subtype_tables(1, samples)[0]
    assert LACKS not in set(reasons(model, expression + np.random.default_rng(0).normal(0, 1.5, expression.shape)))


def test_subtypes_in_which_all_genes_rise_together_are_assigned():
    def tables(seed):
        expression, is_high = noise(seed, 60), np.arange(60) % 2
        expression.iloc[:100] += 2 * is_high
        return expression

    found = ps.SubtypeClusterer(2).fit(tables(0).T).model_.predict(tables(1), tables(1))
    assert pd.crosstab(found["subtype"], np.arange(60) % 2).max().tolist() == [30, 30]


def test_a_cohort_of_one_subtype_is_not_divided_among_the_others():
    expression, clinical = subtype_tables(1, 120)
    model = ps.SubtypeClusterer(3).fit(TRAINING.T).model_
    assert set(reasons(model, expression.loc[:, clinical["group"] == "a"])) == {LACKS}


@pytest.mark.parametrize("name", [("cohorts", "glioma_phillips"), ("collection", "aml_tcga_laml")])
def test_ovarian_centroids_give_no_class_to_gliomas_or_leukaemias(name):
    model = ps.load_model(real_data("formats", "konecny_centroids.csv"))
    assert set(model.predict(ps.read_cohort(real_data(*name)))["subtype"]) == {"unclassified"}


@pytest.mark.slow
def test_luminal_and_basal_cancers_are_recovered_on_early_arrays():
    training, other = (ps.read_cohort(real_data("collection", f"breast_{name}")) for name in ("scanb_400", "gse4335"))
    (found,) = ps.validate(ps.find_subtypes(training).model, other).replications
    assert found.subtypes["recovered"].tolist()[:2] == [True, True]
    assert (found.assignments["reason"] == "").mean() > 0.8


@pytest.mark.parametrize("genes", [5, 6, 8, 9, 10, 13])
def test_a_table_of_few_genes_gives_its_classes(tmp_path, genes):
    is_high, signs = np.arange(100) % 2, (-1.0) ** np.arange(genes)
    signs[5:6] *= 0.01
    expression = noise(1, 100)
    expression.iloc[:genes] += 2 * np.outer(signs, is_high)
    pd.DataFrame({"high": signs, "low": -signs}, expression.index[:genes]).to_csv(tmp_path / "table.csv")
    found = ps.load_model(tmp_path / "table.csv").predict(expression)
    assert np.mean(found["subtype"] == np.where(is_high, "high", "low")) > 0.9
