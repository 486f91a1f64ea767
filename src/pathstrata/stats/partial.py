"""How a score goes with an outcome, given covariates."""

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.estimate import Estimate


def covariate_basis(terms: Floats) -> Floats:
    """Orthonormal columns that span the centred samples x terms matrix. A missing value counts as the mean."""
    if not terms.size:
        return terms[:, :0]
    seen = ~np.isnan(terms)
    centred = np.where(seen, terms - np.nansum(terms, axis=0) / np.maximum(seen.sum(axis=0), 1), 0)
    length = np.linalg.norm(centred, axis=0)
    axes, spread, _ = np.linalg.svd(centred / np.where(length > 1e-9, length, np.inf), full_matrices=False)
    return np.asarray(axes[:, spread > 1e-6])


def partial_correlation(score: Floats, residuals: Floats, terms: Floats, strata: Ints) -> Estimate:
    """Of samples x outputs scores with an outcome's residuals, once the terms and the strata are taken out of both.

    Its test is the generalised covariance measure (Shah and Peters 2020). That holds if the terms explain either side,
    and its error allows for a variance that changes with them. It is NaN if they leave nothing of a side.
    """
    basis = covariate_basis(np.column_stack([terms, strata[:, None] == np.unique(strata)[1:]]))
    sides, free = [], len(score) - basis.shape[1] - 1
    for values in (score, residuals):
        centred = values - values.mean(axis=0)
        left = centred - basis @ (basis.T @ centred)
        if free < 2 or (size := np.linalg.norm(left)) <= 1e-6 * np.linalg.norm(centred):
            return Estimate(np.nan, np.nan, (-1, 1))
        sides.append(left / size)
    products = np.sum(sides[0] * sides[1], axis=1)
    return Estimate(float(products.sum()), float(np.linalg.norm(products) * np.sqrt(len(score) / free)), (-1, 1))
