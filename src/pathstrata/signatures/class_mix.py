"""Where two classes lie among the scores of a reference cohort, whose mix of them is not known."""

import numpy as np
from pydantic import Field
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.data.stored import Record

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

        Both are posterior means over the share of the class and its separation, in a mixture of two bells.
        """
        apart = _KEPT * (self.means[1] - self.means[0]) / self.sd
        centre, spread = (_SHARES - 0.5) * apart, np.sqrt(1 + _SHARES * (1 - _SHARES) * apart**2)
        belief = (_SHARES**self.share * (1 - _SHARES) ** (1 - self.share)) ** _TRAINING_MIX_COUNTS_FOR * _CHANCE_KEPT
        fit = np.log(belief / belief.sum() * (1 - _CHANCE_OF_ONE_CLASS))
        for row, share in enumerate(_SHARES[:, 0]):
            x = centre[row] + spread[row] * reference[:, None]
            fit[row] += np.log(spread[row] * (share * _bell(x - apart / 2) + (1 - share) * _bell(x + apart / 2))).sum(0)
        if not special.logsumexp(fit) > np.log(_CHANCE_OF_ONE_CLASS) + np.log(_bell(reference)).sum():
            return np.nan, np.nan
        weights = special.softmax(fit)
        return sum(self.means) / 2 + self.sd * np.sum(weights * centre), self.sd * np.sum(weights * spread)


def _bell(x: Floats) -> Floats:
    return np.asarray((1 + x**2 / (_DEGREES - 2)) ** (-(_DEGREES + 1) / 2))
