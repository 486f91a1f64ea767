"""What is left of the largest of many z in new samples."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints

_WORTH_ADJUSTING = 2


def expected_z(z: Floats, chosen: Ints, correlation: Floats, samples: int) -> Floats:
    """For the `chosen` tests, whose `correlation` in so many `samples` stands for that of all. NaN is no test.

    It is the larger of two. A few strong effects keep the |z| of their Benjamini-Hochberg P (Bigdeli et al. 2016).
    Many weak ones keep the share of z's variance that may be more than chance: its excess, and an error more.
    """
    sizes, own = np.abs(z[~np.isnan(z)]), np.abs(z[chosen])
    ascending = np.sort(sizes[sizes > _WORTH_ADJUSTING])
    # As logs, or a very large z would have a P of 0.
    tails = special.log_ndtr(-ascending) + np.log(len(sizes) / np.arange(len(ascending), 0, -1))
    adjusted = np.minimum.accumulate(np.append(np.log(0.5), tails))
    strong = -special.ndtri_exp(adjusted[np.searchsorted(ascending, own, side="right")])
    # Correlated tests spread widely or narrowly together (Efron 2007), so a narrow spread rules out little.
    shared = (np.vdot(correlation, correlation) - len(own)) / max(len(own) * (len(own) - 1), 1) - 1 / samples
    excess = max(np.mean(sizes**2) - 1, 0) + np.sqrt(2 * (max(shared, 0) + 1 / len(sizes)))
    return np.asarray(np.maximum(strong, own * excess / (1 + excess)))
