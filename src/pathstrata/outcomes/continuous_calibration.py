"""From a score to the value of a number, in the unit and at the level of a platform's patients."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Baselines, Calls, Predictions
from pathstrata.outcomes.self_placing import SameSamples, SelfPlacing, by_others_labels
from pathstrata.stats.ranks import far_out, normal_scores

_KNOTS = np.linspace(-4, 4, 33)  # relative scores
_ERRORS = special.ndtri((np.arange(101) + 0.5) / 101)
_FEWEST_VALUES = 10
_LEAST_Z = 1.645  # one-sided 5%
_UNIT_RATIO = 5

_NO_CURVE = "the training cohorts differ in their unit, or have too few like this: give --reference with its values"
_NO_VALUES = f"on another platform, a value needs a reference with {_FEWEST_VALUES} or more measured values"
_NOT_RELATED = "the score does not clearly rise with the values of the reference: check those and its scale"


class ContinuousCalibration(SelfPlacing):
    """A platform's baseline is the expected value at each of a row of relative scores, or empty if it has none.

    `spread` is that of the training values, and None if the cohorts differ in their unit.
    """

    GIVES: ClassVar[str] = "value"
    UNLIKE: ClassVar[str] = (
        "unlike the training data, or centred by gene: give --reference, with its measured values, for a value"
    )
    OWN_REFERENCE: ClassVar[str] = "so the score ranks its samples, but gives no values"

    spread: float | None = None

    def baseline(self, held_out: Floats, outcome: Any) -> tuple[float | None, ...]:
        rows = ~np.isnan(held_out[:, 0]) & outcome.known
        if self.spread is None or rows.sum() < _FEWEST_VALUES:
            return ()
        return tuple(_curve(held_out[rows, 0], outcome.response[rows]).tolist())

    def is_baseline(self, values: Sequence[float | None]) -> bool:
        return len(values) in (0, len(_KNOTS)) and None not in values

    def applies_to(self, outcome: Any) -> bool:
        return not are_other_units([self.spread or np.nan, spread_of(outcome.response)])

    def calls(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Calls:
        curve = np.array(baselines[0][1], float)
        return _values(relative, curve) if len(curve) else Calls.none(relative, _NO_CURVE)

    def by_reference(self, scores: Floats, reference: Floats, labels: Floats, same: SameSamples) -> Calls:
        """Without its values, nothing says whether a reference's patients are like those in training."""
        if np.sum(~np.isnan(labels)) < _FEWEST_VALUES:
            return Calls.none(scores, _NO_VALUES)
        mean, sd, known = reference.mean(), reference.std(), np.flatnonzero(~np.isnan(labels))
        relative = (reference[:, 0] - mean) / sd
        x, y = relative[known], normal_scores(labels[known])
        if not x @ y > _LEAST_Z * x.std() * y.std() * np.sqrt(len(x)) > 0:
            return Calls.none(scores, _NOT_RELATED)

        def without(rows: Sequence[int], own: Floats) -> Calls:
            others = np.setdiff1d(known, rows)
            return _values((own - mean) / sd, _curve(relative[others], labels[others]))

        return by_others_labels(without, scores, same)

    @classmethod
    def placing(cls, platform: str | None, reference: str, by_labels: bool) -> list[Note]:
        if platform:
            return [Note("like_training", f"The data are like those of {platform} in training, which set the values.")]
        text = f"The measured values of {reference} set the scale. No sample's own counted for its prediction."
        return [Note("cut_off_by_labels", text)]

    def notes(self, outcome: str, found: Predictions, reference: str | None) -> list[Note]:
        text = (
            f"A value is the mean {outcome} of patients with that score in {reference or 'training'}, in their unit. "
            "Values vary less than true ones do: the model's report gives their error."
        )
        return [Note("value", text, "caveat")]

    def describe(self) -> str:
        return (
            "Its predicted value came from a regression on the cross-validated training scores: linear in the outcome "
            "or, if that fitted better, in its normal scores, and then transformed back to a mean. No value was "
            "predicted in a cohort measured unlike the training data."
        )


def spread_of(values: Floats) -> float:
    """The range of the middle 80%; NaN if there are too few to tell."""
    known = values[~np.isnan(values)]
    return float(np.ptp(np.quantile(known, [0.1, 0.9])) or np.ptp(known)) if len(known) >= _FEWEST_VALUES else np.nan


def are_other_units(spreads: Sequence[float]) -> bool:
    """As with months and years, or shares and percentages. Patients alone seldom differ so much."""
    known = [spread for spread in spreads if spread > 0]
    return bool(known) and max(known) > _UNIT_RATIO * min(known)


def _values(relative: Floats, curve: Floats) -> Calls:
    return Calls(0 * relative[:, 0], np.interp(relative, _KNOTS, curve), np.full(len(relative), ""))


def _curve(relative: Floats, values: Floats) -> Floats:
    """The mean value at each knot. It never falls, nor leaves the range of the values."""
    near = values[~far_out(values)]
    values = np.clip(values, near.min(), near.max())
    line = np.clip(_line(relative, values)[0], near.min(), near.max())
    normal = normal_scores(values)
    centres, error = _line(relative, normal)
    # Duan's smearing: for a skewed number, the value at the mean normal score would be its median.
    bent = np.interp(centres[:, None] + error * _ERRORS, np.sort(normal), np.sort(values)).mean(axis=1)
    return min(line, bent, key=lambda curve: float(np.sum((values - np.interp(relative, _KNOTS, curve)) ** 2)))


def _line(x: Floats, y: Floats) -> tuple[Floats, float]:
    """Its height at the knots, and the SD about it."""
    centred = x - x.mean()
    slope = max(float(centred @ y) / max(float(centred @ centred), 1e-12), 0)
    return y.mean() + slope * (_KNOTS - x.mean()), float(np.std(y - slope * centred))
