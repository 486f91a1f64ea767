"""Which genes a signature may have: those that the user lists, and enough that each cohort measures.

No outcome has a say in what a cohort measures, so the cohorts that are to judge a signature can ask this of it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.stored import TOO_LITTLE
from pathstrata.parallel import compiled
from pathstrata.stats.estimate import normal_p

_GENES_PER_GAP = 5  # a cohort may lack one in so many
_LEAST_EVIDENCE = 0.05  # of the summed squared strength of the genes that would be chosen freely
_LENIENT_FDR, _STRICT_FDR = 0.2, 0.05
_LEAST_SHARE = 0.15  # that is expected of the discoveries, however small the panel


@dataclass(frozen=True, eq=False)
class GeneChoice:
    """Over the dataset's genes: those `listed`, if any were, and those that each cohort `lacks`, by precedence.

    The `eligible` ones are those listed, or else those in any pathway.
    """

    listed: Bools | None
    eligible: Bools
    lacks: Bools

    def weights(self, genes: Ints, strength: Floats, z: Floats, most: int, weigh: Callable[[Ints], Floats]) -> Floats:
        """Weights for these genes, such that each cohort measures 80% of those that get one, where that is possible.

        `weigh` takes positions among the genes, and gives at most `most` of them a weight; 0 is no limit. `z` is that
        of all the dataset's genes.
        """
        if not len(self.lacks):
            return weigh(np.arange(len(genes)))
        pool, served = self._pool(genes, strength, z, min(most or len(genes), len(genes)))
        weights = np.zeros(len(genes))
        weights[pool] = weigh(pool)
        heaviest = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
        if (kept := _within_quota(served[:, heaviest], len(heaviest))).any():
            weights[heaviest[~kept]] = 0
        return weights

    def may_end(self, genes: Ints) -> Bools:
        """After which of these a panel may stop, and still serve each cohort that measures most of them."""
        is_served = np.cumsum(self.lacks[:, genes], axis=1) <= np.arange(1, len(genes) + 1) // _GENES_PER_GAP
        return np.asarray(is_served[self.lacks[:, genes].mean(axis=1) < TOO_LITTLE].all(axis=0))

    def measured(self, merit: Floats) -> Ints:
        """As many as possible of the dataset's genes that have any merit, such that each cohort measures 80%."""
        genes = np.flatnonzero(merit)
        return genes[self._pool(genes, merit[genes], np.full(len(merit), np.nan), len(genes))[0]]

    def _pool(self, genes: Ints, strength: Floats, z: Floats, size: int) -> tuple[Ints, Bools]:
        """The positions among the genes to choose from, and the genes that each cohort which is served lacks."""
        order, served = np.argsort(-strength, kind="stable"), self.lacks[:, genes]
        if _within_quota(served[:, order[:size]], size).all():
            return np.arange(len(genes)), served
        served = served[[not self.lacks_the_signal(z, lacks) for lacks in self.lacks]]
        served = served[_can_be_served(served[:, order], strength[order] ** 2, size)]
        return np.sort(order[_within_quota(served[:, order], size)]), served

    def lacks_the_signal(self, z: Floats, lacks: Bools) -> bool:
        """For a cohort that `lacks` these of the dataset's genes, going by those that could be chosen."""
        tested = self.eligible & ~np.isnan(z)
        return _lacks_the_signal(z[tested], lacks[tested])


def _lacks_the_signal(z: Floats, lacks: Bools) -> bool:
    """Whether a cohort has too few of the genes that beat chance, and only noise to put in their place."""
    found = _discoveries(z, _LENIENT_FDR)
    if not len(found) or len(_discoveries(z[~lacks], _STRICT_FDR)):
        return False
    share = max(float(np.mean(~lacks)), _LEAST_SHARE)

    def has_too_few(genes: Ints) -> bool:
        expected = share * len(genes)
        return bool(np.sum(~lacks[genes]) < min(expected / 2, expected - 2 * np.sqrt(expected * (1 - share))))

    return has_too_few(found) or has_too_few(_discoveries(z, _STRICT_FDR))


def _discoveries(z: Floats, rate: float) -> Ints:
    """Their positions, by Benjamini and Hochberg. Only |z| above 2 is tried, as this runs in every shuffle."""
    large = np.flatnonzero(np.abs(z) > 2)
    large = large[np.argsort(-np.abs(z[large]), kind="stable")]
    ranks = np.arange(1, len(large) + 1)
    return large[: np.max(ranks[normal_p(z[large]) * len(z) <= rate * ranks], initial=0)]


def _can_be_served(lacks: Bools, evidence: Floats, size: int) -> list[int]:
    """A tiny panel, or one that shares little with an earlier cohort's, would leave no signature worth testing."""

    def is_possible(cohorts: list[int]) -> bool:
        kept = evidence[_within_quota(lacks[cohorts], size)]
        return bool(kept[:size].sum() >= _LEAST_EVIDENCE * evidence[:size].sum())

    if is_possible(everyone := list(range(len(lacks)))):
        return everyone
    served: list[int] = []
    for cohort in everyone:
        served += [cohort] if is_possible([*served, cohort]) else []
    return served


def _within_quota(lacks: Bools, size: int) -> Bools:
    """Of genes in their order, those to keep so that no cohort lacks more than its share of any `size` of them."""
    kept, by_gene = np.zeros(lacks.shape[1], bool), np.ascontiguousarray(lacks.T)
    while True:
        _fill(by_gene, np.full(len(lacks), size // _GENES_PER_GAP), kept)
        if kept.sum() >= size:
            return kept
        size = int(kept.sum())


@compiled
def _fill(lacks: Bools, allowed: Ints, kept: Bools) -> None:
    for gene in range(lacks.shape[0]):
        kept[gene] = True
        for cohort in range(lacks.shape[1]):
            if lacks[gene, cohort] and allowed[cohort] == 0:
                kept[gene] = False
        for cohort in range(lacks.shape[1]):
            if kept[gene] and lacks[gene, cohort]:
                allowed[cohort] -= 1
