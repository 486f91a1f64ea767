"""Which samples count: each patient once, in one cohort, and no normal tissue in an analysis of survival."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import empty_rows
from pathstrata.data.cells import parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.outcomes import Classes, Endpoint, Outcome
from pathstrata.data.samples import is_normal_tissue, patient_ids
from pathstrata.preprocess.quality import find_twins

_WORLDWIDE_ID = re.compile(r"TCGA-\w\w-\w{4}|GSM\d+")


def screen_samples(
    cohorts: Sequence[Cohort], outcomes: Sequence[Sequence[Outcome]], *, for_signature: bool
) -> list[pd.DataFrame]:
    """Per cohort, each sample's `patient` and the `reason` it is left out, if any.

    A patient in several cohorts stays in the first. For a signature, samples without an outcome go too, and
    nearly identical profiles count as one patient.
    """
    tables: list[pd.DataFrame] = []
    for cohort, own in zip(cohorts, outcomes, strict=True):
        table = _screen_cohort(cohort, own, for_signature)
        for earlier, other in zip(cohorts, tables, strict=False):
            kept = other[other["reason"] == ""]
            repeated = _share_patient_id(table, kept)
            if for_signature and len(kept):
                repeated |= find_twins(cohort.expression, earlier.expression[kept.index]) >= 0
            table.loc[repeated & (table["reason"] == ""), "reason"] = f"patient is also in {earlier.name}"
        tables.append(table)
    return tables


def exclusion_table(cohorts: Sequence[Cohort], screens: Sequence[pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (cohort.name, sample, reason)
        for cohort, screen in zip(cohorts, screens, strict=True)
        for sample, reason in screen["reason"].sort_index().items()
        if reason
    ]
    return pd.DataFrame(rows, columns=["cohort", "sample", "reason"])


def _screen_cohort(cohort: Cohort, outcomes: Sequence[Outcome], for_signature: bool) -> pd.DataFrame:
    primary = outcomes[0]
    patients = patient_ids(cohort.clinical)
    if for_signature:
        for sample, twin in enumerate(find_twins(cohort.expression)):
            if twin >= 0:
                pair = [patients.iloc[sample], patients.iloc[twin]]
                patients = patients.mask(patients.isin(pair), min(pair))
    table = pd.DataFrame(
        {
            "patient": patients,
            "reason": "",
            "unknown": np.isnan(primary.positive),
            # A tumour and its patient's normal tissue are both wanted when the question is which is which.
            "kind": primary.positive if isinstance(primary, Classes) else 0,
            "evidence": primary.time if isinstance(primary, Endpoint) else _ages(cohort),
        }
    )
    if for_signature:
        table.loc[empty_rows(np.column_stack([outcome.positive for outcome in outcomes])), "reason"] = "no outcome"
    if isinstance(primary, Endpoint):
        table.loc[is_normal_tissue(cohort.clinical), "reason"] = "normal tissue"
    open_rows = table[table["reason"] == ""].sort_index().sort_values("unknown", kind="stable")
    table.loc[open_rows.index[open_rows.duplicated(["patient", "kind"])], "reason"] = "repeat sample of a patient"
    return table


def _ages(cohort: Cohort) -> Any:
    column = cohort.find_column("age")
    return np.nan if column is None else parse_numbers(column)[0]


def _share_patient_id(table: pd.DataFrame, earlier: pd.DataFrame) -> "pd.Series[bool]":
    """Two studies may both have a patient P1. Such ids mean one person only if survival or age bears that out."""
    shared = table["patient"].isin(earlier["patient"])
    theirs = table["patient"].map(earlier.groupby("patient")["evidence"].first()).astype(float)
    difference = (table["evidence"] - theirs).abs().dropna()
    if len(difference) and (difference <= 0.01 * theirs[difference.index]).mean() >= 0.8:
        return shared
    return shared & table["patient"].map(lambda name: _WORLDWIDE_ID.fullmatch(name) is not None).astype(bool)
