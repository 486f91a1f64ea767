"""`--class COLUMN`: all the classes of a column."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import SETS, noise, quick_signature, write_cohort

import pathstrata as ps
from pathstrata.cli.main import main

CLASSES = ["adeno", "large cell", "squamous"]
RAISED = dict(zip([*CLASSES, "carcinoid"], ["set02", "set03", "set04", "set05"], strict=True))
FEW = {"max_genes": 15, "folds": 3}


def tables(seed, sizes=(20, 20, 20), effect=0.6, name="s"):
    """Each class raises a set of its own."""
    rng, expression = np.random.default_rng([seed, 3]), noise(seed, sum(sizes), name)
    labels = rng.permutation(np.repeat(list(RAISED)[: len(sizes)], sizes))
    for label, genes in RAISED.items():
        expression.loc[SETS[genes]] += effect * (labels == label)
    return expression, pd.DataFrame({"type": labels, "age": rng.integers(40, 80, len(labels))}, expression.columns)


def cohort(seed, sizes=(20, 20, 20), effect=0.6, name="s"):
    return ps.Cohort(*tables(seed, sizes, effect, name), name=name)


def elsewhere(seed, sizes, labelled=False):
    """On another platform, and the true classes."""
    expression, clinical = tables(seed, sizes, name=f"n{seed}")
    moved = 0.8 * expression + np.random.default_rng(9).normal(1, 1, (len(expression), 1))
    return ps.Cohort(moved, clinical if labelled else None, name=f"n{seed}"), clinical["type"].to_numpy()


def codes(notes):
    return {note.code for note in notes}


@pytest.fixture(scope="module")
def found():
    return quick_signature(cohort(0), class_="type", validate=cohort(1, name="v"), **FEW)


def test_each_class_gets_its_genes_and_calibrated_probabilities(found):
    assert found.signal
    assert found.validated
    for name, genes in found.genes.query("weight > 0").groupby("output")["gene"]:
        assert genes.isin(SETS[RAISED[name]]).mean() > 0.8
    new = cohort(2, (60, 30, 10))
    table = found.model.predict(new)
    chances = table[[f"probability_{name}" for name in CLASSES]].dropna()
    assert_allclose(chances.sum(axis=1), 1)
    right = table["class"].to_numpy() == new.clinical["type"].to_numpy()
    assert right.mean() > 0.9
    assert chances.max(axis=1).mean() == pytest.approx(right[chances.index].mean(), abs=0.06)


def test_the_validation_figures_are_those_of_predict(found):
    from sklearn.metrics import roc_auc_score

    weak = cohort(3, (30, 20, 10), effect=0.3)
    table, truth = found.model.predict(weak), weak.clinical["type"].to_numpy()
    pooled = ps.validate(found.model, weak, random_signatures=0).pooled
    aucs = [roc_auc_score(truth == name, table[f"score_{name}"]) for name in CLASSES]
    assert pooled["mean_auc"] == pytest.approx(np.mean(aucs))
    assert pooled["accuracy"] == pytest.approx(np.mean(table["class"].to_numpy() == truth))
    assert pooled["unclassified"] == pytest.approx(np.mean(table["class"] == "unclassified"))


def test_the_command_writes_a_report_and_a_model_that_predicts_the_same(found, tmp_path):
    data, out = write_cohort(tmp_path / "s", *tables(0)), tmp_path / "out"
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    quick = "--permutations 19 --repeats 1 --random-signatures 0 --max-genes 15 --folds 3".split()  # noqa: SIM905
    flags = ["--class", "type", "--gene-sets", tmp_path / "sets.gmt", *quick, "--out", out]
    assert main(list(map(str, ["signature", data, *flags]))) == 0
    assert json.loads((out / "summary.json").read_text())["parameters"]["classes"] == CLASSES
    assert 'class = "type"' in (out / "study.toml").read_text()
    confusion = pd.read_csv(out / "tables" / "held_out_s_type_confusion_matrix.tsv", sep="\t", index_col=0)
    assert confusion.sum(axis=1).to_dict() == dict.fromkeys(CLASSES, 20)
    genes = pd.read_csv(out / "tables" / "genes_by_class.tsv", sep="\t")
    assert genes["class"].tolist() == CLASSES
    assert list(confusion) == [*CLASSES, "unclassified"]
    new = cohort(2)
    pd.testing.assert_frame_equal(ps.load_model(out).predict(new), found.model.predict(new), atol=1e-5)


def test_neither_the_order_of_rows_nor_the_names_of_classes_matter(found):
    expression, clinical = tables(0)
    names = dict(zip(CLASSES, ["z", "y", "x"], strict=True))
    other = ps.Cohort(expression.iloc[::-1, ::-1], clinical.replace(names), name="s")
    weights = quick_signature(other, class_="type", **FEW).model.weights
    pd.testing.assert_series_equal(weights.sort_index(), found.model.weights.rename(names).sort_index(), atol=1e-4)


def test_noise_has_no_signal_and_gets_no_classes():
    result = quick_signature(cohort(0, effect=0), class_="type", **FEW)
    assert not result.signal
    assert result.overall("held-out")["mean_auc"] == pytest.approx(0.5, abs=0.15)
    assert set(result.model.predict(cohort(1, effect=0))["class"]) == {"unclassified"}


@pytest.mark.parametrize(
    ("sizes", "labelled", "least"),
    [((20, 20, 20), False, 0.9), ((50, 6, 6), False, 0.8), ((0, 30, 30), True, 0.9), ((0, 30, 30), False, 0)],
)
def test_another_platform_with_another_mix_is_called_rightly_or_not_at_all(found, sizes, labelled, least):
    new, truth = elsewhere(4, sizes, labelled)
    assert set(found.model.predict(new)["class"]) == {"unclassified"}
    called = found.model.predict(new, new)["class"].to_numpy()
    assert np.mean(called == truth) >= least
    assert np.mean((called != truth) & (called != "unclassified")) <= 0.05


@pytest.mark.parametrize("labelled", [False, True])
def test_a_reference_of_one_class_places_none(found, labelled):
    new = elsewhere(5, (0, 40, 0), labelled)[0]
    assert set(found.model.predict(new, new)["class"]) == {"unclassified"}


def test_a_sample_without_the_genes_of_one_class_is_not_called(found):
    table = found.model.predict(tables(2)[0].drop(SETS["set03"]), tables(3)[0])
    assert set(table["class"]) == {"unclassified"}


def test_validation_allows_absent_and_new_classes_and_another_case(found):
    expression, clinical = tables(6, (20, 0, 20, 10))
    clinical["type"] = clinical["type"].str.upper().mask(np.arange(50) < 2, "Not tested")
    result = ps.validate(found.model, ps.Cohort(expression, clinical), random_signatures=0)
    assert result.validated
    assert (result.pooled["samples"], result.pooled["classes"]) == (48, 2)
    assert result.pooled["accuracy"] <= clinical["type"].isin(["ADENO", "SQUAMOUS"]).sum() / 48
    assert {"classes_absent", "classes_not_learnt", "class_unknown"} <= codes(result.notes)


def test_a_tiny_cohort_does_not_validate_it(found):
    result = ps.validate(found.model, [cohort(1, (80, 80, 80), 0), cohort(2, (3, 3, 3), 3)], random_signatures=0)
    assert result.performance["mean_auc"][1] == 1
    assert not result.validated


def test_two_classes_and_a_rare_one():
    result = quick_signature(cohort(0, (25, 25, 3)), class_="type", **FEW)
    assert result.model.output_names == ("adeno", "large cell")
    assert result.overall("held-out")["accuracy"] > 0.8
    assert "classes_not_learnt" in codes(result.notes)


def test_a_batch_that_holds_most_of_one_class_is_no_signal():
    expression, clinical = tables(0, (40, 40, 40), effect=0)
    is_late = np.random.default_rng(0).random(120) < np.where(clinical["type"] == "adeno", 0.8, 0.2)
    expression.loc[SETS["set09"]] += is_late
    confounded = ps.Cohort(expression, clinical.assign(batch=np.where(is_late, "late", "early")))
    assert quick_signature(confounded, class_="type", stratify="none", **FEW).signal
    result = quick_signature(confounded, class_="type", **FEW)
    assert not result.signal
    assert "confounding" in codes(result.notes)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.linspace(0, 1, 60), "--value type"),
        ([f"P{number}" for number in range(60)], "as ids or free text have"),
        (["adeno"] * 57 + ["other"] * 3, "two or more classes"),
    ],
)
def test_a_column_without_classes_is_refused(column, message):
    expression, clinical = tables(0)
    with pytest.raises(ps.InputError, match=message):
        quick_signature(ps.Cohort(expression, clinical.assign(type=column)), class_="type")


def test_cohorts_must_spell_a_class_alike_and_share_classes():
    expression, clinical = tables(1, name="y")
    other = ps.Cohort(expression, clinical.replace("adeno", "adenocarcinoma"), name="y")
    with pytest.raises(ps.InputError, match="give it one spelling"):
        quick_signature([cohort(0), other], class_="type")
    with pytest.raises(ps.InputError, match="squamous shares no cohort or batch"):
        quick_signature([cohort(0, (20, 20)), cohort(1, (0, 0, 20), name="y")], class_="type")


def test_the_estimator_takes_several_classes():
    (train, known), (new, truth) = tables(0), tables(1)
    fitted = ps.DiagnosticSignature(SETS, max_genes=15).fit(train.T, known["type"])
    assert fitted.predict_proba(new.T).shape == fitted.decision_function(new.T).shape == (60, 3)
    assert fitted.score(new.T, truth["type"]) > 0.9


def test_cohorts_that_each_lack_a_class_are_learnt_together():
    cohorts = [cohort(0, (20, 20), name="x"), elsewhere(1, (0, 20, 20), labelled=True)[0]]
    result, new = quick_signature(cohorts, class_="type", **FEW), cohort(2)
    assert result.signal
    assert np.mean(result.model.predict(new)["class"].to_numpy() == new.clinical["type"].to_numpy()) > 0.8


def test_z_scores_of_one_class_are_not_dealt_out_among_all():
    def z_scored(seed, sizes):
        x, clinical = tables(seed, sizes, effect=0.35)
        return ps.Cohort(x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1), axis=0), clinical, scale="log-ratio")

    model = quick_signature(z_scored(0, (30, 30, 30)), class_="type", **FEW).model
    assert set(model.predict(z_scored(1, (0, 60)))["class"]) == {"unclassified"}
    assert ps.validate(model, z_scored(4, (15, 50, 15)), random_signatures=0).pooled["accuracy"] > 0.8


def test_a_treatment_needs_one_score():
    expression, clinical = tables(0)
    with pytest.raises(ps.InputError, match="Name one class"):
        quick_signature(ps.Cohort(expression, clinical.assign(arm=["A", "B"] * 30)), class_="type", treatment="arm")
