"""A shift in all of a signature's genes, where no other genes were measured to show it.

Patients differ along the signature, each gene by its own amount, whereas loading or normalisation moves all genes by
the same amount. Values are genes x samples, as z-scores of a cohort.
"""

from typing import Self

import numpy as np
from pydantic import Field

from pathstrata.arrays import Floats, known_quantile
from pathstrata.data.stored import Record

_FEWEST_GENES = 4
_ERRORS = 3
_HARMLESS, _CLASSES_APART = 0.25, 1.5  # SDs of the score
_SURE = 1.645  # standard errors


class CommonShift(Record):
    """In a cohort: the `slopes` of its genes on the score, and the SD of its samples' shifts, in standard errors."""

    slopes: tuple[float, ...]
    spread: float = Field(gt=0)

    @classmethod
    def of(cls, z: Floats, sd: Floats, signs: Floats) -> Self | None:
        """`sd` is that of each gene, and `signs` its direction in the score."""
        filled = np.nan_to_num(z)
        if not (score := signs @ filled).any():
            return None
        slopes = filled @ score / np.sqrt(len(score) * (score @ score))
        shift, error, _ = _fitted(z, sd, slopes)
        # The slopes were fitted to these samples, so new ones stray further.
        spread = np.sqrt(np.nansum((shift / error) ** 2) / max(np.sum(~np.isnan(shift)) - 3, 1))
        return cls(slopes=tuple(slopes.tolist()), spread=spread) if spread > 0 else None

    def distances(self, z: Floats, sd: Floats, samples: int) -> tuple[float, Floats]:
        """Of the batch and of each sample from a cohort of so many `samples`. Up to 1 is alike, as is NaN.

        A batch must show no shift, and must be large enough to rule out one that would turn one class into the other.
        """
        slopes = np.array(self.slopes)
        shift, error, score = _fitted(z, sd, slopes)
        if not (count := np.sum(~np.isnan(shift))):
            return 0, shift
        # From here on, all is in SDs of the score.
        gain = np.nansum(slopes / sd) / (slopes @ slopes)
        shift, error = gain * shift, abs(gain) * self.spread * error
        # The slopes' own error counts for more the farther a score is from the cohort's mean.
        errors = error * np.sqrt(1 + (1 + score**2) / samples)
        mean = abs(np.nanmean(shift))
        mean_error = np.nanmean(error) * np.sqrt(1 / count + (1 + known_quantile(score) ** 2) / samples)
        batch, as_scored = mean / max(_ERRORS * mean_error, _HARMLESS), (score + shift)[~np.isnan(shift)]
        if np.ptp(as_scored) < _CLASSES_APART:  # else such a shift would take one end out of the range of scores
            batch = max(batch, (mean + _SURE * mean_error) / _CLASSES_APART)
        return float(batch), np.abs(shift) / np.maximum(_ERRORS * errors, _HARMLESS)


def _fitted(z: Floats, sd: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """Each sample's shift and its error for unit noise, and its score, by least squares on the genes that it has."""
    seen, steps = ~np.isnan(z), np.nan_to_num(1 / sd)
    own, shared, other = (each @ seen for each in (slopes**2, slopes * steps, steps**2))
    determinant = own * other - shared**2
    determinant[(determinant <= 1e-9 * own * other) | (seen.sum(axis=0) < _FEWEST_GENES)] = np.nan
    along, across = slopes @ np.nan_to_num(z), steps @ np.nan_to_num(z)
    shift = (own * across - shared * along) / determinant
    return shift, np.sqrt(own / determinant), (along - shared * shift) / own
