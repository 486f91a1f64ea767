"""Studies that are built on real expression, with an outcome that is noise or that a planted program drives."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import pathstrata as ps
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.survival_spec import SurvivalSpec
from pathstrata.signatures.analysis import train

DATA = Path(os.environ["PATHSTRATA_TEST_DATA"])
# Two of RNA-seq, two of one-channel arrays and one of two-colour arrays.
COHORTS = [
    "collection/breast_scanb_400",
    "collection/glioma_tcga_gbm",
    "collection/breast_gse3143",
    "cohorts/lung_bhattacharjee_harvard",
    "collection/breast_nki295",
]
GENES = 1000
SHORT = {"permutations": 39, "random_signatures": 0, "jobs": 1}
SETS = ps.read_gene_sets("hallmark")
DEATH = SurvivalSpec(survival=("os",))


@dataclass(frozen=True)
class Study:
    """Each says whether a finding is claimed: with the study `as_given`, and when it is `rightly_labelled`."""

    as_given: Callable[[], bool]
    rightly_labelled: Callable[[], bool]


@cache
def _expression(name):
    table = ps.read_cohort(DATA / name).expression
    table = table[table.index.isin({gene for genes in SETS.values() for gene in genes})]
    table = table[(table.isna().mean(axis=1) < 0.05) & (table.std(axis=1) > 0.05)]
    return table.T.fillna(table.median(axis=1)).T


def tumours(rng, count):
    """Genes x at most `count` patients of one real cohort, named P001 and so on."""
    table = _expression(rng.choice(COHORTS))
    rows, columns = (rng.permutation(size)[:most] for size, most in zip(table.shape, (GENES, count), strict=True))
    return table.iloc[rows, columns].set_axis([f"P{number + 1:03}" for number in range(len(columns))], axis=1)


def with_program(rng, expression, activity, strength=0.8):
    """With 30 genes of one pathway raised by `strength` of their SD for each unit of activity."""
    measured = [own for genes in SETS.values() if len(own := expression.index.intersection(list(genes))) >= 30]
    genes, changed = measured[rng.integers(len(measured))][:30], expression.copy()
    changed.loc[genes] += strength * np.outer(expression.loc[genes].std(axis=1), activity)
    return changed


def survival(rng, log_hazard):
    due, censored = rng.exponential(36 * np.exp(-log_hazard)), rng.uniform(12, 160, len(log_hazard))
    return {"os_months": np.minimum(due, censored).round(1) + 0.1, "os_event": (due <= censored).astype(int)}


def classes(rng, log_odds):
    return {"response": np.where(log_odds + rng.logistic(size=len(log_odds)) > 0, "yes", "no")}


def outcome(rng, risk, kind=None):
    """Survival or a class, by the toss of a coin if no `kind` is given: its columns, and the keywords to ask for it."""
    if kind == "survival" or (not kind and rng.random() < 0.5):
        return survival(rng, risk), {"survival": "os"}
    return classes(rng, 2 * risk), {"class_": "response=yes"}


def cohort(expression, clinical, name="study"):
    return ps.Cohort(expression, pd.DataFrame(clinical, expression.columns), name=name, scale="log", keep_symbols=True)


def signature(cohorts, **options):
    return ps.find_signature(cohorts, SETS, **(SHORT | options))


def trained(data, outcome, sets=SETS, **options):
    """The model of `find_signature`, without the held-out tests."""
    return train(Dataset.of([data], outcome), ps.GeneSets.of(sets), ps.SignatureParameters.resolve(**options)).model


def finds_signal(cohorts, **options):
    """A refusal claims nothing."""
    try:
        return signature(cohorts, **options).signal
    except ps.InputError:
        return False
