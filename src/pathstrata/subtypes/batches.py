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

_TECHNICAL = re.compile(
    r"(?<![a-z])(batch|plate|cohort|study|dataset|series|platform|chip|run|lane|flowcell|scan|(?<!germinal.)cent(er|re)"
    r"|lab|institution|hospital|tss|source.?site)(id|no)?(?![a-z])|batch"
)
# These often stand for the period in which samples were collected. Biology can go with them too, but only loosely.
_OF_A_PERIOD = re.compile(r"(?<![a-z])(treatment|regimen|protocol|arm|trial|era|period|year|date)(?![a-z])|therapy")
_NOT_OF_A_PERIOD = re.compile(r"respon|outcome|birth|age|surviv|death|follow|relapse|recur|smok")
_LEAST_SHARE = {"technical": 0.4, "period": 0.8}
_RIVAL = 0.9
_AXES = 7
_SMALLEST_BATCH = 5
_SHUFFLES = 199


def is_technical(column: object) -> bool:
    return _TECHNICAL.search(str(column).lower()) is not None


def could_be_batch(column: object) -> bool:
    return _least_share(column) is not None


def batch_codes(column: "pd.Series[Any]", cohort_of: Ints) -> Ints:
    """A batch per cohort and value. Samples without a value, or with a rare one, are one further batch of their cohort.

    If those are too few to centre on, they join its largest.
    """
    values = pd.Series(pd.factorize(as_labels(column), sort=True)[0])
    values = values.where(values.groupby([cohort_of, values]).transform("size") >= _SMALLEST_BATCH, -1)
    usual = values.groupby(cohort_of).transform(lambda own: own.mode().max())
    values = values.where(values.groupby([cohort_of, values]).transform("size") >= _SMALLEST_BATCH, usual)
    return np.asarray(values.groupby([cohort_of, values]).ngroup(), np.intp)


def find_batch(clinical: pd.DataFrame, cohort_of: Ints, space: Space, rng: np.random.Generator) -> str | None:
    """The column named like a batch that explains most of a direction among the main axes, if it explains much.

    If a column of another kind, such as histology, explains that direction as well, the data cannot tell which is the
    cause, and there is none.
    """
    limits = {name: limit for name in clinical if (limit := _least_share(name))}
    codes = {name: batch_codes(clinical[name], cohort_of)[space.fitted] for name in limits}
    cohorts = len(np.unique(cohort_of[space.fitted]))
    codes = {name: own for name, own in codes.items() if len(np.unique(own)) > cohorts}
    if not codes:
        return None
    points = main_axes(space, min(_AXES, max(len(space.fitted) // 10, 1)), rng)[1][space.fitted]
    frame = np.linalg.qr((points - points.mean(axis=0))[:, points.any(axis=0)])[0]
    effects = {name: _effect(frame, own, rng) for name, own in codes.items() if frame.size}
    for name, effect in sorted(effects.items(), key=lambda item: (-item[1].share, str(item[0]))):
        if effect.share >= limits[name] and effect.p_value <= 0.01:
            others = (batch_codes(column, cohort_of) for other, column in clinical.items() if other not in limits)
            rival = max((_effect(effect.position, own[space.fitted], rng).share for own in others), default=0)
            if rival < _RIVAL * effect.share:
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


def _least_share(column: object) -> float | None:
    name = str(column).lower()
    if is_technical(name):
        return _LEAST_SHARE["technical"]
    return _LEAST_SHARE["period"] if _OF_A_PERIOD.search(name) and not _NOT_OF_A_PERIOD.search(name) else None
