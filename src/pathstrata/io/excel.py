"""Excel and OpenDocument workbooks. A sheet becomes text, and is then read like any other table."""

import csv
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from pathstrata.data import limits
from pathstrata.data.cells import as_text
from pathstrata.errors import InputError, listing
from pathstrata.io.foreign import parsing

_WORKBOOK = re.compile(r".*\.(xls[xmb]?|ods)(\.gz)?", re.IGNORECASE)
_converted: dict[tuple[Path, int, int], bytes] = {}  # the last sheet, as a reader opens its file several times


def is_workbook(path: Path) -> bool:
    return _WORKBOOK.fullmatch(path.name) is not None


def sheet_names(source: Path | io.BytesIO, path: Path) -> list[str]:
    with parsing(path, "a workbook"):
        return list(_workbook(source, path).sheet_names)


def sheet_as_text(source: Path | io.BytesIO, file: Path, path: Path) -> bytes:
    """The sheet that `path` names within `file`, or else the only one that holds a table."""
    key = (path.absolute(), file.stat().st_mtime_ns, file.stat().st_size)
    if (text := _converted.get(key)) is None:
        with parsing(file, "a workbook"), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of an option for merged cells, which are not used
            rows = _sheet(_workbook(source, file), file, path).to_python(skip_empty_area=False)
        stream = io.StringIO()
        csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(as_text, row) for row in rows)
        _converted.clear()
        text = _converted[key] = stream.getvalue().encode()
    return text


def _workbook(source: Path | io.BytesIO, path: Path) -> Any:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(source):
        _check_size(source, path)
    # By content, as the suffix may be in upper case or end in .gz.
    data = source.read_bytes() if isinstance(source, Path) else source.getvalue()
    return CalamineWorkbook.from_filelike(io.BytesIO(data))


def _check_size(source: Path | io.BytesIO, path: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MOST_TABLE_BYTES:
            raise InputError(
                f"{path} has more than {limits.MOST_TABLE_BYTES / 2**30:g} GB when unpacked, which is the limit for a "
                "workbook. Save the sheet as text."
            )
        for name in archive.namelist():
            with archive.open(name) as member:
                # A sheet is held as a full rectangle, however empty.
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096)):
                    columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    what = f"{path}, which reaches to cell {(corner[1] + corner[2]).decode()},"
                    limits.check_cells(columns * int(corner[2]), what)


def _sheet(workbook: Any, file: Path, path: Path) -> Any:
    names = workbook.sheet_names
    if path != file:
        if path.name not in names:
            raise InputError(f"{file} has no sheet {path.name!r}. Choose from: {listing(names, 20)}.")
        return workbook.get_sheet_by_name(path.name)
    sheets = {name: workbook.get_sheet_by_name(name) for name in names}
    tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        raise InputError(f"{file} has several sheets: {listing(tables, 20)}. Name one, as in {file / tables[0]}.")
    return sheets[(tables or names)[0]]
