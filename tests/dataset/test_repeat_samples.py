"""Patients are found however a study shows them, and in whichever cohorts."""

import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, outcome_tables, quick_signature, real_data

import pathstrata as ps

PATIENT, REGION = np.repeat(np.arange(30), 3), np.tile(np.arange(3), 30)
OWN, CLINICAL = outcome_tables(0, 30, effect=0)
MODEL = ps.SignatureModel(name="planted", genes=[{"gene": gene, "weight": 1} for gene in SETS["set00"]])
PLAIN_IDS = [f"a{number}" for number in np.random.default_rng(0).permutation(90)]


def regions(columns, ids=PLAIN_IDS, **further):
    expression = 0.5 * (OWN.to_numpy()[:, PATIENT] + noise(1, 90).set_axis(ids, axis=1))
    return ps.Cohort(expression, CLINICAL[columns].iloc[PATIENT].set_axis(ids).assign(**further))


def patients(cohort):
    return ps.inspect(cohort, SETS).cohorts[0]["patients"]


def ids(form):
    return [form.format(*pair) for pair in zip(PATIENT, REGION + 1, strict=True)]


@pytest.mark.parametrize(
    "given",
    [
        {"columns": ["group"], "Participant_No": PATIENT},
        {"columns": ["group"], "tumour_of": [f"x{number}" for number in PATIENT]},
        {"columns": ["os_months", "os_event"], "V7": PATIENT, "region": REGION},
        {"columns": ["os_months", "os_event"]},
        {"columns": ["group", "age", "stage"], "region": REGION},
        {"columns": ["group"], "ids": ids("CRUK{:04}_R{}")},
        {"columns": [], "ids": ids("r{1}.pt{0}")},
        {"columns": [], "ids": ids("rna_TCGA.AB.{:04}.0{}A.bam")},
    ],
)
def test_patients_are_found_from_content(given):
    assert patients(regions(**given)) == 30


def test_small_groups_of_different_people_are_not_patients():
    rng = np.random.default_rng(0)
    assert patients(regions([], slide=PATIENT, group=np.array(["a", "b"])[PATIENT % 2])) == 90
    assert patients(regions([], V7=PATIENT, age=rng.integers(40, 80, 90))) == 90
    expression, clinical = outcome_tables(1, 90)  # ties in age, and a column that only restates the class
    assert patients(ps.Cohort(expression, clinical.assign(group=PATIENT % 2, code=PATIENT))) == 90


def test_rows_that_are_equal_for_being_empty_are_not_one_patient():
    cohort = regions(["os_months", "os_event", "group"])
    clinical = cohort.clinical.mask(pd.Series(PATIENT == 0, cohort.samples), axis=0).fillna({"group": "normal"})
    assert patients(cohort.with_clinical(clinical)) == 29 + 3


def test_a_column_of_patients_is_believed_but_sites_may_number_their_own():
    assert patients(regions(["os_months", "os_event"], patient=PLAIN_IDS)) == 90
    expression, clinical = outcome_tables(1, 60)
    assert patients(ps.Cohort(expression, clinical.assign(site=np.arange(60) // 30, patient=np.arange(60) % 30))) == 60


def test_few_patients_with_many_samples_are_found_and_an_id_for_unknown_is_no_patient():
    patient, names = np.arange(90) % 9, [f"P{number % 9}_R{number}" for number in range(90)]
    assert patients(ps.Cohort(noise(1, 90).set_axis(names, axis=1), CLINICAL.iloc[patient].set_axis(names))) == 9
    expression, clinical = outcome_tables(1, 60)
    assert patients(ps.Cohort(expression, clinical.assign(patient_id=["anonymous"] * 20 + list(range(40))))) == 60
    assert patients(ps.Cohort(expression, clinical.assign(patient_no=np.arange(60) % 30))) == 60


def test_cohorts_that_are_both_numbered_by_survival_share_nobody():
    def numbered(seed):
        expression, clinical = outcome_tables(seed, 200)
        return ps.Cohort(expression, clinical.round().sort_values("os_months").set_axis(expression.columns))

    assert "shared_samples" not in [each.check for each in ps.inspect([numbered(1), numbered(2)], SETS).findings]


def test_of_a_patients_samples_that_at_diagnosis_counts():
    names = [f"TARGET-20-PA{patient:04}-{code}A" for patient in range(30) for code in ("04", "09")]
    by_patient = CLINICAL.set_axis([name[:16] for name in names[::2]])
    result = ps.validate(MODEL, ps.Cohort(noise(0, 60).set_axis(names, axis=1), by_patient), survival="os")
    assert result.dataset.exclusions["sample"].tolist() == names[::2]


def test_look_alikes_stay_in_one_fold_and_are_no_signal():
    result = quick_signature(regions(["group"]), class_="group=case")
    scores = result.held_out.evaluations[0].predictions
    patient = scores["sample"].map(dict(zip(PLAIN_IDS, PATIENT, strict=True)))
    assert (len(scores), result.signal, scores.groupby(patient)["fold"].nunique().max()) == (90, False, 1)
    assert result.held_out.shuffled.null.std() > 0.1  # as for 30 patients, not for 90


def test_subtypes_set_aside_the_repeats_that_content_shows():
    result = ps.find_subtypes(regions(["age", "stage"]), SETS, k=2, resamples=20, null_sets=0, null_draws=99)
    assert (result.assignments["flag"] == "repeat of a patient").sum() == 60


@pytest.mark.parametrize(
    ("first", "second", "columns", "are_alike"),
    [
        ("TCGA-20-{:04}", "TCGA_TCGA.20.{:04}", [], False),
        ("OV-{:03}", "array_ov{}.CEL", [], True),
        ("a{}", "{}7b", ["os_months", "os_event"], True),
        ("a{}", "{}7b", ["os_months", "os_event", "age"], False),
    ],
)
def test_a_patient_in_two_cohorts_is_found(first, second, columns, are_alike):
    expression, clinical = outcome_tables(2, 100)
    again = expression + noise(3, 100) if are_alike else noise(3, 100)

    def part(table, rows, form):
        names = list(map(form.format, rows))
        return ps.Cohort(table.iloc[:, rows].set_axis(names, axis=1), clinical[columns].iloc[rows].set_axis(names))

    findings = ps.inspect([part(expression, range(60), first), part(again, range(30, 100), second)], SETS).findings
    [shared] = [set(each.samples) for each in findings if each.check == "shared_samples"]
    assert shared >= set(map(second.format, range(30, 60)))
    assert len(shared) <= 32


def test_a_stored_model_knows_its_patients_on_another_platform_and_by_another_sample(tmp_path):
    expression, clinical = outcome_tables(2, 100)
    barcodes = [f"TCGA-20-{number:04}" for number in range(100)]
    training = ps.Cohort(expression.set_axis(barcodes, axis=1).iloc[:, :60], clinical.set_axis(barcodes))
    quick_signature(training, survival="os").model.save(tmp_path / "model.json")
    assert "TCGA" not in (tmp_path / "model.json").read_text()
    names = [f"TCGA_{barcode.replace('-', '.')}" for barcode in barcodes]
    other = ps.Cohort(noise(3, 100).set_axis(names, axis=1), clinical.set_axis(names))
    assert ps.validate(tmp_path / "model.json", other, random_signatures=0).pooled["samples"] == 40

    whole = regions(["os_months", "os_event"])
    model = quick_signature(whole, survival="os").model
    assert set(ps.validate(model, whole, random_signatures=0).performance["role"]) == {"training"}


def test_the_lymphoma_series_share_their_patients():
    lenz, rosenwald = (ps.read_cohort(real_data("cohorts", name)) for name in ("dlbcl_lenz2008", "dlbcl_rosenwald2002"))
    [shared] = [each for each in ps.inspect([rosenwald, lenz], "hallmark").findings if each.check == "shared_samples"]
    treatment = pd.Series(lenz.clinical.loc[list(shared.samples), "treatment"]).value_counts()
    assert treatment["CHOP"] > 100 > 5 * treatment.get("R-CHOP", 0)


def analysed(cohort):
    result = ps.validate(MODEL, cohort, survival="os", random_signatures=0)
    return result.dataset.cohorts[0].samples, result


@pytest.mark.parametrize(
    "kinds",
    [
        ("T", "N", "N2"),
        ("tumour", "adjacent", "PBMC"),
        ("Pre", "On", "EOT"),
        ("W4", "W12", "W20"),
        ("preNAC", "PostChemo", "PDX tumor"),
    ],
)
@pytest.mark.parametrize("in_ids", [True, False])
def test_the_tumour_at_baseline_stands_for_its_patient(kinds, in_ids):
    kind = np.array(kinds)[REGION]
    names = pd.Index([f"P{p}_{own}" for p, own in zip(PATIENT, kind, strict=True)] if in_ids else PLAIN_IDS)
    cohort = regions(["os_months", "os_event"], names, patient=PATIENT, **({} if in_ids else {"visit": kind}))
    assert set(analysed(cohort)[0]) == set(names[REGION == 0])


def test_one_kind_of_sample_is_taken_of_everyone_and_is_named():
    kind = np.array(["epithelium", "stroma", "whole"])[REGION]
    samples, result = analysed(regions(["os_months", "os_event"], patient=PATIENT, compartment=kind))
    (kept,) = set(kind[np.isin(PLAIN_IDS, samples)])
    assert any(f"compartment = {kept}" in note for note in result.notes)


def test_letters_in_codes_and_answers_are_not_tissues():
    names = [f"A{number // 6:02}{'KLMNRT'[number % 6]}" for number in range(90)]
    expression, clinical = outcome_tables(1, 90)
    clinical = clinical.assign(cause=np.where(REGION, "Non-tumor", "Tumor"), pam50=np.where(REGION, "LumA", "Normal"))
    assert len(analysed(ps.Cohort(expression.set_axis(names, axis=1), clinical.set_axis(names)))[0]) == 90


@pytest.mark.parametrize("names", [ids("P{}_B{}"), PLAIN_IDS], ids=["numbered", "unrelated ids"])
def test_biopsies_with_their_own_survival_times_are_not_independent(names):
    cohort = regions(["os_months", "os_event"], names)
    cohort = cohort.with_clinical(cohort.clinical.assign(os_months=cohort.clinical["os_months"] + REGION))
    assert analysed(cohort)[1].dataset.patients.nunique() == 30
    found = ps.find_subtypes(cohort, SETS, survival="os", null_sets=0, resamples=20, compact_repeats=1)
    assert len(found.assignments) == 30


def test_patients_who_share_only_a_batch_and_the_end_of_follow_up_all_stay():
    time = outcome_tables(1, 90, effect=0)[1]["os_months"].to_numpy()
    cohort = regions([], os_months=np.minimum(time, 12), os_event=1 * (time < 12))
    assert (
        len(ps.find_subtypes(cohort, SETS, survival="os", null_sets=0, resamples=20, compact_repeats=1).assignments)
        == 90
    )


def test_ids_that_name_a_tumour_type_are_not_patients_for_agreeing_on_an_age_group():
    kind, names = np.arange(90) // 15, [f"{'ABCDEF'[number // 15]}X-{number}" for number in range(90)]
    expression = noise(1, 90).set_axis(names, axis=1) + np.random.default_rng(0).normal(size=(600, 6))[:, kind]
    assert patients(ps.Cohort(expression, pd.DataFrame({"age": 5 + 10 * (kind % 2)}, names))) == 90
