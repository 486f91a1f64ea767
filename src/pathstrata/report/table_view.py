"""A table as the page shows it: its first rows as text, and all of them packed for the page's script."""

import base64
import gzip
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.wording import format_p, two_places

_MOST_PRINTED = 120
_FIRST_ROWS = 15
_LONG_TEXT = 24
_LONG_WORD = 16
# Some tables come with their numbers already written out, and are aligned as numbers all the same.
_WRITTEN_NUMBER = re.compile(r"(< )?[-+]?\d[\d.,e%()+ to-]*|not estimable|")
_P_COLUMN = re.compile(r"(^|_)p(_|$)")
_HEADERS = {
    "p_value": "P",
    "adjusted_p": "Adjusted P",
    "p_score": "Score test P",
    "p_wald": "Wald P",
    "hazards_test_p": "Proportional hazards P",
    "heterogeneity_p": "Heterogeneity P",
    "i_squared": "I²",
    "t_test_p": "t-test P",
    "auc": "AUC",
    "ari": "ARI",
    "ari_p": "P",
    "se": "SE",
    "coef": "Coefficient",
    "wald_chi2": "Wald χ²",
    "k": "k",
    "z": "z",
    "t": "t",
}


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are the numbers behind the `cells`, before rounding. Text has none."""

    header: str
    cells: list[str]
    values: "pd.Series[Any] | None"

    @property
    def has_unwieldy_header(self) -> bool:
        return max(map(len, re.split(r"[\s_]", self.header))) > _LONG_WORD

    def least_letters(self, rows: int) -> int:
        """How narrow it can be printed, with its margins."""
        if self.style == "long":
            return _LONG_TEXT
        words = " ".join(self.cells[:rows]).split() if "range" in self.style else self.cells[:rows]
        header = [] if self.has_unwieldy_header else self.header.replace("_", "_ ").split()
        return max(map(len, ["", *header, *words])) + 2

    @cached_property
    def style(self) -> str:
        if self.values is not None or all(map(_WRITTEN_NUMBER.fullmatch, self.cells)):
            return "number range" if any(" to " in cell for cell in self.cells) else "number"
        return "long" if max(map(len, self.cells)) > _LONG_TEXT else "short"


def table_view(table: pd.DataFrame, marked: Sequence[int] = ()) -> dict[str, Any]:
    """What the template needs. `marked` are the positions of rows that call for the reader's attention."""
    columns = _columns(table)
    printed = len(table) if len(table) <= _MOST_PRINTED else _FIRST_ROWS
    content = {
        "cells": [column.cells for column in columns],
        "rankSteps": [None if column.values is None else _rank_steps(column.values) for column in columns],
        "marked": list(marked),
    }
    text = json.dumps(content, separators=(",", ":"))
    return {
        "header": [column.header for column in columns],
        "unwieldy": [column.has_unwieldy_header for column in columns],
        "letters": sum(column.least_letters(printed) for column in columns),
        "styles": [column.style for column in columns],
        "rows": list(zip(*(column.cells[:printed] for column in columns), strict=True)),
        "total": len(table),
        "marked": marked,
        "packed": base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode(),
    }


def _rank_steps(values: "pd.Series[Any]") -> list[int]:
    """Each row's rank less that of the row before; a missing value has rank 0.

    Ranks sort as the unrounded values do, and their steps pack to almost nothing in a table that is in order.
    """
    ranks = values.rank(method="dense").fillna(0).to_numpy(int)
    return list(map(int, np.diff(ranks, prepend=0)))


def _columns(table: pd.DataFrame) -> list[Column]:
    """Limits join the estimate before them; empty text columns go."""
    table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    columns: list[Column] = []
    for position, (key, values) in enumerate(table.items()):
        name = str(key)
        is_number = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        is_ours = position == 0 or table.columns[0] != ""  # under an empty corner stand the user's names
        ending = name.rpartition("_")[2] if is_number and is_ours else ""
        if ending == "lower":
            estimate = columns.pop()
            limits = zip(estimate.cells, values, table.iloc[:, position + 1], strict=True)
            cells = [f"{c} ({two_places(low)} to {two_places(high)})" if low < high else c for c, low, high in limits]
            columns.append(Column(f"{estimate.header} (95% interval)", cells, estimate.values))
        elif ending != "upper":
            write, blank = (_number_format(name if is_ours else ""), "n/a") if is_number else (_text, "")
            cells = [blank if gap else write(value) for value, gap in zip(values, values.isna().tolist(), strict=True)]
            if any(cells):
                columns.append(Column(_header(name) if is_ours else name, cells, values if is_number else None))
    return columns


def _header(name: str) -> str:
    return _HEADERS.get(name, re.sub(r"\bp\b", "P", name.replace("_", " ").capitalize()) if name.islower() else name)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return listing(value, 2) if isinstance(value, tuple) else str(value)


def _number_format(column: str) -> Callable[[float], str]:
    if _P_COLUMN.search(column):
        return format_p
    if column == "weight":
        return lambda value: f"{value:+.0f}" if value in (1, -1) else f"{value:+.2f}"
    decimal = "{:.3f}".format if column in ("coef", "se", "share_larger") else two_places
    return lambda value: f"{value:,}" if isinstance(value, int | np.integer) else decimal(value)
