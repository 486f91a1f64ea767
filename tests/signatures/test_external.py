import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import SETS, floats, outcome_cohort, outcome_tables, quick_signature, reference

import pathstrata as ps


@pytest.fixture(scope="module")
def model():
    return quick_signature(outcome_cohort(0, 400), survival="os").model


def validate(*arguments, **options):
    return ps.validate(*arguments, **{"random_signatures": 0, **options})


def test_a_signature_that_points_the_wrong_way_is_reported_so(model):
    result = validate(model, outcome_cohort(1, effect=-1, name="v"), adjust="age")
    assert result.pooled["c_index"] < 0.35
    assert result.pooled["hazard_ratio_upper"] < 1
    assert result.pooled["gain"] == 0
    assert not result.signal
    assert "wrong way" in result.conclusion[1]


def test_the_figures_are_those_of_the_public_statistics(model):
    cohort = outcome_cohort(1, name="v")
    result = validate(model, cohort, adjust="stage")
    clinical, predictions = cohort.clinical, model.predict(cohort).set_index("sample")
    outcome, score, horizon = (
        (clinical["os_months"] / 12, clinical["os_event"]),
        predictions["score"],
        model.calibration.horizon,
    )
    design = pd.DataFrame({"score": score / score.std()}).join(pd.get_dummies(clinical["stage"], drop_first=True) * 1)
    observed = 1 - ps.survival_at(ps.kaplan_meier(*outcome), horizon)[0]
    expected = {
        "hazard_ratio": ps.fit_cox(design[["score"]], *outcome).table["hazard_ratio"].iloc[0],
        "hazard_ratio_adjusted": ps.fit_cox(design, *outcome).table["hazard_ratio"].iloc[0],
        "hazards_test_p": ps.fit_cox(design[["score"]], *outcome).proportional_hazards()["p_value"].iloc[0],
        "c_index": ps.concordance(*outcome, score).value,
        "uno_c": ps.uno_concordance(*outcome, score, horizon).value,
        "auc_at_horizon": ps.time_dependent_auc(*outcome, score, horizon).value,
        "brier": ps.brier_score(*outcome, predictions["risk"], horizon).value,
        "observed_over_expected": observed / predictions["risk"].mean(),
        "log_rank_p": ps.log_rank(*outcome, predictions["group"]).p_value,
    }
    assert result.signal
    assert_allclose([result.pooled[name] for name in expected], list(expected.values()), rtol=1e-6)


def test_pooled_hazard_ratio_and_heterogeneity_equal_metafor():
    data = reference("survival")
    table = pd.DataFrame({"t": data["time"], "e": data["event"], "centre": data["stratum"]}).rename(index="p{}".format)
    cohort = ps.Cohort(pd.DataFrame([floats(reference("horizon")["mixed"])], ["g"], table.index), table, scale="log")
    pooled = validate(
        ps.SignatureModel(name="g", genes=[{"gene": "g", "weight": 1}]), cohort, survival="t:e", stratify="centre"
    ).pooled
    expected = reference("horizon")["pooled"]
    assert {name: pooled[name] for name in expected} == pytest.approx(expected, rel=1e-6)


def test_absolute_risk_is_calibrated_in_new_patients_and_of_use(model):
    result = validate(model, outcome_cohort(1, 1500, name="v"))
    metrics = result.evaluations[0].metrics[0]
    assert result.pooled["observed_over_expected"] == pytest.approx(1, abs=0.1)
    assert result.pooled["brier_upper"] < result.pooled["brier_null"]
    assert_allclose(metrics.detail.calibration["observed"], metrics.detail.calibration["predicted"], atol=0.1)
    assert metrics.measures["net_benefit", 0.5].lower > max(metrics.measures["net_benefit_of_all", 0.5].value, 0)


def test_a_horizon_beyond_the_follow_up_is_not_estimable(model):
    pooled = validate(model, outcome_cohort(1, name="v"), horizon=50).pooled
    assert np.isnan([pooled[name] for name in ("uno_c", "auc_at_horizon", "brier", "observed_over_expected")]).all()
    assert pooled["c_index"] > 0.65


def test_the_groups_are_not_searched_for_in_the_outcome(model):
    expression, clinical = outcome_tables(1, name="v")
    outcomes = clinical, clinical.assign(os_months=clinical["os_months"].to_numpy()[::-1])
    first, second = (validate(model, ps.Cohort(expression + 3, table)).evaluations[0].predictions for table in outcomes)
    assert first["group"].equals(second["group"])
    assert first["group"].value_counts().tolist() == [60, 60]


def test_a_signature_of_proliferation_loses_its_effect_once_that_is_adjusted_for():
    expression, clinical = outcome_tables(1, 400)
    cycle = list(ps.read_gene_sets("hallmark")["HALLMARK_E2F_TARGETS"][:20])
    cohort = ps.Cohort(expression.rename(index=dict(zip(SETS["set00"], cycle, strict=True))), clinical)
    proxy = ps.SignatureModel(name="proxy", genes=[{"gene": SETS["set01"][0], "weight": -1}])
    pooled = validate(proxy, cohort, survival="os").pooled
    assert pooled["hazard_ratio_lower"] > 1.5
    assert pooled["hazard_ratio_beyond_proliferation_lower"] < 1 < pooled["hazard_ratio_beyond_proliferation_upper"]


def test_a_class_is_set_against_each_other_one_and_called_at_the_frozen_cut_off():
    model, cohort = quick_signature(outcome_cohort(0), class_="group=case").model, outcome_cohort(1, name="v")
    result, group, predictions = (
        validate(model, cohort),
        cohort.clinical["group"],
        model.predict(cohort).set_index("sample"),
    )
    table = result.evaluations[0].metrics[0].detail.contrasts.set_index("against")
    expected = ps.roc((group == "case")[group != "control"], predictions["score"]).auc
    assert set(table.index) == {"all others", "benign", "control"}
    assert table.loc["benign", ["auc", "lower"]].tolist() == pytest.approx([expected.value, expected.lower])
    assert result.pooled["sensitivity"] == pytest.approx((predictions["group"][group == "case"] == "high").mean())
    assert result.pooled["specificity"] == pytest.approx((predictions["group"][group != "case"] == "low").mean())
    assert min(result.pooled["sensitivity"], result.pooled["specificity"]) > 0.7


def test_training_samples_never_pass_for_validation(model):
    again = validate(model, outcome_cohort(0, 400))
    assert not again.signal
    assert again.conclusion[0].startswith("Not a validation")
    old, new = outcome_tables(0, 400), outcome_tables(1, 50, name="v")
    mixed = ps.Cohort(pd.concat([old[0], new[0]], axis=1), pd.concat([old[1], new[1]]))
    assert validate(model, mixed).pooled["samples"] == 50


def test_comparison_counts_shared_genes(model):
    genes = [{"gene": gene, "weight": 1} for gene in [*SETS["set00"][:4], *SETS["set01"][:2], "absent"]]
    overlap = validate(model, outcome_cohort(1, name="v"), compare=ps.SignatureModel(name="other", genes=genes)).overlap
    assert overlap[["genes", "shared_genes", "same_sign"]].iloc[0].tolist() == [7, 6, 4]


def test_an_absolute_risk_is_not_carried_to_times_in_another_unnamed_unit():
    def cohort(seed, factor):
        expression, clinical = outcome_tables(seed, 200, name=f"c{seed}_")
        return ps.Cohort(expression, clinical.assign(t=factor * clinical["os_months"]))

    result = validate(quick_signature(cohort(0, 1), survival="t:os_event").model, cohort(1, 30))
    assert result.pooled["observed_over_expected"] == pytest.approx(1, abs=0.1)
    assert any("was fitted there" in note for note in result.evaluations[0].notes)


def test_the_score_is_set_against_the_usual_variables(model):
    cohort = outcome_cohort(3)
    result = validate(model, cohort)
    score = result.evaluations[0].predictions.set_index("sample")["score"]
    table, clinical = result.correlates.set_index(["variable", "level"]), cohort.clinical
    assert table.loc[("age", ""), "spearman"] == pytest.approx(stats.spearmanr(score, clinical["age"]).statistic)
    by_stage = score.groupby(clinical["stage"])
    assert_allclose(table.loc["stage", "median_score"], by_stage.median())
    assert_allclose(table.loc["stage", "p_value"], stats.kruskal(*(own for _, own in by_stage)).pvalue)


def test_a_score_that_only_repeats_a_covariate_does_not_hold_beside_it(model):
    cohort = outcome_cohort(3)
    score = model.predict(cohort)["score"].to_numpy()
    risk = np.random.default_rng(0).normal(score, score.std() / 20)
    cohort = cohort.with_clinical(cohort.clinical.assign(risk=risk))
    assert validate(model, cohort).signal
    assert not validate(model, cohort, adjust="risk").signal


@pytest.mark.parametrize("change", ["z-scores", "ComBat", "half of the genes"])
def test_training_samples_are_known_after_a_change_to_whole_genes(change):
    (old, clinical), new = outcome_tables(0), outcome_cohort(1, name="new")
    model = quick_signature(ps.Cohort(old, clinical), survival="os").model
    shifted = ps.Cohort(new.expression + np.random.default_rng(0).normal(size=(600, 1)), name="new")
    again = {
        "z-scores": old.sub(old.mean(axis=1), axis=0).div(old.std(axis=1), axis=0),
        "ComBat": ps.merge_cohorts([ps.Cohort(old), shifted]).expression[old.columns],
        "half of the genes": old.iloc[::2],
    }
    assert model.was_trained_on(ps.Cohort(again[change])).all()
    assert not model.was_trained_on(new).any()


def measured_again(expression, seed=0):
    rng = np.random.default_rng(seed)
    return expression + rng.normal(0, 0.5, expression.shape) + rng.normal(size=(len(expression), 1))


@pytest.mark.parametrize("witness", ["id", "time"])
def test_a_stored_model_knows_its_patients_on_another_platform(witness, tmp_path):
    expression, clinical = outcome_tables(0, 160, effect=0)
    quick_signature(ps.Cohort(expression.iloc[:, :100], clinical[:100]), survival="os").model.save(tmp_path / "m.json")
    names = [f"array_S{n}.CEL" if witness == "id" else f"x{n * 37 % 101}" for n in range(60, 160)]
    table = clinical[60:].set_axis(names).drop(columns="age")
    table["os_months"] += np.linspace(0, 30, 100) * (witness == "id")  # follow-up was updated
    result = validate(
        tmp_path / "m.json", ps.Cohort(measured_again(expression.iloc[:, 60:]).set_axis(names, axis=1), table)
    )
    assert set(result.dataset.cohorts[0].samples) == set(names[40:])
    assert not result.validated
    assert "s060" not in (tmp_path / "m.json").read_text()


def test_other_patients_with_the_same_ids_and_times_are_kept(model):
    expression, clinical = outcome_tables(1, 400)[0], outcome_tables(0, 400)[1]
    assert validate(model, ps.Cohort(expression, clinical)).pooled["samples"] == 400


def test_children_whose_age_shows_in_the_tumour_are_not_taken_for_training_patients():
    def children(seed):
        expression, clinical = outcome_tables(seed, 200, name=f"c{seed}x")
        age = np.linspace(0, 9, 200).round(1)
        expression += np.random.default_rng(0).normal(size=(600, 2)) @ [np.sin(age / 2), np.cos(age / 2)]
        return ps.Cohort(expression, clinical.assign(age=age).set_axis(expression.columns))

    model = quick_signature(children(0), survival="os").model
    new = children(1)
    names = [f"n{number * 37 % 211}" for number in range(200)]
    new = ps.Cohort(new.expression.set_axis(names, axis=1), new.clinical.set_axis(names))
    assert validate(model, new).pooled["samples"] == 200


def test_a_panel_of_the_training_patients_is_no_validation():
    expression, clinical = outcome_tables(0, effect=0)
    model = quick_signature(ps.Cohort(expression, clinical), survival="os", max_genes=20).model
    result = validate(model, ps.Cohort(measured_again(expression.loc[model.gene_names]), clinical))
    assert result.conclusion[0].startswith("Not a validation")


def test_a_duplicated_array_is_not_a_second_patient(model):
    expression, clinical = outcome_tables(3, 50)
    copies = (expression + np.random.default_rng(0).normal(0, 0.02, expression.shape)).add_suffix("b")
    twice = ps.Cohort(expression.join(copies), pd.concat([clinical, clinical.rename(index="{}b".format)]))
    assert validate(model, twice).pooled == pytest.approx(validate(model, ps.Cohort(expression, clinical)).pooled)


def test_an_empty_class_is_refused_and_not_taken_for_the_models_own_outcome():
    with pytest.raises(ps.InputError, match="COLUMN=VALUE"):
        ps.validate("lung-prognosis-43", outcome_cohort(0), class_="")


def test_a_summary_holds_plain_values():
    def kinds(value):
        parts = value.values() if type(value) is dict else value if type(value) is list else None
        return {type(value)} if parts is None else set().union(*map(kinds, parts))

    model = ps.SignatureModel(name="m", genes=[{"gene": SETS["set00"][0], "weight": 1}])
    assert kinds(ps.validate(model, outcome_cohort(0), survival="os").summary) <= {str, int, float, bool, type(None)}
