"""From scores to groups and risks: the part of a model that depends on the kind of outcome.

Scores are samples x outputs. They are first made relative to their platform, as SDs from its centre.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathstrata.arrays import Bools, Floats, Ints, known_quantile, rows_with_gaps
from pathstrata.data.stored import Record
from pathstrata.notes import Note
from pathstrata.outcomes.class_mix import ClassMix

# Per training platform, its number of samples and its `Calibration.baseline`.
type Baselines = Sequence[tuple[int, tuple[float | None, ...]]]


@dataclass(frozen=True, eq=False)
class Predictions:
    """`score` and `risk` are samples x outputs. `group` counts from 0. Each is NaN where it is not valid."""

    score: Floats
    group: Floats
    risk: Floats

    @property
    def is_scored(self) -> Bools:
        return ~rows_with_gaps(self.score)

    def part(self, rows: Bools | Ints) -> Predictions:
        return Predictions(self.score[rows], self.group[rows], self.risk[rows])


@dataclass(frozen=True, eq=False)
class Calls:
    """Each sample's `group` and `risk`, and the `reason` if those are not valid. `by_labels` is of a reference."""

    group: Floats
    risk: Floats
    reason: NDArray[np.str_]
    by_labels: bool = False

    @classmethod
    def none(cls, scores: Floats, reason: str) -> Self:
        return cls(np.full(len(scores), np.nan), np.full(scores.shape, np.nan), np.full(len(scores), reason))


class Calibration(Record):
    """The plainest: a sample above the `cut_off` is in the high group, and there is no risk.

    A kind of outcome extends it with the fields that it stores. `horizon` is the time that risk is quoted at.
    """

    HAS_CLASSES: ClassVar[bool] = False  # whether a reference must hold two classes
    READS_LABELS: ClassVar[bool] = False  # whether the outcomes of a reference are of use
    GIVES: ClassVar[str] = "group or risk"
    UNLIKE: ClassVar[str] = "unlike the training data: give --reference for a group and a risk"
    OWN_REFERENCE: ClassVar[str] = "so it serves as its own reference for groups and risks"
    GIVES_RISK: ClassVar[bool] = False  # whether it has `of_predictor`, so that clinical variables can join the genes

    cut_off: float
    horizon: float | None = None

    @property
    def classes(self) -> ClassMix | None:
        return None

    def relative(self, scores: Floats, reference: Floats) -> Floats:
        """Scores made relative by those of a reference cohort on their platform."""
        known = reference[~rows_with_gaps(reference)]
        if len(known) < 2 or not (sd := known.std(axis=0, ddof=1)).all():
            return np.full(scores.shape, np.nan)
        centre, spread = self.placed((known - known.mean(axis=0)) / sd)
        return np.asarray(centre + spread * (scores - known.mean(axis=0)) / sd)

    def placed(self, reference: Floats) -> tuple[float, float]:
        """The mean and SD that a reference's standardised scores have as relative scores."""
        return 0, 1

    def calls(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Calls:
        """On the one training platform that `baselines` has."""
        return Calls(self.groups(relative), self.risk(relative, baselines, horizon), np.full(len(relative), ""))

    def groups(self, relative: Floats) -> Floats:
        return above(relative[:, 0], self.cut_off)

    def groups_by_reference(self, relative: Floats, scores: Floats, reference: Floats) -> Floats:
        return self.groups(relative)

    def risk(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Floats:
        return np.full(relative.shape, np.nan)

    def baseline(self, held_out: Floats, outcome: Any) -> tuple[float | None, ...]:
        """What `risk` needs to know of one training platform, from its held-out relative scores."""
        return ()

    def of_predictor(self) -> Calibration:
        """One that takes the linear predictor of the outcome's `regression`."""
        return self

    def describe_risk(self, at_zero: Mapping[str, float]) -> str:
        """How a risk follows from that predictor, given the risk at 0 on each platform."""
        return ""

    def is_baseline(self, values: Sequence[float | None]) -> bool:
        """Whether stored values could be one."""
        return not values

    def applies_to(self, outcome: Any) -> bool:
        """Whether the risks are on the scale of this outcome, which has the name of the model's own."""
        return True

    @classmethod
    def placing(cls, platform: str | None, reference: str, by_labels: bool) -> list[Note] | None:
        """What `predict` says of the `platform` or else the `reference` that it went by. None is as for a cut-off."""
        return None

    def notes(self, outcome: str, found: Predictions, reference: str | None) -> list[Note]:
        """What `predict` says of its groups and risks. `reference` names the cohort that placed them, if one did."""
        text = f"Groups and risks are relative to the patients of {reference}, who stand for typical ones."
        return [Note("reference_mix", text, "caveat")] if reference else []

    def describe(self) -> str:
        """For the methods text."""
        return "Any cohort measured unlike the training data served as its own reference for groups and risks."


def above(values: Floats, limit: float) -> Floats:
    return np.where(np.isnan(values + limit), np.nan, values > limit)


def median_split(scores: Floats, reference: Floats) -> Floats:
    """1 above the reference's median, else 0. Several outputs have no one median, and so no groups."""
    return above(scores[:, 0], known_quantile(reference[:, 0]) if scores.shape[1] == 1 else np.nan)


def as_groups(group: Floats, names: Sequence[str] = ("low", "high")) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(np.nan_to_num(group, nan=-1).astype(int), pd.Index(names))


def pooled_centre_and_spread(groups: Sequence[Floats]) -> tuple[float, float]:
    """The mean of the groups' means, and the SD within them. Both are NaN if one is empty, or nothing varies."""
    if not all(map(len, groups)):
        return np.nan, np.nan
    spread = np.sqrt(sum(len(own) * own.var() for own in groups) / max(sum(map(len, groups)) - len(groups), 1))
    centre = float(np.mean([own.mean() for own in groups]))
    return (centre, float(spread)) if spread > 1e-12 * abs(centre) else (np.nan, np.nan)


def prediction_columns(
    found: Predictions, outputs: Sequence[str] = (), groups: Sequence[str] = ("low", "high")
) -> dict[str, Any]:
    """`score`, `group` and `risk`. With several outputs, there is a score and a risk under the name of each."""
    endings = [f"_{name}" for name in outputs] or [""]
    return {
        **{f"score{ending}": score for ending, score in zip(endings, found.score.T, strict=True)},
        "group": as_groups(found.group, groups),
        **{f"risk{ending}": risk for ending, risk in zip(endings, found.risk.T, strict=True)},
    }
