import pytest
from support import SETS, outcome_cohort, outcome_tables, quick_signature, subtype_tables

import pathstrata as ps

QUICK = {"resamples": 20, "null_draws": 99, "max_k": 4, "null_sets": 0}


def grade(result):
    return result.conclusion[1].removeprefix("Strength of evidence: ").partition(".")[0]


@pytest.fixture(scope="module")
def signature():
    return quick_signature(outcome_cohort(0), survival="os", permutations=199)


def test_only_enough_independent_patients_make_a_signature_strong(signature):
    def validated(*args, **options):
        return ps.validate(signature.model, outcome_cohort(*args, **options), random_signatures=0)

    assert grade(signature) == "moderate"
    assert grade(validated(1, 200)) == "strong"
    assert grade(small := validated(1, 60)) == "moderate"
    assert f"only {small.pooled['events']} events" in small.conclusion[1]
    assert grade(validated(1, effect=0)) == "none"


def test_a_failed_validation_is_in_the_headline():
    result = quick_signature(outcome_cohort(0), survival="os", validate=outcome_cohort(1, effect=0, name="other"))
    assert result.signal
    assert result.conclusion[0].endswith("but is not confirmed in other.")
    assert grade(result) == "weak"


def test_a_model_without_a_record_of_its_training_is_not_taken_to_be_independent(signature, tmp_path):
    def caveats(model):
        result = ps.validate(model, outcome_cohort(1), survival="os", random_signatures=0)
        return " ".join(result.notes)

    signature.model.weights.to_csv(tmp_path / "weights.csv", index_label="gene")
    assert "does not record its training" in caveats(tmp_path / "weights.csv")
    assert "does not record its training" not in caveats(signature.model)


def test_noise_gives_no_evidence():
    assert grade(quick_signature(outcome_cohort(0, effect=0), survival="os")) == "none"
    assert grade(ps.find_subtypes(outcome_cohort(0), SETS, **QUICK)) == "none"


def test_subtypes_are_graded_by_their_test_their_design_and_their_replication():
    expression, clinical = subtype_tables(0)
    cohort = ps.Cohort(expression, clinical)
    found = ps.find_subtypes(cohort, SETS, **QUICK)
    assert grade(found) == "moderate"
    assert grade(ps.validate(found.model, ps.Cohort(*subtype_tables(1)))) == "strong"
    assert grade(ps.find_subtypes(cohort, SETS, k=7, **QUICK)) == "none"
    assert grade(ps.find_subtypes(cohort, SETS, k=3, preset="paper")) == "not tested"
    treated = ps.Cohort(expression, clinical.rename(columns={"group": "treatment"}))
    by_era = ps.find_subtypes(treated, SETS, batch="none", **QUICK)
    assert grade(by_era) == "weak"
    assert "batch effect" in by_era.conclusion[0]


@pytest.mark.parametrize("name", ["LowGradeGlioma", "Low coverage", "pooled"])
def test_the_name_of_a_cohort_makes_no_caveat(signature, name):
    def run(first):
        cohorts = [outcome_cohort(1).annotated(name=first), outcome_cohort(2, name="second")]
        return ps.validate(signature.model, cohorts, random_signatures=0)

    named, plain = run(name), run("first")
    assert [(note.code, note.severity) for note in named.notes] == [(note.code, note.severity) for note in plain.notes]
    assert ("coverage", "info") in [(note.code, note.severity) for note in named.notes]
    assert named.performance["samples"].tolist() == [120, 120, 240]


def test_low_coverage_is_a_serious_note_of_the_summary(signature):
    expression, clinical = outcome_tables(1)
    cohort = ps.Cohort(expression.drop(signature.model.weights.index[::2]), clinical)
    notes = ps.validate(signature.model, cohort, random_signatures=0).summary["notes"]
    assert [note["severity"] for note in notes if note["code"] == "low_coverage"] == ["serious"]
