"""Several clinical tables as one, such as cBioPortal's for samples and for patients."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels
from pathstrata.data.samples import PATIENT_COLUMNS, patient_ids, plain_name, rows_by_id
from pathstrata.errors import InputError, listing


def join_clinical(tables: Mapping[Path, pd.DataFrame], samples: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """A row per sample from tables by file, and notes on the rows that were not used.

    A table of patients is joined through the patient column of a table of samples.
    """
    joined, notes = pd.DataFrame(index=samples), []
    for path in sorted(tables, key=lambda path: not _links_samples_to_patients(tables[path])):
        name = path.name
        rows, unused = _rows(tables[path], joined, name)
        if unused:
            notes.append(f"{len(unused):,} rows of {name} have no expression data: {listing(unused)}.")
        joined = _merged(joined, rows, name)
    return joined, notes


def _links_samples_to_patients(table: pd.DataFrame) -> bool:
    names = set(map(plain_name, table.columns))
    return bool(names & PATIENT_COLUMNS and names & {"sample", "sampleid"})


def _rows(table: pd.DataFrame, joined: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    if PATIENT_COLUMNS & set(map(plain_name, joined.columns)) and not {"sample", "sampleid"} & set(
        map(plain_name, table.columns)
    ):
        with suppress(InputError):  # it may be a table of samples all the same
            rows, unused = rows_by_id(table, pd.Index(patient_ids(joined)), name)
            return rows.set_axis(joined.index), unused
    return rows_by_id(table, joined.index, name)


def _merged(joined: pd.DataFrame, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Columns of one name become one if they agree. Otherwise neither keeps the name, so that the user must choose."""
    columns = dict(joined.items())
    for label, column in rows.items():
        if label not in columns:
            columns[label] = column
            continue
        both = as_labels(column).notna() & as_labels(columns[label]).notna()
        if [a.casefold() for a in as_labels(column)[both]] == [b.casefold() for b in as_labels(columns[label])[both]]:
            columns[label] = pd.Series(np.where(columns[label].isna(), column, columns[label]), joined.index)
        else:
            columns[f"{label} (first table)"], columns[f"{label} ({name})"] = columns.pop(label), column
    return pd.DataFrame(columns, joined.index)
