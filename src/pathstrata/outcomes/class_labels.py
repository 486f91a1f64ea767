"""Which classes a clinical column holds, over cohorts that may spell them differently."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

import pandas as pd

from pathstrata.data.cells import parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.spelling import are_alike, meanings, one_spelling, other_spellings
from pathstrata.data.unknowns import known_labels
from pathstrata.errors import InputError, listing

FEWEST_IN_CLASS = 5
_MOST_CLASSES = 40
_MOST_NUMBERED = 20  # classes, if all their names are whole numbers
_NO_CLASS = re.compile(r"(un|not |non-?|cannot be )(classifi(ed|able)|assigned|labell?ed)|no[ _]?lbl", re.IGNORECASE)


def class_labels(cohort: Cohort, column: str, classes: Sequence[str] = ()) -> "pd.Series[Any]":
    """Each sample's label, NaN if unknown. Another spelling of one of the `classes` becomes that."""
    labels = known_labels(cohort.column(column))
    distinct = [label for label in labels.dropna().unique() if not _NO_CLASS.fullmatch(label)]
    keys = meanings([*classes, *distinct])
    names = {keys[name]: name for name in classes}
    own = one_spelling(labels.where(labels.isin(distinct)))
    return labels.map({label: names.get(keys[label]) for label in distinct}).astype(object).fillna(own)


def find_classes(cohorts: Sequence[Cohort], column: str) -> tuple[str, ...]:
    """Those with enough samples to learn from, by name."""
    counts = one_spelling(pd.concat([class_labels(cohort, column) for cohort in cohorts])).value_counts()
    classes, (numbers, text) = counts[counts >= FEWEST_IN_CLASS], parse_numbers(counts.index.to_series())
    values = f"Column {column!r} has {len(counts):,} different values in {counts.sum():,} training samples"
    examples = listing(sorted(counts.index), 6)
    if len(numbers) > 2 * len(text) and len(counts) > (10 if (numbers.dropna() % 1).any() else _MOST_NUMBERED):
        raise InputError(
            f"{values} ({examples}), as a measurement has. Predict it with --value {column}, or cut it with --class "
            f"'{column}>={numbers.median():g}'."
        )
    if len(classes) > _MOST_CLASSES or 2 * classes.sum() < counts.sum() > 3 * FEWEST_IN_CLASS:
        raise InputError(
            f"{values} ({examples}), as ids or free text have. Give a column of at most {_MOST_CLASSES} classes, in "
            f"which most samples are of a class with {FEWEST_IN_CLASS} or more."
        )
    if len(classes) < 2:
        sizes = listing(f"{number:,} {name}" for name, number in counts.items()) or "no sample with a class"
        raise InputError(
            f"In column {column!r}, the training data have {sizes}. A signature needs two or more classes with at "
            f"least {FEWEST_IN_CLASS} samples each."
        )
    return tuple(sorted(classes.index, key=_natural))


def require_one_spelling(cohorts: Sequence[Cohort], column: str, classes: Sequence[str]) -> None:
    """Two labels that are alike, and that no cohort has both of, would be learnt or judged as two classes."""
    held = {cohort.name: set(class_labels(cohort, column, classes).dropna()) for cohort in cohorts}
    for name, own in held.items():
        for label, absent in product(sorted(own), (each for each in classes if each not in own)):
            is_distinct = label in classes and not any(absent in other for other in held.values())
            if not is_distinct and are_alike(label, absent) and not any({label, absent} <= x for x in held.values()):
                raise InputError(
                    f"{name} has {column} = {label}, and no {absent}. If they are one class, give it one spelling, "
                    f"{_respell(column, absent, label)} If not, give it a label that is unlike the other."
                )
        if own and own.isdisjoint(classes):
            raise InputError(
                f"{name} has {column} = {listing(sorted(own))}, and none of the classes {listing(classes)}. Leave that "
                f"cohort out, or spell them alike, {_respell(column, classes[0], 'SPELLING')}"
            )


def look_alikes(labels: "pd.Series[Any]", classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pairs of one cohort's labels that may be one class, written in two ways."""
    own = [name for name in classes if (labels == name).any()]
    found = {frozenset([name, x]) for name in own for *_, xs in other_spellings({"": labels}, [name]) for x in xs}
    return (pair for pair in combinations(sorted(labels.dropna().unique()), 2) if frozenset(pair) in found)


def _respell(column: str, name: str, label: str) -> str:
    return (
        "in the clinical table or under the cohort in a study file: "
        f'columns.{column}.values = {{ "{name}" = ["{label}"] }}.'
    )


def _natural(name: str) -> list[tuple[str, int]]:
    """So that class 10 follows class 9."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,9})", name.casefold())]
