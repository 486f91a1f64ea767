"""A clinical variable as a stored model has it: a few points, each with an effect, and how a patient lies among them.

A patient who cannot be placed gets the reason, and stops nobody else.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.data.cells import as_labels, as_text, commonest_first, parse_numbers
from pathstrata.data.cohort import Cohort, optional_column
from pathstrata.data.measurements import MOST_LEVELS, written_unit
from pathstrata.data.samples import plain_name
from pathstrata.data.spelling import meanings, one_spelling
from pathstrata.data.stages import Step, read_step, read_steps
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, Record
from pathstrata.dataset.covariate_cells import read_cells
from pathstrata.errors import InputError, listing

_KNOTS = np.array([0.01, 0.2, 0.5, 0.8, 0.99])
_FEWEST_IN_SUBSTAGE = 5
_OTHER_UNIT = 5  # times the median
# Prior SDs of a log hazard or odds ratio: per SD of a trend, of a point's departure from it, and of a category.
_TREND, _DEPARTURE, _CATEGORY = 0.5, 0.15, 0.6
_NAMES_A_SCALE = re.compile(r"(?:path(?:ologic)?|clin(?:ical)?|ajcc|p|c)*([tnm])(?:stage|category)?")

type _Key = tuple[str, float, str] | str  # a step's scale, number and part; or any other label


@dataclass(frozen=True, eq=False)
class Placed:
    """Samples x points: the weight of each point in a sample's effect. A sample with a `reason` has NaN."""

    weights: Floats
    reason: NDArray[Any]

    @classmethod
    def of(cls, variables: Sequence["ClinicalVariable"], cohort: Cohort) -> Self:
        each = [variable.place(cohort) for variable in variables]
        reasons = ["; ".join(filter(None, own)) for own in zip(*(placed.reason for placed in each), strict=True)]
        return cls(np.hstack([placed.weights for placed in each]), np.array(reasons, object))


class ClinicalVariable(Record):
    """A measurement has `knots`, with straight lines between them and a level line beyond; all else has `levels`.

    `span` is the range that was seen in training, `median` the usual value, and `unit` any that the cells named.
    Stages and grades are `ordered`.
    """

    name: str
    knots: tuple[float, ...] = ()
    span: tuple[float, float] | None = None
    median: float = 0
    unit: str = ""
    levels: tuple[str, ...] = ()
    ordered: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.knots) == bool(self.levels) or bool(self.knots) != bool(self.span):
            raise ValueError("a clinical variable needs either levels, or knots and a span")
        if (np.diff(self.knots) <= 0).any():
            raise ValueError("a clinical variable's knots must rise")
        return self

    @classmethod
    def of(cls, name: str, cohorts: Sequence[Cohort]) -> Self | None:
        """From the training cohorts' values, and no outcome. None if it has only one value, or too many."""
        columns = [own for cohort in cohorts if (own := _values(name, cohort).dropna()).size]
        if not columns:
            return None
        labels = one_spelling(as_labels(pd.concat([own.astype(object) for own in columns], ignore_index=True)))
        ordered = bool(read_steps(labels.rename(name)))
        numbers = sorted((parse_numbers(own)[0].dropna() for own in columns), key=len)
        if not ordered and 2 * sum(map(len, numbers)) > len(labels):
            # A cohort that gives it in another unit must not stretch the scale.
            values = pd.concat(
                [own for own in numbers if len(own) and _are_in_one_unit(own, numbers[-1].median())]
            ).to_numpy(float)
            knots = np.unique(values)
            if len(knots) > len(_KNOTS):  # round ones, for a nomogram
                knots = np.quantile(values, _KNOTS, method="nearest")
                step = np.diff(np.unique(knots)).min(initial=np.ptp(values))
                knots = np.unique(knots.round(-int(np.floor(np.log10(step / 2)))))
            unit = _units(name, max(cohorts, key=lambda cohort: len(cohort.samples))).mode().min()
            about = {"span": (values.min(), values.max()), "median": np.median(values), "unit": unit}
            return cls(name=name, knots=tuple(knots), **about) if len(knots) > 1 else None
        levels = cls(name=name, levels=("",), ordered=ordered)._levels_of(labels)
        return cls(name=name, levels=tuple(levels), ordered=ordered) if 1 < len(levels) <= 2 * MOST_LEVELS else None

    @property
    def points(self) -> list[str]:
        return list(self.levels or map(as_text, self.knots))

    def place(self, cohort: Cohort) -> Placed:
        values, column = _values(self.name, cohort), optional_column(cohort, self.name)
        written = as_labels(values if column is None else column)
        weights, why = self._among_knots(values) if self.knots else self._among_levels(values)
        if self.unit:
            why = np.where(_units(self.name, cohort).isin(["", self.unit]), why, f"is not in {self.unit}")
        reason = np.where(values.isna(), np.where(written.isna(), "is missing", "is unknown or cannot be read"), why)
        weights[reason != ""] = np.nan
        subject = [self.name if pd.isna(cell) else f"{self.name} '{cell}'" for cell in written]
        return Placed(weights, np.array([why and f"{x} {why}" for x, why in zip(subject, reason, strict=True)], object))

    def terms(self, shares: Floats) -> Floats:
        """Points x terms, scaled for a standard normal prior, given the `shares` of patients at the points.

        Effects follow a trend, and depart from it only as far as the data insist.
        """
        if self.knots:
            ranks = np.clip(np.cumsum(shares) - shares / 2, _KNOTS[0], _KNOTS[-1])
            return np.column_stack([_TREND * _scaled(special.ndtri(ranks), shares), _DEPARTURE * np.eye(len(shares))])
        keys = list(map(self._key, self.levels))
        steps = [key for key in keys if isinstance(key, tuple)]
        terms = list(np.diag([_DEPARTURE if isinstance(key, tuple) else _CATEGORY for key in keys]))
        for scale in dict.fromkeys(step[0] for step in steps):
            # A substage lies within its stage: A below the middle, and C above.
            position = np.array(
                [_position(key) if isinstance(key, tuple) and key[0] == scale else np.nan for key in keys]
            )
            own, trend = ~np.isnan(position), np.zeros(len(keys))
            trend[own] = _scaled(position[own], shares[own])
            terms.append(_TREND * trend)
        for main in dict.fromkeys(step[:2] for step in steps):
            terms.append(_DEPARTURE * np.array([key[:2] == main for key in keys]))
        return np.column_stack(terms)

    def _among_knots(self, values: "pd.Series[Any]") -> tuple[Floats, NDArray[Any]]:
        assert self.span
        numbers, (low, high) = parse_numbers(values)[0], self.span
        x, margin, seen = numbers.to_numpy(float), (high - low) / 2, f"{low:g} to {high:g}"
        weights = np.column_stack([np.interp(x, self.knots, unit) for unit in np.eye(len(self.knots))])
        is_far = (x < max(low - margin, low / 2 if low > 0 else -np.inf)) | (x > high + margin)
        if numbers.count() >= FEWEST_TO_STANDARDISE and not _are_in_one_unit(numbers, self.median):
            is_far[:] = True
        far = f"is far from the training data's {seen}, or most of its cohort is: check the unit"
        return weights, np.where(np.isnan(x), "is no number", np.where(is_far, far, ""))

    def _among_levels(self, values: "pd.Series[Any]") -> tuple[Floats, NDArray[Any]]:
        known, labels = {self._key(level): number for number, level in enumerate(self.levels)}, as_labels(values)
        meaning = meanings([*self.levels, *labels.dropna().unique()])
        spelt = {meaning[level]: number for number, level in enumerate(self.levels)}

        def position(label: str) -> int:
            key = self._key(label)
            return known.get(
                key, known.get((*key[:2], ""), -1) if isinstance(key, tuple) else spelt.get(meaning[label], -1)
            )

        found = labels.map({label: position(label) for label in labels.dropna().unique()}).fillna(-1).to_numpy(int)
        unseen = f"is none of the model's {listing(self.levels, MOST_LEVELS)}"
        return np.eye(len(self.levels))[found], np.where(found < 0, unseen, "")

    def _levels_of(self, labels: "pd.Series[Any]") -> list[str]:
        """Steps in their order, each main one before its common substages; then the other labels."""
        counts, named = commonest_first(labels), dict[_Key, str]()
        keys = {str(label): self._key(str(label)) for label in counts.index}
        steps = {label: step for label in keys if (step := self._step(label))}
        for label, key in keys.items():
            if not isinstance(key, tuple):
                named.setdefault(key, label)
                continue
            style = next(step for other, step in steps.items() if keys[other][0] == key[0])
            main = named.setdefault((*key[:2], ""), steps[label].named_like(style))
            is_common = sum(counts[other] for other in steps if keys[other] == key) >= _FEWEST_IN_SUBSTAGE
            if is_common and key[2] and self._key(main + key[2].upper()) == key:
                named.setdefault(key, main + key[2].upper())
        return [named[key] for key in sorted(named, key=lambda key: (0, key) if isinstance(key, tuple) else (1, key))]

    def _step(self, label: str) -> Step | None:
        step = read_step(label) if self.ordered else None
        return step if step and step.name and not np.isnan(step.main) else None

    def _key(self, label: str) -> _Key:
        """T2 is not stage II, though under the name t_stage it is 2."""
        if not (step := self._step(label)):
            return " ".join(label.casefold().replace("_", " ").split())
        named = _NAMES_A_SCALE.fullmatch(plain_name(self.name))
        scale = step.scale if step.scale in ("t", "n", "m") else named[1] if named else ""
        return scale, step.main, step.part[:1] if step.part[:1] in ("a", "b", "c", "d") else ""


def _are_in_one_unit(numbers: "pd.Series[float]", median: float) -> bool:
    """Units differ tenfold or more. Counts near 0, such as of nodes, cannot show that."""
    low, high = sorted((numbers.median(), median))
    return high <= _OTHER_UNIT * max(low, 1)


def _units(name: str, cohort: Cohort) -> "pd.Series[str]":
    column = optional_column(cohort, name)
    return pd.Series(
        "" if column is None else as_labels(column).map(written_unit, na_action="ignore"), cohort.samples
    ).fillna("")


def _position(step: tuple[str, float, str]) -> float:
    return step[1] + {"": 0, "a": -0.2, "b": 0.2, "c": 0.3, "d": 0.4}[step[2]]


def _scaled(values: Floats, shares: Floats) -> Floats:
    weights = shares + 1e-9
    centred = values - np.average(values, weights=weights)
    return np.asarray(centred / max(np.sqrt(np.average(centred**2, weights=weights)), 0.3))


def _values(name: str, cohort: Cohort) -> "pd.Series[Any]":
    """Numbers or labels, with gaps for what is unknown. If the column is refused, each cell is read by itself."""
    column = optional_column(cohort, name)
    if column is None:
        return pd.Series(np.nan, cohort.samples)
    with suppress(InputError):
        return read_cells(name, column, cohort.name).values
    labels, read = as_labels(column), {}
    for label in labels.dropna().unique():
        with suppress(InputError):
            read[label] = read_cells(name, pd.Series([label]), cohort.name).values.iloc[0]
    return labels.map(read)
