"""Two classes among the scores of a reference: whether both are there, and where they lie."""

import numpy as np
from pydantic import Field
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.data.stored import Record

# The prior of a reference cohort's mix of classes.
_SHARES = np.linspace(0.02, 0.98, 49)[:, None]
_TRAINING_MIX_COUNTS_FOR = 8  # samples
# How much of their separation the classes keep on another platform, and the chance of each before the scores are seen.
_KEPT, _CHANCE_KEPT = np.array([0.35, 0.5, 0.7, 1, 1.4]), np.array([0.1, 0.15, 0.25, 0.4, 0.1])
_DEGREES = 30  # of Student's t, so that one stray sample does not decide
_SPREAD_ERROR = 0.15  # the SD between platforms of the log of a class's spread
_BAYES_FACTORS = 4, 12  # the least and the most that is asked
_SKEWS = np.array([-0.3, -0.15, 0, 0.15, 0.3])  # one class need not be symmetric


class ClassMix(Record):
    """The relative scores of held-out training samples: the `means` of the rest and of the class, the `sd` within
    them, and the class's `share`."""

    means: tuple[float, float]
    sd: float = Field(gt=0)
    share: float = Field(gt=0, lt=1)

    @property
    def separation(self) -> float:
        """In SDs within the classes."""
        return (self.means[1] - self.means[0]) / self.sd

    @property
    def evidence_needed(self) -> float:
        """The log Bayes factor at which the doubt costs no more wrong calls than the signature makes anyway.

        A reference of one class would have half its samples called wrongly.
        """
        errors = max(float(special.ndtr(-self.separation / 2)), 1e-9)
        return float(np.log(np.clip(0.5 / errors - 1, *_BAYES_FACTORS)))

    def placed(self, reference: Floats) -> tuple[float, float]:
        """The mean and SD that a reference's standardised scores have as relative scores.

        Both are posterior means over the share of the class and its separation, in a two-component Student-t
        mixture.
        """
        fit, centre, spread = self._mixtures(reference)
        weights = special.softmax(fit)
        return sum(self.means) / 2 + self.sd * np.sum(weights * centre), self.sd * np.sum(weights * spread)

    def evidence_of_both(self, reference: Floats, spread: float) -> float:
        """The log Bayes factor of two classes against one, by the shape of standardised scores and their `spread`.

        That is their SD over the SD that one class would have, and NaN if it is not known.
        """
        both, _, expected = self._mixtures(reference)
        one = special.logsumexp([_skewed_fit(reference, skew) for skew in _SKEWS]) - np.log(len(_SKEWS))
        if spread > 0:
            error = np.sqrt(_SPREAD_ERROR**2 + 0.5 / len(reference))
            both, one = both + _log_t(np.log(spread / expected) / error), one + _log_t(np.log(spread) / error)
        return float(special.logsumexp(both) - one)

    def evidence_of_mean(self, mean: float, error: float, samples: int) -> float:
        """The same by a reference's `mean` relative score, which is known with this `error`, or is NaN."""
        if np.isnan(mean + error) or self.separation <= 0:
            return 0
        share, error = 0.5 + mean / self.separation, np.hypot(error, samples**-0.5) / self.separation
        both, one = (
            special.logsumexp(_log_t((share - shares) / error), b=1 / len(shares))
            for shares in (np.linspace(0.1, 0.9, 17), np.array([0, 1]))
        )
        return float(both - one)

    def _mixtures(self, reference: Floats) -> tuple[Floats, Floats, Floats]:
        """Shares x separations: the log of prior times likelihood, and the mixture's mean and SD."""
        apart = _KEPT * self.separation
        centre, spread = (_SHARES - 0.5) * apart, np.sqrt(1 + _SHARES * (1 - _SHARES) * apart**2)
        belief = (_SHARES**self.share * (1 - _SHARES) ** (1 - self.share)) ** _TRAINING_MIX_COUNTS_FOR * _CHANCE_KEPT
        fit = np.log(belief / belief.sum())
        for row, share in enumerate(_SHARES[:, 0]):
            x = centre[row] + spread[row] * reference[:, None]
            density = share * np.exp(_log_t(x - apart / 2)) + (1 - share) * np.exp(_log_t(x + apart / 2))
            fit[row] += np.log(spread[row] * density).sum(0)
        return fit, centre, spread


def _skewed_fit(scores: Floats, skew: float) -> float:
    """The log likelihood of one class, after an exponential bend of its scores."""
    bent = np.expm1(skew * scores) / skew if skew else scores
    sd = bent.std(ddof=1)
    return float(np.sum(_log_t((bent - bent.mean()) / sd) + skew * scores - np.log(sd)))


def _log_t(x: Floats) -> Floats:
    return np.asarray(-(_DEGREES + 1) / 2 * np.log1p(x**2 / (_DEGREES - 2)))
