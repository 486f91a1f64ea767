"""Agreement between two ways of grouping the same samples."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, Ints, by_sample, sample_ids


def adjusted_rand_index(first: Column, second: Column) -> float:
    """The agreement of two groupings of the same samples, corrected for chance (Hubert and Arabie 1985).

    Parameters
    ----------
    first, second : Series or array
        Each sample's group, under any labels. Two Series are matched by sample id. Samples without a label in
        either are left out.

    Returns
    -------
    float
        1 for the same grouping, and about 0 by chance. NaN with fewer than two samples.

    Examples
    --------
    >>> import pathstrata as ps
    >>> round(ps.adjusted_rand_index(["a", "a", "a", "b", "b", "b"], [2, 2, 1, 1, 1, 1]), 2)
    0.32
    """
    return rand_index_of_codes(*_codes(first, second))


def misallocated(first: Column, second: Column) -> int:
    """Count the samples on which two groupings disagree, under the best one-to-one matching of their groups.

    Parameters
    ----------
    first, second : Series or array
        Each sample's group, under any labels. Two Series are matched by sample id. Samples without a label in
        either are left out.

    Returns
    -------
    int
        The samples of a group that is left without a match all count.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.misallocated(["a", "a", "a", "b", "b", "b"], [2, 2, 1, 1, 1, 1])
    1
    """
    table = _cross_table(*_codes(first, second))
    return int(table.sum() - table[_best_matching(table)].sum())


def rand_index_of_codes(first: Ints, second: Ints) -> float:
    """`adjusted_rand_index` for groups numbered from 0, with -1 for no label."""
    return float(_rand_indices(_cross_table(first, second)))


def rand_indices(partitions: Ints, other: Ints) -> Floats:
    """The same for each row of partitions x samples, in which every sample has a group."""
    known, rows, columns = other >= 0, partitions.max() + 1, other.max(initial=0) + 1
    cells = (np.arange(len(partitions))[:, None] * rows + partitions[:, known]) * columns + other[known]
    return _rand_indices(
        np.bincount(cells.ravel(), minlength=len(partitions) * rows * columns).reshape(-1, rows, columns)
    )


def _rand_indices(tables: Ints) -> Floats:
    """From cross tables in the last two dimensions."""
    together, in_first, in_second, total = (
        np.sum(n * (n - 1) / 2, axis=(-2, -1))
        for n in (tables.sum(axis=axis, keepdims=True) for axis in ((), -1, -2, (-2, -1)))
    )
    expected, most = in_first * in_second / np.maximum(total, 1), (in_first + in_second) / 2
    index = np.where(most > expected, (together - expected) / np.where(most > expected, most - expected, 1), 1.0)
    return np.where(total > 0, index, np.nan)


def best_overlaps(groups: Ints, other: Ints) -> Floats:
    """For each group, its largest Jaccard index with a group of the other partition; NaN if it is empty."""
    table = _cross_table(groups, other)
    sizes = table.sum(axis=1)
    overlaps = table / np.maximum(sizes[:, None] + table.sum(axis=0) - table, 1)
    return np.where(sizes > 0, overlaps.max(axis=1), np.nan)


def align_partition(groups: Ints, target: Ints) -> Ints:
    """Renumber k groups so that they overlap the groups of the target as far as possible."""
    table = _cross_table(groups, target)
    return _best_matching(np.pad(table, ((0, 0), (0, max(len(table) - table.shape[1], 0)))))[1][groups]


def merge_into(groups: Ints, target: Ints) -> Ints:
    """Give each group the number of the target's group that holds most of it. -1 stays."""
    return np.where(groups >= 0, _cross_table(groups, target).argmax(axis=1)[groups], -1)


def number_by_size(groups: Ints) -> Ints:
    """Renumber groups from 0, largest first, equal sizes in order of appearance."""
    codes = pd.factorize(groups)[0]
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]


def _codes(first: Column, second: Column) -> tuple[Ints, Ints]:
    samples = sample_ids(first, second)
    return (
        pd.factorize(by_sample(first, samples, "The first grouping"))[0],
        pd.factorize(by_sample(second, samples, "The second grouping"))[0],
    )


def _cross_table(first: Ints, second: Ints) -> Ints:
    known = (first >= 0) & (second >= 0)
    rows, columns = first.max(initial=0) + 1, second.max(initial=0) + 1
    return np.bincount(first[known] * columns + second[known], minlength=rows * columns).reshape(rows, columns)


def _best_matching(table: Ints) -> tuple[Ints, Ints]:
    from scipy.optimize import linear_sum_assignment  # slow to import

    return linear_sum_assignment(table, maximize=True)
