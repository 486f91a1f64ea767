import numpy as np
import pytest
from support import SETS, subtype_tables

import pathstrata as ps
from pathstrata.dataset.duplicates import Duplicates
from pathstrata.report.subtypes.conclusions import subtype_notes
from pathstrata.report.subtypes.replication_conclusions import replication_notes

QUICK = {"null_sets": 0, "resamples": 20, "max_k": 3, "null_draws": 99}


def cohort(seed, name):
    return ps.Cohort(*subtype_tables(seed, name=name), name=name)


def severities(notes):
    return {note.code: note.severity for note in notes}


@pytest.fixture(scope="module")
def model():
    return ps.find_subtypes(cohort(0, "a"), SETS, **QUICK).model


def test_a_limit_of_the_method_is_told_from_a_fault_of_the_run():
    expression, clinical = subtype_tables(1, name="b")
    expression.iloc[:, 0] += np.random.default_rng(0).normal(0, 8, 600)
    found = severities(
        subtype_notes(ps.find_subtypes([cohort(0, "a"), ps.Cohort(expression, clinical)], SETS, **QUICK))
    )
    assert found["cohorts_aligned"] == "caveat"
    assert found["outliers_set_aside"] == found["max_k_reached"] == "serious"


def test_a_replication_tells_its_coverage_and_only_a_low_one_is_serious(model):
    expression = subtype_tables(1)[0]
    full = ps.validate_subtypes(model, ps.Cohort(expression, name="Low coverage"))
    assert severities(replication_notes(full)).items() >= {"coverage": "info", "centred_as_in_training": "info"}.items()
    half = ps.validate_subtypes(model, ps.Cohort(expression.iloc[::2] + 3))
    assert (
        severities(replication_notes(half)).items() >= {"low_coverage": "serious", "centred_on_cohort": "info"}.items()
    )


def test_the_name_of_a_cohort_does_not_change_the_methods(model):
    result = ps.validate_subtypes(model, cohort(1, "centred and scaled on"))
    assert "centred as in the training data" in result._page(result.summary).documents["methods.txt"]


def test_each_cohort_is_searched_for_duplicates_once(model, monkeypatch):
    searched, search = [], Duplicates.__init__

    def counted(self, expression):
        searched.append(expression.columns[0])
        search(self, expression)

    monkeypatch.setattr(Duplicates, "__init__", counted)
    subtype_notes(ps.find_subtypes([cohort(0, "a"), cohort(1, "b")], SETS, **QUICK))
    replication_notes(ps.validate_subtypes(model, cohort(2, "c")))
    assert sorted(searched) == ["a000", "b000", "c000"]
