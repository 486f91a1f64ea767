"""Where a cohort was read from, and whether it still holds what was read."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pathstrata.data.conditions import Condition
from pathstrata.parallel import map_blocks


@dataclass(frozen=True, eq=False)
class Origin:
    """The `options` of reading, as a study file has them, the `filters` since applied, and the tables as read."""

    options: Mapping[str, Any]
    marks: "pd.Series[Any]"
    symbols: pd.Index
    clinical: pd.DataFrame
    filters: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, Any], values: pd.DataFrame, symbols: pd.Index, clinical: pd.DataFrame) -> Self:
        return cls(options, sample_marks(values), symbols.copy(deep=True), clinical.copy())

    def filtered(self, condition: Condition) -> Self:
        key = replace(condition, value=condition.values).key
        values = [*(self.filters.get(key, []) if condition.operator == "!=" else []), *condition.values]
        return replace(self, filters={**self.filters, key: values})

    def holds(self, values: pd.DataFrame, symbols: pd.Index, clinical: pd.DataFrame) -> bool:
        """Whether these tables are what was read, or some of its samples."""
        return (
            np.array_equal(sample_marks(values), self.marks.reindex(values.columns, fill_value=0))
            and symbols.equals(self.symbols)
            and clinical.equals(self.clinical.reindex(values.columns))
        )


def sample_marks(table: pd.DataFrame) -> "pd.Series[Any]":
    """A number per column that changes with any bit of its values. It takes a fraction of the time of a checksum."""
    values = table.to_numpy()
    weights = np.random.PCG64(0).random_raw(len(values)) | np.uint64(1)

    def marks(rows: slice) -> Any:
        bits = values[rows].astype(np.float64, copy=False).view(np.uint64)
        # Without the shift, two changes of sign would cancel in a sum that wraps around.
        return np.einsum("g,gs->s", weights[rows], bits ^ (bits >> np.uint64(32)))

    return pd.Series(np.sum(map_blocks(marks, *values.shape), axis=0, dtype=np.uint64), table.columns)


def fingerprint(values: pd.DataFrame, *columns: "pd.Series[Any]") -> str:
    """A short digest of a table of numbers, with its ids, and of further columns."""
    cells = [[column.name, *column.tolist()] for column in columns]
    content = [sample_marks(values).tolist(), values.index.tolist(), values.columns.tolist(), cells]
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]
