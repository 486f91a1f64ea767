"""Tests of whether a grouping of samples goes with another of their traits."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.p_values import chi_square_p, resampling_p

_SHUFFLES = 1999
_LEAST_EXPECTED = 5


def category_association(groups: Ints, categories: Ints, rng: np.random.Generator) -> tuple[float, Floats]:
    """Pearson's P, by shuffling where counts are small, and per group the adjusted R² of membership on category.

    Both are numbered from 0 without gaps.
    """
    count, shape = len(groups), (groups.max() + 1, categories.max() + 1)
    sizes, totals = np.bincount(groups), np.bincount(categories)
    expected = np.outer(sizes, totals) / count

    def departures(given: Ints) -> Floats:
        table = np.bincount(groups * shape[1] + given, minlength=expected.size).reshape(shape)
        return np.asarray(np.sum((table - expected) ** 2 / expected, axis=1))

    observed = departures(categories)
    if expected.min() >= _LEAST_EXPECTED:
        p_value = chi_square_p(observed.sum(), int((shape[0] - 1) * (shape[1] - 1)))
    else:
        shuffled = [departures(rng.permutation(categories)).sum() for _ in range(_SHUFFLES)]
        p_value = resampling_p(observed.sum(), np.array(shuffled))
    return p_value, _adjusted(observed / (count - sizes), count, shape[1])


def rank_association(groups: Ints, values: Floats) -> tuple[float, Floats]:
    """The Kruskal-Wallis P, and per group the adjusted R² of the ranks on membership."""
    ranks = pd.Series(values).rank().to_numpy() - (len(values) + 1) / 2
    count, sizes = len(groups), np.bincount(groups)
    shares = np.bincount(groups, ranks) ** 2 / sizes / np.sum(ranks**2)
    p_value = chi_square_p((count - 1) * shares.sum(), len(sizes) - 1)
    return p_value, _adjusted(shares * count / (count - sizes), count, 2)


def _adjusted(r_squared: Floats, count: int, terms: int) -> Floats:
    return np.maximum(1 - (1 - r_squared) * (count - 1) / (count - terms), 0)
