"""Ranks within each sample."""

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import compiled


def doubled_ranks(values: Floats) -> tuple[Ints, Ints]:
    """Twice the ascending average rank of each gene, genes x samples, and the number of genes ranked per sample.

    Doubling keeps average ranks whole, so that they can index a table of weights. A missing gene has 0.
    """
    by_sample, order = sort_samples(values)
    ranks = np.zeros(by_sample.shape, np.intp)
    counts = _fill_ranks(by_sample, order, ranks)
    return np.ascontiguousarray(ranks.T), counts


def sort_samples(values: Floats) -> tuple[Floats, Ints]:
    """A samples x genes copy with missing values as infinity, and each sample's ascending order."""
    by_sample = np.array(values.T, order="C")
    by_sample[np.isnan(by_sample)] = np.inf  # numpy's vectorised sort gives up on NaN
    return by_sample, np.argsort(by_sample, axis=1)


@compiled
def _fill_ranks(by_sample: Floats, order: Ints, ranks: Ints) -> Ints:
    counts = np.zeros(len(order), np.intp)
    for sample in range(len(order)):
        values, genes = by_sample[sample], order[sample]
        start = 0
        while start < len(genes) and values[genes[start]] < np.inf:
            stop = start + 1
            while stop < len(genes) and values[genes[stop]] == values[genes[start]]:
                stop += 1
            for position in range(start, stop):
                ranks[sample, genes[position]] = start + stop + 1
            start = stop
        counts[sample] = start
    return counts
