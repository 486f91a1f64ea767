"""Whether a cohort's genes vary together as a set of centroids says that they do.

Centring a cohort on itself puts any disease among the centroids, and its stroma or proliferation may follow them
far better than chance. But there only some of the genes take part, and not in the centroids' proportions.
"""

import numpy as np

from pathstrata.arrays import Floats, empty_rows
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.geometry import mean_centred, unit_columns

LEAST_AGREEMENT = 0.6
_ONE_SIDED_95 = 1.645
_MOST_INDEPENDENT = 200  # genes: more of them say the same again
_FLIPS, _MOST_SAMPLES = 99, 400


def shows_the_pattern(values: Floats, centroids: Floats) -> bool:
    """For genes x samples values. The agreement must beat chance, and must not be clearly below `LEAST_AGREEMENT`."""
    measured = ~empty_rows(values)
    values = mean_centred(np.nan_to_num(values[measured][:, :: -(-values.shape[1] // _MOST_SAMPLES)]))
    centroids = mean_centred(centroids[measured])
    # That all genes rise together is true of most cohorts, and so counts only if it is most of the pattern.
    if 2 * np.sum(centroids.mean(axis=0) ** 2) < np.sum(np.mean(centroids**2, axis=0)):
        values, centroids = values - values.mean(axis=0), centroids - centroids.mean(axis=0)
    values = unit_columns(values)
    doubt = _ONE_SIDED_95 / np.sqrt(np.clip(len(values) - 3, 1, _MOST_INDEPENDENT))
    least = np.tanh(np.arctanh(LEAST_AGREEMENT) - doubt)
    return bool(_agreement(values, centroids) >= least and _beats_chance(values, centroids))


def _agreement(values: Floats, centroids: Floats) -> float:
    """The difference of two centroids is correlated with each gene's covariance with the other genes' score along it.

    This is the mean over the pairs.
    """
    first, second = np.triu_indices(centroids.shape[1], 1)
    contrasts, squares, count = unit_columns(centroids[:, first] - centroids[:, second]), values**2, values.shape[1]
    scores = values.T @ contrasts
    covariances = values @ scores - squares.sum(axis=1, keepdims=True) * contrasts
    total = np.sum(covariances**2, axis=0)
    # Each sample's product with itself is noise, by which a small cohort would seem to lack what a large one has.
    noise = (
        squares.sum(axis=0) @ scores**2
        - 2 * np.sum(scores * ((values * squares).T @ contrasts), axis=0)
        + np.sum(squares**2, axis=1) @ contrasts**2
    )
    energy = np.maximum((total - noise) * count / max(count - 1, 1), total / 4 + 1e-300)
    return float(np.mean(np.sum(covariances * contrasts, axis=0) / np.sqrt(energy)))


def _beats_chance(values: Floats, centroids: Floats) -> bool:
    """Whether the samples spread along the centroids more than along the same with each gene's sign drawn by lot."""
    signs = np.random.default_rng(0).choice([-1, 1], (_FLIPS, len(centroids), 1))
    observed, *flipped = (np.sum((values.T @ (sign * centroids)) ** 2) for sign in (1, *signs))
    # Few genes have few ways to be flipped, and one that says nothing may be flipped at no cost.
    return resampling_p(observed, np.array(flipped)) <= max(0.01, 2 ** (-len(centroids) / 2))
