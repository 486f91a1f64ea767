"""Tests of association: of a grouping with another trait, Welch's for each row of a matrix, and over-representation."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from pathstrata.arrays import Bools, Column, Floats, Ints, Matrix, Values, as_flags, as_frame, by_sample, numbers
from pathstrata.errors import InputError
from pathstrata.stats.estimate import chi_square_p, resampling_p
from pathstrata.stats.moments import group_moments

BEYOND_CHANCE = 1e-6  # for evidence that is sought in hundreds of places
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
        p_value = chi_square_p(float(observed.sum()), int((shape[0] - 1) * (shape[1] - 1)))
    else:
        shuffled = [departures(rng.permutation(categories)).sum() for _ in range(_SHUFFLES)]
        p_value = resampling_p(float(observed.sum()), np.array(shuffled))
    return p_value, _adjusted(observed / (count - sizes), count, int(shape[1]))


def rank_association(groups: Ints, values: Floats) -> tuple[float, Floats]:
    """The Kruskal-Wallis P, and per group the adjusted R² of the ranks on membership."""
    ranks = pd.Series(values).rank().to_numpy() - (len(values) + 1) / 2
    count, sizes = len(groups), np.bincount(groups)
    shares = np.bincount(groups, ranks) ** 2 / sizes / np.sum(ranks**2)
    p_value = chi_square_p((count - 1) * shares.sum(), len(sizes) - 1)
    return p_value, _adjusted(shares * count / (count - sizes), count, 2)


def explained_by(groups: Ints, values: Floats) -> float:
    """The adjusted R² of the values on their groups."""
    codes, centred = np.unique(groups, return_inverse=True)[1], values - values.mean()
    between = np.sum(np.bincount(codes, centred) ** 2 / np.bincount(codes)) / max(np.sum(centred**2), 1e-300)
    return (
        float(_adjusted(np.asarray(between), len(codes), int(codes.max()) + 1)) if len(codes) > codes.max() + 1 else 0.0
    )


def exceeds(hits: Bools, chance: float, p_value: float = BEYOND_CHANCE) -> bool:
    """Whether there are more hits than so great a chance of each would give, by the binomial test."""
    return bool(hits.any() and special.bdtrc(hits.sum() - 1, len(hits), chance) < p_value)


def _adjusted(r_squared: Floats, count: int, terms: int) -> Floats:
    return np.maximum(1 - (1 - r_squared) * (count - 1) / (count - terms), 0)


def welch_t(expression: Matrix, in_class: Column) -> pd.DataFrame:
    """Compare a class with the rest in each row of a matrix, with unequal variances.

    t = (mean in - mean out) / sqrt(var in / n in + var out / n out), over the values that are not missing.

    Parameters
    ----------
    expression : DataFrame or array
        Rows x samples.
    in_class : Series or array
        True or 1 for the class, false or 0 for the rest. Series are joined by their index.

    Returns
    -------
    DataFrame
        A row for each, with `difference`, `t`, `df` and the two-sided `p_value`. There is no test, and so NaN, for a
        row with fewer than two values in a group, or with no variance.

    Examples
    --------
    >>> import pathstrata as ps
    >>> cohort = ps.demo_cohort()
    >>> tests = ps.welch_t(cohort.expression, cohort.clinical["lineage"] == "T")
    >>> tests.loc["CD3D", ["difference", "t"]].round(1).tolist()
    [4.7, 34.4]
    """
    table = as_frame(expression)
    member = as_flags(by_sample(in_class, table.columns, "in_class"), "in_class")
    difference, t, df, _ = _welch(numbers(table), member)
    columns = {"difference": difference, "t": t, "df": df, "p_value": 2 * special.stdtr(df, -np.abs(t))}
    return pd.DataFrame(columns, index=table.index)


def welch_scores(values: Values, member: Floats) -> tuple[Floats, Floats]:
    """Per row, a score and its variance that add up over cohorts (Stouffer's method, weighted by size).

    For one cohort, score / sqrt(variance) is the normal deviate with Welch's P.
    """
    _, t, df, size = _welch(values, member)
    tail = special.stdtr(df, -np.abs(t))
    # Where P underflows, this approximation of the deviate keeps the rows in order.
    z = np.where(tail > 1e-300, -special.ndtri(tail), np.maximum(np.sqrt(df * np.log1p(t**2 / df)), 37.05))
    return np.sign(t) * z * np.sqrt(size), np.where(np.isnan(t), np.nan, size)


def _welch(values: Values, member: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    count, mean, squares = group_moments(values, np.nan_to_num(member, nan=-1).astype(np.intp), 2)
    count = np.where(count > 1, count, np.nan)
    squared_errors = squares / (count - 1) / count
    variance = squared_errors.sum(axis=1)
    variance[variance == 0] = np.nan
    difference = mean[:, 1] - mean[:, 0]
    df = variance**2 / np.sum(squared_errors**2 / (count - 1), axis=1)
    return difference, difference / np.sqrt(variance), df, 1 / np.sum(1 / count, axis=1)


def fisher_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """Fisher's one-sided exact test that a gene list has more of a set than a random list would.

    Parameters
    ----------
    hits : int or array
        Genes that are both on the list and in the set.
    list_size, set_size : int or array
        Genes of the background that are on the list, and that are in the set.
    background : int or array
        Genes that could have been on the list.

    Returns
    -------
    ndarray
        P(X >= hits), in the shape that the arguments broadcast to.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.fisher_p([1, 3], list_size=300, set_size=40, background=30_000).round(4).tolist()
    [0.3312, 0.0074]
    """
    given = np.broadcast_arrays(hits, list_size, set_size, background)
    least, drawn, marked, total = (np.asarray(a, dtype=np.float64).ravel() for a in given)
    # Sum the tail that falls away from the mode. The lower one is an upper tail of the genes outside the set.
    lower = least * total <= drawn * marked
    count, marked = np.where(lower, drawn - least + 1, least), np.where(lower, total - marked, marked)
    with np.errstate(divide="ignore", invalid="ignore"):
        ways = _log_choose(marked, count) + _log_choose(total - marked, drawn - count) - _log_choose(total, drawn)
        term = np.nan_to_num(np.exp(ways))
        tail, slack = term.copy(), total - marked - drawn
        while (term > 1e-17 * tail).any():
            term *= (marked - count) * (drawn - count) / np.maximum((count + 1) * (slack + count + 1), 1)
            tail += term
            count += 1
    return np.where(least <= 0, 1.0, np.where(lower, 1 - tail, tail)).reshape(given[0].shape)


def ease_p(hits: ArrayLike, list_size: ArrayLike, set_size: ArrayLike, background: ArrayLike) -> Floats:
    """DAVID's EASE score: Fisher's test with one of the hits taken off the list (Hosack et al. 2003).

    Parameters
    ----------
    hits : int or array
        Genes that are both on the list and in the set.
    list_size, set_size : int or array
        Genes of the background that are on the list, and that are in the set.
    background : int or array
        Genes that could have been on the list.

    Returns
    -------
    ndarray
        P values, in the shape that the arguments broadcast to.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.ease_p([1, 3], list_size=300, set_size=40, background=30_000).round(4).tolist()
    [1.0, 0.0603]
    """
    return fisher_p(np.asarray(hits) - 1, np.asarray(list_size) - 1, set_size, background)


def _log_choose(n: Floats, k: Floats) -> Floats:
    value = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    return np.where((k >= 0) & (k <= n), value, -np.inf)


def confounded(what: str, values: "pd.Series[Any]", batch: "pd.Series[Any]") -> InputError:
    table = pd.crosstab(batch, values).to_string(max_cols=12, max_rows=30)
    return InputError(
        f"{what} is determined by the {batch.name}, or by it and the other covariates, so their effects cannot be "
        f"told apart:\n\n{table}\n\nUse data in which it varies within a {batch.name}."
    )
