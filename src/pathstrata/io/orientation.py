"""Whether an expression table has its samples in rows or in columns."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_texts
from pathstrata.data.features import gene_column
from pathstrata.data.genes import share_of_genes
from pathstrata.data.samples import is_public_sample_id, match_ids, plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.matrix import Matrix
from pathstrata.io.tables import typed

SamplesIn: TypeAlias = Literal["columns", "rows"]

_SAMPLES_NAME = re.compile(r"(sample|patient|subject|case)(id|name)?s?")
_FEATURES_NAME = re.compile(r".*(gene|probe|feature|symbol|idref|entrez|ensembl).*")
# Beside the genes of a table with samples in rows, these would otherwise be analysed as genes.
_CLINICAL_NAME = re.compile(
    r"(os|rfs|dfs|pfs|pfi|dfi|dss|efs|dmfs|fu|(overall)?survival|followup|vital|relapse|recurrence)?"
    r"(time)?(event|status|stat|ind|days|weeks|months|years)?|age(years|atdiagnosis)?|sex|gender|stage|grade|batch"
    r"|class|label|group|dead|death|response|outcome"
)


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
    notes = ["The expression table has samples in rows, and was transposed."]
    if clinical.shape[1]:
        notes.append(f"Columns taken as clinical data, not genes: {listing(clinical.columns, 20)}.")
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
