"""Gene set variation analysis (Hänzelmann et al. 2013), with the Gaussian kernel."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import compiled, map_blocks
from pathstrata.scoring.ranks import sort_samples
from pathstrata.stats.moments import row_sd

# R's GSVA reads the normal distribution from a table in steps of 0.001, and its ranks depend on that rounding.
# Ours is in whole units of 2 ** -40, so that sums are exact and equal genes tie whatever the order of samples.
_STEPS = 1000
_LAST_STEP = 10 * _STEPS
_NORMAL_TABLE = np.rint((special.ndtr(np.arange(-_LAST_STEP, _LAST_STEP + 1) / _STEPS) - 0.5) * 2**40).astype(np.intp)


def gsva(values: Floats, reference: Floats, membership: Membership) -> Floats:
    """Sets x samples: the highest plus the lowest point of a weighted walk down each sample's genes.

    Genes are ordered by their smoothed quantile in the reference (bandwidth SD / 4) and weighted by |r - N/2|.
    Tied genes share their mean rank r and are crossed in one step.
    """
    quantiles = np.empty(values.shape)
    steps_per_unit = _STEPS / (row_sd(reference) / 4)

    def smooth(rows: slice) -> None:
        block = np.ascontiguousarray(values[rows])
        _smooth(
            block,
            np.sort(reference[rows], axis=1).copy(),
            steps_per_unit[rows],
            _NORMAL_TABLE,
            quantiles[rows],
        )

    map_blocks(smooth, len(values), values.shape[1], label="Estimating gene distributions")
    by_gene = membership.matrix.tocsc()
    edges, sets = by_gene.indptr.astype(np.intp), by_gene.indices.astype(np.intp)

    def walk(samples: slice) -> Floats:
        return _walk(*sort_samples(quantiles[:, samples]), edges, sets, len(membership.sets))

    return np.vstack(map_blocks(walk, values.shape[1], len(values), label="Scoring pathways")).T


@compiled
def _smooth(values: Floats, sorted_reference: Floats, steps_per_unit: Floats, table: Ints, quantiles: Floats) -> None:
    for gene in range(len(values)):
        known = sorted_reference[gene][: np.sum(~np.isnan(sorted_reference[gene]))]
        for sample in range(values.shape[1]):
            value = values[gene, sample]
            if np.isnan(value):
                quantiles[gene, sample] = np.nan
                continue
            total = 0
            for other in range(len(known)):
                step = min(max((value - known[other]) * steps_per_unit[gene], -_LAST_STEP), _LAST_STEP)
                total += table[np.uint32(np.int32(step) + _LAST_STEP)]
            quantiles[gene, sample] = total / len(known)


@compiled
def _walk(by_sample: Floats, order: Ints, edges: Ints, sets: Ints, set_count: int) -> Floats:
    scores = np.empty((len(order), set_count))
    for sample in range(len(order)):
        values = by_sample[sample]
        n = np.sum(values < np.inf)
        genes = order[sample, :n][::-1]
        ends = np.flatnonzero(np.append(values[genes[1:]] != values[genes[:-1]], True)) + 1
        # The first pass finds each set's size and total weight, which scale the steps of the second.
        size, total = np.zeros(set_count), np.zeros(set_count)
        highest, lowest = np.zeros(set_count), np.zeros(set_count)
        for walking in (False, True):
            hits, climbed = np.zeros(set_count), np.zeros(set_count)
            start = 0
            for stop in ends[: n and len(ends)]:
                weight = abs(n - (start + stop - 1) / 2 - n / 2)
                for stage in range(3):  # before the tied genes, across them, after them
                    for gene in genes[start:stop]:
                        for s in sets[edges[gene] : edges[gene + 1]]:
                            if stage == 1:
                                hits[s] += 1
                                climbed[s] += weight
                            elif walking:
                                height = climbed[s] / total[s] - ((stop if stage else start) - hits[s]) / (n - size[s])
                                highest[s], lowest[s] = max(highest[s], height), min(lowest[s], height)
                start = stop
            size, total = hits, climbed
        scores[sample] = np.where((total > 0) & (size < n), highest + lowest, np.nan)
    return scores
