"""Cohort folders, and the separate files that stand for one."""

from pathlib import Path

import pandas as pd

from pathstrata import progress
from pathstrata.data.cohort import Cohort
from pathstrata.data.features import SYMBOL_COLUMNS
from pathstrata.data.genes import current_symbol
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.files import checksum
from pathstrata.io.matrix import read_matrix
from pathstrata.io.tables import read_table, write_table
from pathstrata.parameters import Scale

_TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".tab")


def cohort_files(path: Path, clinical: Path | None = None, features: Path | None = None) -> dict[str, Path]:
    """The file for each role. A file that is named replaces the folder's own."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    files = {
        "expression": _find(path, "expression") if path.is_dir() else path,
        "clinical": clinical or _find(path, "clinical"),
        "features": features or _find(path, "features"),
    }
    if files["expression"] is None:
        raise InputError(f"{path} holds no expression.tsv, .csv or .txt. Rename the table, or give the file itself.")
    return {role: file for role, file in files.items() if file}


def read_cohort_files(files: dict[str, Path], name: str, scale: Scale | None, keep_symbols: bool) -> Cohort:
    with progress.step(f"Reading {name}"):
        clinical = read_table(files["clinical"]) if "clinical" in files else None
        features = read_table(files["features"], as_text=True) if "features" in files else None
        values, annotations = read_matrix(files["expression"])
        notes = []
        if _has_samples_in_rows(values, clinical):
            values = values.T
            notes.append("The expression table has samples in rows, and was transposed.")
        elif annotations.shape[1]:
            notes.append(f"Columns taken as annotation, not samples: {listing(annotations.columns)}.")
            symbols = [column for column in annotations.columns if plain_name(column) in SYMBOL_COLUMNS]
            if features is None and symbols:
                features = annotations[symbols[:1]]
        cohort = Cohort(values, clinical, features, name=name, scale=scale, keep_symbols=keep_symbols)
        return cohort.annotated(notes=notes, checksums={file.name: checksum(file) for file in files.values()})


def write_cohort_files(cohort: Cohort, folder: Path) -> None:
    write_table(cohort.expression.round(6), folder / "expression.tsv.gz")
    write_table(cohort.clinical, folder / "clinical.tsv")


def _find(folder: Path, role: str) -> Path | None:
    if not folder.is_dir():
        return None
    names = {role + suffix + packed for suffix in _TABLE_SUFFIXES for packed in ("", ".gz")}
    found = sorted(file for file in folder.iterdir() if file.name.lower() in names)
    if len(found) > 1:
        raise InputError(f"{folder} holds several {role} tables: {listing(file.name for file in found)}. Keep one.")
    others = [file for file in folder.iterdir() if file.name.lower().startswith(f"{role}.")]
    if others and not found:
        raise InputError(f"{others[0]} is not a delimited table. Save it as {role}.tsv or {role}.csv.")
    return found[0] if found else None


def _has_samples_in_rows(values: pd.DataFrame, clinical: pd.DataFrame | None) -> bool:
    if clinical is not None:
        cells = set(clinical.to_numpy(dtype=object).ravel())
        in_rows, in_columns = values.index.isin(cells).mean(), values.columns.isin(cells).mean()
        if max(in_rows, in_columns) > 0.5:
            return bool(in_rows > in_columns)
    return (
        _share_of_genes(values.columns) > 0.5 and _share_of_genes(values.index) < 0.1 and values.shape[1] > len(values)
    )


def _share_of_genes(ids: pd.Index) -> float:
    some = ids[:: max(1, len(ids) // 200)]
    return sum(not name.isdecimal() and current_symbol(name) is not None for name in some) / max(len(some), 1)
