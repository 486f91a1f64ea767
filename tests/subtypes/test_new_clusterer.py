"""A new clusterer is one class and one registration: it gets an honest report, a model and replication."""

import json
import re

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from support import SETS, subtype_tables

import pathstrata as ps
from pathstrata.registry import CLUSTERERS
from pathstrata.subtypes.clusterers.base import Clusterer, Clustering

PARAGRAPH = "Samples were joined by the method of Ward on the feature genes, and the tree was cut into 3 clusters."
OTHERS_WORDS = ("k-means", "vote", "subsample", "stability", "cloud", "as many groups as it is told to", "random gene")


class WardClusterer(Clusterer):
    def fit(self, data, rng):
        tree = linkage(data.matrix.fitted_points.T, "ward")
        return Clustering(data, data.matrix.extend(fcluster(tree, self.parameters.k or 3, "maxclust")))

    def describe(self, clustering):
        return (
            "Samples were joined by the method of Ward on the feature genes, and the tree was cut into "
            f"{clustering.k} clusters."
        )


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(CLUSTERERS, "ward", f"{__name__}:WardClusterer")


def test_it_runs_through_to_a_report_in_its_own_words(tmp_path):
    cohort = ps.Cohort(*subtype_tables(0))
    result = ps.find_subtypes(cohort, SETS, clustering="ward", labels="group", survival="os", compact_repeats=0)
    page = result.save(tmp_path).read_text()
    methods, summary = (tmp_path / "methods.txt").read_text(), json.loads((tmp_path / "summary.json").read_text())
    assert (summary["k"], summary["ari"], summary["found_k"], summary["stability"]) == (3, 1, None, None)
    assert summary["survival"]["os"]["log_rank_p"] < 1e-6
    assert summary["conclusion"][1].startswith("Strength of evidence: not tested.")
    assert list(result.assignments) == ["sample", "subtype", "cohort", "label", "flag"]

    said = page.partition("</nav>")[2].partition(">Methods</h2>")[0]
    assert PARAGRAPH in said
    assert PARAGRAPH in methods
    said = " ".join([*summary["conclusion"], re.sub("<[^>]*>", "", said), methods]).lower()
    assert [words for words in OTHERS_WORDS if words in said] == []


def test_its_model_predicts_and_replicates():
    result = ps.find_subtypes(ps.Cohort(*subtype_tables(0)), SETS, clustering="ward")
    expression, clinical = subtype_tables(1)
    assert ps.adjusted_rand_index(result.model.predict(expression)["subtype"].to_numpy(), clinical["group"]) == 1
    assert ps.validate_subtypes(result.model, ps.Cohort(expression)).replicated


def test_its_batches_are_aligned():
    expression, clinical = subtype_tables(0)
    plate = np.arange(60) // 30
    expression += np.random.default_rng(0).normal(0, 3, (600, 1)) * plate
    cohort = ps.Cohort(expression, clinical.assign(plate=plate))
    result = ps.find_subtypes(cohort, SETS, clustering="ward", labels="group")
    assert (result.batch, result.agreement.ari) == ("plate", 1)


def test_an_outlier_takes_none_of_its_clusters():
    expression, clinical = subtype_tables(0)
    expression.iloc[:, 0] += np.random.default_rng(0).normal(0, 8, 600)
    table = ps.find_subtypes(ps.Cohort(expression), SETS, clustering="ward").assignments
    assert ps.adjusted_rand_index(table["subtype"].to_numpy()[1:], clinical["group"].to_numpy()[1:]) == 1
    assert table["flag"].tolist() == ["outlier"] + [""] * 59
