"""A new kind of outcome, or a new learner, is one file and one registration. docs/contributing.md has the recipes."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import SETS, noise, outcome_cohort, outcome_tables, quick_signature, write_cohort

import pathstrata as ps
from pathstrata.cli.main import main
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.outcomes.binary import Binary
from pathstrata.outcomes.calibration import Calibration
from pathstrata.outcomes.exhibits import Table
from pathstrata.outcomes.metrics import Metric, usual_measures
from pathstrata.registry import LEARNERS, OUTCOMES, OutcomeKind
from pathstrata.signatures.learners.base import Learner, Selection
from pathstrata.signatures.learners.ridge import RidgeLearner
from pathstrata.signatures.screening import screens
from pathstrata.stats.estimate import NOT_ESTIMABLE, from_influence, mean_of


class NumberSpec(OutcomeSpec):
    number: str

    @classmethod
    def parse(cls, keys):
        return cls(number=keys["number"])

    @property
    def as_keys(self):
        return {"number": self.number}

    def __str__(self):
        return self.number

    def read(self, cohort):
        return (Number(self.number, cohort.column(self.number).to_numpy(float)),)


@dataclass(frozen=True, eq=False)
class Number(Outcome):
    """The least that a kind must have. Its chance level is 0."""

    METRIC = Metric("correlation", "correlation", 0)
    MEASURES = usual_measures(METRIC)
    IS_OF_PATIENT = True

    values: np.ndarray

    @property
    def response(self):
        return self.values

    def discrimination(self, score, strata=None):
        both = pd.DataFrame({"score": score[:, 0], "value": self.values})
        groups = both.groupby(np.zeros(len(both)) if strata is None else strata)
        products = ((both - groups.transform("mean")) / groups.transform("std", ddof=0)).prod(axis=1, skipna=False)
        return mean_of(products.fillna(0).to_numpy(), (-1, 1)) if products.notna().any() else NOT_ESTIMABLE


class LargestScore(Calibration):
    def groups(self, relative):
        return np.where(np.isnan(relative).any(axis=1), np.nan, relative.argmax(axis=1))


class ClassesSpec(OutcomeSpec):
    """COLUMN:A:B:C, with a score for each of those classes."""

    CALIBRATION: ClassVar = LargestScore

    classes: tuple[str, ...]

    @classmethod
    def parse(cls, keys):
        return cls(classes=keys["classes"].split(":"))

    @property
    def as_keys(self):
        return {"classes": ":".join(self.classes)}

    def __str__(self):
        return self.classes[0]

    @property
    def output_names(self):
        return self.classes[1:]

    group_names = output_names

    def read(self, cohort):
        codes = pd.Index(self.output_names).get_indexer(cohort.column(str(self)))
        return (Classes(str(self), np.where(codes < 0, np.nan, codes), len(self.output_names)),)


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    METRIC = Metric("mean_auc", "mean AUC", 0.5)
    MEASURES = usual_measures(METRIC)
    IS_OF_PATIENT = False

    codes: np.ndarray
    count: int

    @property
    def response(self):
        return self.codes

    def outputs(self):
        return [Binary(self.name, self.codes, np.where(self.known, self.codes == n, np.nan)) for n in range(self.count)]

    def discrimination(self, score, strata=None):
        aucs = [output.discrimination(score[:, [n]], strata) for n, output in enumerate(self.outputs())]
        return from_influence(np.mean([auc.value for auc in aucs]), np.mean([auc.influence for auc in aucs], axis=0))

    def calibrate(self, held_out, fitted, strata, horizon):
        return LargestScore(cut_off=0)

    def detail(self, passes, setting):
        return pd.crosstab(self.codes, passes[0].group, rownames=["class"])

    def cohort_exhibits(self, name, title, metrics, around):
        yield Table(f"{name}_confusion", metrics.detail, "Classes against calls.")


class TopGenes(Learner):
    def fit(self, training):
        z = np.nan_to_num([screen.z("genes")[0] for screen in screens(training, self.parameters.test)])
        return Selection(np.where(np.abs(z) >= np.sort(np.abs(z))[:, [-12]], z, 0))

    def describe(self, tables):
        return "We took the dozen strongest genes."


class Peeking(TopGenes):
    """It correlates genes with every outcome that it can find, whether or not the sample is for training."""

    def fit(self, training):
        (block,) = training.blocks
        values = pd.DataFrame(block.genes.rows(np.arange(len(training.membership.genes))).T)
        return Selection(values.corrwith(pd.Series(training.outcomes[0].response[block.rows])).to_numpy()[None])


class OneShuffleAtATime(RidgeLearner):
    fit_shuffled = Learner.fit_shuffled


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(OUTCOMES, "number", OutcomeKind(f"{__name__}:NumberSpec", "COLUMN", "a number to predict"))
    monkeypatch.setitem(OUTCOMES, "classes", OutcomeKind(f"{__name__}:ClassesSpec", "COLUMN:A:B", "several classes"))
    monkeypatch.setitem(LEARNERS, "top", f"{__name__}:TopGenes")
    monkeypatch.setitem(LEARNERS, "peeking", f"{__name__}:Peeking")
    monkeypatch.setitem(LEARNERS, "slow", f"{__name__}:OneShuffleAtATime")


def tables(seed, effect=1.0, samples=90, name="s"):
    """`purity` rises with set00. Each `type` raises a set of its own."""
    rng, expression = np.random.default_rng([seed, 3]), noise(seed, samples, name)
    activity, kind = rng.normal(size=samples), rng.permutation(np.arange(samples) % 3)
    expression.loc[SETS["set00"]] += 0.5 * activity
    for code in range(3):
        expression.loc[SETS[f"set0{code + 2}"]] += 0.6 * effect * (kind == code)
    clinical = {"purity": 50 + 10 * effect * activity + rng.normal(0, 5, samples), "type": np.array(list("abc"))[kind]}
    return expression, pd.DataFrame(clinical | {"age": rng.integers(40, 80, samples)}, expression.columns)


def cohort(seed, effect=1.0, samples=90, name="s"):
    return ps.Cohort(*tables(seed, effect, samples, name), name=name)


def report_text(folder):
    return "".join((folder / name).read_text(encoding="utf-8") for name in ("report.html", "methods.txt"))


def test_a_new_outcome_runs_from_its_flag_to_a_report_and_again_from_its_study_file(tmp_path):
    first, second = (write_cohort(tmp_path / name, *tables(seed, name=name)) for seed, name in enumerate("xy"))
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    out, quick = tmp_path / "out", ["--permutations", "19", "--repeats", "1", "--random-signatures", "19"]
    flags = ["--number", "purity", "--adjust", "age", "--gene-sets", tmp_path / "sets.gmt", "--validate", second]
    assert main(list(map(str, ["signature", first, *flags, *quick, "--out", out]))) == 0

    summary = json.loads((out / "summary.json").read_text())
    assert summary["conclusion"][0].startswith("Signal: ")
    assert summary["conclusion"][0].endswith("predicts purity beyond age in held-out samples, and holds in y.")
    assert "where 0 is chance" in summary["conclusion"][2]
    assert summary["parameters"]["number"] == "purity"
    score = ps.load_model(out).predict(ps.read_cohort(second))["score"]
    assert summary["validation"]["correlation"] == pytest.approx(np.corrcoef(score, tables(1)[1]["purity"])[0, 1])
    assert summary["validation"]["gain"] > 0.5
    assert [word for word in ("C-index", "AUC", "hazard", "Kaplan", "in the class") if word in report_text(out)] == []

    assert "identical" in ps.run_study(out).notes[-1]
    assert ps.validate(out, cohort(2), random_signatures=0).validated


def test_an_outcome_with_several_outputs_has_a_score_for_each(tmp_path):
    options = {"classes": "type:a:b:c", "random_signatures": 19}
    result = quick_signature([cohort(0, name="x"), cohort(1, name="y")], validate=cohort(2), adjust="age", **options)
    assert result.signal
    assert result.validated
    assert result.pooled["mean_auc"] > 0.95
    assert result.held_out.random.observed == pytest.approx(result.overall("held-out")[result.outcome.METRIC.key])
    heaviest = result.genes.sort_values("weight").groupby("output")["gene"].last()
    assert [heaviest[name] in SETS[f"set0{code + 2}"] for code, name in enumerate("abc")] == [True] * 3

    result.save(tmp_path / "out")
    assert "Classes against calls." in report_text(tmp_path / "out")
    model, new = ps.load_model(tmp_path / "out"), cohort(3)
    assert model == result.model
    predictions = model.predict(new)
    assert list(predictions.columns[:5]) == ["sample", "score_a", "score_b", "score_c", "group"]
    assert np.mean(predictions["group"].to_numpy() == new.clinical["type"].to_numpy()) > 0.9
    ps.validate(model, new, random_signatures=19).save(tmp_path / "validation")
    with pytest.raises(ps.InputError, match="has scores for a, b, c"):
        ps.validate(model, new, number="purity")


@pytest.mark.parametrize("outcome", [{"number": "purity"}, {"classes": "type:a:b:c"}])
def test_new_outcomes_find_no_signal_in_noise(outcome):
    results = [quick_signature(cohort(seed, effect=0, samples=60), **outcome) for seed in range(6)]
    key, _, chance, _ = results[0].outcome.METRIC
    assert sum(result.signal for result in results) <= 1
    assert np.mean([result.overall("held-out")[key] for result in results]) == pytest.approx(chance, abs=0.1)
    assert np.mean([result.overall("training")[key] for result in results]) > chance + 0.3


@pytest.mark.parametrize("outcome", [{"survival": "os"}, {"class_": "group=case"}])
def test_a_new_learner_runs_to_a_report(outcome, tmp_path):
    result = quick_signature(outcome_cohort(0), weights="top", validate=outcome_cohort(1, name="v"), **outcome)
    assert result.signal
    assert result.validated
    assert len(result.genes) == 12
    assert set(result.genes["gene"]) <= {*SETS["set00"], *SETS["set01"]}
    assert np.median(result.held_out.shuffled.null) == pytest.approx(0.5, abs=0.05)
    result.save(tmp_path / "out")
    text = report_text(tmp_path / "out")
    assert text.count("We took the dozen strongest genes.") == 3  # its section, the page's methods, and methods.txt
    assert [words for words in ("ridge solution", "We selected the pathways", "pathway stage") if words in text] == []


@pytest.mark.parametrize("options", [{}, {"combine": "combat"}, {"test": "published"}])
def test_shuffles_fitted_one_by_one_give_the_null_of_those_fitted_at_once(options):
    cohorts = [ps.Cohort(*outcome_tables(seed, 50, name=name), name=name) for seed, name in enumerate("abc")]
    nulls = [
        quick_signature(cohorts, survival="os", adjust="age", weights=name, **options).held_out.shuffled.null
        for name in ("ridge", "slow")
    ]
    assert_allclose(*nulls, atol=1e-3)


def test_a_learner_cannot_see_the_outcomes_of_held_out_samples(monkeypatch):
    monkeypatch.setattr(Peeking, "fit_shuffled", lambda self, training, orders: [self.fit(training)] * len(orders))
    result = quick_signature(outcome_cohort(0, effect=0), class_="group=case", weights="peeking", folds=2)
    assert result.overall("training")["auc"] > 0.95
    assert result.overall("held-out")["auc"] == pytest.approx(0.5, abs=0.15)


def test_the_unit_of_a_number_does_not_weigh_its_cohort():
    def genes(factor):
        expression, clinical = tables(1, name="y")
        other = ps.Cohort(expression, clinical.assign(purity=clinical["purity"] * factor), name="y")
        return quick_signature([cohort(0, name="x"), other], number="purity").model.weights

    pd.testing.assert_series_equal(genes(1), genes(1e-7), rtol=1e-6)


def test_a_batch_that_holds_one_of_several_classes_is_no_signal():
    expression, clinical = tables(0, effect=0, samples=120)
    is_late = np.random.default_rng(0).random(120) < np.where(clinical["type"] == "b", 0.8, 0.2)
    expression.loc[SETS["set09"]] += is_late
    confounded = ps.Cohort(expression, clinical.assign(batch=np.where(is_late, "late", "early")))
    assert quick_signature(confounded, classes="type:a:b:c", stratify="none").signal
    result = quick_signature(confounded, classes="type:a:b:c")
    assert not result.signal
    assert "confounding" in [note.code for note in result.notes]


def test_neither_a_tiny_cohort_nor_one_without_a_class_validates_several_classes():
    model = quick_signature(cohort(0), classes="type:a:b:c").model
    others = [cohort(1, effect=0, samples=300), cohort(2, effect=3, samples=9), cohort(3).where("type", ["a", "b"])]
    result = ps.validate(model, others, random_signatures=0)
    assert result.performance["samples"].tolist() == [300, 9, 309]
    assert result.performance["mean_auc"][1] == 1
    assert not result.validated
