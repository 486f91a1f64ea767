"""The published score: a weighted sum of genes standardised within a cohort."""

import numpy as np

from pathstrata.arrays import Bools, Floats, empty_rows
from pathstrata.data.stored import is_covered


def standardised(values: Floats, reference: Floats) -> Floats:
    """(x - mean) / SD per row, with the reference's mean and SD. NaN for a row that does not vary there."""
    seen = ~np.isnan(reference)
    count = seen.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(reference, axis=1, keepdims=True) / count
        sd = np.sqrt(np.nansum((reference - mean) ** 2, axis=1, keepdims=True) / (count - 1))
        return np.asarray((values - mean) / np.where(sd > 1e-10 * np.abs(mean), sd, np.nan))


def cohort_score(values: Floats, reference: Floats, weights: Floats) -> Floats:
    """The sum of weight * z for each column of genes x samples values, in which absent genes are rows of NaN.

    A sample that lacks some of the reference's genes has its sum scaled up; with too few it has no score.
    """
    z = standardised(values, reference)
    seen, size = ~np.isnan(z), np.abs(weights)
    enough = is_covered(seen.sum(axis=0), len(weights))
    return np.asarray(
        weights @ np.where(seen, z, 0) * size[varies(reference)].sum() / np.where(enough, size @ seen, np.nan)
    )


def varies(reference: Floats) -> Bools:
    return ~empty_rows(standardised(reference, reference))
