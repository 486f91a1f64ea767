"""A partition of the samples per pathway, and the vote among them."""

from collections.abc import Sequence

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.hierarchy import cut_tree, sample_tree
from pathstrata.stats.partitions import align_partition, number_by_size

MOST_VOTED = 5000  # each tree needs the distance of every pair of samples


def cluster_samples(values: Floats, k: int) -> Ints:
    return cut_tree(sample_tree(values), k)


def majority_vote(partitions: Sequence[Ints], rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each sample's subtype, numbered from 0 by size, and the share of the votes that it won.

    Cluster numbers are arbitrary, so each partition is first aligned to the first. Ties are broken at random.
    A cluster that wins no sample disappears.
    """
    aligned = np.array([align_partition(partition, partitions[0]) for partition in partitions])
    votes = np.eye(aligned.max() + 1)[aligned].sum(axis=0)
    winner = np.argmax(votes + rng.random(votes.shape) / 2, axis=1)
    return number_by_size(winner), votes.max(axis=1) / len(partitions)
