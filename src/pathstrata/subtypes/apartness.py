"""Whether groups lie apart, and groups that do but that k-means finds only after it has cut larger ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.cluster_index import apart_p, valley_p
from pathstrata.stats.partitions import number_by_size
from pathstrata.subtypes.space import SMALLEST_SUBTYPE

APART_P = 0.02
_SAMPLES_PER_AXIS = 10


@dataclass(frozen=True, eq=False)
class Partition:
    """Every sample's cluster, and the P that the two least distinct are one continuum.

    The clusters are those of k-means, or else joined from those of k-means with the larger k `merged_from`.
    """

    clusters: Ints
    closest_pair_p: float
    merged_from: int | None = None


def judge_partitions(
    components: Floats, fitted: Ints, partitions: Mapping[int, Ints], fine: Mapping[int, Ints]
) -> dict[int, Partition]:
    """For each k of `partitions` its k-means clusters or, if only they lie apart, k groups of finer clusters.

    Halving a large group lowers the sum of squares more than setting a rare subtype apart does. `fine` has further
    partitions that serve only to be merged.
    """
    points = components[fitted]
    judged = {k: Partition(own, _closest_p(points, own[fitted], apart_p)) for k, own in partitions.items()}
    for finer, clusters in {**partitions, **fine}.items():
        merged = number_by_size(_join_neighbours(points, clusters[fitted], finer)[clusters])
        k = int(merged.max()) + 1
        if k < finer and k in judged and judged[k].closest_pair_p > APART_P:
            large_enough = np.bincount(merged[fitted], minlength=k).min() >= SMALLEST_SUBTYPE
            if large_enough and (p_value := _closest_p(points, merged[fitted], _islands_p)) <= APART_P:
                judged[k] = Partition(merged, p_value, finer)
    return judged


def _closest_p(points: Floats, clusters: Ints, test: Callable[[Floats, Bools], float]) -> float:
    """This finds groups within groups, or along one line, where the largest gap stops at the main split."""
    largest = 0.0
    for first, second in combinations(range(clusters.max() + 1), 2):
        if (largest := max(largest, _pair_p(points, clusters == first, clusters == second, test))) >= 1:
            break
    return largest


def _pair_p(points: Floats, first: Bools, second: Bools, test: Callable[[Floats, Bools], float]) -> float:
    return test(points[first | second], first[first | second]) if first.any() and second.any() else 1.0


def _islands_p(points: Floats, first: Bools) -> float:
    """A rare group is not in the main plane of itself and a large one, so look along the line between them too."""
    leading = points[:, : max(len(points) // _SAMPLES_PER_AXIS, 1)]
    line = leading[first].mean(axis=0) - leading[~first].mean(axis=0)
    return min(apart_p(points, first), valley_p(leading @ line, first))


def _join_neighbours(points: Floats, clusters: Ints, k: int) -> Ints:
    """For each cluster, a number that it shares with all that a chain of pairs, none of them apart, leads to."""
    island = np.arange(k)
    for one, other in combinations(range(k), 2):
        if island[one] != island[other] and _pair_p(points, clusters == one, clusters == other, apart_p) > APART_P:
            island[island == island[other]] = island[one]
    return island
