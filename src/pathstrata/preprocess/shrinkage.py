"""ComBat's empirical Bayes estimates of one batch's effect on each gene (Johnson et al. 2007).

Each function takes, per gene, the number of values in the batch and their mean and variance in standard units.
It returns the batch's shift and its variance factor, both shrunk towards those of the other genes.
"""

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.parallel import map_blocks

_TOLERANCE = 1e-4  # sva's, so that both stop at the same iteration


def parametric(count: Floats, mean: Floats, variance: Floats, mean_only: bool) -> tuple[Floats, Floats]:
    """A normal prior for the shift and an inverse gamma prior for the variance, fitted by moments."""
    centre, spread = mean.mean(), mean.var(ddof=1)
    if mean_only:  # sva weighs the batch mean as one observation here
        return (spread * mean + centre) / (spread + 1), np.ones(len(mean))
    typical = variance.mean()
    shape = 2 + typical**2 / max(variance.var(ddof=1), 1e-30)
    rate = typical * (shape - 1)
    shift, factor = mean, variance
    for _ in range(1000):
        new_shift = (spread * count * mean + factor * centre) / (spread * count + factor)
        squares = (count - 1) * variance + count * (mean - new_shift) ** 2
        new_factor = (squares / 2 + rate) / (count / 2 + shape - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            change = np.nanmax([np.abs(new_shift - shift) / shift, np.abs(new_factor - factor) / factor])
        shift, factor = new_shift, new_factor
        if change <= _TOLERANCE:
            break
    return shift, factor


def nonparametric(count: Floats, mean: Floats, variance: Floats, mean_only: bool) -> tuple[Floats, Floats]:
    """The other genes' estimates, averaged with the likelihood of this gene's values under each as weight."""
    factor = np.ones(len(mean)) if mean_only else variance
    # The log likelihood is linear in a gene's count, sum and sum of squares.
    sums = np.column_stack([count, count * mean, (count - 1) * variance + count * mean**2])
    terms = np.vstack([-(np.log(factor) + mean**2 / factor) / 2, mean / factor, -0.5 / factor])
    estimates = np.column_stack([mean, factor])

    def average(genes: slice) -> Floats:
        weights = sums[genes] @ terms
        np.fill_diagonal(weights[:, genes], -np.inf)
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        return np.asarray(weights @ estimates / weights.sum(axis=1, keepdims=True))

    shrunk = np.vstack(map_blocks(average, len(mean), len(mean), label="Estimating batch effects"))
    return shrunk[:, 0], shrunk[:, 1]
