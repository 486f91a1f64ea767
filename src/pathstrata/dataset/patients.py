"""Which samples of a cohort come from one patient, or are so alike that they must be treated as if they did.

Barcodes and a column that is named for patients are believed. Anything else that gathers samples in small groups,
be it a column, a part of the ids or a repeated row, counts if the profiles and the other columns bear it out.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, known_quantile
from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort, optional_column
from pathstrata.data.endpoints import Endpoint
from pathstrata.data.samples import own_ids, public_ids, stated_patients
from pathstrata.dataset.columns import ages, endpoints_found, handling, numbers_own_patients
from pathstrata.dataset.likeness import PairLikeness
from pathstrata.dataset.overlap import Roster, shared_patients
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome
from pathstrata.stats.association import BEYOND_CHANCE, exceeds
from pathstrata.wording import count, joined

_LARGEST_SIZE = 30  # of one patient's samples
# The fewest groups, and their usual size, at which they look like patients: in general, and by a number in the ids.
_SMALL, _NUMBERED = (10, 6), (6, 10)
_SMALL_BATCHES = (10, 12)
_ALIKE_Z, _ALIKE_BY_CHANCE = 2, 0.04  # the share of unrelated tumours that are so alike
_CLEARLY_ALIKE_Z = 3
_AGREEMENT = 0.85
_CLOSE_TIMES = 0.2  # of their interquartile range
# By profile alone. Among unrelated tumours, up to a seventh have a neighbour this near, and a half one nearly so.
_NEAR, _NEARLY = (0.2, 6), (0.15, 4)  # partial correlation, and z
_SHARE_OF_REPEATS = 0.2
_LARGEST_BY_PROFILE = 8
_FEWEST_IN_A_CLASS = 5


@dataclass(frozen=True, eq=False)
class _Grouping:
    """`codes` has -1 for a sample in no group. An identifier is equal on purpose, and a number often by chance.

    Unless the groups are many and `small`, they could as well be subtypes, and only facts of the person can tell.
    """

    source: str
    codes: Ints
    is_small: bool
    is_identifier: bool = False
    is_handling: bool = False
    is_of_facts: bool = False


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """`codes` has each sample's class or status, or -1. `times` need only be close, as each may start at its biopsy."""

    codes: Ints
    times: Floats | None

    def agree(self, pairs: Ints) -> Bools:
        first, second = pairs.T
        is_close = True if self.times is None else np.abs(self.times[first] - self.times[second]) <= self._reach
        return np.asarray((self.codes[first] == self.codes[second]) & is_close)

    def is_shared(self, same: Bools, nearly_always: bool) -> bool:
        """Whether pairs are the `same` more often than by chance."""
        return exceeds(same, self.chance, 0.001) and (not nearly_always or float(same.mean()) >= _AGREEMENT)

    @cached_property
    def chance(self) -> float:
        if self.times is None or len(rows := np.flatnonzero(self.codes >= 0)) < 2:
            return _chance_of_agreement(self.codes)
        rows = rows[np.lexsort((self.times[rows], self.codes[rows]))][:: -(-len(rows) // 300)]
        return float(self.agree(rows[np.column_stack(np.triu_indices(len(rows), 1))]).mean())

    @cached_property
    def _reach(self) -> float:
        assert self.times is not None
        return _CLOSE_TIMES * (known_quantile(self.times, 0.75) - known_quantile(self.times, 0.25))


class Patients:
    """`ids` has each sample's patient, and `found_by` says what showed it, where nothing had stated it."""

    def __init__(self, cohort: Cohort, times: Floats | None = None) -> None:
        """`times` are those of an endpoint under names of its own."""
        self.cohort, self._times = cohort, times
        stated, samples = self._stated(), pd.Series(own_ids(cohort.clinical), cohort.samples)
        self.ids: pd.Series[Any] = self._apart_by_study(stated.where(stated.notna(), samples))
        self.found_by: list[str] = []
        codes = pd.factorize(self.ids)[0]
        for grouping in self._groupings if stated.hasnans else ():
            pairs = self._same_patient(grouping)
            before, codes = codes, _joined(codes, pairs[stated.isna().to_numpy()[pairs].any(axis=1)])
            if (codes != before).any():
                self.found_by.append(grouping.source)
        self.ids = self.ids.groupby(codes).transform("min") if self.found_by else self.ids

    @property
    def notes(self) -> list[Note]:
        text = (
            f"Its {len(self.ids):,} samples come from {count(self.ids.nunique(), 'patient')}, going by "
            f"{joined(self.found_by)}. If that is wrong, add a column named patient."
        )
        return [Note("patients_found", text, "serious")] if self.found_by else []

    def look_alikes(self, outcome: Outcome, counted: Bools, *, as_patients: bool = False) -> tuple[Ints, list[str]]:
        """Groups of the counted samples that share an outcome and much of their profile, and what showed them.

        They may be one patient, one small batch or a rare subtype. None can be learnt from to predict another.
        To be taken `as_patients`, nearly all samples that are alike must share their outcome.
        """
        kind = _Outcomes(np.where(counted, _combined([outcome.response]), -1), outcome.identifier)
        codes, sources = np.arange(len(counted)), []
        for grouping in (each for each in self._groupings if each.is_small):
            pairs = _pairs(np.where(kind.codes >= 0, grouping.codes, -1))
            same = kind.agree(pairs)
            # Batches that hold several outcomes become strata.
            is_shared = kind.is_shared(same, as_patients or grouping.is_handling)
            if is_shared and len(pairs := self._alike(pairs[same], grouping.is_identifier)):
                codes = _joined(codes, pairs)
                sources.append(grouping.source)
        if len(pairs := self._near_neighbours(kind, as_patients)):
            codes = self._linked(pairs, _CLEARLY_ALIKE_Z, _LARGEST_BY_PROFILE, codes)
            sources.append("their profiles")
        # A class of a few such groups cannot be told from a rare subtype, and would have nothing left to learn from.
        groups = pd.Series(codes).groupby(np.nan_to_num(outcome.response, nan=-1)).transform("nunique").to_numpy()
        codes = np.where((groups < _FEWEST_IN_A_CLASS) & (outcome.identifier is None), np.arange(len(codes)), codes)
        return codes, list(dict.fromkeys(sources)) if len(np.unique(codes)) < len(codes) else []

    def _stated(self) -> "pd.Series[Any]":
        """By barcodes or a named column, less an id that stands for "unknown" or that plainly different people have."""
        stated, public = stated_patients(self.cohort.clinical), public_ids(self.cohort.clinical)
        stated = stated.where(stated.notna(), public.where(public.duplicated(keep=False)))
        sizes = stated.value_counts()
        stated = stated.mask(stated.isin(sizes.index[sizes > max(_LARGEST_BY_PROFILE, 8 * sizes.median())]))
        pairs = _pairs(pd.factorize(stated.where(public.isna() | (public != stated)))[0])
        facts = [own for name, own in self._facts.items() if name != "sex"] if len(pairs) else []
        same = [_agreement(own, pairs) for own in facts]
        if any(map(len, same)) and all(own.sum() <= 0.5 * len(own) for own in same) and not len(self._alike(pairs)):
            numbers = pd.Series(_combined(facts, gaps=True), stated.index).groupby(stated).transform("rank", "dense")
            return stated.mask(numbers > 1, stated + numbers.map(" ({:.0f})".format))
        return stated

    def _apart_by_study(self, ids: "pd.Series[Any]") -> "pd.Series[Any]":
        """Studies and sites number their own patients. An id that two use needs the evidence that two cohorts would."""
        columns = [column for _, column in self.cohort.clinical.items()] if ids.duplicated().any() else []
        for column in filter(numbers_own_patients, columns):
            study, apart = as_labels(column).fillna(""), ids.copy()
            for label in sorted(study.unique()):
                own, earlier = (study == label).to_numpy(), (study < label).to_numpy()
                if ids[own].isin(ids[earlier]).any():
                    rosters = (
                        Roster(self.cohort.view(rows), ids[rows], None if self._times is None else self._times[rows])
                        for rows in (own, earlier)
                    )
                    clashing = ids[own].isin(ids[earlier]) & ~shared_patients(next(rosters), next(rosters))
                    apart[clashing.index[clashing]] = f"{label}:" + ids[own][clashing]
            ids = apart
        return ids

    @cached_property
    def _likeness(self) -> PairLikeness:
        return PairLikeness(self.cohort.expression)

    @cached_property
    def _columns(self) -> dict[Any, Ints]:
        """Those that have some value twice, and not only one."""
        coded = {name: pd.factorize(as_labels(column))[0] for name, column in self.cohort.clinical.items()}
        return {name: codes for name, codes in coded.items() if 0 < codes.max(initial=0) < np.sum(codes >= 0) - 1}

    @cached_property
    def _endpoints(self) -> list[Endpoint]:
        return endpoints_found(self.cohort)

    @cached_property
    def _facts(self) -> dict[str, Ints]:
        """What is true of the person, whichever sample is taken."""
        sex = optional_column(self.cohort, "sex")
        facts: dict[str, Any] = {"age": ages(self.cohort), "sex": None if sex is None else as_labels(sex)}
        facts |= {"time": self._times} | {each.name: each.time + 1j * each.event for each in self._endpoints}
        coded = {name: pd.factorize(values)[0] for name, values in facts.items() if values is not None}
        # Ages or times of just a few values are groups, which a subtype may well share.
        return {name: codes for name, codes in coded.items() if codes.max(initial=0) > (0 if name == "sex" else 3)}

    @cached_property
    def _groupings(self) -> list[_Grouping]:
        """Of those that give the same groups, the surest."""
        found: dict[bytes, _Grouping] = {}
        for grouping in sorted(self._candidates(), key=lambda each: not each.is_identifier):
            if _are_groups(grouping.codes):
                found.setdefault(grouping.codes.tobytes(), grouping)
        return list(found.values())

    def _candidates(self) -> Iterator[_Grouping]:
        for name, codes in sorted(self._columns.items(), key=lambda item: str(item[0])):
            if _are_groups(codes):
                column = self.cohort.clinical[name]
                numbers, text = parse_numbers(column)
                is_text, is_small = len(text) > numbers.count(), _are_groups(codes, *_SMALL)
                yield _Grouping(f"the column {name!r}", codes, is_small, is_text, bool(handling(column)))
        for stems in _id_stems(own_ids(self.cohort.clinical)):
            codes, are_numbered = pd.factorize(stems)[0], stems.str.contains(r"\d").all()
            is_small = _are_groups(codes, *(_NUMBERED if are_numbered else _SMALL))
            yield _Grouping("a part of their ids", codes, is_small, is_identifier=True)
        if telling := [codes for name, codes in self._facts.items() if name != "sex"]:
            others = [codes for name, codes in self._columns.items() if not handling(self.cohort.clinical[name])]
            for row in (list(self._facts.values()), [*self._facts.values(), *others]):
                codes = np.where(np.max(telling, axis=0) >= 0, _combined(row, gaps=True), -1)
                yield _Grouping("repeated clinical rows", codes, _are_groups(codes, *_SMALL), is_of_facts=True)

    def _same_patient(self, grouping: _Grouping) -> Ints:
        """Its pairs, as far as the facts of the person and the profiles bear them out."""
        pairs, facts = _pairs(grouping.codes), self._facts
        if grouping.is_of_facts and self._repeats_lives:
            return np.asarray(pairs[np.all([facts[name][pairs[:, 0]] >= 0 for name in self._repeats_lives], axis=0)])
        proven = {name for name, own in facts.items() if grouping.is_identifier and _agrees(own, pairs, BEYOND_CHANCE)}
        # Matched controls have one age and sex, but only one patient has one survival too.
        if not (proven & {"age", "sex"} and proven - {"age", "sex"}):
            is_borne_out = grouping.is_small or proven - {"sex"}
            pairs = self._alike(pairs, grouping.is_identifier) if is_borne_out else pairs[:0]
        if not len(pairs) or _contradicts(facts, pairs):
            return pairs[:0]
        if grouping.is_handling:  # a plate may well hold one class, or one sex
            witnesses = [own for name, own in facts.items() if name != "sex"]
        else:
            others = (own for own in self._columns.values() if not np.array_equal(own, grouping.codes))
            witnesses = list(facts.values()) or list(others)
        agreeing = [own for own in witnesses if _agrees(own, pairs)]
        is_serial = grouping.is_identifier and not grouping.is_handling and self._live_alike(pairs)
        if not (agreeing or is_serial) and (witnesses or grouping.is_handling or not grouping.is_identifier):
            return pairs[:0]
        for own in () if grouping.is_identifier else witnesses if facts else agreeing:
            if exceeds(_agreement(own, pairs), _chance_of_agreement(own), 0.01):  # then the rest are ties by chance
                pairs = pairs[own[pairs[:, 0]] == own[pairs[:, 1]]]
        # With no fact of the person to go by, a family of cell lines or a rare histology could have got this far.
        return pairs if facts or np.mean(self._likeness.z(pairs) > _ALIKE_Z) >= _AGREEMENT else pairs[:0]

    def _live_alike(self, pairs: Ints) -> bool:
        """Whether their survival is nearly the same, far beyond chance."""
        lives = [_Outcomes(_combined([each.event]), each.time) for each in self._endpoints[:1]]
        return any(own.is_shared(own.agree(pairs[(own.codes[pairs] >= 0).all(axis=1)]), True) for own in lives)

    @cached_property
    def _repeats_lives(self) -> tuple[str, ...]:
        """Age and an endpoint, if equal survival goes with equal age ten times as often as by chance."""
        age, endpoint = self._facts.get("age"), next((name for name in self._facts if name not in ("age", "sex")), None)
        if age is None or endpoint is None:
            return ()
        same, chance = _agreement(age, _pairs(self._facts[endpoint])), _chance_of_agreement(age)
        return ("age", endpoint) if exceeds(same, chance, 0.001) and same.mean() > 10 * chance else ()

    def _alike(self, pairs: Ints, on_purpose: bool = True) -> Ints:
        """None, unless far more look alike than chance allows. Those that may be equal by chance must each do so."""
        z = self._likeness.z(pairs) if len(pairs) else np.zeros(0)
        if not exceeds(z > _ALIKE_Z, _ALIKE_BY_CHANCE) or np.mean(z > _ALIKE_Z) < 0.25:
            return pairs[:0]
        by_chance = 2 * np.mean(z < 0)  # as half of the unrelated pairs are below 0 (Storey 2002)
        least = min(_ALIKE_Z, np.median(z) - 3) if by_chance <= 0.25 else _CLEARLY_ALIKE_Z
        if on_purpose:
            return pairs
        groups = self._linked(pairs[z > least], least, _LARGEST_SIZE)
        return np.asarray(pairs[groups[pairs[:, 0]] == groups[pairs[:, 1]]])

    def _linked(self, pairs: Ints, least: float, largest: int, codes: Ints | None = None) -> Ints:
        """Groups by average linkage, the most alike pair first, so that one chance likeness chains no two patients."""

        def allows(first: Ints, second: Ints) -> bool:
            z = self._likeness.z(np.array(list(product(first, second))))
            return len(first) + len(second) <= largest and float(z.mean()) > least

        codes = np.arange(len(self.cohort.samples)) if codes is None else codes
        return _joined(codes, pairs[np.argsort(-self._likeness.z(pairs))], allows)

    def _near_neighbours(self, kind: _Outcomes, nearly_always: bool) -> Ints:
        """Pairs of one outcome. None, unless so many samples have one that repeats are likely."""

        def near(limits: tuple[float, float], rows: Ints) -> Ints:
            pairs = self._likeness.pairs_above(*limits, rows) if len(rows) else np.zeros((0, 2), np.intp)
            for batch in batches:
                pairs = pairs[(batch[pairs[:, 0]] != batch[pairs[:, 1]]) | (batch[pairs[:, 0]] < 0)]
            return np.asarray(pairs[kind.codes[pairs[:, 1]] >= 0])

        # A small batch on record explains why its samples are alike.
        batches = [
            codes
            for name, codes in self._columns.items()
            if _are_groups(codes, *_SMALL_BATCHES) and handling(self.cohort.clinical[name])
        ]
        rows = np.flatnonzero(kind.codes >= 0)
        some = rows[np.argsort(self.cohort.samples[rows])][:: -(-len(kind.codes) // 1000)]
        same = kind.agree(nearest := near(_NEAR, some))
        # Many patients share the end of follow-up, so survival must agree beyond chance.
        is_shared = kind.times is None or kind.is_shared(same[nearest[:, 0] < nearest[:, 1]], nearly_always)
        if not is_shared or len(np.unique(nearest[same, 0])) <= _SHARE_OF_REPEATS * len(some):
            return np.zeros((0, 2), np.intp)
        return np.asarray((pairs := near(_NEARLY, rows))[kind.agree(pairs)])


def with_their_patients(cohort: Cohort, samples: Bools) -> Bools:
    """These samples, and all others of their patients."""
    if samples.all() or not samples.any():
        return samples
    ids = Patients(cohort).ids
    return ids.isin(ids[samples]).to_numpy()


def _joined(codes: Ints, pairs: Ints, allows: Callable[[Ints, Ints], bool] | None = None) -> Ints:
    """The groups after each pair in turn has joined its two, if that is allowed of their samples."""
    codes = codes.copy()
    for pair in pairs:
        if codes[pair[0]] != codes[pair[1]]:
            first, second = (np.flatnonzero(codes == code) for code in codes[pair])
            if allows is None or allows(first, second):
                codes[first] = codes[second] = codes[pair].min()
    return codes


def _id_stems(ids: list[str]) -> Iterator["pd.Series[str]"]:
    """The first few, or the last few, words and numbers of each id."""
    tokens = [re.findall(r"\d+|[^\W\d_]+", name.casefold()) for name in ids]
    for length in range(1, min(max(map(len, tokens)), 12)):
        for part in (slice(length), slice(-length, None)):
            yield pd.Series([" ".join(own[part]) for own in tokens])


def _combined(columns: list[Any], gaps: bool = False) -> Ints:
    """A code for each distinct row. One with a gap has -1, unless `gaps` are values like any other."""
    table = pd.DataFrame(dict(enumerate(columns)))
    codes = table.groupby(list(table.columns), sort=False).ngroup().fillna(-1).to_numpy(np.intp)
    return np.asarray(np.where((table < 0).all(axis=1), -1, codes) if gaps else codes, np.intp)


def _are_groups(codes: Ints, fewest: int = 4, usual: int = _LARGEST_SIZE) -> bool:
    """Whether there are so many groups, and most samples are in one of at most the usual size."""
    sizes = np.bincount(codes[codes >= 0])
    return bool(len(sizes) >= fewest and sizes.max() > 1 and np.median(np.repeat(sizes, sizes)) <= usual)


def _pairs(codes: Ints) -> Ints:
    """Of the samples that share a group of at most `_LARGEST_SIZE`."""
    order = np.argsort(codes, kind="stable")
    order = order[(codes[order] >= 0) & (np.bincount(codes + 1)[codes[order] + 1] <= _LARGEST_SIZE)]
    pairs = np.concatenate([np.column_stack([order[:-step], order[step:]]) for step in range(1, _LARGEST_SIZE)])
    return np.asarray(pairs[codes[pairs[:, 0]] == codes[pairs[:, 1]]])


def _agreement(codes: Ints, pairs: Ints) -> Bools:
    """Of the pairs that both have a value."""
    first, second = codes[pairs].T
    return np.asarray((first == second)[(first >= 0) & (second >= 0)])


def _agrees(codes: Ints, pairs: Ints, p_value: float = 0.01) -> bool:
    same = _agreement(codes, pairs)
    return exceeds(same, _chance_of_agreement(codes), p_value) and float(same.mean()) >= _AGREEMENT


def _contradicts(facts: Mapping[str, Ints], pairs: Ints) -> bool:
    """Age and survival may be counted from each sample's date, but a patient has one sex."""
    same = _agreement(facts["sex"], pairs) if "sex" in facts else np.zeros(0, bool)
    return bool(same.sum() < _AGREEMENT * len(same))


def _chance_of_agreement(codes: Ints) -> float:
    sizes = np.bincount(codes[codes >= 0])
    return float(sizes @ (sizes - 1) / max(int(sizes.sum() * (sizes.sum() - 1)), 1))
