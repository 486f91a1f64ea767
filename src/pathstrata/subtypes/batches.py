"""The clinical column, if any, by which samples were processed and which shapes their expression."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cells import as_labels
from pathstrata.stats.p_values import resampling_p
from pathstrata.subtypes.space import Space, main_axes

_UNIT = (
    "batch|plate|cohort|study|dataset|series|platform|chip|run|lane|flowcell|scan|(?<!germinal.)cent(?:er|re)"
    "|lab|institution|hospital|tss|source.?site"
)
_QUALIFIER = (
    "id|no|nr|num|number|name|code|barcode|date|of|ch|array|microarray|seq|sequencing|rna|library|prep"
    "|extraction|hyb|hybridi[sz]ation|processing|experiment|technical|sample|tissue"
)
# The whole name must be technical: study_group and lab_diagnosis are biology.
_TECHNICAL = re.compile(rf"(?=.*(?:{_UNIT}))(?:{_UNIT}|{_QUALIFIER})+")
_DATE = re.compile(r"(?<![a-z])(era|period|year|date)(?![a-z])")
# These can stand for how or when samples were collected, but biology often decides them. They only raise a doubt.
_SUSPECT = re.compile(rf"(?<![a-z])({_UNIT}|treatment|regimen|protocol|arm|trial)(id|no)?(?![a-z])|batch|therapy")
_OF_THE_PATIENT = re.compile(r"respon|outcome|birth|(?<![a-z])age|surviv|death|follow|relapse|recur|smok")
_LEAST_SHARE = 0.4
_RIVAL = 0.9
_AXES = 7
_SMALLEST_BATCH = 5
_SHUFFLES = 199


def is_technical(column: object) -> bool:
    letters = re.sub(r"\(.*\)|[\W\d_]", "", str(column).lower())
    return _TECHNICAL.fullmatch(letters) is not None


def could_be_batch(column: object) -> bool:
    return is_technical(column) or _names(_SUSPECT, column) or _names(_DATE, column)


def batch_codes(column: "pd.Series[Any]", cohort_of: Ints) -> Ints:
    """A batch per cohort and value. Samples without a value, or with a rare one, are one further batch of their cohort.

    If those are too few to centre on, they join its largest.
    """
    values = pd.Series(pd.factorize(as_labels(column), sort=True)[0])
    values = values.where(values.groupby([cohort_of, values]).transform("size") >= _SMALLEST_BATCH, -1)
    usual = values.groupby(cohort_of).transform(lambda own: own.mode().max())
    values = values.where(values.groupby([cohort_of, values]).transform("size") >= _SMALLEST_BATCH, usual)
    return np.asarray(values.groupby([cohort_of, values]).ngroup(), np.intp)


def find_batch(
    clinical: pd.DataFrame, labels: set[str], cohort_of: Ints, space: Space, rng: np.random.Generator
) -> str | None:
    """The column named like a batch that explains most of a direction among the main axes, if it explains much.

    It is never one of the `labels`. If a column that may be biology, such as histology or treatment, explains that
    direction as well, the data cannot tell which is the cause, and there is none.
    """
    technical = [name for name in clinical if is_technical(name) and name not in labels]
    comparators = [name for name in clinical if name in labels or not (name in technical or _names(_DATE, name))]
    codes = {name: batch_codes(clinical[name], cohort_of)[space.fitted] for name in technical}
    cohorts = len(np.unique(cohort_of[space.fitted]))
    codes = {name: own for name, own in codes.items() if len(np.unique(own)) > cohorts}
    if not codes:
        return None
    points = main_axes(space, min(_AXES, max(len(space.fitted) // 10, 1)), rng)[1][space.fitted]
    frame = np.linalg.qr((points - points.mean(axis=0))[:, points.any(axis=0)])[0]
    effects = {name: _effect(frame, own, rng) for name, own in codes.items() if frame.size}
    for name, effect in sorted(effects.items(), key=lambda item: (-item[1].share, str(item[0]))):
        if effect.share >= _LEAST_SHARE and effect.p_value <= 0.01:
            others = (batch_codes(clinical[other], cohort_of) for other in comparators)
            comparator = max((_effect(effect.position, own[space.fitted], rng).share for own in others), default=0)
            if comparator < _RIVAL * effect.share:
                return str(name)
    return None


@dataclass(frozen=True, eq=False)
class _Effect:
    """The samples' `position` along the direction that batches explain best, and that `share` net of chance."""

    position: Floats
    share: float
    p_value: float


def _effect(frame: Floats, codes: Ints, rng: np.random.Generator) -> _Effect:
    """The first squared canonical correlation of the batches with centred, orthonormal samples x axes."""
    roots = np.sqrt(np.maximum(np.bincount(codes), 1))

    def between(batches: Ints) -> Floats:
        sums = np.array([np.bincount(batches, axis) for axis in frame.T]) / roots
        return np.asarray(sums @ sums.T)

    shares, directions = np.linalg.eigh(between(codes))
    chance = np.linalg.eigvalsh([between(rng.permutation(codes)) for _ in range(_SHUFFLES)])[:, -1]
    net = (shares[-1] - chance.mean()) / max(1 - chance.mean(), 1e-9)
    return _Effect(frame @ directions[:, -1:], float(net), resampling_p(shares[-1], chance))


def _names(words: re.Pattern[str], column: object) -> bool:
    name = str(column).lower()
    return bool(words.search(name)) and not _OF_THE_PATIENT.search(name)
