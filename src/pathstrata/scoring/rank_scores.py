"""Scores that depend only on the ranks within one sample: FAIME, ssGSEA and singscore.

Below, r is a gene's ascending average rank among the N genes measured in the sample, and a set has k of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Floats, Ints, Values
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import compiled, map_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array
type Ranks = NDArray[np.uint32]
type _Keys = NDArray[np.int64]
_MISSING = np.iinfo(np.int64).max


@dataclass(frozen=True)
class RankedBlock:
    """Some samples, ranked. Every array has a column per sample, and `doubled` a row per gene that is in a set."""

    matrix: "csr_array[np.float64]"  # sets x those genes
    doubled: Ranks
    of_all_genes: Ranks
    n: Ints
    k: Floats

    def set_sums(self, weights: Floats) -> Floats:
        return np.asarray(self.matrix @ weights)


type Formula = Callable[[RankedBlock, float], Floats]


def faime(block: RankedBlock, alpha: float) -> Floats:
    """The mean of r exp(alpha (r/N - 1)) in the set, less its mean in all other genes (Yang et al. 2012)."""
    weights, totals = np.empty(block.doubled.shape), np.empty(len(block.n))
    for n in np.unique(block.n).tolist():
        table, alike = _faime_weights(n, alpha), slice(None) if np.ptp(block.n) == 0 else block.n == n
        weights[:, alike] = table.take(block.doubled[:, alike])
        totals[alike] = table.take(block.of_all_genes.T[alike]).sum(axis=1)
    inside = block.set_sums(weights)
    return np.asarray(inside / block.k - (totals - inside) / (block.n - block.k))


def ssgsea(block: RankedBlock, alpha: float) -> Floats:
    """The area under the running enrichment statistic, with weights r ** alpha (Barbie et al. 2009).

    A gene of rank r stays in the running sum for r steps, so the area is
    sum(r ** (alpha + 1)) / sum(r ** alpha) over the set, less the mean rank of all other genes.
    """
    ranks = block.doubled / 2
    weights = _powers(len(block.of_all_genes), alpha).take(block.doubled)
    others = (block.n * (block.n + 1) / 2 - block.set_sums(ranks)) / (block.n - block.k)
    return block.set_sums(weights * ranks) / block.set_sums(weights) - others


def singscore(block: RankedBlock, _: float) -> Floats:
    """The set's mean rank, scaled so that the lowest possible is -0.5 and the highest 0.5 (Foroutan et al. 2018)."""
    mean_rank = block.set_sums(block.doubled / 2) / block.k
    return (mean_rank - (block.k + 1) / 2) / (block.n - block.k) - 0.5


def rank_scores(values: Values, membership: Membership, formula: Formula, alpha: float) -> Floats:
    """Sets x samples. NaN where a sample has none of a set's genes, or no others."""
    members = np.flatnonzero(np.bincount(membership.matrix.indices))
    matrix, scores = membership.matrix[:, members], np.empty((len(membership.sets), values.shape[1]))

    def score(samples: slice) -> None:
        ranks, _, n = doubled_ranks(values[:, samples])
        doubled = np.ascontiguousarray(ranks.take(members, axis=1).T)
        k = membership.sizes[:, None] if (n == ranks.shape[1]).all() else matrix @ (doubled > 0).astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            block = RankedBlock(matrix, doubled, ranks.T, n, np.where((k > 0) & (k < n), k, np.nan))
            scores[:, samples] = formula(block, alpha)

    map_blocks(score, values.shape[1], values.shape[0], label="Scoring pathways")
    return scores


@lru_cache(maxsize=64)
def _faime_weights(n: int, alpha: float) -> Floats:
    """By doubled rank."""
    r = np.arange(2 * n + 1) / 2
    return np.asarray(r * np.exp(alpha * (r / n - 1)))


@lru_cache(maxsize=1)
def _powers(n: int, alpha: float) -> Floats:
    """By doubled rank; 0 for a missing gene."""
    return np.append(0, (np.arange(1, 2 * n + 1) / 2) ** alpha)


def doubled_ranks(values: Floats) -> tuple[Ranks, Ranks, Ints]:
    """From genes x samples values: twice each gene's ascending average rank, and the genes in that order, both
    samples x genes; and the number of genes ranked per sample.

    Doubling keeps average ranks whole, so that they can index a table of weights. A missing gene has 0, and comes last.
    """
    # Sorting is about three times as fast as argsort. So each gene's number rides in the last bits of its value,
    # and values that differ only in those bits are put right afterwards.
    gene_bits = (1 << len(values).bit_length()) - 1
    exact, keys = np.empty((2, *values.T.shape), np.int64)
    _make_keys(np.ascontiguousarray(values).view(np.int64), gene_bits, exact, keys)
    keys.sort(axis=1)
    ranks, order = np.empty((2, *keys.shape), np.uint32)
    counts = np.empty(len(keys), np.intp)
    _read_keys(keys, gene_bits, exact, ranks, order, counts)
    return ranks, order, counts


@compiled
def _make_keys(bits: _Keys, gene_bits: int, exact: _Keys, keys: _Keys) -> None:
    """Whole numbers in the order of the floats whose bits these are."""
    for start in range(0, len(bits), 128):  # in tiles that stay in cache while they are transposed
        tile = bits[start : start + 128]
        for sample in range(len(keys)):
            whole, packed = exact[sample, start:], keys[sample, start:]
            for gene in range(len(tile)):
                size = tile[gene, sample] & _MISSING
                key = _MISSING if size > 0x7FF0000000000000 else -size if tile[gene, sample] < 0 else size
                whole[gene], packed[gene] = key, key & ~gene_bits | start + gene


@compiled
def _read_keys(keys: _Keys, gene_bits: int, exact: _Keys, ranks: Ranks, order: Ranks, counts: Ints) -> None:
    for sample in range(len(keys)):
        packed, whole, genes, own, count = keys[sample], exact[sample], order[sample], ranks[sample], keys.shape[1]
        for place in range(count):
            genes[place] = packed[place] & gene_bits
            own[genes[place]] = 2 * place + 2
        while count and whole[genes[count - 1]] == _MISSING:
            count -= 1
            own[genes[count]] = 0
        counts[sample], start = count, 0
        for stop in range(1, count + 1):
            if stop == count or packed[np.uintp(stop)] | gene_bits != packed[np.uintp(stop - 1)] | gene_bits:
                if stop - start > 1:
                    _rank_run(whole, genes, start, stop, own)
                start = stop


@compiled
def _rank_run(whole: _Keys, genes: Ranks, start: int, stop: int, ranks: Ranks) -> None:
    """Genes whose values are equal, or nearly so."""
    gap = 0
    for place in range(start, stop):
        ranks[genes[np.uintp(place)]] = start + stop + 1
        gap = gap if whole[genes[np.uintp(place)]] == whole[genes[start]] else stop - start
    if not gap:
        return
    while gap > 1:  # Shell's sort
        gap = gap // 3 or 1
        for place in range(start + gap, stop):
            gene, hole = genes[place], place
            while hole - gap >= start and whole[genes[hole - gap]] > whole[gene]:
                genes[hole] = genes[hole - gap]
                hole -= gap
            genes[hole] = gene
    for end in range(start + 1, stop + 1):
        if end == stop or whole[genes[end]] != whole[genes[start]]:
            for place in range(start, end):
                ranks[genes[place]] = start + end + 1
            start = end
