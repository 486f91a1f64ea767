"""Numbers, names and thresholds as people read them."""

import re
from collections.abc import Iterable
from typing import Literal

import pandas as pd

from pathstrata.parameters import Adjustment

_ENDPOINTS = {
    "os": "overall survival",
    "dss": "disease-specific survival",
    "rfs": "recurrence-free survival",
    "dfs": "disease-free survival",
    "pfs": "progression-free survival",
    "efs": "event-free survival",
    "css": "cancer-specific survival",
    "bcss": "breast cancer-specific survival",
    "mfs": "metastasis-free survival",
    "dmfs": "distant metastasis-free survival",
    "drfs": "distant recurrence-free survival",
    "idfs": "invasive disease-free survival",
    "ttp": "the time to progression",
    "ttr": "the time to recurrence",
    "dfi": "the disease-free interval",
    "pfi": "the progression-free interval",
}
Grade = Literal["strong", "moderate", "weak", "none", "not tested"]


class _Strength(str):
    """The sentence that grades the evidence, with the parts that the page sets apart."""

    grade: Grade
    reasons: str


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def joined(items: Iterable[object]) -> str:
    """All the items, as prose: a, b and c."""
    *first, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def outcome_name(name: str) -> str:
    """An endpoint that was given as two columns, such as OS_MONTHS:OS_STATUS, goes by the first word of its time."""
    stem = re.split(r"[\W_]", name)[0] if ":" in name else name
    return _ENDPOINTS.get(stem.lower(), name)


def strength(grade: Grade, reasons: str) -> str:
    sentence = _Strength(f"Strength of evidence: {grade}. {reasons}".strip())
    sentence.grade, sentence.reasons = grade, reasons.strip()
    return sentence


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


def pathway_label(name: str, description: str | None) -> str:
    """The readable one of a pathway's name and description first: GMT files put an id in either place."""
    return f"{description} ({name})" if description and not re.fullmatch(r"[\w:-]*\d+", description) else name


def pathway_labels(table: pd.DataFrame) -> list[str]:
    return list(map(pathway_label, table["pathway"], table["description"], strict=True))


def two_places(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 1e4 else f"{value:.1e}"


def shorten(name: object, width: int) -> str:
    """A name on one line, cut with an ellipsis if it is longer."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else text[: width - 1] + "…"


def format_p(p: float) -> str:
    """A P value for people: two figures, and never 0."""
    if p != p:
        return "not estimable"
    return (
        "< 1e-300"
        if p < 1e-300
        else f"{p:.1e}".replace("e-0", "e-")
        if p < 0.0009
        else f"{p:#.2g}"
        if p < 0.04 or p > 0.06
        else f"{p:.4f}"
    )


def p_phrase(p: float) -> str:
    text = format_p(p)
    return f"P = {text}" if text[0].isdigit() else f"P {text}"


def prose(*sentences: object) -> str:
    """The sentences that apply: `condition and "text"` drops out when the condition fails."""
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)


def p_kind(adjustment: Adjustment) -> str:
    return {
        "holm": "a Holm-adjusted P (Holm 1979)",
        "bh": "a false discovery rate (Benjamini and Hochberg 1995)",
        "none": "an unadjusted P",
    }[adjustment]


def capitalised(text: str) -> str:
    """With only its first letter changed, so that AUC stays as it is."""
    return text[:1].upper() + text[1:]


def reasons_text(reasons: "pd.Series[str]") -> str:
    """Each reason with its number of samples, the commonest first."""
    return "; ".join(f"{reason} ({number:,})" for reason, number in reasons.value_counts().items())
