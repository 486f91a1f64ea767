"""The published method (Zhao et al. 2014): a tree of the samples per signature pathway, and a vote among them."""

from collections.abc import Iterator, Sequence

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.parallel import parallel_map
from pathstrata.stats.hierarchy import cut_tree, sample_tree
from pathstrata.stats.partitions import align_partition, number_by_size
from pathstrata.subtypes.agreement import PathwayClusters
from pathstrata.subtypes.clusterers.base import Clusterer, Clustering, Prepared, Support, group_sizes
from pathstrata.subtypes.feature_matrix import unscaled_matrix
from pathstrata.subtypes.pathways import signature_pathways
from pathstrata.subtypes.profiles import check_size, prepare_profiles
from pathstrata.wording import count, p_phrase, pathway_labels, threshold

_MOST_SAMPLES = 5000  # each tree needs the distance of every pair of samples


class VoteClusterer(Clusterer):
    """It has no rule for the number of subtypes, and finds none where no pathway is enriched."""

    aligns_batches = False
    untested = "This method splits any data into as many groups as it is told to, and does not test that they are real."

    @property
    def k(self) -> int:
        """The clusters of each tree. The vote can leave fewer."""
        if self.parameters.k:
            return self.parameters.k
        if self.samples.known is None:
            raise InputError(
                "The method has no rule for the number of subtypes. Give --k N, or known classes with --labels COLUMN."
            )
        return len(self.samples.known.categories)

    def check(self) -> None:
        if len(self.samples) > _MOST_SAMPLES:
            raise InputError(
                f"The published method takes at most {_MOST_SAMPLES:,} samples, not {len(self.samples):,}: each of its "
                "trees compares every pair. Leave out --preset paper, as the default has no limit, or narrow the "
                "samples with --where."
            )
        if self.parameters.names_a_batch:
            raise InputError(
                "The published method corrects no batches. Leave out --batch, or run pathstrata merge first."
            )
        if self.parameters.on:
            raise InputError("The published method chooses its own pathways. Leave out --on, or --preset paper.")
        check_size(len(self.samples), self.k)

    def prepare(self, rng: np.random.Generator) -> Prepared:
        """Every gene and sample, less the gene's median in each cohort, and not scaled."""
        p = self.parameters
        profiles = prepare_profiles(
            self.samples.cohorts, p.max_missing, keep_sex_genes=True, zero_for_ratios=True, centre_on_median=True
        )
        matrix = unscaled_matrix(profiles.values, p)
        pathways = signature_pathways(profiles.genes, matrix, self.gene_sets, p)
        return Prepared(profiles, matrix, pathways)

    def fit(self, data: Prepared, rng: np.random.Generator) -> Clustering:
        values, pathways, k = data.profiles.values, data.pathways, self.k

        def cluster(rows: Ints, _: np.random.Generator) -> Ints:
            return cluster_samples(values[rows], k)

        partitions = parallel_map(lambda rows: cluster(rows, rng), list(pathways.clustered.values()), "Clustering")
        if partitions:
            groups, share = _majority_vote(partitions, rng)
        else:
            groups, share = np.zeros(len(self.samples), np.intp), np.full(len(self.samples), np.nan)
        return Clustering(
            data,
            groups,
            genes=pathways.genes_of(pathways.clustered),
            support=Support("vote_share", share, "A sample's vote share is that of the pathways that agree on it."),
            pathway_clusters=PathwayClusters(cluster, partitions, made_the_groups=True) if partitions else None,
            was_clustered=bool(partitions),
        )

    @property
    def gap_filler(self) -> str:
        ratios = [cohort.holds_ratios for cohort in self.samples.cohorts]
        if all(ratios):
            return "0"
        return "the feature's median (for log ratios, 0)" if any(ratios) else "the feature's median"

    def preparation(self, clustering: Clustering) -> str:
        return f"Each gene was centred on its median{' within each cohort' if len(self.samples.cohorts) > 1 else ''}."

    def describe(self, clustering: Clustering) -> str:
        if not clustering.was_clustered:
            return "The samples were therefore not clustered."
        origin = "set by us" if self.parameters.k else f"the number of classes of {self.samples.labels}"
        return (
            f"Samples were clustered on the {self.parameters.cluster_on} genes of each signature pathway (uncentred "
            f"correlation, average linkage), and each tree was cut into {self.k} clusters. That number was "
            f"{origin}, and was not tested. The partitions were aligned to that of the most enriched pathway, and each "
            "sample joined the subtype that most pathways gave it, with ties broken at random."
        )

    def conclusion(self, clustering: Clustering, names: Sequence[str]) -> list[str]:
        p, table = self.parameters, clustering.data.pathways.table
        if not clustering.was_clustered:
            best, limit = table.iloc[0], threshold(p.pathway_adjustment, p.pathway_p)
            return [
                f"No subtypes: no pathway is enriched in variable genes at {limit}.",
                f"The nearest was {pathway_labels(table)[0]}, with {p_phrase(best['p_value'])} and adjusted "
                f"{p_phrase(best['adjusted_p'])}.",
            ]
        chosen = table[table["selected"]]
        return [
            f"{count(len(chosen), 'signature pathway')} split the {len(self.samples):,} samples into "
            f"{count(clustering.k, 'subtype')} {group_sizes(clustering.groups)}.",
            f"Most enriched: {'; '.join(pathway_labels(chosen)[:3])}.",
        ]

    def notes(self, clustering: Clustering) -> Iterator[Note]:
        if not clustering.was_clustered:
            return
        if clustering.k != self.k:
            text = f"Only {clustering.k} of the {self.k} clusters won any sample in the vote."
            yield Note("clusters_lost_in_vote", text, "serious")
        if not (clustering.data.pathways.table["adjusted_p"] <= 0.05).any():
            yield Note(
                "weak_enrichment",
                "No pathway stays enriched after adjustment for multiple testing, so they describe these subtypes "
                "only weakly.",
                "serious",
            )


def cluster_samples(values: Floats, k: int) -> Ints:
    return cut_tree(sample_tree(values), k)


def _majority_vote(partitions: Sequence[Ints], rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each sample's subtype, numbered from 0 by size, and the share of the votes that it won.

    Cluster numbers are arbitrary, so each partition is first aligned to the first. Ties are broken at random.
    A cluster that wins no sample disappears.
    """
    aligned = np.array([align_partition(partition, partitions[0]) for partition in partitions])
    votes = np.eye(aligned.max() + 1)[aligned].sum(axis=0)
    winner = np.argmax(votes + rng.random(votes.shape) / 2, axis=1)
    return number_by_size(winner), votes.max(axis=1) / len(partitions)
