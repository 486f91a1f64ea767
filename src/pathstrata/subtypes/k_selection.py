"""Whether there are subtypes, of which kind, and how many. All of it sees expression alone.

Groups are `distinct` if there is a gap between every two. They are `overlapping` if they are tighter than cuts through
one cloud, and recur in independent samples.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Floats, Ints
from pathstrata.errors import InputError
from pathstrata.parallel import parallel_map
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.cluster_index import family_wise_limit, family_wise_p, log_indices, null_indices
from pathstrata.stats.consensus import recurrence
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.geometry import principal_axes, product
from pathstrata.stats.kmeans import cluster_means, k_means
from pathstrata.stats.partitions import number_by_size
from pathstrata.stats.separation import SMALLEST_GROUP, join_neighbours, least_separation
from pathstrata.subtypes.feature_matrix import FeatureMatrix, at_most

Verdict = Literal["distinct", "overlapping", "none"]

COMPONENTS = 30
MOST_TESTED = 500
MOST_OVERLAPPING = 8
LEAST_RECURRENCE, _AGREED = 0.2, 0.8
FEW_SAMPLES = 30  # with fewer, only very distinct subtypes are found
_BULK = 0.8  # distinct groups that leave this share of the samples in one are not the main division, if that has one
_PER_FINE_CLUSTER = 25
_STARTS, _FINE_STARTS, _SEARCHES = 300, 40, 10


@dataclass(frozen=True, eq=False)
class KSelection:
    """`partitions` has every sample's cluster for each k, and `evidence` a row for each that could be tested.

    `found_k` is what the evidence gives. The partition for a k in `merged_from` is that of the larger k given
    there, with neighbouring clusters joined. `components` is samples x axes, NaN outside the core, and `shares`
    is each axis's share of the variance.
    """

    matrix: FeatureMatrix
    partitions: dict[int, Ints]
    evidence: pd.DataFrame
    found_k: int
    components: Floats
    shares: Floats
    merged_from: dict[int, int]

    def verdict(self, k: int) -> Verdict:
        return cast(Verdict, self.evidence["verdict"].get(k, "none"))

    @property
    def supported(self) -> list[int]:
        return self.evidence.index[self.evidence["supported"]].tolist()


def select_k(matrix: FeatureMatrix, parameters: SubtypeParameters) -> KSelection:
    """The most groups that are distinct; else the overlapping ones with most merit; else 1."""
    with progress.step("Finding the main axes"):
        loadings, shares = principal_axes(matrix.fitted_points, COMPONENTS)
        components = np.where(matrix.core[:, None], product(matrix.points.T, loadings), np.nan)
    points, fitted = components[matrix.fitted][:, shares > 0], matrix.fitted
    most = min(parameters.max_k, len(fitted) // SMALLEST_GROUP, _different_samples(matrix))
    ks = list(range(2, min(most, MOST_OVERLAPPING) + 1))
    partitions = partition_samples(matrix, sorted({*ks, parameters.k or 2}), parameters.seed)
    islands, merged_from = _distinct_groups(matrix, points, {k: partitions[k] for k in ks}, most, parameters.seed)
    if islands.any() and len(loadings) >= COMPONENTS:
        islands = _beyond_single_genes(matrix, loadings, islands)
    found_k = int(islands.max()) + 1

    bulk = np.flatnonzero(islands[fitted] == 0)
    if found_k > 1 and len(bulk) > _BULK * len(fitted):
        within = [k for k in ks if k <= len(bulk) // SMALLEST_GROUP]
        if _tests(matrix, points, bulk, within, parameters)["passes"].any():
            found_k = 1
    if found_k > 1:
        partitions[found_k] = islands
    tested = {k: own[fitted] for k, own in sorted(partitions.items()) if k <= len(fitted) // SMALLEST_GROUP}
    evidence = _evidence(matrix, points, tested, int(islands.max()) + 1, found_k, parameters)
    merged = {found_k: merged_from} if 1 < found_k < merged_from else {}
    candidates = evidence[(evidence["verdict"] != "none") & evidence.index.isin(ks)]
    if found_k > 1:  # where halves agree on more groups, and not on which of them are distinct, there are more
        is_doubtful = evidence["recurrence"][found_k] < _AGREED - LEAST_RECURRENCE
        candidates = candidates[is_doubtful & (candidates.index > found_k) & (candidates["recurrence"] >= _AGREED)]
    if len(candidates):
        merit = candidates["gap"] / (candidates.index - 1) * candidates["separation"] ** 2
        found_k = int(candidates.index[int(np.argmax(merit))])
    evidence["supported"] |= evidence.index == found_k
    return KSelection(matrix, partitions, evidence, found_k, components, shares, merged)


def partition_samples(matrix: FeatureMatrix, ks: list[int], seed: int, starts: int = _STARTS) -> dict[int, Ints]:
    """k-means of the core samples, numbered from 0 by size. Each other sample joins the nearest centroid."""
    gram = matrix.gram
    if not gram.any():
        raise InputError("No gene varies between the samples, so there is nothing to cluster. Check the table.")
    if not 1 <= max(ks) <= (different := _different_samples(matrix)):
        raise InputError(f"{different} distinct samples cannot form {max(ks)} subtypes. Give a smaller --k.")

    def partition(k: int) -> Ints:
        rng = np.random.default_rng([seed, k])
        return matrix.extend(k_means(gram, k, min(starts, 1000 * starts // len(gram)), rng)[0])

    return dict(zip(ks, parallel_map(partition, ks, "Clustering"), strict=True))


def _different_samples(matrix: FeatureMatrix) -> int:
    return len(np.unique(matrix.gram[:, :COMPONENTS].round(6), axis=0))


def _distinct_groups(
    matrix: FeatureMatrix, points: Floats, partitions: Mapping[int, Ints], most: int, seed: int
) -> tuple[Ints, int]:
    """The most groups that any partition leaves once its clusters without a gap are joined, and that partition's k.

    Halving a large group lowers the sum of squares more than setting a rare one apart does, so a fine partition is
    tried too. Larger k are tried for as long as they may give more groups.
    """

    def joined(clusters: Ints) -> Ints:
        return number_by_size(join_neighbours(points, clusters[matrix.fitted])[clusters])

    found = {1: np.zeros(len(matrix.core), np.intp)} | {k: joined(own) for k, own in partitions.items()}
    while max(found) < most and max(own.max() + 1 for own in found.values()) >= max(found) - 1:
        found |= {k: joined(own) for k, own in partition_samples(matrix, [max(found) + 1], seed).items()}
    if (finest := min(len(points) // _PER_FINE_CLUSTER, most)) > max(found):
        found[finest] = joined(partition_samples(matrix, [finest], seed, _FINE_STARTS)[finest])
    best = max(found, key=lambda k: found[k].max())
    return found[best], best


def _beyond_single_genes(matrix: FeatureMatrix, loadings: Floats, groups: Ints) -> Ints:
    """Joined where the gap rests on a group's two leading genes: a few samples with a spike in one are no subtype."""
    values, own = matrix.fitted_points, groups[matrix.fitted]
    values[np.argsort(-np.abs(cluster_means(values, own)), axis=0)[:2].ravel()] = 0
    return number_by_size(join_neighbours(product(values.T, loadings), own)[groups])


def _evidence(
    matrix: FeatureMatrix,
    points: Floats,
    partitions: Mapping[int, Ints],
    most_distinct: int,
    distinct_k: int,
    parameters: SubtypeParameters,
) -> pd.DataFrame:
    """A row per k, with its `verdict`. It is `supported` as a level of its own if it also adds to the k before.

    Distinct groups carry any larger k past the tests, even one that only cuts them up, so there it must add.
    """
    table = _tests(matrix, points, np.arange(len(points)), list(partitions), parameters)
    table["separation"] = [least_separation(points, own) for own in partitions.values()]
    table["smallest_group"] = [np.bincount(own, minlength=k).min() for k, own in partitions.items()]
    distinct, adds = (table["separation"] >= 1) & (table.index <= most_distinct), table.pop("adds")
    overlapping = table.pop("passes") & (table["smallest_group"] >= SMALLEST_GROUP)
    overlapping &= adds | (distinct_k == 1) | (table.index < distinct_k)
    table["verdict"] = np.select([distinct, overlapping], ["distinct", "overlapping"], "none")
    return table.assign(supported=distinct | (overlapping & adds))


def _tests(
    matrix: FeatureMatrix, points: Floats, rows: Ints, ks: list[int], parameters: SubtypeParameters
) -> pd.DataFrame:
    """`gap` is the cloud's mean log cluster index less the observed one. Clouds seldom pass `cloud_limit` at any k."""
    table = pd.DataFrame(index=pd.Index(ks, dtype=int, name="k"))
    if not ks:
        numbers = dict.fromkeys(["gap", "cloud_limit", "cloud_p", "p_alone", "recurrence"], np.nan)
        return table.assign(**numbers, passes=False, adds=False)
    rng, null_rng = np.random.default_rng([parameters.seed, 1]).spawn(2)
    some = points[at_most(MOST_TESTED, rows, rng)]
    gram = matrix.gram if len(rows) == len(points) else matrix.gram[np.ix_(rows, rows)]
    left, lengths, _ = np.linalg.svd(some - some.mean(axis=0), full_matrices=False)
    some = (left * lengths)[:, lengths > 1e-6 * lengths[0]]
    null = null_indices(some, ks, parameters.null_draws, matrix.outliers.sum() / matrix.core.sum(), null_rng)
    # Searches of equal effort are compared. The gap ranks the k, so it is the mean of several.
    searches, expected = [log_indices(some, ks, rng) for _ in range(_SEARCHES)], null.mean(axis=1)
    observed, table["gap"] = searches[0], expected - np.mean(searches, axis=0)
    table["cloud_limit"] = expected - family_wise_limit(null, parameters.groups_p)
    table["cloud_p"] = family_wise_p(observed, null)
    table["p_alone"] = [resampling_p(-own, -others) for own, others in zip(observed, null, strict=True)]
    table["recurrence"] = parallel_map(
        lambda k: recurrence(gram, k, np.random.default_rng([parameters.seed, 2, k])), ks
    )
    table["passes"] = (table["cloud_p"] <= parameters.groups_p) & (table["recurrence"] >= LEAST_RECURRENCE)
    steps = family_wise_p(np.diff(observed, prepend=0), np.diff(null, axis=0, prepend=0))
    return table.assign(adds=np.array(steps) <= parameters.groups_p)
