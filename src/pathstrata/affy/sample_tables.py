"""The user's tables about the arrays, which may go by file name or by sample id."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.affy.cel_files import CelFile, file_stem
from pathstrata.data.cells import as_labels, as_text
from pathstrata.data.samples import named_columns, rows_by_id
from pathstrata.errors import InputError, listing

_STUDY_COLUMNS = ("study", "batch", "series", "cohort", "dataset")


def sample_ids(files: Sequence[CelFile]) -> pd.Index:
    return pd.Index([file.sample for file in files], dtype=object, name="sample")


def rows_by_array(table: pd.DataFrame, files: Sequence[CelFile], what: str) -> pd.DataFrame:
    """The table's row for each array, empty where it has none."""
    samples = {name.casefold(): file.sample for file in files for name in (file.sample, file_stem(file.name))}

    def as_sample(cell: object) -> str | None:
        return samples.get(file_stem(as_text(cell)).casefold())

    table = table.copy() if isinstance(table.index, pd.RangeIndex) else table.reset_index(allow_duplicates=True)
    table = table.reset_index(drop=True)
    matches = [table.iloc[:, n].map(as_sample) for n in range(table.shape[1])]
    # Numbers are left to the general join, which does not take a column of ages for ids.
    counts = [0 if table.dtypes.iloc[n].kind in "iuf" else found.nunique() for n, found in enumerate(matches)]
    if any(counts):
        best = counts.index(max(counts))
        ids = matches[best].where(matches[best].notna(), table.iloc[:, best])
        table = table.iloc[:, np.arange(table.shape[1]) != best].set_axis(pd.Index(ids, name="sample"))
    return rows_by_id(table, sample_ids(files), what)[0]


def study_of_each(table: pd.DataFrame, files: Sequence[CelFile], what: str) -> "pd.Series[Any]":
    """Each array's study, checked for all that ComBat would refuse only after the long work."""
    rows = rows_by_array(table, files, what)
    known = named_columns(rows.columns, _STUDY_COLUMNS)
    if not known and rows.shape[1] != 1:
        raise InputError(
            f"Cannot tell which column of {what} names the study: {listing(rows.columns)}. Call it 'study'."
        )
    studies = as_labels(rows.iloc[:, known[0] if known else 0])
    if studies.hasnans:
        absent = (file.name for file, missing in zip(files, studies.isna(), strict=True) if missing)
        raise InputError(
            f"There is no study in {what} for {listing(absent)}. Add their rows, or leave those files out."
        )
    sizes = studies.value_counts()
    if len(sizes) < 2:
        raise InputError(f"All arrays are of one study in {what}, so there is nothing to correct. Leave out --studies.")
    if len(single := sizes.index[sizes < 2]):
        raise InputError(
            f"The study {listing(single)} has one array in {what}, too few to tell it from its study. Leave it out."
        )
    return studies
