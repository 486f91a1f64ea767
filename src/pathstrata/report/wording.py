"""Numbers, thresholds and tables as people read them."""

import re
from typing import Any

import pandas as pd

from pathstrata.errors import listing
from pathstrata.parameters import Adjustment
from pathstrata.plots.style import format_p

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
    "z": "z",
    "t": "t",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def interval(value: float, lower: float, upper: float) -> str:
    if value != value:
        return "not estimable"
    return f"{_two(value)} (95% interval {_two(lower)} to {_two(upper)})" if lower < upper else _two(value)


def threshold(adjustment: Adjustment, limit: float) -> str:
    return {"holm": "a Holm-adjusted P", "bh": "a false discovery rate", "none": "an unadjusted P"}[
        adjustment
    ] + f" of {limit:g}"


def adjusted_p_is(adjustment: Adjustment) -> str:
    return (
        "Adjusted P is Holm's." if adjustment == "holm" else "Adjusted P is Benjamini-Hochberg's false discovery rate."
    )


def exclusion_caveats(exclusions: pd.DataFrame) -> list[str]:
    reasons = exclusions["reason"].value_counts()
    return (
        [f"Samples left out: {'; '.join(f'{reason} ({n:,})' for reason, n in reasons.items())}."]
        if len(reasons)
        else []
    )


def pathway_label(name: str, description: str | None) -> str:
    """The readable one of a pathway's name and description first: GMT files put an id in either place."""
    return f"{description} ({name})" if description and not re.fullmatch(r"[\w:-]*\d+", description) else name


def pathway_labels(table: pd.DataFrame) -> list[str]:
    return list(map(pathway_label, table["pathway"], table["description"]))


def format_table(table: pd.DataFrame) -> dict[str, Any]:
    """Header, rows and alignment for the page. Limits join the estimate before them; empty text columns go."""
    table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    header: list[str] = []
    columns: list[list[str]] = []
    numeric: list[bool] = []
    for position, (key, column) in enumerate(table.items()):
        name = str(key)
        is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
        if is_number and name.endswith("lower"):
            header[-1] += " (95% interval)"
            limits = zip(columns[-1], column, table.iloc[:, position + 1], strict=True)
            columns[-1] = [
                f"{value} ({_two(low)} to {_two(high)})" if low < high else value for value, low, high in limits
            ]
        elif not (is_number and name.endswith("upper")):
            cells = [_cell(value, name, is_number) for value in column]
            is_ours = position == 0 or table.columns[0] != ""  # under an empty corner stand the user's names
            if any(cells):
                header.append(
                    _HEADERS.get(name, name.replace("_", " ").capitalize() if name.islower() and is_ours else name)
                )
                columns.append(cells)
                numeric.append(is_number)
    return {"header": header, "rows": list(zip(*columns, strict=True)), "numeric": numeric}


def _cell(value: Any, column: str, is_number: bool) -> str:
    if isinstance(value, tuple):
        return listing(value, 2)
    if pd.isna(value):
        return "n/a" if is_number else ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not is_number:
        return str(value)
    if _P_COLUMN.search(column):
        return format_p(value)
    if column == "weight":
        return f"{value:+.0f}" if value in (1, -1) else f"{value:+.2f}"
    return (
        f"{value:,}"
        if isinstance(value, int)
        else f"{value:.3f}"
        if column in ("coef", "se", "share_larger")
        else _two(value)
    )


def _two(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 1e4 else f"{value:.1e}"
