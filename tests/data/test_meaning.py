"""Endpoints, covariates, samples and genes as people write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import noise, outcome_tables

import pathstrata as ps
from pathstrata.data.endpoints import read_endpoint
from pathstrata.data.events import read_events
from pathstrata.data.samples import patient_ids
from pathstrata.data.specimens import is_normal_tissue

DAYS, EVENTS = [1461, 40, 3000], [1, 0, 1]
MONTHS = [day * 12 / 365.25 for day in DAYS]
START = pd.to_datetime(["2010-03-04", "2011-01-15", "2001-12-30"])
END = START + pd.to_timedelta(DAYS, "D")


def cohort_with(columns, samples=("a", "b", "c")):
    return ps.Cohort(pd.DataFrame(7.0, ["TP53"], list(samples)), pd.DataFrame(columns, list(samples)))


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("os", {"OS": EVENTS, "OS.time": DAYS}),
        ("os", {"_OS": DAYS, "_OS_IND": EVENTS, "_OS_UNIT": "days"}),
        ("os", {"OS_MONTHS": MONTHS, "OS_STATUS": ["1:DECEASED", "0:LIVING", "1:DECEASED"]}),
        ("dfs", {"DFS_MONTHS": MONTHS, "DFS_STATUS": ["Recurred/Progressed", "DiseaseFree", "1:Recurred"]}),
        ("os", {"Overall survival (days)": DAYS, "Vital status": ["Dead", "alive", "DEAD"]}),
        ("os", {"days_to_death": [1461, None, 3000], "days_to_last_follow_up": [9, 40, None], "vital_status": EVENTS}),
        (
            "os",
            {
                "os_days": [1461, 40, None],
                "os_months": [None, None, MONTHS[2]],
                "os_event": [1, 0, None],
                "OS_STATUS": [None, None, "Dead"],
            },
        ),
        ("os", {"os_start": START, "os_end": END, "os_event": EVENTS}),
        ("days:ch1:died:ch1", {"days:ch1": DAYS, "died:ch1": ["Y", "N", "y"]}),
        *(
            ("in:out:dead", {"in": START.strftime(form), "out": END.strftime(form), "dead": EVENTS})
            for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d %H:%M")
        ),
        *(
            ("in:out:dead", {"in": START.strftime(form), "out": END.strftime(form), "dead": EVENTS})
            for form in ("%Y%m%d", "%d%b%Y", "%Y-%m-%dT23:30:00+02:00", "%d. %m. %y")
        ),
        ("in:out:dead", {"in": [40000] * 3, "out": np.add(40000, DAYS), "dead": EVENTS}),
    ],
)
def test_each_spelling_gives_the_same_endpoint(name, columns):
    endpoint = read_endpoint(cohort_with(columns), name)
    assert endpoint.in_years
    assert_allclose(endpoint.time * 365.25, DAYS)
    assert list(endpoint.event) == EVENTS


def test_two_digit_years_run_from_1951_to_2050():
    dates = {"in": ["25/12/51", "25/12/68", "25/12/99"], "out": ["25 Dec 1952", "25/12/69", "25/12/50"], "dead": EVENTS}
    assert list(read_endpoint(cohort_with(dates), "in:out:dead").time.round()) == [1, 1, 51]


def test_a_borrowed_xena_name_is_not_taken_to_mean_days():
    endpoint = read_endpoint(cohort_with({"OS": EVENTS, "OS.time": MONTHS}), "os")
    assert (endpoint.in_years, list(endpoint.time)) == (False, MONTHS)


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("os", {"os_days": DAYS, "os_censor": EVENTS}, "--event-value"),
        ("t:alive", {"t": DAYS, "alive": EVENTS}, "--event-value"),
        ("os", {"os_days": DAYS, "os_event": ["1:Alive", "0:Dead", "1:Alive"]}, "--event-value"),
        ("os", {"os_days": DAYS, "os_event": ["dead", "relapsed", "alive"]}, "--event-value"),
        ("os", {"os_days": DAYS, "os_event": ["dead", "lost", "alive"]}, "--event-value"),
        ("a:b:c", {"a": "01/02/2010", "b": "03/04/2011", "c": EVENTS}, "day or the month first"),
        ("a:b:c", {"a": "25/02/2010", "b": "03/25/2011", "c": EVENTS}, "not a date in the form of the others"),
        ("a:b:c", {"a": "25.02.2010", "b": "03.25.2011", "c": EVENTS}, "'03.25.2011' is not a date"),
        *(
            ("a:b:c", {"a": "2010-02-25", "b": cell, "c": EVENTS}, f"'{cell}' is not a date")
            for cell in ("Mar 2011", "2011-03", "201103", "2011-02-30", "12:10:11", "today")
        ),
        ("a:b:c", {"a": 2010, "b": 2012, "c": EVENTS}, "not a date"),
        ("a:b:c", {"a": END, "b": START, "c": EVENTS}, "times of 0 or more"),
    ],
)
def test_unclear_endpoints_are_refused(name, columns, message):
    with pytest.raises(ps.InputError, match=message):
        read_endpoint(cohort_with(columns), name)


STATUS = pd.Series(["1", "2", 3.0, "lost", None], name="status")


@pytest.mark.parametrize(
    ("event", "censored", "expected"),
    [
        (2, None, [0, 1, 0, 0, np.nan]),
        ([2, "3"], None, [0, 1, 1, 0, np.nan]),
        ([2, 3], 1, [0, 1, 1, np.nan, np.nan]),
        (2, [1, "Lost"], [0, 1, np.nan, 0, np.nan]),
    ],
)
def test_events_by_the_values_given(event, censored, expected):
    assert_allclose(read_events(STATUS, event, "c", censored_value=censored), expected)


@pytest.mark.parametrize(
    ("event", "censored", "message"),
    [
        (None, None, "not clear which value is the event. Say which with event_value"),
        ([2, 9], 1, "never holds the event value 9. Give event_value one of: 1, 2, 3, lost"),
        ([2, 3], None, "also holds 1, lost. List those that mean no event as censored_value"),
        ([2, 3], [1, 3], "both an event_value and a censored_value"),
    ],
)
def test_a_study_file_must_account_for_every_value(event, censored, message):
    with pytest.raises(ps.InputError, match=message):
        read_events(STATUS, event, "c", censored_value=censored, in_study_file=True)


@pytest.mark.parametrize(
    ("samples", "listed", "expected"),
    [
        (["GSM1_a.CEL.gz", "GSM12_b.cel", "GSM3.CEL"], ["GSM12", "GSM1", "GSM30"], [1, 0, None]),
        (["TCGA-05-0001", "TCGA-05-0002"], ["TCGA-05-0001-11", "TCGA-05-0001-01", "TCGA-05-0002-11"], [1, None]),
        (["TCGA-05-0001-01B-11R", "TCGA-05-0001-01"], ["TCGA-05-0001-01A", "TCGA-05-0001-01B"], [1, None]),
    ],
)
def test_samples_are_joined_only_where_one_fits(samples, listed, expected):
    clinical = pd.DataFrame({"sample": listed, "row": range(len(listed))})
    cohort = ps.Cohort(pd.DataFrame(7.0, ["TP53"], samples), clinical)
    assert_allclose(cohort.clinical["row"], np.array(expected, float))
    assert f"1 samples have no clinical data: {samples[-1]}" in " ".join(cohort.notes)


def test_normal_tissue_and_patients_are_not_read_into_other_words():
    tissues = ["Normal lung tissue", "adjacent non-tumor", "Normal-like", "normal karyotype", "tumor"] * 2
    clinical = cohort_with({"tissue": tissues, "donor": ["healthy", "patient"] * 5}, "abcdefghij").clinical
    assert list(is_normal_tissue(clinical)) == [True, True, False, False, False] * 2
    assert patient_ids(clinical).is_unique


@pytest.mark.parametrize(
    "genes", [["Trp53", "Egfr", "Sept2", "Myc", "0610005C13Rik"], ["YKR087C", "YLR066W", "YAL001C", "CDC2", "YAL002W"]]
)
def test_other_species_keep_their_names_and_use_their_own_sets(genes):
    cohort = ps.Cohort(noise(0, 4).iloc[:5].set_axis(genes))
    assert list(cohort.symbols) == genes
    assert ps.GeneSets({"own": genes[:3]}).match(cohort.expression.index).sizes.tolist() == [3]


def test_merged_cohorts_keep_their_units_and_their_own_patients():
    first, (expression, clinical) = outcome_tables(0, 30), outcome_tables(1, 30)
    clinical = clinical.assign(os_days=clinical.pop("os_months") * 365.25 / 12)
    merged = ps.merge_cohorts([ps.Cohort(*first, name="a"), ps.Cohort(expression, clinical, name="b")])
    assert_allclose(read_endpoint(merged, "os").time, [*first[1]["os_months"] / 12, *clinical["os_days"] / 365.25])
    model = ps.SignatureModel(name="m", genes=[{"gene": "gene000", "weight": 1}])
    assert ps.validate(model, merged, survival="os").dataset.patients.nunique() == 60
