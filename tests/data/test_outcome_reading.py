"""Outcomes that are missing, impossible, spelt in several ways, or in a wrong unit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import outcome_tables, quick_signature

import pathstrata as ps
from pathstrata.data.endpoints import read_endpoint
from pathstrata.data.events import read_events
from pathstrata.outcomes.binary import BinarySpec
from pathstrata.outcomes.survival_spec import SurvivalSpec

DEAD = np.arange(60) % 2 == 0
DAYS = 100.0 + 30 * np.arange(60)
STATUS = np.where(DEAD, "Dead", "Alive")


def cohort_with(**columns):
    clinical = pd.DataFrame(columns).rename(index=lambda row: f"s{row}")
    return ps.Cohort(pd.DataFrame(7.0, ["TP53"], clinical.index), clinical)


def only(rows, values):
    return pd.Series(values).where(rows)


@pytest.mark.parametrize("name", ["os", "days_to_death:vital_status", "days_to_last_follow_up:vital_status"])
def test_the_dead_have_their_date_of_death_and_the_living_their_follow_up(name):
    death, contact = only(DEAD, DAYS), np.where(DEAD, DAYS - 50, DAYS)
    death[2], contact[3] = np.nan, -7
    cohort = cohort_with(days_to_death=death, days_to_last_follow_up=contact, vital_status=STATUS)
    assert_allclose(read_endpoint(cohort, name).time * 365.25, only(~np.isin(np.arange(60), [2, 3]), DAYS))
    notes = {note.code: note for note in SurvivalSpec(survival=(name,)).reading_notes(cohort)}
    assert "s2." in notes["no_time"]
    assert "s3." in notes["impossible_time"]
    assert "time_from_other_column" in notes


@pytest.mark.parametrize(
    ("time", "status", "message"),
    [
        (only(DEAD, DAYS), STATUS, "30 of 30 censored"),
        (only(DEAD | (DAYS < 700), DAYS), STATUS, "20 of 30 censored"),
        (only(~DEAD, DAYS), STATUS, "30 of 30 samples with an event"),
        (DAYS, only(DEAD, STATUS), "one side only"),
        (DAYS, only(DEAD | (DAYS < 400), STATUS), "one side only"),
        (DAYS, np.where(DEAD, "Dead", "-"), "one side only"),
        (only(DEAD, DAYS), only(DEAD, STATUS), "one side only"),
        (DAYS - 300, STATUS, "7 samples have others"),
    ],
)
def test_outcomes_that_are_missing_on_one_side_are_refused(time, status, message):
    with pytest.raises(ps.InputError, match=message):
        ps.validate("lung-prognosis-43", cohort_with(os_days=time, os_event=status), survival="os")


def test_a_follow_up_shows_that_most_of_the_living_lack_a_status():
    status = only(DEAD | (DAYS < 400), STATUS)
    cohort = cohort_with(days_to_death=only(DEAD, DAYS), days_to_last_follow_up=only(~DEAD, DAYS), vital_status=status)
    with pytest.raises(ps.InputError, match="one side only"):
        read_endpoint(cohort, "os")


def test_outcomes_that_are_missing_on_both_sides_are_left_out():
    cohort = cohort_with(os_days=only(DAYS > 700, DAYS), os_event=only(DAYS < 1600, STATUS))
    assert read_endpoint(cohort, "os").events == 14


def test_a_class_that_is_filled_in_only_for_its_members_is_refused():
    cohorts = [cohort_with(kras=np.where(DEAD, "mutant", "wild")), cohort_with(kras=only(DEAD, ["mutant"] * 60), x=1)]
    [error] = BinarySpec(target=("kras", "mutant")).check(cohorts, cohorts)
    assert "one side only" in str(error)


@pytest.mark.parametrize(
    ("event", "cells"),
    [
        ("Dead", {"dead": 1, "DECEASED": 1, "dead of disease": 1, "1:DECEASED": 1, "Died of other causes": 1}),
        ("Dead", {"Expired": 1, "0:LIVING": 0, "not dead": 0, "Lost to follow-up": 0, "?": None, "unk": None}),
        ("Dead", {"1": 1, "0": 0, "Dead": 1, "alive with disease": 0, "Alive or dead tumor free": 0}),
        ("Died of disease", {"Died of Disease": 1, "DOD": 1, "Died of other causes": 0, "Dead, no disease": 0}),
        ("Died of sepsis", {"died of sepsis": 1, "Died of disease": 0, "Died of unknown cause": 0}),
        ("Died of lung cancer", {"Died of lung cancer": 1, "Died of breast cancer": 0}),
        ("relapse", {"Dead after relapse": 1, "Died without relapse": 0, "no evidence of recurrence": 0}),
        ("relapse", {"Relapsed": 1, "recurrence": 1, "no relapse": 0, "relapse-free": 0, "died": 0}),
        ("1", {"1": 1, "1:DECEASED": 1, "0": 0, "2": 0, "99": None, "-1": None}),
        ("1", {"Dead": 1, "Alive": 0}),
        ("2", {"2": 1, "1": 0}),
        ("+", {"+": 1, "-": 0}),
    ],
)
def test_the_event_counts_in_any_spelling(event, cells):
    assert_allclose(read_events(pd.Series(list(cells), name="status"), event, "c"), np.array([*cells.values()], float))


@pytest.mark.parametrize(
    ("event", "other"),
    [("Dead", "Daed"), ("Dead", "D"), ("Dead", "2"), ("DOD", "Dead"), ("D", "DOD"), ("2", "Deceased")],
)
def test_what_may_be_an_event_is_not_censored(event, other):
    with pytest.raises(ps.InputError, match="may be an event too"):
        read_events(pd.Series([event, other, "Alive"], name="status"), event, "c")


@pytest.mark.parametrize(("column", "factor"), [("os_months", 30.4), ("os_years", 1), ("os_days", 1)])
def test_times_in_a_wrong_unit_give_no_absolute_risk(column, factor):
    expression, clinical = outcome_tables(0, 80)
    months = clinical.pop("os_months").rank()
    cohort = ps.Cohort(expression, clinical.assign(**{column: months * factor}))
    result = quick_signature(cohort, survival="os")
    assert result.model.predict(cohort)["risk"].isna().all()
    assert "time_units_differ" in {note.code for note in result.notes}


@pytest.mark.parametrize(("median", "is_in_unit"), [(0.9, True), (9.5, True), (14, False), (0.3, False)])
def test_a_unit_is_doubted_only_beyond_what_real_cohorts_differ_by(median, is_in_unit):
    endpoint = read_endpoint(cohort_with(os_years=DAYS / np.median(DAYS) * median, os_event=DEAD), "os")
    assert endpoint.is_in_unit(True, 2.0) == is_in_unit
