"""Scores that depend only on the ranks within one sample: FAIME, ssGSEA and singscore.

Below, r is a gene's ascending average rank among the N genes measured in the sample, and a set has k of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import map_blocks
from pathstrata.scoring.ranks import doubled_ranks


@dataclass(frozen=True)
class RankedBlock:
    """Some samples, ranked. Every array has a column per sample."""

    membership: Membership
    doubled: Ints
    n: Ints
    k: Floats

    def weights(self, weight_of: Callable[[Floats, int], Floats]) -> Floats:
        """weight_of(r, N) for every gene, computed once per possible rank; 0 for a missing gene."""
        ranks = np.arange(2 * len(self.doubled) + 1) / 2
        if (self.n == self.n[0]).all():
            return weight_of(ranks, self.n[0])[self.doubled]
        return np.column_stack([weight_of(ranks, n)[column] for n, column in zip(self.n, self.doubled.T, strict=True)])

    def set_sums(self, weights: Floats) -> Floats:
        return np.asarray(self.membership.matrix @ weights)


Formula: TypeAlias = Callable[[RankedBlock, float], Floats]


def faime(block: RankedBlock, alpha: float) -> Floats:
    """The mean of r exp(alpha (r/N - 1)) in the set, less its mean in all other genes (Yang et al. 2012)."""
    weights = block.weights(lambda r, n: r * np.exp(alpha * (np.minimum(r / n, 1) - 1)))
    inside = block.set_sums(weights)
    return np.asarray(inside / block.k - (weights.sum(axis=0) - inside) / (block.n - block.k))


def ssgsea(block: RankedBlock, alpha: float) -> Floats:
    """The area under the running enrichment statistic, with weights r ** alpha (Barbie et al. 2009).

    A gene of rank r stays in the running sum for r steps, so the area is
    sum(r ** (alpha + 1)) / sum(r ** alpha) over the set, less the mean rank of all other genes.
    """
    ranks = block.doubled / 2
    weights = block.weights(lambda r, _: np.where(r > 0, r**alpha, 0))
    others = (block.n * (block.n + 1) / 2 - block.set_sums(ranks)) / (block.n - block.k)
    return block.set_sums(weights * ranks) / block.set_sums(weights) - others


def singscore(block: RankedBlock, _: float) -> Floats:
    """The set's mean rank, scaled so that the lowest possible is -0.5 and the highest 0.5 (Foroutan et al. 2018)."""
    mean_rank = block.set_sums(block.doubled / 2) / block.k
    return (mean_rank - (block.k + 1) / 2) / (block.n - block.k) - 0.5


def rank_scores(values: Floats, membership: Membership, formula: Formula, alpha: float) -> Floats:
    """Sets x samples. NaN where a sample has none of a set's genes, or no others."""

    def score_block(samples: slice) -> Floats:
        doubled, n = doubled_ranks(values[:, samples])
        complete = (n == len(doubled)).all()
        k = membership.sizes[:, None] if complete else membership.matrix @ (doubled > 0).astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            return formula(RankedBlock(membership, doubled, n, np.where((k > 0) & (k < n), k, np.nan)), alpha)

    return np.hstack(map_blocks(score_block, values.shape[1], len(values), label="Scoring pathways"))
