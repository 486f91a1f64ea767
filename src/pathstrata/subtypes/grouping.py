"""From profiles to groups of samples, by either method. Neither labels nor survival reach this step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import GeneSets
from pathstrata.parallel import parallel_map
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.subtypes.alignment import align_cohorts
from pathstrata.subtypes.discovery import (
    Discovery,
    Stability,
    check_size,
    discover,
    gene_set_clusterer,
    measure_stability,
)
from pathstrata.subtypes.pathways import SignaturePathways, signature_pathways
from pathstrata.subtypes.profiles import on_common_scale
from pathstrata.subtypes.random_sets import Clusterer
from pathstrata.subtypes.space import clustering_space
from pathstrata.subtypes.vote import cluster_samples, majority_vote


@dataclass(frozen=True, eq=False)
class Grouping:
    """`groups` counts from 0. Where k-means finds no subtypes, they are only a cut through a continuum (`is_cut`).

    They rest on the `genes` of `values`, times `weights`, in the `core` samples. `partitions` has the clusters that
    `cluster` gives on each signature pathway. `support` is the share of subsamples, or of votes, behind each sample.
    """

    groups: Ints
    support: Floats
    values: Floats
    genes: Bools
    weights: Floats
    core: Bools
    signature: SignaturePathways
    cluster: Clusterer
    partitions: list[Ints]
    is_cut: bool = False
    discovery: Discovery | None = None
    stability: Stability | None = None

    @cached_property
    def subtypes(self) -> Ints:
        return np.zeros_like(self.groups) if self.is_cut else self.groups


def group_by_k_means(
    profiles: pd.DataFrame,
    cohort_of: Ints,
    repeats: Bools,
    gene_sets: GeneSets,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> Grouping:
    with progress.step("Finding signature pathways"):
        values = on_common_scale(profiles.to_numpy(), cohort_of)
        repeats = repeats & values.any()  # data that do not vary at all are refused for that, further on
        check_size(int(np.sum(~repeats)), parameters.k)
        space = clustering_space(values, parameters, repeats)
        if cohort_of.any():
            values = align_cohorts(values, space.values[space.features], cohort_of, rng)
            space = clustering_space(values, parameters, repeats)
        signature = signature_pathways(profiles.index, space.variance, gene_sets, parameters)
    discovery = discover(space, parameters)
    stability = measure_stability(discovery, parameters, rng)
    cluster = gene_set_clusterer(space, stability.k, rng)
    return Grouping(
        groups=discovery.partitions[stability.k],
        support=stability.confidence,
        values=values,
        genes=space.features,
        weights=space.weights,
        core=space.core,
        signature=signature,
        cluster=cluster,
        partitions=[cluster(rows, rng) for rows in signature.clustered.values()],
        is_cut=parameters.k is None and discovery.found_k == 1,
        discovery=discovery,
        stability=stability,
    )


def group_by_vote(
    profiles: pd.DataFrame, k: int, gene_sets: GeneSets, parameters: SubtypeParameters, rng: np.random.Generator
) -> Grouping:
    values = profiles.to_numpy()
    with progress.step("Finding signature pathways"):
        signature = signature_pathways(profiles.index, values.var(axis=1), gene_sets, parameters)

    def cluster(rows: Ints, _: np.random.Generator) -> Ints:
        return cluster_samples(values[rows], k)

    partitions = parallel_map(lambda rows: cluster(rows, rng), list(signature.clustered.values()), "Clustering")
    groups, share = majority_vote(partitions or [np.zeros(values.shape[1], np.intp)], rng)
    return Grouping(
        groups=groups,
        support=share if partitions else share * np.nan,
        values=values,
        genes=signature.genes_of(signature.clustered),
        weights=np.ones(len(values)),
        core=np.ones(len(groups), bool),
        signature=signature,
        cluster=cluster,
        partitions=partitions,
    )
