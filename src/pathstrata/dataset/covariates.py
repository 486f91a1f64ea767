"""The covariates that an analysis is adjusted for, as the terms of a regression."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cells import as_labels, commonest_first, parse_numbers
from pathstrata.data.cohort import Cohort, require_column
from pathstrata.data.samples import plain_name, sexes
from pathstrata.errors import InputError

_MOST_LEVELS = 20
_ORDERED_NAME = re.compile(r".*(stage|grade|differentiation).*|(path(ologic)?|clin(ical)?|p|c)?[tnm]")
_STEP = re.compile(r"(?:who)?(?:stage|grade|g|[ypc]{0,2}[tnm]?)(0|iv|i{1,3}|[1-4]|x)(?:[abc][1-3]?|mi)?")
_STEPS = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "x": np.nan} | {str(step): step for step in range(5)}
_GRADES = {"well": 1, "moderate": 2, "moderately": 2, "poor": 3, "poorly": 3}
_WITH_UNIT = re.compile(r"([-+]?\d+(?:\.\d+)?) ?(y|yrs?|years?(?: old)?|%|[cm]m|kg)", re.IGNORECASE)
_YES_NO = {"y": "yes", "yes": "yes", "true": "yes", "n": "no", "no": "no", "false": "no"}


def covariate_tables(cohorts: Sequence[Cohort], names: Sequence[str]) -> list[pd.DataFrame]:
    """Samples x terms for each cohort, from the covariates that it has. One that no cohort has is refused."""
    for name in names:
        require_column(cohorts, name)
    tables = []
    for cohort in cohorts:
        columns = {name: cohort.column(name) for name in names if name not in absent_covariates(cohort, names)}
        tables.append(design_matrix(pd.DataFrame(columns, index=cohort.samples), cohort.name))
    return tables


def absent_covariates(cohort: Cohort, names: Sequence[str]) -> list[str]:
    return [name for name in names if (column := cohort.find_column(name)) is None or column.isna().all()]


def covariate_basis(terms: Floats) -> Floats:
    """Orthonormal columns that span the centred samples x terms matrix. A missing value counts as the mean."""
    if not terms.size:
        return terms[:, :0]
    seen = ~np.isnan(terms)
    centred = np.where(seen, terms - np.nansum(terms, axis=0) / np.maximum(seen.sum(axis=0), 1), 0)
    length = np.linalg.norm(centred, axis=0)
    axes, spread, _ = np.linalg.svd(centred / np.where(length > 1e-9, length, np.inf), full_matrices=False)
    return np.asarray(axes[:, spread > 1e-6])


def design_matrix(covariates: pd.DataFrame, cohort: str) -> pd.DataFrame:
    """Samples x terms. Numbers stay; a stage or grade becomes 0 to 4; other text is set against its commonest value.

    `attrs["ordinal"]` names the stages and grades.
    """
    terms = {str(name): _terms(str(name), column, cohort) for name, column in covariates.items()}
    design = pd.concat([covariates.iloc[:, :0], *terms.values()], axis=1)
    design.attrs["ordinal"] = tuple(name for name, own in terms.items() if "ordinal" in own.attrs)
    return design


def _terms(name: str, column: "pd.Series[Any]", cohort: str) -> pd.DataFrame:
    labels = _one_spelling(name, _without_unit(as_labels(column)))
    values, text = parse_numbers(column if pd.api.types.is_numeric_dtype(column) else labels)
    counts = commonest_first(labels)
    if text.empty and (values.notna().any() or len(counts) < 2):
        return values.to_frame(name)
    steps = {label: _step(str(label)) for label in counts.index}
    if _ORDERED_NAME.fullmatch(plain_name(name)) and None not in steps.values():
        term = labels.map(steps).astype(float).to_frame(f"{name} (per step)")
        term.attrs["ordinal"] = (name,)
        return term
    if (values.nunique() > 5 or values.max() > _MOST_LEVELS) and values.count() > len(text):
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


def _step(label: str) -> float | None:
    """0 to 4, NaN for "cannot be assessed" (TX), or None if the label is no stage or grade."""
    if re.search(r"\w[-/.]\d|[iv][-/]i", label, re.IGNORECASE):  # a range, such as I-II
        return None
    word = plain_name(label).removesuffix("differentiated")
    return _STEPS[step[1]] if (step := _STEP.fullmatch(word)) else _GRADES.get(word)


def _without_unit(labels: "pd.Series[Any]") -> "pd.Series[Any]":
    """`65 years` is 65, unless other cells have another unit."""
    found = {label: parts for label in labels.dropna() if (parts := _WITH_UNIT.fullmatch(label))}
    if len({parts[2][0].lower() for parts in found.values()}) != 1:
        return labels
    return labels.map(lambda label: found[label][1] if label in found else label)


def _one_spelling(name: str, labels: "pd.Series[Any]") -> "pd.Series[Any]":
    """M and male are one level, and so are Y and yes."""
    same = sexes(labels) if plain_name(name) in ("sex", "gender") else labels.map(lambda x: _YES_NO.get(plain_name(x)))
    return same if same.count() == labels.count() and same.nunique() < labels.nunique() else labels
