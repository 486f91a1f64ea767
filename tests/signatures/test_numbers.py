"""`--value COLUMN`: a number."""

import json

import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, quick_signature, write_cohort

import pathstrata as ps
from pathstrata.cli.main import main
from pathstrata.signatures.learners.base import Learner
from pathstrata.signatures.learners.blend import BlendLearner

FEW = {"max_genes": 15, "folds": 3}


def tables(seed, effect=1.0, samples=80, name="s"):
    """`response` rises with set00, which explains at most 80% of its variance."""
    rng, expression = np.random.default_rng([seed, 3]), noise(seed, samples, name)
    activity = rng.normal(size=samples)
    expression.loc[SETS["set00"]] += 0.5 * activity
    response = 50 + 10 * effect * activity + rng.normal(0, 5, samples)
    return expression, pd.DataFrame({"response": response, "age": rng.integers(40, 80, samples)}, expression.columns)


def cohort(seed, change=lambda values: values, name="s", **options):
    expression, clinical = tables(seed, name=name, **options)
    return ps.Cohort(expression, clinical.assign(response=change(clinical["response"])), name=name)


def codes(notes):
    return {note.code for note in notes}


@pytest.fixture(scope="module")
def found():
    return quick_signature(cohort(0), value="response", validate=cohort(1, name="v"), **FEW)


def test_the_validation_figures_are_those_of_predict(found):
    assert found.signal
    assert found.validated
    assert found.genes["gene"].isin(SETS["set00"]).mean() > 0.8
    table, truth = found.model.predict(cohort(1)).set_index("sample"), tables(1)[1]["response"]
    errors = (table["value"] - truth).dropna()
    assert found.pooled["correlation"] == pytest.approx(table["score"].corr(truth, "spearman"))
    assert found.pooled["pearson"] == pytest.approx(table["score"].corr(truth))
    assert found.pooled["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert found.pooled["mae"] == pytest.approx(errors.abs().mean())
    assert found.pooled["r_squared"] == pytest.approx(0.75, abs=0.1)


def test_the_command_writes_a_report_and_a_model_that_predicts_the_same(found, tmp_path):
    data, out = write_cohort(tmp_path / "s", *tables(0)), tmp_path / "out"
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    quick = "--permutations 19 --repeats 1 --random-signatures 0 --max-genes 15 --folds 3".split()  # noqa: SIM905
    flags = ["--value", "response", "--gene-sets", tmp_path / "sets.gmt", *quick, "--out", out]
    assert main(list(map(str, ["signature", data, *flags]))) == 0
    assert json.loads((out / "summary.json").read_text())["conclusion"][0].startswith("Signal: ")
    text = (out / "report.html").read_text(encoding="utf-8") + (out / "methods.txt").read_text(encoding="utf-8")
    assert [word for word in ("C-index", "AUC", "hazard", "high group", "in the class") if word in text] == []
    assert (out / "tables" / "held_out_s_response_observed.tsv").exists()
    new = cohort(2)
    pd.testing.assert_frame_equal(ps.load_model(out).predict(new), found.model.predict(new), atol=1e-4)


def test_neither_skew_an_outlier_nor_the_order_of_rows_changes_the_genes(found):
    expression, clinical = tables(0)
    skewed = np.exp(clinical["response"] / 10).where(clinical["response"] < clinical["response"].max(), 1e7)
    other = ps.Cohort(expression.iloc[::-1, ::-1], skewed.to_frame(), name="s")
    result = quick_signature(other, value="response", **FEW)
    pd.testing.assert_series_equal(result.model.weights, found.model.weights, atol=1e-4)
    assert "value_outliers" in codes(result.notes)
    assert result.model.predict(cohort(1))["value"].dropna().between(0, skewed.nlargest(2).min()).all()


def test_noise_has_no_signal_and_gets_no_values():
    result = quick_signature(cohort(0, effect=0), value="response", **FEW)
    assert not result.signal
    assert result.overall("held-out")["correlation"] == pytest.approx(0, abs=0.3)
    assert result.model.predict(cohort(1))["value"].isna().all()


def test_another_platform_gets_values_only_from_a_reference_that_has_some(found):
    expression, clinical = tables(2)
    moved, truth = 0.8 * expression + np.random.default_rng(9).normal(1, 1, (600, 1)), clinical["response"] / 100
    assert found.model.predict(moved)["value"].isna().all()
    assert found.model.predict(moved, moved)["value"].isna().all()
    table = found.model.predict(moved, ps.Cohort(moved, truth.to_frame())).set_index("sample")
    assert (table["value"] - truth).abs().mean() < 0.06
    assert found.model.predict(moved, ps.Cohort(moved, -truth.to_frame()))["value"].isna().all()
    result = ps.validate(found.model, ps.Cohort(moved, clinical), random_signatures=0)
    assert result.validated
    assert np.isnan(result.pooled["rmse"])


def test_cohorts_in_different_units_have_correlations_and_no_errors(found):
    same, other = (
        quick_signature([cohort(0, name="x"), cohort(1, change, "y")], value="response", **FEW)
        for change in (lambda values: values, lambda values: values / 100)
    )
    pd.testing.assert_series_equal(same.model.weights, other.model.weights)
    assert same.overall("held-out")["r_squared"] > 0.6
    assert np.isnan(other.overall("held-out")["rmse"])
    assert other.model.predict(cohort(2))["value"].isna().all()
    assert np.isnan(ps.validate(found.model, cohort(2, lambda values: 12 * values), random_signatures=0).pooled["rmse"])


def test_codes_for_unknown_are_left_out(found):
    def coded(values):
        return pd.Series([999, "not tested", *values[2:]], values.index)

    result = ps.validate(found.model, cohort(2, coded), random_signatures=0)
    assert result.pooled["samples"] == 78
    assert "value_unknown" in codes(result.notes)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["l2.5", *range(79)], "no number, among numbers"),
        (["high", "low"] * 40, "--class response"),
        ([0, 1] * 40, "--class response=1"),
    ],
)
def test_a_column_without_amounts_is_refused(column, message):
    with pytest.raises(ps.InputError, match=message):
        quick_signature(cohort(0, lambda _: column), value="response")


def test_a_censored_time_is_refused():
    expression, clinical = tables(0)
    timed = ps.Cohort(expression, clinical.assign(os_months=clinical["response"], os_event=[0, 1] * 40))
    with pytest.raises(ps.InputError, match="--survival os"):
        quick_signature(timed, value="os_months")


def test_the_estimator_predicts_in_the_unit_of_y():
    (train, known), (new, truth) = tables(0), tables(1)
    fitted = ps.QuantitativeSignature(SETS, max_genes=15).fit(train.T, known["response"])
    assert fitted.score(new.T, truth["response"]) > 0.65


def test_a_faint_trace_in_most_genes_is_found_beside_a_stronger_nuisance():
    def faint(seed):
        rng, (pattern, nuisance) = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(2, 600, 1))
        y = rng.normal(size=150)
        expression = noise(seed, 150) + 0.06 * pattern * y + 0.5 * nuisance * (0.3 * y + rng.normal(size=150))
        return expression.T, y

    blend, plain = (
        ps.QuantitativeSignature(SETS, parameters=own).fit(*faint(1)) for own in (None, {"weights": "ridge"})
    )
    assert blend.score(*faint(2)) > plain.score(*faint(2)) + 0.2


def test_a_signal_of_one_pathway_keeps_few_genes():
    expression, clinical = tables(0, samples=150)
    genes = ps.QuantitativeSignature(SETS).fit(expression.T, clinical["response"]).model_.weights
    assert genes.index.isin(SETS["set00"]).mean() > 0.8


def test_shuffles_blended_at_once_give_the_null_of_those_blended_one_by_one(monkeypatch):
    def null():
        return quick_signature(cohort(0, samples=40), value="response", adjust="age", folds=2).held_out.shuffled.null

    monkeypatch.setattr("pathstrata.signatures.learners.blend._LEAST_T", 0)
    at_once = null()
    monkeypatch.setattr(BlendLearner, "fit_shuffled", Learner.fit_shuffled)
    assert null() == pytest.approx(at_once, abs=0.01)
