"""The real cohorts that signatures are judged on, and the splits that every method gets."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pathstrata as ps

CLASSES = {
    "BCR/ABL": ("molecular", "BCR/ABL", ["all_chiaretti2004"]),
    "ER status": ("er_ihc", "1", ["breast_sotiriou2003"]),
    "CMS2": ("cms", "CMS2", ["crc_tcga_cms"]),
    "Ewing sarcoma": ("subtype", "EWS", ["srbct_khan2001"]),
    "adenocarcinoma": ("histology", "adenocarcinoma", ["lung_garber_stanford", "lung_gse29016_first25"]),
}
# These played no part in choosing the defaults.
UNSEEN = {"Ewing sarcoma", "adenocarcinoma"}
FOLDS, REPEATS = 5, 3
DATA = Path(os.environ["PATHSTRATA_TEST_DATA"])


@dataclass(frozen=True)
class Split:
    """Every cohort has the clinical columns `time` and `event`; for a class, members have the event at time 0."""

    task: str
    repeat: int
    training: list
    held_out: ps.Cohort


def read(name):
    return ps.demo_cohort() if name == "demo" else ps.read_cohort(DATA / "cohorts" / name)


def with_outcome(cohort, time, event):
    known = (time.notna() & event.notna()).to_numpy()
    clinical = time.to_frame("time").assign(event=event)
    return ps.Cohort(cohort.expression, clinical, name=cohort.name, scale="log", keep_symbols=True).subset(known)


def survival_cohort(name, endpoint):
    cohort = read(name)
    time = cohort.clinical.filter(regex=f"^{endpoint}_(days|months|years)$").iloc[:, 0]
    per_year = {"days": 365.25, "months": 12, "years": 1}[time.name.split("_")[1]]
    return with_outcome(cohort, time / per_year, cohort.clinical[f"{endpoint}_event"])


def class_cohort(column, value, name):
    cohort = read(name)
    labels = cohort.clinical[column]
    member = labels.astype(str).str.removesuffix(".0").eq(value).astype(float).where(labels.notna())
    return with_outcome(cohort, 1 - member, member)


def splits_of(task, cohorts):
    if len(cohorts) > 1:
        return [Split(task, 0, [other for other in cohorts if other is not held], held) for held in cohorts]
    (cohort,) = cohorts
    rng = np.random.default_rng(2027)
    splits = []
    for repeat in range(REPEATS):
        fold = np.argsort(np.lexsort((rng.random(len(cohort.samples)), cohort.clinical["event"]))) % FOLDS
        splits += [Split(task, repeat, [cohort.subset(fold != n)], cohort.subset(fold == n)) for n in range(FOLDS)]
    return splits


def all_splits():
    tasks = {task: [class_cohort(*label, name) for name in names] for task, (*label, names) in CLASSES.items()}
    return [split for task, cohorts in tasks.items() for split in splits_of(task, cohorts)]
