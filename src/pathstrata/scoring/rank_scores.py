"""Scores that depend only on the ranks within one sample: FAIME, ssGSEA and singscore.

Below, r is a gene's ascending average rank among the N genes measured in the sample, and a set has k of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pathstrata.arrays import Floats, Ints, Values
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import map_blocks
from pathstrata.scoring.ranks import Ranks, doubled_ranks

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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


Formula: TypeAlias = Callable[[RankedBlock, float], Floats]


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
