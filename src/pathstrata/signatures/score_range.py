"""Whether scores lie where those of a cohort's patients do.

A shift in a model's own genes looks like the other class to every other check. It shows only by taking some scores
beyond both classes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.dataset.comparability import Likeness
from pathstrata.outcomes.class_mix import ClassMix

_BATCH_SDS, _SAMPLE_SDS = 2.5, 5  # beyond the mean of the nearer side
_MOST_BEYOND = 0.2  # of a batch
_SMALL_COHORT = 5  # the SD is widened by this over the number of samples, for its error and that of the means


@dataclass(frozen=True)
class ScoreRange:
    """The `means` of the low and the high side of so many `samples`, and the `sd` within the sides.

    `seen` has their lowest and highest score, if those are known.
    """

    means: tuple[float, float]
    sd: float
    samples: int
    seen: tuple[float, float] = (np.nan, np.nan)

    @classmethod
    def of_training(cls, classes: ClassMix | None, samples: int) -> Self:
        """In relative scores."""
        return cls(classes.means, max(classes.sd, 1), samples) if classes else cls((0, 0), 1, samples)

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """The sides are those of the split that leaves least variance within them, so no labels are needed."""
        scores, count = np.sort(scores - (mean := scores.mean())), len(scores)
        lower, sums = np.arange(1, count), np.cumsum(scores)[:-1]
        split = int(np.argmax(sums**2 / (lower * (count - lower)))) + 1
        low, high = scores[:split] + mean, scores[split:] + mean
        sd = np.sqrt((len(low) * low.var() + len(high) * high.var()) / max(count - 2, 1))
        return cls((low.mean(), high.mean()), sd, count, (low[0], high[-1]))

    def likeness(self, scores: Floats) -> Likeness:
        """A shift goes one way. Scores beyond both ends only show classes that are farther apart."""
        one_way = abs(self._side(scores, _BATCH_SDS).sum())
        batch = one_way / max(_MOST_BEYOND * np.sum(~np.isnan(scores)), 1)
        return Likeness(float(batch), np.where(self._side(scores, _SAMPLE_SDS), np.inf, 0))

    def _side(self, scores: Floats, sds: float) -> Floats:
        """1 above the range, -1 below it, and 0 within."""
        reach = sds * self.sd * (1 + _SMALL_COHORT / self.samples)
        low = np.fmin(self.means[0] - reach, self.seen[0] - self.sd / 2)
        high = np.fmax(self.means[1] + reach, self.seen[1] + self.sd / 2)
        return np.asarray(1.0 * (scores > high) - (scores < low))
