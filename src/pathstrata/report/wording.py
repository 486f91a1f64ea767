"""Numbers, names and thresholds as people read them."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import pandas as pd

from pathstrata.parameters import Adjustment

_ENDPOINTS = {
    "os": "overall survival",
    "dss": "disease-specific survival",
    "rfs": "recurrence-free survival",
    "dfs": "disease-free survival",
    "pfs": "progression-free survival",
    "efs": "event-free survival",
    "dfi": "the disease-free interval",
    "pfi": "the progression-free interval",
}

Grade: TypeAlias = Literal["strong", "moderate", "weak", "none", "not tested"]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def joined(items: Iterable[object]) -> str:
    """All the items, as prose: a, b and c."""
    *first, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def outcome_name(name: str) -> str:
    return _ENDPOINTS.get(name.lower(), name)


def strength(grade: Grade, reasons: str) -> str:
    return f"Strength of evidence: {grade}. {reasons}".strip()


def interval(value: float, lower: float, upper: float) -> str:
    if value != value:
        return "not estimable"
    return (
        f"{two_places(value)} (95% interval {two_places(lower)} to {two_places(upper)})"
        if lower < upper
        else two_places(value)
    )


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


def two_places(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 1e4 else f"{value:.1e}"
