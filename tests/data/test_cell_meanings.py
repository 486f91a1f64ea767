"""Unknowns, spellings and stages mean the same in a class, a filter, a covariate and an endpoint."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pathstrata as ps
from pathstrata.data.endpoints import read_endpoint
from pathstrata.dataset.covariates import Covariates
from pathstrata.outcomes.binary import BinarySpec

MONTHS = np.arange(1.0, 41)
DEAD = np.arange(40) % 2


def cohort_with(columns):
    clinical = pd.DataFrame(columns).rename(index=lambda row: f"s{row:03}")
    return ps.Cohort(pd.DataFrame(7.0, ["TP53"], clinical.index), clinical, scale="log")


def marks(values):
    return "".join("-" if np.isnan(value) else f"{value:.0f}" for value in values)


@pytest.mark.parametrize(
    ("name", "test", "cells", "expected"),
    [
        ("stage", "=I,II", ["IA", "Stage IB1", "2", "IIE", "III", "I-II", "II-III", "X", "Mets"], "111101---"),
        ("stage", "=IIIA", ["IIIA", "3a", "III", "IIID"], "11-0"),
        ("stage", "=4", ["\N{ROMAN NUMERAL FOUR}", "4", "4S", "3"], "1100"),
        ("M", "!=M0", ["M0", "M1a", "MX"], "01-"),
        ("N", "=N0", ["N0", "pN0 (i-)", "N+"], "110"),
        ("t", ">=T1", ["T0", "Ta", "Tis", "T1", "T2"], "00011"),
        ("gleason_grade", "=7", [6, 7, 9, 10], "0100"),
        ("subgroup", "=G3", ["G3", "G3", "G4", "G4", "G4", "WNT"], "110000"),
        ("her2", ">=2", ["0", "1+", "2+", "3+"], "0011"),
        ("er", "!=0", [0, 1, 9, -1], "01--"),
        ("PTEN", "<0", [-1, 0, 1], "100"),
        ("tissue", "=Tumor", ["Tumor", "Tumor adjacent normal"], "10"),
        ("response", "=PR", ["PR", "Progression"], "10"),
        ("arm", "=Chemo", ["Chemo", "Chemoradiation"], "10"),
        ("tamoxifen", "=Yes", ["Yes", "Not given"], "10"),
        ("er", "=9", [0, 1, 9], "001"),
        ("er", "=Positive", ["Positive", "Pos", "+", "-", "Neg", "ND", "Not performed"], "11100--"),
        ("er", "=-", ["Positive", "Negative", "-"], "001"),
        ("chemo", "!=yes", ["yes", "Y", "No", "N"], "0011"),
        ("chemo", "=yes,1", ["yes", "Y", "1", "no", "0"], "11100"),
        ("prior", "=Yes,Yes, twice", ["Yes", "Yes, twice", "No"], "110"),
        ("arm", "=T", ["T", "P"], "10"),
        ("size", ">20", ["10 mm", "25 mm", "30 mm", "999"], "011-"),
        ("ecog", ">=2", [0, 1, 2, 9], "001-"),
        ("nodes", ">0", [0, 1, 2, 9, -1], "0111-"),
        ("age", ">=65", [40, 55, 70, 80, 99, 888], "00111-"),
    ],
)
def test_a_class_and_a_filter_take_the_same_samples(name, test, cells, expected):
    cohort, spec = cohort_with({name: cells * 3}), BinarySpec.parse({"class": name + test})
    assert not list(spec.check([cohort], [cohort]))
    member = spec.read(cohort)[0].member
    assert marks(member) == expected * 3
    assert list(cohort.where(name + test).samples) == list(cohort.samples[member == 1])


@pytest.mark.parametrize(
    "cells", [["adeno", "adenocarcinoma"], ["Yes", "1"], ["CR", "Complete response"], ["biopsy", "biospy"]]
)
def test_what_may_be_another_spelling_is_refused(cells):
    with pytest.raises(ps.InputError, match="may be written another way"):
        cohort_with({"kind": [*cells, "z"]}).where("kind", cells[0])


@pytest.mark.parametrize(
    ("name", "real", "unknown"),
    [
        ("er", ["Positive", "Negative", "Equivocal"], ["Not tested", "-", "NE"]),
        ("er_status", [0, 1], [-1]),
        ("msi", ["MSS", "MSI-H"], ["ND", "untested"]),
        ("stage", ["I", "IIE", "IIIS", "IIID", "IVE", "Mets"], ["U"]),
        ("ihc", ["+", "-", "++"], []),
        ("histology", ["adeno", "squamous", "NE"], []),
        ("surgery", ["Lobectomy", "Wedge", "Not performed"], []),
        ("infiltrate", ["None", "Low", "High"], []),
    ],
)
def test_a_covariate_loses_its_unknowns_and_nothing_else(name, real, unknown):
    cohort = cohort_with({name: (real + unknown) * 5 + real})
    gaps = Covariates.read([cohort], [name]).table(cohort).isna().any(axis=1)
    assert set(cohort.clinical[name][gaps]) == set(unknown)


@pytest.mark.parametrize(("name", "first", "terms"), [("site", 101, 14), ("zentrum", 1, 14), ("size", 1, 1)])
def test_numbered_labels_are_categories(name, first, terms):
    cohort = cohort_with({name: list(range(first, first + 15)) * 5})
    assert Covariates.read([cohort], [name]).table(cohort).shape[1] == terms


def events(name, cells, event_value=None, endpoint=None):
    cohort = cohort_with({"os_months": MONTHS[: len(cells)], name: cells})
    return marks(read_endpoint(cohort, endpoint or f"os_months:{name}", event_value).event)


@pytest.mark.parametrize(
    ("name", "cells", "event_value", "expected"),
    [
        ("alive_at_last_followup", ["yes", "no"], None, "01"),
        ("relapse_free", [True, False], None, "01"),
        ("CNSR", [0, 1, 2], None, "100"),
        ("Alive (1=yes)", [0, 1], None, "10"),
        ("event (1=distant metastasis, 0=none)", [0, 1], None, "01"),
        ("relapse_free_survival", [0, 1], None, "01"),
        ("os_status", [0, 1], 0, "10"),
        ("s", ["P", "NP"], "P", "10"),
        ("s", ["Nodal recurrence", "Free from relapse", "Recurrence unknown", "ND"], "Recurrence", "10--"),
    ],
)
def test_events_are_read_the_right_way_round(name, cells, event_value, expected):
    assert events(name, cells, event_value) == expected


@pytest.mark.parametrize(
    ("name", "cells", "event_value", "endpoint", "message"),
    [
        *((name, [0, 1], None, None, "not clear") for name in ("censor_os", "disease_free", "survivor")),
        *((name, [0, 1], 0, "os", "turn it round") for name in ("os_event", "os_status")),
        ("s", ["DOD", "NED", "Died of breast cancer"], "DOD", None, "may be an event too"),
        ("s", ["Recurrence", "Possible recurrence"], "Recurrence", None, "may be an event too"),
    ],
)
def test_events_that_could_be_either_are_refused(name, cells, event_value, endpoint, message):
    with pytest.raises(ps.InputError, match=message):
        events(name, cells, event_value, endpoint)


@pytest.mark.parametrize("other", ["age_at_death_years", "relapse_to_death_months"])
def test_a_time_of_death_from_another_day_is_not_used(other):
    cohort = cohort_with({"last_followup_months": MONTHS, "dead": DEAD, other: np.where(DEAD, MONTHS + 20, np.nan)})
    assert_allclose(read_endpoint(cohort, "last_followup_months:dead").time, MONTHS / 12)


@pytest.mark.parametrize(("code", "count", "lost"), [(9999, 6, 6), (9999, 1, 1), (999, 6, 6), (999, 1, 0)])
def test_a_code_is_no_time(code, count, lost):
    cohort = cohort_with({"os_days": np.where(np.arange(40) < count, code, MONTHS * 100), "os_event": DEAD})
    assert np.isnan(read_endpoint(cohort, "os").time).sum() == lost


def test_a_heap_at_the_end_of_follow_up_is_no_code():
    cohort = cohort_with({"os_months": np.minimum(MONTHS * 4, 99), "os_event": DEAD * (MONTHS < 25)})
    assert not np.isnan(read_endpoint(cohort, "os").time).any()


def test_many_cells_of_minus_one_that_could_be_either_are_refused():
    with pytest.raises(ps.InputError, match="a value or a code"):
        cohort_with({"er": [-1, 0, 1] * 5}).where("er", 1)
