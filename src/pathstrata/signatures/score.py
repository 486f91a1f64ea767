"""The two scores: the published one, standardised within a cohort, and the frozen one."""

import numpy as np

from pathstrata.arrays import Bools, Floats, empty_rows
from pathstrata.data.stored import is_covered

_NEAR = 2.5  # root mean square distance in SDs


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


def frozen_score(values: Floats, present: Bools, weights: Floats, mean: Floats, sd: Floats, levels: Floats) -> Floats:
    """The weighted mean of (x - mean) / sd over the `present` genes. It uses nothing of any other sample.

    `levels` is platforms x genes: the means of each training cohort. With too few genes a sample has no score.
    """
    enough = is_covered(np.sum(~np.isnan(values), axis=0), len(weights))
    values, weights, mean, sd = values[present], weights[present], mean[present, None], sd[present, None]
    if np.isnan(values).any():
        levels = np.where(np.isnan(levels[:, present]), mean.T, levels[:, present])
        values = _filled(values, weights, sd, levels)
    return np.asarray(weights @ ((values - mean) / sd) / np.where(enough, np.abs(weights).sum(), np.nan))


def _filled(values: Floats, weights: Floats, sd: Floats, levels: Floats) -> Floats:
    """Genes x samples values in which a sample's gaps say what its other genes say.

    Dropping a gene would also drop its difference between platforms, which can dwarf the score. So a gap gets the
    level of the nearest training platform or, if none is near, of that level rescaled to fit this sample.
    """
    seen = ~np.isnan(values)
    known, precision = np.where(seen, values, 0), seen / sd**2
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = np.sum(precision * known**2, axis=0) - 2 * levels @ (precision * known) + levels**2 @ precision
        level = levels[squares.argmin(axis=0)].T
        if (far := squares.min(axis=0) > _NEAR**2 * seen.sum(axis=0)).any():
            level[:, far] = _fitted_lines(level[:, far], known[:, far], precision[:, far])
        shift = weights @ (seen * (known - level) / sd) / (np.abs(weights) @ seen)
    return np.where(seen, values, level + np.sign(weights)[:, None] * shift * sd)


def _fitted_lines(x: Floats, y: Floats, weights: Floats) -> Floats:
    """For each column, the values of the weighted least-squares line of y on x."""
    x = x - np.average(x, axis=0, weights=weights)
    spread = np.average(x**2, axis=0, weights=weights)
    slope = np.average(x * y, axis=0, weights=weights) / np.where(spread > 1e-20, spread, np.inf)
    return np.asarray(np.average(y, axis=0, weights=weights) + slope * x)
