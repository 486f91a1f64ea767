"""Studies whose samples were handled in batches."""

from functools import partial

import numpy as np
import pandas as pd
from design_support import Study, classes, cohort, finds_signal, outcome, tumours, with_program

NAMES = ["plate", "site", "Batch_ID", "Sequencing Center", "hospital", "flowcell", "RNA_extraction_kit", "treatment"]


def _in_batches(rng, planted, batch, confounding):
    """Each batch shifts 20 to 100% of the genes by 0.3 to 1.2 of their SD, and by `confounding` moves the outcome."""
    real, activity, count = tumours(rng, len(batch)), rng.normal(size=len(batch)), batch.max() + 1
    shifted = rng.random((len(real), 1)) < rng.uniform(0.2, 1)
    shifts = rng.uniform(0.3, 1.2) * shifted * rng.normal(size=(len(real), count))
    expression = with_program(rng, real, activity, 1.2) + real.std(axis=1).to_numpy()[:, None] * shifts[:, batch]
    risk = confounding * rng.permutation(np.linspace(-1, 1, count))[batch] + 0.8 * planted * activity
    return expression, *outcome(rng, risk)


def _study(expression, clinical, asked, given, right, **options):
    return Study(
        partial(finds_signal, cohort(expression, clinical | given), **asked),
        partial(finds_signal, cohort(expression, clinical | right), **asked, **options),
    )


def dates_of(rng, days):
    form = str(rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%b %d %Y"]))
    return (pd.Timestamp("2012-01-09") + pd.to_timedelta(days, "D")).strftime(form)


def few_batches(rng, planted):
    batch = rng.permutation(np.arange(rng.integers(80, 131)) % rng.integers(2, 6))
    data = _in_batches(rng, planted, batch, rng.uniform(0.3, 1.2))
    given = {rng.choice(NAMES): batch if rng.random() < 0.5 else np.array(list("ABCDE"))[batch]}
    return _study(*data, given, {"batch": batch}, stratify="batch")


def many_small_batches(rng, planted):
    batch = rng.permutation(np.arange(rng.integers(100, 131)) // rng.integers(4, 10))
    data = _in_batches(rng, planted, batch, rng.uniform(0.8, 2))
    dates = dates_of(rng, 9 * batch)
    given = {"run_date": dates} if rng.random() < 0.5 else {rng.choice(["chip", "Run ID", "tss"]): batch}
    return _study(*data, given, {"batch": batch}, stratify="batch")


def eras(rng, planted):
    """Every sample has a date of its own, and the laboratory changed its ways once or twice."""
    days = rng.permutation(1500)[: rng.integers(80, 131)]
    era = np.searchsorted([[rng.uniform(450, 1050)], [500, 1000]][rng.integers(2)], days)
    dates = dates_of(rng, days)
    data = _in_batches(rng, planted, era, rng.uniform(0.3, 1.2))
    return _study(
        *data, {rng.choice(["ScanDate", "hybridised", "date of surgery"]): dates}, {"batch": era}, stratify="batch"
    )


def harmless_columns(rng, planted):
    """One batch shifts expression alone, another goes with the class alone, and biology nearly restates the class."""
    batch = rng.permutation(np.arange(rng.integers(80, 131)) % rng.integers(2, 9))
    real, activity = tumours(rng, len(batch)), rng.normal(size=len(batch))
    shifts = 0.4 * real.std(axis=1).to_numpy()[:, None] * rng.normal(size=(len(real), batch.max() + 1))
    clinical = classes(rng, 1.5 * planted * activity)
    member = clinical["response"] == "yes"
    given = {
        rng.choice(NAMES[:3]): batch,
        rng.choice(NAMES[3:]): np.where(member ^ (rng.random(len(batch)) < 0.25), "A", "B"),
        "marker_ihc": np.where(member ^ (rng.random(len(batch)) < 0.05), "positive", "negative"),
    }
    expression = with_program(rng, real, activity, 1.2) + shifts[:, batch]
    return _study(expression, clinical, {"class_": "response=yes"}, given, {})


DESIGNS = {
    "Batches, 2 to 5, that go with the outcome": few_batches,
    "Batches, many and small, that go with the outcome": many_small_batches,
    "Batches that only the dates show": eras,
    "Batches that are harmless, and a column that restates the class": harmless_columns,
}
