"""Scores from gene weights, the same in a fold as in `predict`. Values are genes x samples, with NaN where missing."""

from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Bools, Floats, empty_rows
from pathstrata.data.stored import is_covered
from pathstrata.stats.geometry import standardise_rows

_NEAR = 2.5  # root mean square distance in SDs


@dataclass(frozen=True, eq=False)
class FrozenScale:
    """Each gene's training `mean` and `sd`, and with a row per training platform, its `levels` there."""

    mean: Floats
    sd: Floats
    levels: Floats


def signature_scores(
    weights: Floats, values: Floats, present: Bools, frozen: FrozenScale | None, reference: Floats | None = None
) -> Floats:
    """Samples x outputs, for outputs x genes weights. `present` are the genes that the platform has.

    A `frozen` score uses nothing of any other sample. Any other standardises each gene in the `reference`.
    """
    if frozen:
        return np.column_stack([_frozen_score(values, present, own, frozen) for own in weights])
    reference = values if reference is None else shared_reference(reference, values)
    return np.column_stack([cohort_score(values, reference, own) for own in weights])


def shared_reference(reference: Floats, values: Floats) -> Floats:
    """A reference must be scored on the samples' own genes, or its scores would not be comparable."""
    return np.where(empty_rows(values)[:, None], np.nan, reference)


def cohort_score(values: Floats, reference: Floats, weights: Floats) -> Floats:
    """The sum of weight * z. A sample that lacks some of the reference's genes has its sum scaled up."""
    z, varies = standardise_rows(values, reference), ~empty_rows(standardise_rows(reference, reference))
    seen, size = ~np.isnan(z), np.abs(weights)
    return _if_covered(weights @ np.where(seen, z, 0) * size[varies].sum(), size @ seen, seen)


def _frozen_score(values: Floats, present: Bools, weights: Floats, frozen: FrozenScale) -> Floats:
    """The weighted mean of (x - mean) / sd over the genes present."""
    seen, mean, sd = ~np.isnan(values), frozen.mean[present, None], frozen.sd[present, None]
    values, weights, levels = values if present.all() else values[present], weights[present], frozen.levels[:, present]
    if not seen[present].all():
        values = _filled(values, weights, sd, np.where(np.isnan(levels), mean.T, levels))
    return _if_covered(weights / sd[:, 0] @ (values - mean), np.abs(weights).sum(), seen)


def _if_covered(total: Floats, weight: Floats | float, seen: Bools) -> Floats:
    """With too few genes a sample has no score. An output that has no weight on those measured scores 0."""
    enough = is_covered(seen.sum(axis=0), len(seen))
    return np.where(enough, np.where(weight > 0, total, 0) / np.where(weight > 0, weight, 1), np.nan)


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
