"""Expression tables as people save them: which columns and rows hold measurements, and which describe them."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from pathstrata.arrays import empty_rows
from pathstrata.data.cells import NO_NUMBER, as_texts
from pathstrata.data.features import GENE_ID_COLUMNS, SYMBOL_COLUMNS, gene_column
from pathstrata.data.genes import current_symbol, share_of_genes
from pathstrata.data.samples import is_public_sample_id, match_ids, plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import Decimal, Layout, assumed_decimal, is_remark, looks_numeric, names_ids, shown_decimal
from pathstrata.io.numbers import Body
from pathstrata.io.tables import typed
from pathstrata.notes import Note
from pathstrata.parameters import Scale

# A spreadsheet's totals, and the reads that HTSeq and STAR could not assign.
SUMMARY_ROW = re.compile(
    r"(?i:(grand |sub)?totals?|sum|mean|average|median):?|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)"
)
# Columns that describe the rows even though they may hold numbers.
_ANNOTATION = re.compile(
    "|".join([*SYMBOL_COLUMNS, *GENE_ID_COLUMNS])
    + r"|description|(gene)?length|(chrom|gene)?(start|end)|chr|chrom|chromosome|strand|total|sum|mean|average|basemean"
    + r"|log2?f(c|oldchange)|p(value|adj)|adjpval|fdr|.*detectionp(val|value)?\d*"
)
_ROW_NAMES = re.compile(r"x|v1|1|unnamed0|no|index|row(name|number)?s?|\D*(id|gene|probe|locus|clone)\D*|")
SamplesIn: TypeAlias = Literal["columns", "rows"]
_SAMPLES_NAME = re.compile(r"(sample|patient|subject|case)(id|name)?s?")
_FEATURES_NAME = re.compile(r".*(gene|probe|feature|symbol|idref|entrez|ensembl).*")
# Beside the genes of a table with samples in rows, these would otherwise be analysed as genes.
_CLINICAL_NAME = re.compile(
    r"(os|rfs|dfs|pfs|pfi|dfi|dss|efs|dmfs|fu|(overall)?survival|followup|vital|relapse|recurrence)?"
    r"(time)?(event|status|stat|ind|days|weeks|months|years)?|age(years|atdiagnosis)?|sex|gender|stage|grade|batch"
    r"|class|label|group|dead|death|response|outcome"
)


@dataclass(frozen=True, eq=False)
class Matrix:
    """What an expression file holds. Unless the format fixes it (`oriented`), the rows may be samples."""

    values: pd.DataFrame
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each row of `values`, if any
    clinical: pd.DataFrame | None = None
    notes: tuple[Note, ...] = ()
    scale: Scale | None = None  # where the format says
    oriented: bool = True


def read_matrix(path: Path, layout: Layout, decimal: Decimal | None) -> Matrix:
    rows = [cells for cells in layout.rows if not is_remark(cells)]
    if _is_values(layout.header):
        if len(layout.header) > 2:
            raise InputError(f"{path}, line {layout.skipped}: these are values, not sample ids. Add a header row.")
        rows = [layout.header, *rows]
        layout = replace(layout, header=["gene", path.name.partition(".")[0]], skipped=layout.skipped - 1)
    text, numbers = _classify_columns(layout.header, rows, path)
    values, annotations = Body(path, layout, text, numbers, decimal or decimal_of(path, layout, numbers)).read()
    if (unnamed := values.columns == "").any():
        if values.loc[:, unnamed].notna().any(axis=None):
            raise InputError(f"{path}, line {layout.skipped}: a column of numbers has no sample id. Name or remove it.")
        values = values.loc[:, ~unnamed]
    return without_summary_rows(Matrix(values, annotations, oriented=False))


def describes_rows(name: str) -> bool:
    """Whether a column's name says that it is not a sample."""
    return names_ids(name) or _ANNOTATION.fullmatch(plain_name(name)) is not None


def decimal_of(path: Path, layout: Layout, numbers: list[int]) -> Decimal | None:
    """The decimal mark, if the first rows show it."""
    cells = {row[n]: None for row in layout.rows for n in numbers if n < len(row)}
    decimal = shown_decimal(cells)
    if decimal is None and layout.delimiter == ";" and assumed_decimal(cells, ";", path) == "comma":
        return "comma"
    return decimal


def without_summary_rows(matrix: Matrix) -> Matrix:
    ids = matrix.values.index
    summary = np.array([SUMMARY_ROW.fullmatch(name) is not None for name in ids], dtype=bool)
    blank = np.array([not name or (not name.isalnum() and is_remark([name])) for name in ids], dtype=bool)
    blank[blank] = empty_rows(matrix.values.to_numpy()[blank])
    keep = ~summary & ~blank
    if keep.all():
        return matrix
    notes = (Note("total_rows", f"Rows taken as totals, not genes: {listing(ids[summary])}."),) if summary.any() else ()
    return replace(matrix, values=matrix.values[keep], annotations=matrix.annotations[keep], notes=matrix.notes + notes)


def _is_values(header: list[str]) -> bool:
    """Whether the first row is data. Sample ids may be whole numbers, but not beside the id of a gene."""
    cells = [cell for cell in header[1:] if cell.lower() not in NO_NUMBER]
    if not cells or not all(map(looks_numeric, cells)) or _ROW_NAMES.fullmatch(plain_name(header[0])):
        return False
    return not names_ids(header[0]) and (not all(map(str.isdecimal, cells)) or current_symbol(header[0]) is not None)


def _classify_columns(header: list[str], rows: list[list[str]], path: Path) -> tuple[list[int], list[int]]:
    """The positions of the id column and of any annotation, and those of the numbers."""
    text: list[int] = []
    numbers: list[int] = []
    filled = [
        [row[n] for row in rows[:30] if n < len(row) and row[n].lower() not in NO_NUMBER] for n in range(len(header))
    ]
    for position, (name, cells) in enumerate(zip(header, filled, strict=True)):
        is_text = 2 * sum(map(looks_numeric, cells)) < len(cells)
        (text if is_text or describes_rows(name) else numbers).append(position)
    first = next((n for n in range(len(header)) if header[n] or filled[n]), 0)
    if first in numbers:
        are_whole = all(map(str.isdecimal, filled[first]))
        is_named = _ROW_NAMES.fullmatch(plain_name(header[first])) is not None
        if is_named or (are_whole and not text):
            numbers.remove(first)
            # pandas and R put row numbers before the real ids.
            counts_rows = filled[first][:1] in (["0"], ["1"]) and plain_name(header[first]) in (
                "",
                "x",
                "unnamed0",
                "1",
            )
            text = text if counts_rows and text else [first, *text]
    if not text or not filled[text[0]]:
        raise InputError(f"{path} has no column of ids. Put the gene or probe of each row in the first column.")
    return text, numbers


def has_samples_in_rows(
    matrix: Matrix, clinical: list[pd.DataFrame], features: pd.DataFrame | None, path: Path
) -> bool:
    rows, columns = matrix.values.index, matrix.values.columns
    for table in clinical:
        if (side := _side_named_in(table, rows, columns)) is not None:
            return side == "rows"
    if features is not None and (side := _side_named_in(features, rows, columns)) is not None:
        return side == "columns"
    public = [np.mean([is_public_sample_id(name) for name in ids[:200]]) > 0.5 for ids in (rows, columns)]
    if any(public):
        return bool(public[0])
    corner = plain_name(rows.name or "")
    # Sample ids such as S1, P2 and C3 are gene names too, so many genes count for more than few.
    in_rows, in_columns = share_of_genes(rows), share_of_genes(columns)
    if in_rows > 0.3 and in_rows >= in_columns - 0.2:
        return False
    if in_columns <= 0.5:
        return bool(_SAMPLES_NAME.fullmatch(corner)) and len(columns) > len(rows)
    if _FEATURES_NAME.fullmatch(corner) or gene_column(matrix.annotations) is not None:
        return False
    if len(columns) > len(rows) or (_SAMPLES_NAME.fullmatch(corner) and in_columns > 0.8):
        return True
    if len(rows) > 100 * len(columns) or in_columns < 0.8:
        return False
    raise InputError(
        f"The columns of {path} are named like genes ({listing(columns, 3)}), and its rows are not "
        f"({listing(rows, 3)}). Say where the samples are, with --samples-in rows or --samples-in columns."
    )


def transposed(matrix: Matrix, path: Path) -> Matrix:
    """What stood beside the genes becomes the clinical table."""
    values = matrix.values
    is_clinical = np.array(
        [bool(plain_name(name) and _CLINICAL_NAME.fullmatch(plain_name(name))) for name in values.columns]
    )
    clinical = pd.concat([typed(matrix.annotations, path), values.loc[:, is_clinical]], axis=1)
    notes = [Note("transposed", "The expression table has samples in rows, and was transposed.")]
    if clinical.shape[1]:
        text = f"Columns taken as clinical data, not genes: {listing(clinical.columns, 20)}."
        notes.append(Note("clinical_columns", text))
    return replace(
        matrix,
        values=(values.loc[:, ~is_clinical] if is_clinical.any() else values).T,
        annotations=pd.DataFrame(),
        clinical=clinical.rename_axis("sample") if clinical.shape[1] else None,
        notes=(*matrix.notes, *notes),
    )


def _side_named_in(table: pd.DataFrame, rows: pd.Index, columns: pd.Index) -> SamplesIn | None:
    """The side of the matrix whose ids are in the first columns of another table, if only one is."""
    cells = list({cell for n in range(min(table.shape[1], 3)) for cell in as_texts(table.iloc[:, n])})
    known = set(cells)
    in_rows, in_columns = (np.mean([name in known for name in ids]) for ids in (rows, columns))
    if max(in_rows, in_columns) <= 0.5:
        in_rows, in_columns = (np.mean(match_ids(list(ids[:500]), cells) >= 0) for ids in (rows, columns))
    return None if (in_rows > 0.5) == (in_columns > 0.5) else "rows" if in_rows > 0.5 else "columns"
