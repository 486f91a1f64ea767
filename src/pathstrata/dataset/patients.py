"""Which samples count: each patient once, in one cohort, and no normal tissue in an analysis of survival."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools
from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import find_endpoint
from pathstrata.data.samples import is_normal_tissue, patient_ids
from pathstrata.dataset.duplicates import Duplicates, duplicates_between
from pathstrata.errors import InputError
from pathstrata.outcomes.base import Outcome
from pathstrata.parallel import parallel_map

_WORLDWIDE_ID = re.compile(r"TCGA-\w\w-\w{4}|GSM\d+")


def screen_samples(
    cohorts: Sequence[Cohort], outcomes: Sequence[Sequence[Outcome]], *, for_signature: bool
) -> list[pd.DataFrame]:
    """Per cohort, each sample's `patient` and the `reason` it is left out, if any.

    A patient in several cohorts stays in the first. For a signature, samples without an outcome go too, and
    so do duplicates of an earlier cohort's. Of duplicates within a cohort that have one outcome, the first stays.
    With different outcomes they all stay, as one `patient`, so that no split parts them. `duplicates` numbers them.
    """
    tables: list[pd.DataFrame] = []
    for cohort, own in zip(cohorts, outcomes, strict=True):
        table = _screen_cohort(cohort, own, for_signature)
        kept = [(earlier, (other["reason"] == "").to_numpy()) for earlier, other in zip(cohorts, tables, strict=False)]
        copied = parallel_map(partial(_copied_from, cohort), kept) if for_signature else [False] * len(kept)
        for (earlier, rows), other, duplicates in zip(kept, tables, copied, strict=True):
            repeated = _share_patient_id(table, other[rows]) | duplicates
            table.loc[repeated & (table["reason"] == ""), "reason"] = f"patient is also in {earlier.name}"
        tables.append(table)
    return [table.assign(patient=table.pop("group")) for table in tables]


def shared_patients(cohort: Cohort, earlier: Cohort) -> Bools:
    """The samples whose patient is in the earlier cohort too, by id."""
    own, other = (patient_ids(c.clinical).to_frame("patient") for c in (cohort, earlier))
    if not own["patient"].isin(other["patient"]).any():
        return np.zeros(len(own), bool)
    return _share_patient_id(
        own.assign(evidence=_evidence(cohort)), other.assign(evidence=_evidence(earlier))
    ).to_numpy()


def exclusion_table(cohorts: Sequence[Cohort], screens: Sequence[pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (cohort.name, sample, reason)
        for cohort, screen in zip(cohorts, screens, strict=True)
        for sample, reason in screen["reason"].sort_index().items()
        if reason
    ]
    return pd.DataFrame(rows, columns=["cohort", "sample", "reason"])


def _copied_from(cohort: Cohort, earlier: tuple[Cohort, Bools]) -> Bools | bool:
    other, kept = earlier
    return bool(kept.any()) and duplicates_between(cohort.expression, other.expression, kept) >= 0


def _screen_cohort(cohort: Cohort, outcomes: Sequence[Outcome], for_signature: bool) -> pd.DataFrame:
    primary = outcomes[0]
    table = pd.DataFrame(
        {
            "patient": patient_ids(cohort.clinical),
            "reason": "",
            "unknown": ~primary.known,
            "kind": 0 if primary.IS_OF_PATIENT else primary.response,  # a patient counts once for each
            "evidence": _ages(cohort) if primary.identifier is None else primary.identifier,
        }
    )
    if "cohort" in cohort.clinical:
        table["patient"] = _apart_by_study(table, as_labels(cohort.clinical["cohort"]))
    if for_signature:
        table.loc[~np.any([outcome.known for outcome in outcomes], axis=0), "reason"] = "no outcome"
    if primary.IS_OF_PATIENT:
        table.loc[is_normal_tissue(cohort.clinical), "reason"] = "normal tissue"
    open_rows = table[table["reason"] == ""].sort_index().sort_values("unknown", kind="stable")
    table.loc[open_rows.index[open_rows.duplicated(["patient", "kind"])], "reason"] = "repeat sample of a patient"
    table["group"] = table["patient"]
    if for_signature:
        table["duplicates"] = groups = Duplicates(cohort.expression).groups
        for first in np.flatnonzero(np.bincount(groups) > 1):
            same = table["group"].isin(table["group"][groups == first])
            table.loc[same, "group"] = table["group"][same].min()
        copies = table.assign(response=primary.response, identifier=primary.identifier)[
            table["reason"] == ""
        ].sort_index()
        table.loc[copies.index[copies.duplicated(["duplicates", "response", "identifier"])], "reason"] = (
            "duplicate of a sample"
        )
    return table


def _apart_by_study(table: pd.DataFrame, dataset: "pd.Series[Any]") -> "pd.Series[Any]":
    """In a merged cohort, an id that two studies use is one patient only on the evidence needed between cohorts."""
    patients = table["patient"].copy()
    for name in sorted(dataset.dropna().unique()):
        own, earlier = (
            table[dataset == name],
            table[dataset.isin([other for other in dataset.dropna().unique() if other < name])],
        )
        clashing = own["patient"].isin(earlier["patient"]) & ~_share_patient_id(own, earlier)
        patients[own.index[clashing]] = f"{name}:" + own["patient"][clashing]
    return patients


def _evidence(cohort: Cohort) -> Any:
    with suppress(InputError):
        endpoint = find_endpoint(cohort, "os")
        return endpoint.time if endpoint else _ages(cohort)
    return np.nan


def _ages(cohort: Cohort) -> Any:
    column = cohort.find_column("age")
    return np.nan if column is None else parse_numbers(column)[0]


def _share_patient_id(table: pd.DataFrame, earlier: pd.DataFrame) -> "pd.Series[bool]":
    """Two studies may both have a patient P1. Such ids mean one person only if survival or age bears that out."""
    shared = table["patient"].isin(earlier["patient"])
    if not shared.any():
        return shared
    theirs = table["patient"].map(earlier.groupby("patient")["evidence"].first()).astype(float)
    difference = (table["evidence"] - theirs).abs().dropna()
    if len(difference) and (difference <= 0.01 * theirs[difference.index]).mean() >= 0.8:
        return shared
    return shared & table["patient"].map(lambda name: _WORLDWIDE_ID.fullmatch(name) is not None).astype(bool)
