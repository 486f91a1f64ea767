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
_HARMLESS = 0.25  # SDs of the score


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
        """Of the batch and of each sample from a cohort of so many `samples`. Up to 1 is alike, as is NaN."""
        slopes = np.array(self.slopes)
        shift, error, score = _fitted(z, sd, slopes)
        harm = np.abs(np.nansum(slopes / sd) / (slopes @ slopes) * shift) / _HARMLESS
        sure, count = shift / (error * self.spread * _ERRORS), max(np.sum(~np.isnan(shift)), 1)
        # The slopes' own error counts for more the farther a score is from the cohort's mean.
        batch_error = np.sqrt(1 / count + (1 + known_quantile(score) ** 2) / samples)
        batch = min(abs(np.nansum(sure)) / count / batch_error, abs(np.nansum(harm * np.sign(shift))) / count)
        return float(batch), np.minimum(np.abs(sure) / np.sqrt(1 + (1 + score**2) / samples), harm)


def _fitted(z: Floats, sd: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """Each sample's shift and its error for unit noise, and its score, by least squares on the genes that it has."""
    seen, steps = ~np.isnan(z), np.nan_to_num(1 / sd)
    own, shared, other = (each @ seen for each in (slopes**2, slopes * steps, steps**2))
    determinant = own * other - shared**2
    determinant[(determinant <= 1e-9 * own * other) | (seen.sum(axis=0) < _FEWEST_GENES)] = np.nan
    along, across = slopes @ np.nan_to_num(z), steps @ np.nan_to_num(z)
    shift = (own * across - shared * along) / determinant
    return shift, np.sqrt(own / determinant), (along - shared * shift) / own
