"""The number of subtypes, which may be one: k-means for each k, the tests of its groups, and their stability.

All of it sees expression alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.errors import InputError
from pathstrata.parallel import distribute, map_blocks, parallel_map
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.cluster_index import (
    Shape,
    apart_p,
    family_wise_limit,
    family_wise_p,
    log_index,
    null_indices,
    valley_p,
)
from pathstrata.stats.consensus import cluster_stability, consensus_matrix, resample_clusters, sample_confidence
from pathstrata.stats.geometry import principal_axes, product
from pathstrata.stats.kmeans import cluster_means, k_means, nearest_mean
from pathstrata.stats.partitions import align_partition, merge_into, number_by_size
from pathstrata.subtypes.feature_matrix import SMALLEST_SUBTYPE, FeatureMatrix, at_most

APART_P = 0.02
MOST_TESTED = 500
STABLE = 0.75
FEW_SAMPLES = 30  # with fewer, only very distinct subtypes are found
# The search
_FIRST_MAX_K = 8
_MORE_K = 6
_MOST_FINE_CLUSTERS = 24
_PER_FINE_CLUSTER = 25
_COMPONENTS = 50
_STARTS = 300
_FINE_STARTS = 40
# The tests
_SAMPLES_PER_AXIS = 10
_THOROUGH_STARTS = 100
# Stability
_MOST_IN_CONSENSUS = 500
_FEWEST_RESAMPLES = 20
_AS_STABLE = 0.05


@dataclass(frozen=True, eq=False)
class KSelection:
    """The test for the number of subtypes. `partitions` has every sample's cluster for each k tried.

    `found_k` is what the `evidence` gives. The partition for a k in `merged_from` is that of the larger k given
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

    def supports(self, k: int) -> bool:
        return bool(self.evidence["supported"].get(k, False)) and not self.cuts_a_group(k)

    def cuts_a_group(self, k: int) -> bool:
        return bool(_cuts_a_group(self.evidence).get(k, False))


def select_k(matrix: FeatureMatrix, parameters: SubtypeParameters) -> KSelection:
    """Cluster for each k, and for the given k, and test which are more than cuts through one cloud.

    The search stops at 8, and goes on towards `max_k` only while the largest k that it has tried are chosen.
    """
    with progress.step("Finding the main axes"):
        loadings, shares = principal_axes(matrix.fitted_points, _COMPONENTS)
        components = np.where(matrix.core[:, None], product(matrix.points.T, loadings), np.nan)
    real = components[:, shares > 0]
    testable = min(real.shape[1] + 1, len(matrix.fitted) // SMALLEST_SUBTYPE)
    most, largest = min(parameters.max_k, testable), _FIRST_MAX_K
    finest = min(len(matrix.fitted) // _PER_FINE_CLUSTER, _MOST_FINE_CLUSTERS, testable)
    fine = partition_samples(matrix, [finest], parameters.seed, _FINE_STARTS) if finest > largest else {}
    while True:
        ks = sorted({*range(2, min(largest, most) + 1), parameters.k or 2})
        partitions = partition_samples(matrix, ks, parameters.seed)
        judged = _partitions_with_pair_tests(real, matrix.fitted, {k: partitions[k] for k in ks if k <= testable}, fine)
        evidence = _evidence_by_k(real, matrix.fitted, judged, parameters, np.random.default_rng([parameters.seed, 1]))
        if (found_k := _best_k(evidence)) < largest - 1 or largest >= most:
            partitions |= {k: own.clusters for k, own in judged.items()}
            merged_from = {k: own.merged_from for k, own in judged.items() if own.merged_from}
            return KSelection(matrix, partitions, evidence, found_k, components, shares, merged_from)
        largest += _MORE_K


def partition_samples(matrix: FeatureMatrix, ks: list[int], seed: int, starts: int = _STARTS) -> dict[int, Ints]:
    """k-means of the core samples, numbered from 0 by size. Each other sample joins the nearest centroid."""
    gram = matrix.gram
    if not gram.any():
        raise InputError("No gene varies between the samples, so there is nothing to cluster. Check the table.")
    if not 1 <= max(ks) <= (distinct := len(np.unique(gram[:, :_COMPONENTS].round(6), axis=0))):
        raise InputError(f"{distinct} distinct samples cannot form {max(ks)} subtypes. Give a smaller --k.")

    def partition(k: int) -> Ints:
        rng = np.random.default_rng([seed, k])
        return matrix.extend(k_means(gram, k, min(starts, 1000 * starts // len(gram)), rng)[0])

    return dict(zip(ks, parallel_map(partition, ks, "Clustering"), strict=True))


@dataclass(frozen=True, eq=False)
class _Partition:
    """Every sample's cluster, and the P that the two least distinct are one continuum.

    The clusters are those of k-means, or else joined from those of k-means with the larger k `merged_from`.
    """

    clusters: Ints
    closest_pair_p: float
    merged_from: int | None = None


def _partitions_with_pair_tests(
    components: Floats, fitted: Ints, partitions: Mapping[int, Ints], fine: Mapping[int, Ints]
) -> dict[int, _Partition]:
    """For each k of `partitions` its k-means clusters or, if only they lie apart, k groups of finer clusters.

    Halving a large group lowers the sum of squares more than setting a rare subtype apart does. `fine` has further
    partitions that serve only to be merged.
    """
    points = components[fitted]
    judged = {k: _Partition(own, _closest_p(points, own[fitted], apart_p)) for k, own in partitions.items()}
    for finer, clusters in {**partitions, **fine}.items():
        merged = number_by_size(_join_neighbours(points, clusters[fitted], finer)[clusters])
        k = int(merged.max()) + 1
        if k < finer and k in judged and judged[k].closest_pair_p > APART_P:
            large_enough = np.bincount(merged[fitted], minlength=k).min() >= SMALLEST_SUBTYPE
            if large_enough and (p_value := _closest_p(points, merged[fitted], _islands_p)) <= APART_P:
                judged[k] = _Partition(merged, p_value, finer)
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


def _evidence_by_k(
    components: Floats,
    fitted: Ints,
    partitions: Mapping[int, _Partition],
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A row per k, from the samples x axes principal components and each k's partition, in the `fitted` samples.

    `gap` is the cloud's mean log cluster index less the observed one; `cloud_limit` and `continuum_limit` are the
    gaps that the nulls seldom pass at any k. A k is `supported` if it beats both, or if all its pairs lie `apart`.
    """
    ks = list(partitions)
    tested = components[at_most(MOST_TESTED, fitted, rng)]
    count = len(tested)

    def null(task: tuple[Shape, int]) -> tuple[float, ...]:
        return null_indices(task[0], count, task[1], parameters.null_draws, parameters.seed)

    shapes: tuple[Shape, ...] = ("cloud", "continuum")
    tasks = [(shape, k) for shape in shapes for k in ks]
    cloud, continuum = np.reshape(distribute(null, tasks, "Testing the number of subtypes"), (2, len(ks), -1))
    # P compares searches of equal effort; the gap, which ranks the k, comes from a thorough one.
    observed = np.array([log_index(tested[:, : k - 1], rng)[0] for k in ks])
    best, clusters = zip(*(log_index(tested[:, : k - 1], rng, _THOROUGH_STARTS) for k in ks), strict=True)
    expected = cloud.mean(axis=1)
    table = pd.DataFrame(
        {
            "gap": expected - np.minimum(best, observed),
            "cloud_limit": expected - family_wise_limit(cloud, parameters.groups_p),
            "continuum_limit": expected - family_wise_limit(continuum, parameters.groups_p),
            "cloud_p": family_wise_p(observed, cloud),
            "continuum_p": family_wise_p(observed, continuum),
            "smallest_group": [np.bincount(partitions[k].clusters[fitted], minlength=k).min() for k in ks],
            "closest_pair_p": [partitions[k].closest_pair_p for k in ks],
        },
        pd.Index(ks, name="k"),
    )
    table["apart"] = table["closest_pair_p"] <= APART_P
    beats_nulls = (
        (table["cloud_p"] <= parameters.groups_p)
        & (table["continuum_p"] <= parameters.groups_p)
        & np.array([np.bincount(found).min() >= SMALLEST_SUBTYPE for found in clusters])
    )
    return table.assign(supported=(beats_nulls | table["apart"]) & (table["smallest_group"] >= SMALLEST_SUBTYPE))


def _best_k(evidence: pd.DataFrame) -> int:
    """The supported k with the largest gap, or a larger one whose groups all lie apart; 1 if none is supported."""
    supported = evidence[evidence["supported"] & ~_cuts_a_group(evidence)]
    eligible = supported["apart"] | (supported["gap"] == supported["gap"].max())
    return int(max(supported.index[eligible], default=1))


def _cuts_a_group(evidence: pd.DataFrame) -> "pd.Series[bool]":
    """One distinct group widens the gap of larger k too, even where those only cut the others."""
    return (evidence["closest_pair_p"] >= 1) & bool((evidence["supported"] & evidence["apart"]).any())


@dataclass(frozen=True, eq=False)
class Stability:
    """For the partition into `k`. `consensus` is for the samples at the positions `shown`, group by group."""

    k: int
    by_k: "pd.Series[float]"  # of the least stable group
    by_group: Floats
    confidence: Floats
    consensus: Floats
    shown: Ints

    @property
    def unstable(self) -> list[int]:
        """The groups, numbered from 1, that subsamples often break up."""
        return [number for number, value in enumerate(self.by_group, 1) if value < STABLE]


def measure_stability(selection: KSelection, parameters: SubtypeParameters, rng: np.random.Generator) -> Stability:
    """Of the given or found partition. Where there are no subtypes, of the simplest among the most stable cuts.

    The other k get a tenth of the subsamples.
    """
    matrix = selection.matrix
    partitions = {k: clusters[matrix.fitted] for k, clusters in selection.partitions.items()}

    def resample(ks: list[int], count: int) -> dict[int, Ints]:
        finer = selection.merged_from
        found = resample_clusters(matrix.gram, sorted({finer.get(k, k) for k in ks}), count, rng)
        return {
            k: np.array([merge_into(row, partitions[k]) for row in found[finer[k]]]) if k in finer else found[k]
            for k in ks
        }

    trial = resample(list(partitions), max(parameters.resamples // 10, _FEWEST_RESAMPLES))
    by_k = pd.Series({k: cluster_stability(clusters, trial[k]).min() for k, clusters in partitions.items()})
    k = parameters.k or (
        selection.found_k if selection.found_k > 1 else int(by_k.index[by_k >= by_k.max() - _AS_STABLE][0])
    )
    resampled = resample([k], parameters.resamples)[k]
    by_group = cluster_stability(partitions[k], resampled)
    by_k[k] = by_group.min()

    confidence = np.full(len(matrix.core), np.nan)
    confidence[matrix.fitted] = sample_confidence(partitions[k], resampled)
    if matrix.is_subsampled:
        others = np.setdiff1d(np.flatnonzero(matrix.core), matrix.fitted)
        confidence[others] = _assigned_confidence(matrix, others, selection.partitions[k], resampled)
    shown = at_most(_MOST_IN_CONSENSUS, np.arange(len(matrix.fitted)), rng)
    shown = shown[np.lexsort((-confidence[matrix.fitted[shown]], partitions[k][shown]))]
    return Stability(k, by_k, by_group, confidence, consensus_matrix(resampled[:, shown]), matrix.fitted[shown])


def _assigned_confidence(matrix: FeatureMatrix, samples: Ints, clusters: Ints, resampled: Ints) -> Floats:
    """For samples that are in no subsample: how often the nearest centroid of one is the counterpart of their own."""
    fitted, own = matrix.fitted_points, clusters[matrix.fitted]
    aligned = (np.where(found >= 0, align_partition(found, own), -1) for found in resampled)
    means = np.zeros((len(fitted), len(resampled), clusters.max() + 1), fitted.dtype)
    for run, found in enumerate(aligned):
        means[:, run, : found.max() + 1] = cluster_means(fitted, found)

    def kept(part: slice) -> Floats:
        nearest = nearest_mean(matrix.points.take(samples[part], axis=1), means)
        return np.asarray(np.mean(nearest == clusters[samples[part], None], axis=1))

    return np.concatenate(map_blocks(kept, len(samples), len(resampled)))
