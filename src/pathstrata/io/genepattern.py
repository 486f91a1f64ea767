"""The formats of GenePattern and GSEA (GCT 1.2 and 1.3, RES, CLS), and of Cluster and TreeView (PCL, CDT)."""

import re
from pathlib import Path

import pandas as pd

from pathstrata.data import limits
from pathstrata.errors import InputError, listing
from pathstrata.io.files import kind_of, open_text
from pathstrata.io.layout import Decimal, Layout, first_rows
from pathstrata.io.matrix import ExpressionTable, read_columns
from pathstrata.io.tables import typed

_ROWS_ABOUT_SAMPLES = {"AID", "EWEIGHT", "EORDER", "FGCOLOR", "BGCOLOR"}
_COLUMNS_ABOUT_GENES = {"NAME", "GWEIGHT", "GORDER", "FGCOLOR", "BGCOLOR"}


def is_gct(first_line: str) -> bool:
    return re.match(r"#1[.,][23]\b", first_line) is not None


def read_gct(path: Path, decimal: Decimal | None) -> ExpressionTable:
    """Line 2 counts the rows and samples and, in 1.3, the columns and rows that describe them."""
    delimiter, rows = first_rows(path, 1)
    sizes = " ".join(rows[0][1]).split() if len(rows) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 12 for size in sizes):
        raise InputError(
            f"{path}, line 2: expected the numbers of rows and samples, then a header and rows. Correct that."
        )
    features, samples, described, describing = [*map(int, sizes), 1, 0][:4]
    limits.check_size(features, samples, path)
    line, header = rows[1]
    if (found := sum(map(bool, header[1 + described :]))) != samples or not all(header[1 + described :][:samples]):
        raise _miscounted(path, samples, found, "samples")
    numbers = list(range(1 + described, 1 + described + samples))
    traits, rows = {}, rows[2:]
    while describing:
        if not rows and not (rows := first_rows(path, line)[1]):
            raise _miscounted(path, features, 0, "rows")
        line, cells = rows.pop(0)
        cells += [""] * len(header)
        traits[cells[0]] = ["" if cells[n] == "-666" else cells[n] for n in numbers]  # -666 is CMap's missing value
        describing -= 1
    layout = Layout(delimiter, header, line, [cells for _, cells in rows])
    text = list(range(1 + described))
    values, annotations = read_columns(path, layout, text, numbers, decimal)
    if len(values) != features:
        raise _miscounted(path, features, len(values), "rows")
    clinical = typed(pd.DataFrame(traits, values.columns, dtype=object), path, delimiter, decimal) if traits else None
    return ExpressionTable(values, annotations, None if clinical is None else clinical.rename_axis("sample"))


def read_res(path: Path, decimal: Decimal | None) -> ExpressionTable:
    """A description and an id, then a value and a call for each sample. Line 3 counts the rows."""
    delimiter, rows = first_rows(path)
    count = next(((line, cells[0]) for line, cells in rows[1:3] if cells[0].isdecimal() and not any(cells[1:])), None)
    if count is None or len(count[1]) > 12:
        raise InputError(f"{path}, line 3: expected the number of rows, as in a RES file. Correct that.")
    names = rows[0][1]
    numbers = [n for n in range(2, len(names), 2) if names[n]]
    layout = Layout(delimiter, [*names, ""][: max(numbers, default=0) + 2], count[0], [cells for _, cells in rows[3:]])
    values, annotations = read_columns(path, layout, [1, 0], numbers, decimal)
    if len(values) != int(count[1]):
        raise _miscounted(path, int(count[1]), len(values), "rows")
    return ExpressionTable(values, annotations)


def read_cls(path: Path, samples: pd.Index) -> pd.DataFrame:
    """The column `class`. The format has no ids: its labels are in the order of the expression file."""
    with open_text(path) as stream:
        lines = [words for line in stream if (words := line.replace("#", " ").split())]
    if len(lines) < 3 or not (lines[0][0].isdecimal() or lines[0][0].lower() == "numeric"):
        raise InputError(f"{path} needs three lines: the counts, the names of the classes, and a label per sample.")
    if lines[0][0].isdecimal():
        columns = {"class": _class_names(lines[1], [label for line in lines[2:] for label in line], path)}
    else:
        columns = {" ".join(name): values for name, values in zip(lines[1::2], lines[2::2], strict=False)}
    for labels in columns.values():
        if len(labels) != len(samples):
            raise InputError(
                f"{path} has {len(labels)} labels for {len(samples)} samples. Check that the files belong together."
            )
    return typed(pd.DataFrame(columns, samples, dtype=object), path, decimal="point").rename_axis("sample")


def is_eisen(path: Path, layout: Layout) -> bool:
    return kind_of(path) in (".pcl", ".cdt") or "GWEIGHT" in map(str.upper, layout.header[:20])


def read_eisen(path: Path, layout: Layout, decimal: Decimal | None) -> ExpressionTable:
    """The values start after the column GWEIGHT and the row EWEIGHT. GID only places a gene in the tree."""
    names = [name.upper() for name in layout.header]
    ids = int(names[0] == "GID")
    last = max(n for n, name in enumerate(names) if n == ids or name in _COLUMNS_ABOUT_GENES)
    above = max(
        (n for n, cells in enumerate(layout.rows[:20], 1) if cells[0].upper() in _ROWS_ABOUT_SAMPLES), default=0
    )
    layout = layout.after(above)
    numbers = [n for n in range(last + 1, len(names)) if names[n]]
    text = [n for n in range(ids, last + 1) if n == ids or names[n] not in _COLUMNS_ABOUT_GENES - {"NAME"}]
    return ExpressionTable(*read_columns(path, layout, text, numbers, decimal))


def _class_names(names: list[str], labels: list[str], path: Path) -> list[str]:
    seen = list(dict.fromkeys(labels))
    if set(seen) <= set(names):
        return labels
    # GSEA gives the names in order of appearance, and GenePattern by number.
    if len(seen) != len(names) or (all(map(str.isdecimal, seen)) and seen != sorted(seen, key=lambda n: n.zfill(9))):
        raise InputError(
            f"{path}: it is not clear which of the labels {listing(seen)} is which of the classes {listing(names)}. "
            "Write the names of the classes on line 3."
        )
    return [names[seen.index(label)] for label in labels]


def _miscounted(path: Path, stated: int, found: int, what: str) -> InputError:
    return InputError(
        f"{path} says that it has {stated:,} {what}, but has {found:,}. If it was edited, correct the count at its "
        "top; if not, it was cut short."
    )
