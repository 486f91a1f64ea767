"""A record of handling cannot pass for signal, and real signal survives beside one."""

import numpy as np
import pandas as pd
import pytest
from support import SETS, outcome_tables, quick_signature

import pathstrata as ps

BATCH = np.arange(100) % 2
SHIFT = np.random.default_rng(0).normal(0, 0.5, (600, 25))
DAYS = 3 * np.arange(100) + 1000 * BATCH


def confounded(batch=BATCH, **columns):
    """Expression depends on the batch alone, and the class goes with its parity."""
    expression, _ = outcome_tables(0, 100)
    member = (batch % 2 == 1) ^ (np.random.default_rng(1).random(100) < 0.2)
    return ps.Cohort(expression + SHIFT[:, batch], pd.DataFrame({"group": member, **columns}, expression.columns))


def confounding(cohort):
    findings = ps.inspect(cohort, SETS, class_="group=True").findings
    return " ".join(each.text for each in findings if each.check == "confounding")


def dates(days, form):
    return (pd.Timestamp("2012-01-01") + pd.to_timedelta(days, "D")).strftime(form)


@pytest.mark.parametrize(
    ("column", "values", "is_handling"),
    [
        *((name, BATCH, True) for name in ("Batch_ID", "site", "Sequencing Centre", "treatment", "year_of_surgery")),
        ("Batch", np.where(BATCH, "cases", "controls"), True),
        ("cohort", np.where(BATCH, "lung", "breast"), True),
        ("cohort", np.where(BATCH, "tumour", "adjacent normal"), False),
        ("V7", np.where(BATCH, "run 1", "run 2"), True),
        ("hybridised", dates(DAYS, "%d/%m/%Y"), True),
        ("hybridised", dates(DAYS, "%b-%y"), True),
        ("site", np.where(BATCH, "sigmoid", "caecum"), False),
        ("date_of_relapse", dates(DAYS, "%Y-%m-%d"), False),
        ("site", np.where(BATCH, "left colon", "rectum"), False),
        *((name, BATCH, False) for name in ("tumor_site", "treatment_response", "label", "TP53_status_by_sequencing")),
    ],
)
def test_records_of_handling_are_told_from_biology(column, values, is_handling):
    assert (column in confounding(confounded(**{column: values}))) == is_handling


@pytest.mark.parametrize("batch", [BATCH, np.arange(100) // 4], ids=["two", "many small"])
def test_a_confounded_batch_is_no_signal_and_is_named(batch):
    cohort = confounded(batch, run_date=dates(7 * batch, "%Y-%m-%d"))
    result = quick_signature(cohort, class_="group=True")
    assert (result.signal, result.summary["parameters"]["stratify"]) == (False, "run_date")
    assert "run_date" in " ".join(result.conclusion)
    unguarded = quick_signature(cohort, class_="group=True", stratify="none")
    assert unguarded.signal
    assert "run_date" in unguarded.conclusion[0]


def test_any_other_column_that_accounts_for_the_signal_is_in_the_headline():
    cohort = confounded(V7=BATCH, sex=np.arange(100) // 50)
    result = quick_signature(cohort, class_="group=True")
    assert result.summary["accounted_for_by"] == ["V7"]
    assert "V7" in result.conclusion[0]
    assert result.conclusion[1].startswith("Strength of evidence: weak")
    assert not quick_signature(cohort, class_="group=True", stratify="V7").signal


def test_signal_survives_beside_harmless_batches_and_a_second_measurement_of_the_class():
    expression, clinical = outcome_tables(0, 100)
    member, rng = clinical["group"] == "case", np.random.default_rng(2)
    plate = member.groupby(member).cumcount().to_numpy() % 2
    columns = {"plate": plate, "site": member ^ (rng.random(100) < 0.25), "marker": member ^ (rng.random(100) < 0.05)}
    result = quick_signature(ps.Cohort(expression + SHIFT[:, plate], clinical.assign(**columns)), class_="group=case")
    assert (result.signal, result.summary["accounted_for_by"]) == (True, [])
    assert "plate" not in result.dataset.found_strata


def test_empty_cells_are_no_batch_unless_a_series_has_them():
    cohort = confounded()
    member = cohort.clinical["group"].to_numpy()
    assert not confounding(confounded(treatment=np.where(member, np.array(["A", "B"])[np.arange(100) // 50], None)))
    assert "plate" in confounding(confounded(plate=np.where(BATCH, np.arange(100) // 50, np.nan)))
    with_gaps = confounded(plate=np.where(np.arange(100) % 5 < 2, np.nan, BATCH))
    strata = quick_signature(with_gaps, class_="group=True").dataset.cohorts
    assert [set(BATCH[cohort.samples.get_indexer(stratum.samples)]) for stratum in strata] == [{0}, {1}]


def test_treatment_groups_that_were_measured_alike_keep_their_absolute_risk():
    expression, clinical = outcome_tables(0, 150)
    treated = expression.loc[SETS["set00"]].mean().rank(pct=True) + np.random.default_rng(0).normal(0, 0.2, 150) > 0.5
    cohort = ps.Cohort(expression, clinical.assign(chemo=treated))
    result = quick_signature(cohort, survival="os")
    assert result.dataset.found_strata == ["chemo"]
    unsplit = quick_signature(cohort, survival="os", stratify="none").model.predict(cohort)["risk"]
    assert np.abs(result.model.predict(cohort)["risk"] - unsplit).mean() < 0.08


def test_a_class_that_decides_the_treatment_keeps_its_signal():
    expression, clinical = outcome_tables(0, 100, effect=3)
    cohort = ps.Cohort(expression, clinical.assign(endocrine=(clinical["group"] == "case") | (np.arange(100) < 8)))
    result = quick_signature(cohort, class_="group=case")
    assert (result.signal, result.dataset.found_strata, result.summary["accounted_for_by"]) == (True, [], [])


def test_a_class_that_the_batch_determines_is_refused():
    cohort = confounded(plate=BATCH)
    with pytest.raises(ps.InputError, match=r"(?s)plate 0.*plate 1.*--stratify none"):
        quick_signature(cohort.with_clinical(cohort.clinical.assign(group=BATCH == 1)), class_="group=True")


def strata(expression, clinical, survival="os"):
    model = ps.SignatureModel(name="m", genes=[{"gene": gene, "weight": 1} for gene in SETS["set00"]])
    return ps.validate(model, ps.Cohort(expression, clinical), survival=survival, random_signatures=0).dataset.strata


def test_a_date_that_ends_the_follow_up_is_no_batch():
    expression, clinical = outcome_tables(0, 100, effect=2)
    assert (
        strata(
            expression, clinical.assign(closed=dates(DAYS % 700 + 30 * clinical["os_months"].to_numpy(), "%Y-%m-%d"))
        )
        is None
    )


def test_a_batch_that_goes_with_a_second_endpoint_is_a_stratum():
    expression, clinical = outcome_tables(0, 100, effect=0)
    clinical = clinical.assign(hospital=BATCH, rfs_months=clinical["rfs_months"] / (1 + 4 * BATCH))
    assert [strata(expression + SHIFT[:, BATCH], clinical, each) for each in ("os", ["os", "rfs"])] == [
        None,
        "hospital",
    ]
