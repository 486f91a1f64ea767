"""How a stored model knows its training patients when they have been measured again, on any platform.

A profile alone cannot prove that: two tumours of a rare kind are as alike as one tumour measured twice. So the closest
profiles must also agree on the patients' ids, survival times or ages, of which a model keeps only coarse marks.
"""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Bools, Floats, Ints, known_quantile
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.samples import patient_ids
from pathstrata.data.stored import Register, StoredModel, training_record
from pathstrata.dataset.columns import ages
from pathstrata.dataset.overlap import Roster, plain_names, rounding_step
from pathstrata.dataset.patients import with_their_patients
from pathstrata.stats.geometry import mean_centred, median_centred, unit_columns

_MOST_GENES, _GENES_COMPARED, _FEWEST_GENES = 2000, 500, 5
_FEWEST_SAMPLES = 10
_MOST_PAIRS = 10_000_000  # that are held at once
_SAMPLES_FOR_SPREAD, _SAMPLES_FOR_NEIGHBOURS = 200, 1000
_PATIENTS_PER_MARK, _FEWEST_MARKS = 8, 4  # so that no mark singles a patient out
_PERIODS = {"time": 1, "age": 10}  # years. What is left over says nothing of how long a patient lived
_LEAST_SPREAD, _RELATED_Z = 0.8, 2  # periods between the quartiles; and of like tumours having like marks
_COMMON_MARK = 0.4
_RIDGE = 3
_PROOF, _SUPPORT = np.log([2000, 10])  # likelihood ratios
_MEANS, _SHARES = (1.5, 3, 5), (0.02, 0.15, 0.6)
_AGREEMENTS = 0.9, 0.5  # of one patient's marks: follow-up is updated, and ids are mistyped
_LEFT_IN = 0.5  # training patients, over the root of those who are kept: they then move a test by under half an SE


def remembered(rosters: Sequence[Roster], sources: Sequence[str], genes: Sequence[str] = ()) -> dict[str, Any]:
    """The fields by which a model with these `genes` knows its training data. Rosters of one source are its strata."""
    parts = defaultdict[str, list[Roster]](list)
    for roster, source in zip(rosters, sources, strict=True):
        parts[source].append(roster)
    registers = (_register(own, genes) for own in parts.values())
    return training_record([each.cohort for each in rosters]) | {"registers": tuple(filter(None, registers))}


def training_patients(model: StoredModel, cohort: Cohort, times: Floats | None = None) -> Bools:
    """The samples whose patient the model was, or may well have been, trained on."""
    seen = model.was_trained_on(cohort)
    roster, order = Roster(cohort, patient_ids(cohort.clinical), times), np.argsort(cohort.samples)
    for register in () if seen.all() else model.registers:
        count = -(-len(order) * len(register.signs) // _MOST_PAIRS)
        for rows in (order[start::count] for start in range(count)):
            seen[rows] |= _linked(register, roster, rows)
    return with_their_patients(cohort, seen)


def _register(parts: Sequence[Roster], own_genes: Sequence[str]) -> Register | None:
    """The model's genes come first, as a panel may have no others, and then those that vary most."""
    tables, count = [each.cohort.expression for each in parts], sum(len(each.patients) for each in parts)
    if count < _FEWEST_SAMPLES:
        return None
    some = np.hstack([table.to_numpy()[:, :: -(-count // _SAMPLES_FOR_SPREAD)] for table in tables])
    spread = pd.Series(np.nan_to_num(np.abs(median_centred(some))).mean(axis=1), tables[0].index).sort_index()
    own = locate_genes(own_genes, spread.index)
    genes = spread.index[own[own >= 0]].append(spread.sort_values(ascending=False, kind="stable").index)
    genes = genes.unique()[:_MOST_GENES]
    is_high = np.hstack([_departures(table.loc[genes].to_numpy()) > 0 for table in tables])
    signs = np.array([base64.b64encode(row.tobytes()).decode() for row in np.packbits(is_high.T, axis=1)])

    bins, order = _bins(count), np.argsort(signs, kind="stable")
    marks, steps = {"id": _id_marks(plain_names([name for each in parts for name in each.patients]), bins)}, {}
    facts = {"time": [each.follow_up for each in parts], "age": [ages(each.cohort).to_numpy() for each in parts]}
    neighbours = _neighbours(is_high, pd.factorize(pd.concat([each.patients for each in parts]))[0])
    for name, values in ((name, np.concatenate(each)) for name, each in facts.items()):
        step, turns = rounding_step(values), values / _PERIODS[name]
        if step < _PERIODS[name] / _FEWEST_MARKS and _is_arbitrary(turns, neighbours):
            marks[name], steps[name] = np.nan_to_num(turns % 1 * bins // 1, nan=-1), step
    kept = {name: tuple(own[order].astype(int).tolist()) for name, own in marks.items()}
    return Register(genes=tuple(genes), signs=tuple(signs[order].tolist()), marks=kept, steps=steps)


def _neighbours(is_high: Bools, patients: Ints) -> Ints:
    """Pairs of a sample and each of the three other patients' samples that are most like it."""
    points = unit_columns(mean_centred(is_high[:_GENES_COMPARED].astype(np.float32)))
    some = np.arange(len(patients))[:: -(-len(patients) // _SAMPLES_FOR_NEIGHBOURS)]
    r = np.where(patients[some, None] == patients, -1, points[:, some].T @ points)
    return np.column_stack([np.repeat(some, 3), np.argpartition(r, -3)[:, -3:].ravel()])


def _is_arbitrary(turns: Floats, neighbours: Ints) -> bool:
    """Whether what is left of a value after its whole periods has nothing to do with the tumour.

    Children's ages, and survival of a few months, are mostly within one period, and may well go with the profile.
    """
    if not known_quantile(turns, 0.75) - known_quantile(turns, 0.25) >= _LEAST_SPREAD:
        return False
    phase = np.exp(2j * np.pi * turns)
    phase = np.nan_to_num(phase - np.nanmean(phase))
    together = (phase[neighbours[:, 0]] * phase[neighbours[:, 1]].conj()).real
    return bool(together.sum() <= _RELATED_Z * np.sqrt(2 * together @ together))  # many pairs are there twice


def _linked(register: Register, roster: Roster, rows: Ints) -> Bools:
    """Of some rows, those likelier than not to be in it, and as many more as leave the rest nearly free."""
    nobody = np.zeros(len(rows), bool)
    if (z := _likeness(register, roster.cohort.expression, rows)) is None:
        return nobody
    matches, found = [_Matches.of(z, mean) for mean in _MEANS], dict[str, tuple[float, Floats]]()
    for name, agrees in _witnesses(register, roster, rows):
        lift = _lift(agrees)
        if (evidence := _evidence(matches, lift)) > found.get(name, (_SUPPORT,))[0]:
            found[name] = evidence, lift
    if not any(evidence > _PROOF for evidence, _ in found.values()):
        return nobody
    chances = _chances(z, np.sum([np.log1p(_AGREEMENTS[0] * (lift - 1)) for _, lift in found.values()], axis=0))
    ordered, kept = np.sort(chances), np.arange(1, len(chances) + 1)
    free = ordered[(np.cumsum(ordered) <= _LEFT_IN * np.sqrt(kept)) & (kept >= _FEWEST_SAMPLES)]
    return np.asarray(chances > min(float(free.max(initial=-1)), 0.5))


@dataclass(frozen=True, eq=False)
class _Matches:
    """By profiles alone, each sample's log likelihood `ratio` of being in training, and if so `who` it is there."""

    ratio: Floats
    who: Floats

    @classmethod
    def of(cls, z: Floats, mean: float, by_marks: Floats | float = 0) -> Self:
        """`mean` is the z of one patient's two profiles."""
        pairs = mean * z + by_marks
        best = pairs.max(axis=1, keepdims=True)
        total = (weights := np.exp(pairs - best)).sum(axis=1, keepdims=True)
        return cls((best + np.log(total / z.shape[1]))[:, 0].astype(float) - mean**2 / 2, weights / total)

    def chances(self, share: float) -> Floats:
        """If that `share` of the cohort is in training."""
        return np.asarray(special.expit(self.ratio + special.logit(share)))


def _likeness(register: Register, expression: pd.DataFrame, samples: Ints) -> Floats | None:
    """Samples x training samples, in SDs: their correlations once the axes that many tumours share are damped."""
    rows = locate_genes(register.genes, expression.index)
    shared = np.flatnonzero(rows >= 0)[:_GENES_COMPARED]
    if len(shared) < _FEWEST_GENES or len(samples) < _FEWEST_SAMPLES:
        return None
    packed = np.array([np.frombuffer(base64.b64decode(each), np.uint8) for each in register.signs])
    ranks = pd.DataFrame(_departures(expression.to_numpy()[rows[shared]][:, samples])).rank(axis=1).to_numpy()
    signs = np.unpackbits(packed, axis=1).T[shared].astype(float)
    own, theirs = unit_columns(mean_centred(ranks)), unit_columns(mean_centred(signs))
    moments = own @ own.T + theirs @ theirs.T
    ridge = _RIDGE * np.trace(moments) / min(len(shared), len(own.T) + len(theirs.T))
    root = np.linalg.cholesky(moments + (ridge or 1) * np.eye(len(shared)))
    own, theirs = (unit_columns(np.linalg.solve(root, each)).astype(np.float32) for each in (own, theirs))
    r = own.T @ theirs
    return np.asarray(r / r.std()) if r.any() else None


def _departures(values: Floats) -> Floats:
    """From each gene's median, and then from each sample's, as loading moves all of its genes."""
    centred = np.nan_to_num(median_centred(values))
    return median_centred(median_centred(centred.T).T)


def _witnesses(register: Register, roster: Roster, rows: Ints) -> Iterator[tuple[str, Bools]]:
    """Samples x training samples: whose marks agree. Several columns may hold the ids."""
    bins = _bins(len(register.signs))
    for key in roster.keys:
        yield "id", _id_marks(key.iloc[rows].tolist(), bins)[:, None] == np.array(register.marks["id"])
    for name in register.steps.keys() & roster.facts.keys():
        (values, step), marks, stored = roster.facts[name], np.array(register.marks[name]), register.steps[name]
        rounding = (0.01 if np.isclose(step, stored, 0.1) else 0.99) * max(step, stored)
        apart = np.abs((values[rows, None] / _PERIODS[name] - (np.arange(bins) + 0.5) / bins + 0.5) % 1 - 0.5)
        yield name, (apart <= 0.5 / bins + rounding / _PERIODS[name])[:, marks] & (marks >= 0)


def _lift(agrees: Bools) -> Floats:
    """How much likelier each pair's marks are if it is one patient, with a mean of 1 for each sample.

    Patients with one common mark, as when follow-up ends at five years, may well be alike, so that tells nothing.
    """
    usual = agrees.mean(axis=1, keepdims=True, dtype=np.float32)
    tells = (usual > 0) & (usual <= _COMMON_MARK)
    return np.where(tells, agrees / np.where(tells, usual, 1), 1)


def _evidence(matches: Sequence[_Matches], lift: Floats) -> float:
    """The log likelihood ratio of some shared patients, by how often the closest profiles have the same mark.

    Between unrelated cohorts, marks are independent of profiles. The ratio then has a mean of 1, however alike the
    tumours are, and so passes 2,000 at most once in 2,000 times.
    """
    ratios = []
    for each in matches:
        gain = np.vecdot(each.who, lift) - 1
        ratios += [np.log1p(each.chances(share) * kept * gain).sum() for share, kept in product(_SHARES, _AGREEMENTS)]
    return float(special.logsumexp(ratios, b=1 / len(ratios)))


def _chances(z: Floats, by_marks: Floats) -> Floats:
    """Each sample's chance of being some training patient's, by the mixture of Fellegi and Sunter."""
    share, mean = 0.5, 3.0
    for _ in range(30):
        matches = _Matches.of(z, mean, by_marks)
        chances = matches.chances(share)
        share = min(float(chances.mean()), 0.99)
        mean = max(float(chances @ np.vecdot(matches.who, z) / chances.sum()), _MEANS[0])
    return chances


def _bins(patients: int) -> int:
    return max(patients // _PATIENTS_PER_MARK, _FEWEST_MARKS)


def _id_marks(names: Sequence[str], bins: int) -> Floats:
    return np.array([int(hashlib.sha256(name.encode()).hexdigest()[:8], 16) % bins for name in names])
