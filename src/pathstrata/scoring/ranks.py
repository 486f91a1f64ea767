"""Ranks within each sample."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import compiled

Ranks: TypeAlias = NDArray[np.uint32]
_Keys: TypeAlias = NDArray[np.int64]

_MISSING = np.iinfo(np.int64).max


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
