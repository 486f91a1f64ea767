"""The files that make up a cohort."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathstrata.errors import InputError, listing
from pathstrata.io.excel import is_workbook, sheet_names
from pathstrata.io.files import file_of, reading, unpacked
from pathstrata.io.gdc import listed_files

_TABLE = r"\.(tsv|csv|txt|tab|xls[xmb]?|ods|parquet|pq|h5ad|gct|res|pcl|cdt|cls|soft|annot)(\.gz)?"
_CBIOPORTAL = r"data_(mrna|rna_seq|expression)[\w.-]*\.txt(\.gz)?"
# The first pattern that any file fits is the one used.
_EXPRESSION = (
    rf"expression{_TABLE}",
    rf"(?!.*zscore){_CBIOPORTAL}",
    _CBIOPORTAL,
    r"gdc_sample_sheet.*\.tsv(\.gz)?",
    r".*(_series_matrix\.txt|\.gct|\.h5ad)(\.gz)?",
)
_CBIOPORTAL_CLINICAL = r"data_(bcr_)?clinical(_data)?(_patient|_sample)?\.txt(\.gz)?"


@dataclass(frozen=True)
class CohortFiles:
    expression: Path
    clinical: tuple[Path, ...] = ()
    features: Path | None = None

    @property
    def all(self) -> list[Path]:
        return [self.expression, *listed_files(self.expression), *self.clinical, *filter(None, [self.features])]


def cohort_files(path: Path, clinical: Sequence[Path] = (), features: Path | None = None) -> CohortFiles:
    """The files of a folder, the sheets of a workbook, or one expression file. A named file replaces a folder's own."""
    with reading(path):
        if not file_of(path).exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        if path.is_dir():
            own = _in_folder(path)
        elif is_workbook(path):
            sheets = {name.strip().lower(): path / name for name in sheet_names(unpacked(path), path)}
            tables = (sheets["clinical"],) if "clinical" in sheets else ()
            own = (
                CohortFiles(sheets["expression"], tables, sheets.get("features"))
                if "expression" in sheets
                else CohortFiles(path)
            )
        elif re.fullmatch(_CBIOPORTAL, path.name.lower()):
            own = CohortFiles(path, tuple(_matching(path.parent, _CBIOPORTAL_CLINICAL)))
        else:
            own = CohortFiles(path)
    return CohortFiles(own.expression, tuple(clinical) or own.clinical, features or own.features)


def _in_folder(folder: Path) -> CohortFiles:
    expression = _only(folder, "expression", _EXPRESSION)
    if expression is None:
        raise InputError(
            f"{folder} holds no expression.tsv (or .csv, .xlsx and so on), and no download from GEO, cBioPortal or the "
            "GDC. Rename the table, or give the file itself."
        )
    clinical = _only(folder, "clinical", [rf"clinical{_TABLE}", r".*\.cls(\.gz)?"])
    tables = [clinical] if clinical else _matching(folder, _CBIOPORTAL_CLINICAL)
    return CohortFiles(expression, tuple(tables), _only(folder, "features", [rf"features{_TABLE}"]))


def _only(folder: Path, role: str, patterns: Sequence[str]) -> Path | None:
    found = next(filter(None, (_matching(folder, pattern) for pattern in patterns)), [])
    if len(found) > 1:
        raise InputError(
            f"{folder} holds several {role} tables: {listing(file.name for file in found)}. Keep one, or "
            "give the file itself."
        )
    if not found and (others := _matching(folder, rf"{role}\..*")):
        raise InputError(f"{others[0]} is not in a format that can be read. Save it as {role}.tsv or {role}.csv.")
    return found[0] if found else None


def _matching(folder: Path, pattern: str) -> list[Path]:
    return sorted(file for file in folder.iterdir() if re.fullmatch(pattern, file.name.lower()))
