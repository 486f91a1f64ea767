"""Whether there is a gap between two groups of samples, and the groups that remain once all others are joined.

Wherever an even gradient is cut, the means of its two parts are √3 times the sum of their SDs apart. The halves of a
bell are nearer, and groups with a gap between them are farther.
"""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.partitions import number_by_size

WHOLLY_APART = 0.02  # of samples astray
SMALLEST_GROUP = 3
# What the best of many cuts gains by chance, on the log scale: in any cohort, and per standard error in a small one.
_MARGIN, _PER_ERROR = 0.25, 0.4
_PRIOR = 4  # degrees of freedom
ALONG_A_LINE = 0.85  # the separation that shows a gap where no direction was searched for


def separation(first: Floats, second: Floats) -> float:
    """For two samples x axes groups: how far apart they are, where 1 is what it takes to show a gap.

    Each sample is placed on the line between the two means, which are taken without it.
    """
    if min(len(first), len(second)) < SMALLEST_GROUP:
        return 0.0
    one, other = _positions(first, second), 1 - _positions(second, first)
    squares, degrees = np.array([(own.var() * len(own), len(own) - 1) for own in (one, other)]).T
    # Among many samples some three lie close by chance, so a small group's spread leans on that of both.
    sds = np.sqrt((squares + _PRIOR * squares.sum() / degrees.sum()) / (degrees + _PRIOR))
    ratio, error = (other.mean() - one.mean()) / max(sds.sum(), 1e-6), np.sqrt(np.sum(1 / degrees))
    return max(float(ratio / (np.sqrt(3) * np.exp(_MARGIN + _PER_ERROR * error))), 0.0)


def least_separation(points: Floats, clusters: Ints) -> float:
    """That of the two least distinct clusters, numbered from 0. Samples numbered -1 count nowhere."""
    groups = [points[clusters == cluster] for cluster in range(clusters.max() + 1)]
    return min((separation(*pair) for pair in combinations(groups, 2)), default=0.0)


def join_neighbours(points: Floats, clusters: Ints) -> Ints:
    """Join the nearest two clusters without a gap, until all have one. Gives each cluster's new number."""
    joined = np.arange(clusters.max() + 1)
    while True:
        groups = {number: points[joined[clusters] == number] for number in np.unique(joined[clusters])}
        pairs = list(combinations(groups, 2))
        nearest_first = np.argsort(pdist([own.mean(axis=0) for own in groups.values()]), kind="stable")
        for one, other in (pairs[number] for number in nearest_first):
            if separation(groups[one], groups[other]) < 1:
                joined[joined == other] = one
                break
        else:
            return number_by_size(joined)


def _positions(own: Floats, others: Floats) -> Floats:
    """Of each sample of a group, where the rest of the group is at 0 and the others at 1."""
    rest = (own.sum(axis=0) - own) / (len(own) - 1)
    line = others.mean(axis=0) - rest
    return np.asarray(np.sum((own - rest) * line, axis=1) / np.maximum(np.sum(line**2, axis=1), 1e-300))


def share_astray(position: Floats, groups: Ints) -> float:
    """The share of samples on the wrong side of the best cut along a line, with each group wholly on one side."""
    order = np.argsort(position, kind="stable")
    means = np.bincount(groups, position)[present := np.unique(groups)] / np.bincount(groups)[present]
    wrong = []
    for mean in np.sort(means)[:-1]:
        is_low = np.isin(groups[order], present[means <= mean])
        errors = np.cumsum(~is_low) + is_low.sum() - np.cumsum(is_low)
        # Against the smaller side, or a tiny group would always seem apart.
        wrong.append(errors.min() / max(2 * min(is_low.sum(), np.sum(~is_low)), 1))
    return float(min(wrong, default=1))
