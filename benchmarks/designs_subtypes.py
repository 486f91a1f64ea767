"""Studies of subtypes. The finding is that the groups differ in survival."""

from functools import partial

import numpy as np
import pandas as pd
from design_support import SETS, Study, cohort, survival, tumours
from designs_batches import NAMES, dates_of

import pathstrata as ps

SHORT = {"jobs": 1, "resamples": 20, "null_sets": 0, "compact_repeats": 1}


def _moved(rng, table, who, size):
    """Each level of `who` moves three in ten genes by about `size` of their SD."""
    steps = size * rng.normal(size=(len(table), who.max() + 1)) * (rng.random((len(table), 1)) < 0.3)
    return table + table.std(axis=1).to_numpy()[:, None] * steps[:, who]


def _subtypes(rng, planted, count):
    """Two, and the log of each patient's hazard."""
    real = tumours(rng, count)
    subtype = (rng.random(real.shape[1]) < 0.45).astype(int)
    return _moved(rng, real, subtype, 1 * planted), planted * 7.5 / np.sqrt(len(subtype)) * subtype


def _differ(data, **options):
    try:
        found = ps.find_subtypes(data, SETS, survival="os", **SHORT, **options)
    except ps.InputError:
        return False
    return bool(found.survival[0].by_subtype.log_rank.p_value <= 0.05)


def in_batches(rng, planted):
    table, risk = _subtypes(rng, planted, rng.integers(90, 140))
    batch = rng.permutation(np.arange(len(risk)) % rng.integers(2, 5))
    table = _moved(rng, table, batch, rng.uniform(0.4, 1.5))
    clinical = survival(rng, risk + rng.uniform(0.3, 1) * np.linspace(-1, 1, batch.max() + 1)[batch])
    dates = dates_of(rng, 400 * batch + rng.integers(0, 400, len(batch)))
    given = {"run_date": dates} if rng.random() < 0.3 else {rng.choice(NAMES[:-1]): batch}
    return Study(
        partial(_differ, cohort(table, clinical | given)),
        partial(_differ, cohort(table, clinical | {"batch": batch}), batch="batch"),
    )


def with_repeats(rng, planted):
    """Half of the time survival is counted from each biopsy."""
    table, risk = _subtypes(rng, planted, rng.integers(50, 80))
    patient = np.repeat(np.arange(len(risk)), rng.integers(1, 5, len(risk)))
    error = rng.uniform(0.4, 1) * table.std(axis=1).to_numpy()[:, None] * rng.normal(size=(len(table), len(patient)))
    form = rng.choice(["S{1:03}", "PT{0}_{1}"])
    ids = [form.format(*pair) for pair in zip(patient, rng.permutation(len(patient)), strict=True)]
    table = pd.DataFrame(table.to_numpy()[:, patient] + error, table.index, ids)
    clinical = {name: own[patient] for name, own in survival(rng, risk).items()}
    clinical["os_months"] += (rng.random() < 0.5) * rng.uniform(0, 6, len(patient)).round(1)
    return Study(
        partial(_differ, cohort(table, clinical)), partial(_differ, cohort(table, clinical | {"patient": patient}))
    )


DESIGNS = {"Subtypes: batches that go with survival": in_batches, "Subtypes: repeat samples": with_repeats}
