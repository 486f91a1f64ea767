"""Whether outcomes are missing because of what they are. Leaving such patients out would bias every result."""

import math
from typing import Any

import pandas as pd

from pathstrata.data.cells import as_labels
from pathstrata.data.cohort import Cohort
from pathstrata.data.specimens import is_normal_tissue
from pathstrata.errors import InputError

_P = 0.001
_LEAST_KEPT = 0.8  # of one side, against the other: the factor by which the odds of the outcome would be off
_LEAST_BLANK = 0.1


def require_times_on_both_sides(times: "pd.Series[float]", events: "pd.Series[float]", subject: str) -> None:
    had, free = times[events == 1], times[events == 0]
    untimed = int(had.isna().sum()), int(free.isna().sum())
    if _goes_with_outcome(untimed, (len(had), len(free))):
        raise InputError(
            f"{subject} has no time for {untimed[0]:,} of {len(had):,} samples with an event, and {untimed[1]:,} of "
            f"{len(free):,} censored ones. Leaving them out would bias every result. Give one column with the time of "
            "the event for those who had it, and the time of last follow-up for the others."
        )


def status_of_one_side(
    cohort: Cohort, status: "pd.Series[Any]", events: "pd.Series[float]", times: "pd.Series[float]"
) -> str:
    """What to do if the status is filled in for one side only; else empty."""
    if not events.hasnans:
        return ""
    had, free = int((events == 1).sum()), int((events == 0).sum())
    blank = events.isna() & is_blank(status, cohort)
    # A sample with neither time nor status says nothing, unless one side has nobody else.
    if not blanks_are_a_side(had, free, count := int((blank & times.notna() if had and free else blank).sum())):
        return ""
    return (
        f"Column {status.name!r} has {had:,} samples with an event, {free:,} without, and {count:,} empty cells. "
        + one_side_remedy(str(status.name))
    )


def one_side_remedy(column: str) -> str:
    return (
        "It seems filled in for one side only. If an empty cell means the other side, write that in. If it means "
        f"unknown, leave those samples out with --where '{column}=VALUE,VALUE'."
    )


def blanks_are_a_side(first: int, second: int, blank: int) -> bool:
    """Whether empty cells stand for the rarer of two sides: they are many, and far outnumber it."""
    common, rare = max(first, second), min(first, second)
    if blank < _LEAST_BLANK * (common + rare + blank) or blank <= 2 * rare:
        return False
    return _goes_with_outcome((blank, 0), (blank + rare, common))


def is_blank(column: "pd.Series[Any]", cohort: Cohort) -> "pd.Series[bool]":
    """Empty, or a dash. Normal tissue does not count, nor does a sample that the clinical table may simply lack."""
    empty = (labels := as_labels(column)).isna() | (labels == "-")
    has_row = cohort.clinical.notna().any(axis=1) | (cohort.clinical.shape[1] < 3)
    return empty & has_row & ~is_normal_tissue(cohort.clinical)


def _goes_with_outcome(missing: tuple[int, int], sizes: tuple[int, int]) -> bool:
    """Whether one side has lost clearly more than the other, and beyond chance by Fisher's exact test."""
    if not all(sizes):
        return False
    (lost, size), (other_lost, other_size) = sorted(zip(missing, sizes, strict=True), key=lambda x: -x[0] / x[1])
    if not 1 - lost / size < _LEAST_KEPT * (1 - other_lost / other_size):
        return False
    total = lost + other_lost
    ways = [_log_choose(size, k) + _log_choose(other_size, total - k) for k in range(lost, min(size, total) + 1)]
    return sum(math.exp(own - _log_choose(sum(sizes), total)) for own in ways) < _P


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
