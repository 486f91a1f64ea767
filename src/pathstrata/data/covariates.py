"""Clinical columns as the terms of a regression."""

import re
from typing import Any

import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.errors import InputError

_MOST_LEVELS = 20
_STAGE = re.compile(r"(?:stage|grade|g)? ?(0|iv|i{1,3}|[1-4])(?: ?[abc][1-3]?)?", re.IGNORECASE)
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def design_matrix(covariates: pd.DataFrame, cohort: str) -> pd.DataFrame:
    """Samples x terms. Numbers stay; a stage or grade becomes 0 to 4; other text is set against its commonest value."""
    terms = [_terms(str(name), column, cohort) for name, column in covariates.items()]
    return pd.concat([covariates.iloc[:, :0], *terms], axis=1)


def _terms(name: str, column: "pd.Series[Any]", cohort: str) -> pd.DataFrame:
    values, text = parse_numbers(column)
    labels = as_labels(column)
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if text.empty and (values.notna().any() or len(counts) < 2):
        return values.to_frame(name)
    stages = {label: _STAGE.fullmatch(str(label)) for label in counts.index}
    if re.search("stage|grade", name, re.IGNORECASE) and all(stages.values()):
        steps = {label: float(_ROMAN.get(stage[1].lower(), stage[1])) for label, stage in stages.items() if stage}
        return labels.map(steps).astype(float).to_frame(f"{name} (per step)")
    if values.nunique() > 5 and values.count() > len(text):
        raise InputError(
            f"Column {name!r} of {cohort} holds numbers, but sample {text.index[0]} has '{text.iloc[0]}'. "
            "Put a number there, or leave the cell empty."
        )
    if len(counts) > _MOST_LEVELS:
        raise InputError(
            f"Column {name!r} of {cohort} has {len(counts)} different values, too many for a covariate. "
            f"Group them into at most {_MOST_LEVELS}."
        )
    levels = sorted(counts.index[1:]) or list(counts.index)
    return pd.DataFrame(
        {
            f"{name}: {level} vs {counts.index[0]}": (labels == level).astype(float).where(labels.notna())
            for level in levels
        }
    )
