"""From a score to the call of a class, and its probability."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.data.stored import Record
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Baselines, Calibration, Predictions
from pathstrata.wording import prose

# The prior of a reference cohort's mix of classes.
_SHARES = np.linspace(0.02, 0.98, 49)[:, None]
_TRAINING_MIX_COUNTS_FOR = 8  # samples
# How much of their separation the classes keep on another platform, and the chance of each before the scores are seen.
_KEPT, _CHANCE_KEPT = np.array([0.35, 0.5, 0.7, 1, 1.4]), np.array([0.1, 0.15, 0.25, 0.4, 0.1])
_CHANCE_OF_ONE_CLASS = 0.1
_DEGREES = 30  # of Student's t, so that one stray sample does not decide


class ClassMix(Record):
    """The relative scores of held-out training samples: the `means` of the rest and of the class, the `sd` within
    them, and the class's `share`."""

    means: tuple[float, float]
    sd: float = Field(gt=0)
    share: float = Field(gt=0, lt=1)

    def placed(self, reference: Floats) -> tuple[float, float]:
        """The mean and SD that a reference's standardised scores have as relative scores. NaN if it is of one class.

        Both are posterior means over the share of the class and its separation, in a two-component Student-t
        mixture.
        """
        apart = _KEPT * (self.means[1] - self.means[0]) / self.sd
        centre, spread = (_SHARES - 0.5) * apart, np.sqrt(1 + _SHARES * (1 - _SHARES) * apart**2)
        belief = (_SHARES**self.share * (1 - _SHARES) ** (1 - self.share)) ** _TRAINING_MIX_COUNTS_FOR * _CHANCE_KEPT
        fit = np.log(belief / belief.sum() * (1 - _CHANCE_OF_ONE_CLASS))
        for row, share in enumerate(_SHARES[:, 0]):
            x = centre[row] + spread[row] * reference[:, None]
            fit[row] += np.log(
                spread[row] * (share * _student_t(x - apart / 2) + (1 - share) * _student_t(x + apart / 2))
            ).sum(0)
        if not special.logsumexp(fit) > np.log(_CHANCE_OF_ONE_CLASS) + np.log(_student_t(reference)).sum():
            return np.nan, np.nan
        weights = special.softmax(fit)
        return sum(self.means) / 2 + self.sd * np.sum(weights * centre), self.sd * np.sum(weights * spread)


class BinaryCalibration(Calibration):
    """A logistic model of the held-out scores.

    Those are in SDs within the classes, from the point midway between them, which does not move with their mix.
    """

    NO_GROUP_BY_REFERENCE: ClassVar[str] = (
        "the scores of the reference do not fall into two classes: give one that has both"
    )

    slope: float
    intercept: float
    mix: ClassMix | None = None
    in_years: Literal[False] = False  # these three are in every model.json of version 1
    median_time: None = None
    times: tuple[()] = ()

    def placed(self, reference: Floats) -> tuple[float, float]:
        return self.mix.placed(reference[:, 0]) if self.mix else super().placed(reference)

    def risk(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Floats:
        return np.asarray(special.expit(self.intercept + self.slope * relative))

    def notes(self, outcome: str, found: Predictions, reference: str | None) -> list[Note]:
        risk = Note("risk", f"Risk is the chance of {outcome}, and the high group is called that class.")
        if not reference:
            return [risk]
        if np.isnan(found.group).all():
            return [Note("no_groups", f"There are no groups or risks, as {self.NO_GROUP_BY_REFERENCE}.", "serious")]
        text = (
            f"The cut-off was placed by fitting two classes to the scores of {reference}. That needs both to be there: "
            "if all its samples are of one class, many are called wrongly."
        )
        return [Note("cut_off_fitted", text, "serious"), risk]

    def describe(self) -> str:
        return prose(
            "A logistic model, fitted to cross-validated training scores, turned it into a probability. The high "
            "group had a probability above the share of the class in the training data.",
            super().describe(),
            "There, the cut-off was placed by fitting a mixture of two classes to its unlabelled scores.",
        )


def _student_t(x: Floats) -> Floats:
    return np.asarray((1 + x**2 / (_DEGREES - 2)) ** (-(_DEGREES + 1) / 2))
