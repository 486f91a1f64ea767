"""Patients who are in two cohorts.

A public barcode proves it. Otherwise two of ids, profiles, survival and age must agree far more often than by chance:
two studies may well both have a patient P1.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product, takewhile
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.barcodes import public_id
from pathstrata.data.cells import as_texts, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.samples import public_ids
from pathstrata.dataset.columns import ages, endpoints_found
from pathstrata.dataset.duplicates import some_rows
from pathstrata.dataset.likeness import profile_directions
from pathstrata.stats.association import exceeds

_GENES, _FEWEST_GENES = 400, 30
_MOST_PAIRS = 5_000_000  # that are held at once
_MOST_KEYS, _FEWEST_SHARED = 6, 3
_CLOSEST = 0.02  # of a sample's correlations with the other cohort


@dataclass(frozen=True, eq=False)
class Roster:
    """A cohort's samples with their `patients`. `times` are those of the endpoint in question, if there is one."""

    cohort: Cohort
    patients: "pd.Series[Any]"
    times: Floats | None = None

    @cached_property
    def public(self) -> "pd.Series[Any]":
        own = public_ids(self.cohort.clinical)
        return own.where(own.notna(), self.patients.map(public_id))

    @cached_property
    def keys(self) -> list["pd.Series[Any]"]:
        """What might name the patients: their ids, the start of those, and columns of text that seldom repeat."""
        texts = [as_texts(column) for _, column in self.cohort.clinical.items() if column.dtype.kind == "O"]
        texts = [own for own in texts if parse_numbers(pd.Series(own[:20]))[0].count() < len(own[:20]) / 2]
        named = [_words(names) for names in [list(self.patients), *texts] if len(set(names)) > len(names) / 4]
        starts = [[own[:length] for own in words] for words in named[:1] for length in (1, 2, 3)]
        keys = dict.fromkeys(tuple(map(" ".join, words)) for words in [*named[:_MOST_KEYS], *starts])
        return [pd.Series(key) for key in keys if len(set(key)) > len(key) / 4]

    @cached_property
    def profiles(self) -> Floats:
        return _profiles(self.cohort.expression, self.cohort.expression.index)

    @cached_property
    def follow_up(self) -> Floats:
        endpoints = endpoints_found(self.cohort) if self.times is None else []
        times = endpoints[0].time if endpoints else self.times
        return np.full(len(self.patients), np.nan) if times is None else times

    @cached_property
    def facts(self) -> dict[str, tuple[Floats, float]]:
        """Survival time and age, each with the step that it was rounded to."""
        facts = {"time": self.follow_up, "age": ages(self.cohort).to_numpy()}
        return {name: (own, step) for name, own in facts.items() if np.isfinite(step := rounding_step(own))}


def rounding_step(values: Floats) -> float:
    """Infinite if they take under four values."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    return float(steps.min()) if len(steps) > 2 else np.inf


def plain_names(names: list[str]) -> list[str]:
    return list(map(" ".join, _words(names)))


def shared_patients(own: Roster, other: Roster, among: Bools | None = None) -> Bools:
    """The samples whose patient is also one of the other cohort's, or of some of its samples."""
    among = np.ones(len(other.patients), bool) if among is None else among
    shared = own.public.isin(other.public[among].dropna()).to_numpy(copy=True)
    if not shared.all() and among.any():
        count = -(-len(shared) * len(among) // _MOST_PAIRS)
        profiles = _shared_profiles(own, other)
        blocks = np.array_split(np.argsort(own.cohort.samples), count)
        for rows in blocks:
            shared[rows] |= _Comparison(own, other, rows, profiles).matches[:, among].any(axis=1)
    return own.patients.isin(own.patients[shared]).to_numpy()


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Each table has some `rows` of one cohort against all the samples of the other."""

    own: Roster
    other: Roster
    rows: Ints
    profiles: tuple[Floats, Floats] | None

    @property
    def matches(self) -> Bools:
        time, age = (self._agreement(name) for name in ("time", "age"))
        fact = time if time is not None else age
        found = np.zeros((len(self.rows), len(self.other.patients)), bool)
        for by_id, controls in self._same_ids():
            for witness in (time, age, self._nearest):
                if witness is not None and _bears_out(witness, by_id, controls):
                    found |= by_id if witness[by_id].mean() >= 0.5 else by_id & witness
        if time is not None and age is not None and _bears_out(age, time):
            found |= time & age
        if fact is not None and self._nearest is not None and _bears_out(fact, self._nearest):
            # Now that some are shared, less will do: survival may have been updated, or the platform be another.
            r = self._correlation
            usual, close = np.median(r[self._nearest & fact]), np.quantile(r, 1 - _CLOSEST, axis=1, method="lower")
            likely = (fact & (r >= np.maximum(close[:, None], usual / 2))) | (self._nearest & (r >= usual))
            found |= _mutually_best(np.where(likely, r, 0))
        return found

    def _same_ids(self) -> Iterator[tuple[Bools, Bools]]:
        """The pairs with one id, and as controls those with the next: patients may be numbered by age or survival."""
        for own, other in product(self.own.keys, self.other.keys):
            if len(set(own) & set(other) - {""}) >= _FEWEST_SHARED:
                codes = pd.factorize(pd.concat([own.iloc[self.rows], other]))[0]
                same = (codes[: len(self.rows), None] == codes[len(self.rows) :]) & (other != "").to_numpy()
                order, shifted = np.argsort(other.str.rjust(20)), np.empty_like(same)
                shifted[:, order] = np.roll(same[:, order], 1, axis=1)
                yield same, shifted & ~same

    def _agreement(self, name: str) -> Bools | None:
        if name not in self.own.facts or name not in self.other.facts:
            return None
        (values, step), (others, other_step) = self.own.facts[name], self.other.facts[name]
        return np.asarray(np.abs(values[self.rows, None] - others) < 0.99 * max(step, other_step))

    @cached_property
    def _correlation(self) -> Floats:
        assert self.profiles
        return np.asarray(self.profiles[0][:, self.rows].T @ self.profiles[1])

    @cached_property
    def _nearest(self) -> Bools | None:
        return _mutually_best(self._correlation) if self.profiles else None


def _mutually_best(r: Floats) -> Bools:
    """The pairs in which each is the other's best match."""
    return np.asarray((r == r.max(axis=1, keepdims=True)) & (r == r.max(axis=0)) & (r > 0))


def _bears_out(witness: Bools, pairs: Bools, controls: Bools | None = None) -> bool:
    """Whether it holds for these pairs five times as often as for any, or for the controls, and beyond doubt."""
    chance = max(float(witness.mean()), 1 / witness.size)
    if controls is not None and controls.any():
        chance = max(chance, float(witness[controls].mean()) / 2)
    return exceeds(witness[pairs], min(5 * chance, 1), 0.05) and exceeds(witness[pairs], chance)


def _shared_profiles(own: Roster, other: Roster) -> tuple[Floats, Floats] | None:
    first, second = own.cohort.expression, other.cohort.expression
    if first.index.equals(second.index):
        return (own.profiles, other.profiles) if len(first) >= _FEWEST_GENES else None
    genes = first.index.intersection(second.index)
    return (_profiles(first, genes), _profiles(second, genes)) if len(genes) >= _FEWEST_GENES else None


def _profiles(expression: pd.DataFrame, genes: pd.Index) -> Floats:
    some = some_rows(genes.sort_values().to_numpy(), _GENES)
    return profile_directions(expression.loc[some].to_numpy()).astype(np.float32)


def _words(names: list[str]) -> list[list[str]]:
    """Without punctuation, leading zeros, or the words that all the names begin or end with."""
    words = [re.findall(r"[1-9]\d*|0(?!\d)|[^\W\d_]+", name.casefold()) for name in names]
    start, end = (_in_common([own[::step] for own in words if own]) for step in (1, -1))
    return [own[start : len(own) - end] or own for own in words]


def _in_common(words: list[list[str]]) -> int:
    """How many words they all begin with."""
    return len(list(takewhile(lambda nth: len(set(nth)) == 1, zip(*words, strict=False))))
