import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import SETS, outcome_cohort, outcome_tables

import pathstrata as ps


@pytest.mark.parametrize("outcome", [{"survival": "os"}, {"class_": "group=case"}])
def test_noise_fits_its_training_data_but_gives_no_signal(outcome):
    options = {"permutations": 19, "pathway_p": 0.3, **outcome}
    results = [ps.find_signature(outcome_cohort(seed, 60, effect=0), SETS, **options) for seed in range(20)]
    metric = "auc" if "class_" in outcome else "c_index"
    assert np.mean([result.performance[metric][0] for result in results if len(result.genes)]) > 0.65
    assert np.mean([result.held_out.estimate.value for result in results]) == pytest.approx(0.5, abs=0.035)
    assert sum(result.signal for result in results) <= 3


def test_the_permutation_p_is_never_zero():
    assert ps.find_signature(outcome_cohort(0), SETS, survival="os", permutations=39).held_out.p_value == 1 / 40


@pytest.mark.parametrize("options", [{}, {"combine": "combat"}, {"method": "zscore"}])
def test_a_left_out_cohort_gets_the_scores_of_a_model_that_never_saw_it(options):
    cohorts = [outcome_cohort(seed, 50, 0.6, name) for seed, name in enumerate("abc")]
    options = {"survival": "os", "permutations": 19, **options}
    scores = ps.find_signature(cohorts, SETS, **options).held_out.scores
    expected = ps.find_signature(cohorts[:2], SETS, **options).model.predict(cohorts[2])
    assert_allclose(scores.loc[scores["cohort"] == "c", "score"], expected["score"])


@pytest.mark.parametrize("method", ["faime", "gsva"])
def test_a_fold_gets_the_scores_of_a_model_that_never_saw_it(method):
    cohort = outcome_cohort(0, 80, 0.6)
    options = {"survival": "os", "permutations": 19, "method": method, "max_genes": 15}
    scores = ps.find_signature(cohort, SETS, **options).held_out.scores
    held = (scores["fold"] == "fold 2").to_numpy()
    model = ps.find_signature(cohort.subset(~held), SETS, **options).model
    assert_allclose(scores["score"][held], model.predict(cohort.subset(held), reference=cohort.subset(~held))["score"])


def test_validation_cohorts_have_no_say_in_the_model():
    training, options = outcome_cohort(0, 60, 0.6), {"survival": "os", "permutations": 19, "combine": "combat"}
    validated = ps.find_signature(training, SETS, validate=outcome_cohort(1, name="v"), **options)
    assert validated.model == ps.find_signature(training, SETS, **options).model
    assert validated.performance["role"].tolist() == ["validation", "training"]


@pytest.fixture(scope="module")
def model():
    return ps.find_signature(outcome_cohort(0), SETS, survival="os", permutations=19).model


def test_a_signature_that_points_the_wrong_way_is_reported_so(model):
    result = ps.validate(model, outcome_cohort(1, effect=-1, name="v"))
    assert result.pooled["c_index"] < 0.35
    assert result.pooled["upper"] < 1
    assert not result.signal
    assert "wrong way" in result.conclusion[1]


def test_validation_figures_are_those_of_the_public_statistics(model):
    cohort = outcome_cohort(1, name="v")
    result = ps.validate(model, cohort, adjust="age,stage")
    clinical, score = cohort.clinical, model.predict(cohort).set_index("sample")["score"]
    outcome = clinical["os_months"], clinical["os_event"]
    stage = clinical["stage"].map({"IA": 1, "IB": 1, "II": 2, "IIIA": 3})
    design = pd.DataFrame({"score": score / score.std(), "age": clinical["age"], "stage": stage})
    row = result.performance.iloc[0]
    assert result.signal
    assert row["hazard_ratio"] == pytest.approx(ps.fit_cox(design[["score"]], *outcome).table["hazard_ratio"].iloc[0])
    assert row["c_index"] == pytest.approx(ps.concordance(*outcome, score).value)
    assert np.log(row["log_rank_p"]) == pytest.approx(np.log(ps.log_rank(*outcome, score > score.median()).p_value))
    assert_allclose(
        result.evaluations[0].prognoses[0].adjusted.table["coef"], ps.fit_cox(design, *outcome).table["coef"]
    )


def test_the_class_is_set_against_all_others_and_each(model):
    cohort = outcome_cohort(1, name="v")
    table = ps.validate(model, cohort, class_="group=case").performance.set_index("against")
    group, score = cohort.clinical["group"], model.predict(cohort).set_index("sample")["score"]
    assert set(table.index) == {"all others", "benign", "control"}
    assert table.loc["benign", "auc"] == ps.roc((group == "case")[group != "control"], score).auc.value


def test_training_samples_never_pass_for_validation(model):
    again = ps.validate(model, outcome_cohort(0))
    assert not again.signal
    assert again.conclusion[0].startswith("Not a validation")
    old, new = outcome_tables(0), outcome_tables(1, 50, name="v")
    mixed = ps.Cohort(pd.concat([old[0], new[0]], axis=1), pd.concat([old[1], new[1]]))
    assert ps.validate(model, mixed).pooled["samples"] == 50


def test_comparison_counts_shared_genes_and_uses_the_same_samples(model):
    genes = [{"gene": gene, "weight": 1} for gene in [*SETS["set00"][:4], *SETS["set01"][:2], "absent"]]
    other = ps.SignatureModel(name="other", genes=genes)
    comparison = ps.validate(model, outcome_cohort(1, name="v"), compare=other).comparison
    assert comparison.overlap[["genes", "shared_genes", "same_sign"]].iloc[0].tolist() == [7, 6, 4]
    assert comparison.performance["samples"].tolist() == [120, 120]
