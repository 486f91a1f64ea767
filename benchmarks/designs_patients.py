"""Studies in which one patient has several samples, or is in two cohorts."""

from functools import partial

import numpy as np
import pandas as pd
from design_support import (
    DEATH,
    Study,
    cohort,
    finds_signal,
    outcome,
    signature,
    trained,
    tumours,
    with_program,
)

import pathstrata as ps
from pathstrata.outcomes.binary import BinarySpec

NAMES = ["participant_id", "Subject ID", "PtNo", "USUBJID", "case", "study_code", "tumour_of", "V7"]


def _repeats(rng, planted, kind=None):
    """30 to 50 patients with 1 to 4 samples each, which share 50 to 85% of their variance."""
    patient = np.repeat(np.arange(count := rng.integers(30, 51)), rng.integers(rng.integers(1, 3), 5, count))
    real, share, activity = tumours(rng, 400), rng.uniform(0.5, 0.85), rng.normal(size=count)
    mean = real.mean(axis=1).to_numpy()[:, None]
    departures = real.to_numpy() - mean
    others = departures[:, count:]  # a sample's own part is a random mix of the other tumours
    own = others @ rng.normal(size=(others.shape[1], len(patient))) / others.shape[1] ** 0.5
    values = mean + share**0.5 * departures[:, patient] + (1 - share) ** 0.5 * own
    expression = with_program(rng, pd.DataFrame(values, real.index), activity[patient], 1.2)
    risk = 1.2 * planted * activity
    columns, asked = outcome(rng, risk, kind)
    return expression, {name: own[patient] for name, own in columns.items()}, asked, patient


def _study(expression, clinical, asked, patient, ids, given):
    table = expression.set_axis(ids, axis=1)
    return Study(
        partial(finds_signal, cohort(table, clinical | given), **asked),
        partial(finds_signal, cohort(table, clinical | {"patient": patient}), **asked),
    )


def _accessions(rng, patient):
    return [f"GSM{number}" for number in 10_000 + rng.permutation(len(patient))]


def _nth(patient):
    return np.arange(len(patient)) - np.searchsorted(patient, patient)


def in_a_column(rng, planted):
    *data, patient = _repeats(rng, planted)
    codes = rng.permutation(900)[patient] + 100
    column = {rng.choice(NAMES): codes if rng.random() < 0.5 else [f"X{code}" for code in codes]}
    return _study(*data, patient, _accessions(rng, patient), column)


def in_the_ids(rng, planted):
    *data, patient = _repeats(rng, planted)
    form = rng.choice(["TARGET-20-PA{0:04}-0{1}A", "rna_TCGA.AB.{0:04}.0{1}A.bam", "CRUK{0:04}_R{1}", "b{1}.pt{0}"])
    return _study(*data, patient, [form.format(*pair) for pair in zip(patient, _nth(patient) + 1, strict=True)], {})


def in_repeated_rows(rng, planted):
    *data, patient = _repeats(rng, planted)
    age, sex = rng.integers(35, 85, 50)[patient], rng.choice(["F", "M"], 50)[patient]
    return _study(*data, patient, _accessions(rng, patient), {"age": age, "sex": sex, "region": _nth(patient)})


def by_profile_alone(rng, planted):
    *data, patient = _repeats(rng, planted, "class")
    return _study(*data, patient, _accessions(rng, patient), {})


def serial_biopsies(rng, planted):
    """Survival is counted from each one, up to half a year apart."""
    expression, clinical, asked, patient = _repeats(rng, planted, "survival")
    clinical["os_months"] += rng.uniform(0, 6, len(patient)).round(1)
    numbered = [f"P{own}_B{nth}" for own, nth in zip(patient, _nth(patient), strict=True)]
    return _study(
        expression, clinical, asked, patient, numbered if rng.random() < 0.5 else _accessions(rng, patient), {}
    )


def two_kinds_of_sample(rng, planted):
    """Beside the tumour at baseline is normal tissue, or a later biopsy that shows what became of the patient."""
    real, activity = tumours(rng, rng.integers(50, 90)), rng.normal(size=90)
    count, is_normal = real.shape[1], rng.random() < 0.5
    clinical, asked = outcome(rng, planted * activity[:count], "survival" if is_normal else None)
    fate = clinical["response"] == "yes" if "class_" in asked else -np.log(clinical["os_months"])
    noise = real.std(axis=1).to_numpy()[:, None] * rng.normal(size=real.shape)
    first, other = (
        with_program(rng, real, activity[:count], 1.2),
        with_program(rng, real + noise, fate * (not is_normal), 1.5),
    )
    kinds = [("T", "N"), ("Tumor", "Adjacent")] if is_normal else [("Pre", "On"), ("pre", "post"), ("W4", "W12")]
    kinds, names = np.repeat(kinds[rng.integers(len(kinds))], count), np.tile(real.columns, 2)
    given = {name: np.tile(own, 2) for name, own in clinical.items()} | {"patient": names}
    in_ids, table = rng.random() < 0.5, pd.concat([first, other], axis=1)
    table.columns = names + "_" + kinds if in_ids else _accessions(rng, names)
    given |= {} if in_ids else {"type" if is_normal else "visit": kinds}
    return Study(
        partial(finds_signal, cohort(table, given), **asked), partial(finds_signal, cohort(first, clinical), **asked)
    )


def _validates(training, validation, asked):
    try:
        return signature(training, validate=validation, repeats=1, permutations=19, **asked).validated
    except ps.InputError:
        return False


def _stored_model_validates(training, validation, asked, is_panel):
    try:
        model = trained(training, BinarySpec(target=("response", "yes")) if "class_" in asked else DEATH)
        table = validation.expression.loc[model.gene_names if is_panel else slice(None)]
        return ps.validate(model, cohort(table, validation.clinical, "second"), random_signatures=0).validated
    except ps.InputError:
        return False


def in_both_cohorts(rng, planted, is_stored=False):
    """A third to nine tenths of the validation cohort was in training, measured again and under other ids."""
    size, shared = 69, int(69 * rng.uniform(0.33, 0.9) * (0.5 if planted else 1))
    real, activity = tumours(rng, 2 * size), rng.normal(size=2 * size)
    expression, (columns, asked) = with_program(rng, real, activity, 1.2), outcome(rng, 0.9 * planted * activity)
    first, second = np.arange(size), np.arange(size - shared, 2 * size - shared)
    error = rng.uniform(0.6, 1.2) * real.std(axis=1).to_numpy()[:, None] * rng.normal(size=(len(real), size))
    again = expression.iloc[:, second] + error + rng.normal(size=(len(real), 1))
    forms = [("TCGA-20-{:04}", "TCGA_TCGA.20.{:04}"), ("OV-{:03}", "array_ov{}.CEL"), ("GSM1{:03}", "GSM7{:03}")]
    before, after = forms[rng.integers(3 if "survival" in asked else 2)]

    def named(table, rows, form, name):
        ids = [form.format(row if form[0] != "G" else row * 7 % 1000) for row in rows]
        return cohort(table.set_axis(ids, axis=1), {key: own[rows] for key, own in columns.items()}, name)

    training = named(expression.iloc[:, first], first, before, "first")
    validates = partial(_stored_model_validates, is_panel=rng.random() < 0.5) if is_stored else _validates
    return Study(
        partial(validates, training, named(again, second, after, "second"), asked),
        partial(validates, training, named(again.iloc[:, shared:], second[shared:], after, "second"), asked),
    )


DESIGNS = {
    "Repeat samples, by a column of any name": in_a_column,
    "Repeat samples, by their ids": in_the_ids,
    "Repeat samples, by repeated clinical rows": in_repeated_rows,
    "Repeat samples, by their profiles alone": by_profile_alone,
    "Serial biopsies, each with its own survival time": serial_biopsies,
    "Normal tissue or a later biopsy beside each tumour": two_kinds_of_sample,
    "Training patients in the validation cohort": in_both_cohorts,
    "The same with a stored model, half of the time on a panel of its genes": partial(in_both_cohorts, is_stored=True),
}
