"""Each patient's arm, and the cohorts in which arms cannot be compared because they were measured apart."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cells import commonest_first
from pathstrata.data.cohort import Cohort, require_column
from pathstrata.data.spelling import one_spelling
from pathstrata.data.unknowns import known_labels
from pathstrata.dataset.batches import ColumnTests
from pathstrata.dataset.columns import handling
from pathstrata.errors import InputError, listing
from pathstrata.stats.association import explained_by
from pathstrata.stats.separation import WHOLLY_APART, share_astray

FEWEST_IN_ARM = 10
_MOST_ARMS = 8
_COINCIDES = 0.8  # of who is in an arm, that batches explain
_SAMPLES_PER_AXIS = 10
_NO, _YES = "0|no|n|false|none|untreated|not treated", "1|yes|y|true|treated"
_CONTROL = re.compile(rf"{_NO}|(no|not|non)\b.*|placebo|control|obs(ervation)?|.*\b(alone|only)", re.IGNORECASE)


def read_arms(cohorts: Sequence[Cohort], column: str) -> "pd.Categorical[Any]":
    """Over the cohorts' samples. The first category is the reference: no treatment, or else the commonest arm."""
    require_column(cohorts, column)
    found = [cohort.find_column(column) for cohort in cohorts]
    parts = [
        pd.Series(np.nan, cohort.samples, object) if own is None else known_labels(own)
        for cohort, own in zip(cohorts, found, strict=True)
    ]
    labels = one_spelling(pd.concat(parts, ignore_index=True))
    if labels.dropna().astype(str).str.fullmatch(f"{_NO}|{_YES}", case=False).all():  # cohorts write these differently
        labels = labels.map(
            lambda label: "no" if re.fullmatch(_NO, label, re.IGNORECASE) else "yes", na_action="ignore"
        )
    cohort_of = np.repeat([cohort.name for cohort in cohorts], [len(cohort.samples) for cohort in cohorts])
    controls = labels[labels.map(lambda label: bool(_CONTROL.fullmatch(str(label))))]
    if len(controls) and controls.groupby(cohort_of[controls.index]).nunique().max() == 1:  # each has its own word
        labels = labels.mask(labels.isin(controls), commonest_first(controls).index[0])
    names = list(commonest_first(labels).index)
    if not 2 <= len(names) <= _MOST_ARMS:
        remedy = (
            "Write a word such as 'none' for the untreated."
            if len(names) < 2
            else "Group them, or choose some with --where."
        )
        raise InputError(
            f"Column {column!r} has {len(names):,} different treatments ({listing(names) or 'none'}), and --treatment "
            f"compares 2 to {_MOST_ARMS}. An empty cell is unknown. {remedy}"
        )
    reference = next((name for name in names if _CONTROL.fullmatch(name)), names[0])
    for name, own in labels.dropna().groupby(cohort_of[labels.notna()]):
        if own.nunique() > 1 and reference not in set(own):
            raise InputError(
                f"Column {column!r} of {name} has {listing(sorted(set(own)))}, and not {reference!r}, which the other "
                "arms are compared with. Give each treatment one name in all cohorts, or leave that cohort out."
            )
    return pd.Categorical(labels, [reference, *sorted(set(names) - {reference})])


def why_apart(cohort: Cohort, arms: Ints) -> str:
    """Why a marker cannot be set against these arms, to follow the cohort's name; else empty. -1 is unknown.

    If each arm was measured in batches of its own, a high score in one arm is not a high score in the other.
    """
    if len(np.unique(arms[known := arms >= 0])) < 2:
        return "has only one arm" if known.any() else "does not record it"
    tests, members = ColumnTests(cohort), [(arms[known] == arm).astype(float) for arm in np.unique(arms[known])]
    members = [member for member in members if member.sum() >= FEWEST_IN_ARM]
    for name, column in cohort.clinical.items():
        for batches in tests.divisions(column) if handling(column) in ("processing", "time") else ():
            codes = pd.factorize(batches.codes[known])[0]
            if any(explained_by(codes, member) >= _COINCIDES for member in members):
                return f"has arms that coincide with {name}"
    axes = tests.axes[known, : known.sum() // _SAMPLES_PER_AXIS]
    if any(_stands_apart(member, axes) for member in members):
        return "has arms whose tumours differ without exception, as separate batches do"
    return ""


def _stands_apart(member: Floats, axes: Floats) -> bool:
    design = np.column_stack([axes, np.ones(len(axes))])
    position = design @ np.linalg.lstsq(design, member)[0]
    return bool(
        position.var() >= _COINCIDES * member.var() and share_astray(position, member.astype(np.intp)) <= WHOLLY_APART
    )
