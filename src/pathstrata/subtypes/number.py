"""The number of subtypes, which may be one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import distribute
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.cluster_index import Shape, family_wise_limit, family_wise_p, log_index, null_indices
from pathstrata.subtypes.apartness import APART_P, Partition
from pathstrata.subtypes.space import SMALLEST_SUBTYPE, at_most

MOST_TESTED = 500
_STARTS = 100


def weigh_evidence(
    components: Floats,
    fitted: Ints,
    partitions: Mapping[int, Partition],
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
    best, clusters = zip(*(log_index(tested[:, : k - 1], rng, _STARTS) for k in ks), strict=True)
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


def choose_k(evidence: pd.DataFrame) -> int:
    """The supported k with the largest gap, or a larger one whose groups all lie apart; 1 if none is supported."""
    supported = evidence[evidence["supported"] & ~cuts_a_group(evidence)]
    eligible = supported["apart"] | (supported["gap"] == supported["gap"].max())
    return int(max(supported.index[eligible], default=1))


def cuts_a_group(evidence: pd.DataFrame) -> "pd.Series[bool]":
    """One distinct group widens the gap of larger k too, even where those only cut the others."""
    return (evidence["closest_pair_p"] >= 1) & bool((evidence["supported"] & evidence["apart"]).any())
