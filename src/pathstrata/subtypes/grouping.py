"""From profiles to groups of samples, by either method.

Only expression is clustered. Clinical columns, the labels among them, bear only on the batches and on repeat samples.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathstrata import progress
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets
from pathstrata.parallel import parallel_map
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.geometry import row_variance
from pathstrata.stats.partitions import number_by_size
from pathstrata.subtypes.alignment import even_out
from pathstrata.subtypes.batches import batch_codes, find_batch
from pathstrata.subtypes.clinical import pooled_clinical, pooled_column
from pathstrata.subtypes.discovery import Discovery, Stability, discover, gene_set_clusterer
from pathstrata.subtypes.pathways import SignaturePathways, signature_pathways
from pathstrata.subtypes.profiles import Profiles, repeat_samples
from pathstrata.subtypes.random_sets import Clusterer
from pathstrata.subtypes.samples import check_size
from pathstrata.subtypes.stability import measure_stability
from pathstrata.subtypes.vote import cluster_samples, majority_vote


@dataclass(frozen=True, eq=False)
class Grouping:
    """`groups` counts from 0. Where k-means finds no subtypes, they are only a cut through a continuum (`is_cut`).

    They rest on the `genes` of the profiles, times `weights`, in the `core` samples. `partitions` has the clusters that
    `cluster` gives on each signature pathway. `support` is the share of subsamples, or of votes, behind each sample.
    `batch_of` numbers the samples that were centred together: cohorts, split by the clinical column `batch`.
    """

    groups: Ints
    support: Floats
    batch_of: Ints
    genes: Bools
    weights: Floats
    core: Bools
    signature: SignaturePathways
    cluster: Clusterer
    partitions: list[Ints]
    batch: str | None = None
    is_cut: bool = False
    discovery: Discovery | None = None
    stability: Stability | None = None

    @cached_property
    def subtypes(self) -> Ints:
        return np.zeros_like(self.groups) if self.is_cut else self.groups


def group_by_k_means(
    profiles: Profiles,
    cohorts: Sequence[Cohort],
    labels: str | None,
    gene_sets: GeneSets,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> Grouping:
    """Centres the profiles, in place."""
    values, batch_of = profiles.values, profiles.cohort_of
    batch = None if parameters.batch in ("auto", "none") else parameters.batch
    if batch:
        batch_of = batch_codes(pooled_column(cohorts, batch), profiles.cohort_of)
    with progress.step("Choosing genes and samples"):
        # Data that do not vary at all are refused for that, further on.
        repeats = repeat_samples(cohorts) & np.ptp(values, axis=1).any()
        check_size(int(np.sum(~repeats)), parameters.k)
        space = even_out(values, batch_of, repeats, parameters, rng)
        if parameters.batch == "auto":
            clinical = pooled_clinical(cohorts)
            known = {str(cohort.column(labels).name) for cohort in cohorts if labels}
            # Its own generator, so that columns which are not batches have no say in the result.
            own_rng = np.random.default_rng([parameters.seed, 0, 2])
            if batch := find_batch(clinical, known, profiles.cohort_of, space, own_rng):
                batch_of = batch_codes(clinical[batch], profiles.cohort_of)
                space = even_out(values, batch_of, repeats, parameters, rng)
    with progress.step("Finding signature pathways"):
        signature = signature_pathways(profiles.genes, space.variance, gene_sets, parameters)
    discovery = discover(space, parameters)
    stability = measure_stability(discovery, parameters, rng)
    cluster = gene_set_clusterer(values, space, stability.k, rng)
    return Grouping(
        groups=discovery.partitions[stability.k],
        support=stability.confidence,
        batch_of=batch_of,
        genes=space.features,
        weights=space.weights,
        core=space.core,
        signature=signature,
        cluster=cluster,
        partitions=[number_by_size(cluster(rows, rng)) for rows in signature.clustered.values()],
        batch=batch,
        is_cut=parameters.k is None and discovery.found_k == 1,
        discovery=discovery,
        stability=stability,
    )


def group_by_vote(
    profiles: Profiles, k: int, gene_sets: GeneSets, parameters: SubtypeParameters, rng: np.random.Generator
) -> Grouping:
    values = profiles.values
    with progress.step("Finding signature pathways"):
        signature = signature_pathways(profiles.genes, row_variance(values), gene_sets, parameters)

    def cluster(rows: Ints, _: np.random.Generator) -> Ints:
        return cluster_samples(values[rows], k)

    partitions = parallel_map(lambda rows: cluster(rows, rng), list(signature.clustered.values()), "Clustering")
    groups, share = majority_vote(partitions or [np.zeros(values.shape[1], np.intp)], rng)
    return Grouping(
        groups=groups,
        support=share if partitions else share * np.nan,
        batch_of=profiles.cohort_of,
        genes=signature.genes_of(signature.clustered),
        weights=np.ones(len(values)),
        core=np.ones(len(groups), bool),
        signature=signature,
        cluster=cluster,
        partitions=partitions,
    )
