"""The pathways' genes and, where it predicts what they do not, a ridge regression on all genes.

A number such as age or purity may move thousands of genes a little, which no test of one gene or pathway finds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.parameters import SignatureParameters
from pathstrata.signatures.learners.all_genes import AllGenesLearner, Regression, takes_all_genes
from pathstrata.signatures.learners.base import ORDERS_AT_ONCE, Learner, Selection, SelectionTables
from pathstrata.signatures.learners.ridge import RidgeLearner
from pathstrata.signatures.learners.two_stage import largest, rule
from pathstrata.signatures.training import Training
from pathstrata.stats.ridge import Ridge
from pathstrata.wording import count, prose

_FROM_PATHWAYS = 100  # genes at most
_MOST_GENES = 8000
_FOLDS = 5
_LEAST_T = 2.5


class BlendLearner(Learner):
    MODEL = (
        "A weighted score of genes from selected pathways, blended with a ridge regression if that added to it. The "
        "penalty and the blend were tuned within each training set."
    )
    WHY_NOTHING = RidgeLearner.WHY_NOTHING

    @classmethod
    def of(cls, parameters: SignatureParameters) -> Learner:
        return (AllGenesLearner if takes_all_genes(parameters) else cls)(parameters)

    @cached_property
    def _by_pathways(self) -> RidgeLearner:
        most = min(self.parameters.max_genes or _FROM_PATHWAYS, _FROM_PATHWAYS)
        return RidgeLearner(self.parameters.model_copy(update={"max_genes": most}))

    def fit(self, training: Training) -> Selection:
        return self._fit(_Data.of(training))

    def fit_sizes(self, training: Training, sizes: Sequence[int]) -> list[Selection]:
        data = _Data.of(training)
        learners = (self.of(self.parameters.model_copy(update={"max_genes": size})) for size in sizes)
        return [each._fit(data) if isinstance(each, BlendLearner) else each.fit(training) for each in learners]

    def fit_shuffled(self, training: Training, orders: Ints) -> Iterator[Selection]:
        return self._blended(self._by_pathways.fit_shuffled(training, orders), _Data.of(training), orders)

    def _fit(self, data: _Data) -> Selection:
        unshuffled = np.arange(data.regression.residuals.shape[1])[None]
        return next(self._blended(iter([self._by_pathways.fit(data.regression.training)]), data, unshuffled))

    def _blended(self, selections: Iterator[Selection], data: _Data, orders: Ints) -> Iterator[Selection]:
        p = self._by_pathways.parameters
        for start in range(0, len(orders), ORDERS_AT_ONCE):
            some = orders[start : start + ORDERS_AT_ONCE]
            targets = data.regression.targets(some)
            shares = [data.ridge_shares(own, p.max_genes, p.gene_share) for own in targets]
            for order, selection in zip(range(len(some)), selections, strict=False):
                weights = selection.weights.copy()
                for output, own in enumerate(weights):
                    if own.any() and shares[output][order]:
                        own[:] = self._weights(own, shares[output][order], targets[output][:, order], data)
                candidates = (weights != 0) | (False if selection.candidates is None else selection.candidates)
                yield replace(selection, weights=weights, candidates=candidates)

    def _weights(self, by_pathways: Floats, share: float, target: Floats, data: _Data) -> Floats:
        """Each part is scaled to predict the target, and the ridge gets its `share`. They have a mean size of 1."""
        chosen, regression = np.flatnonzero(by_pathways), data.regression
        training = regression.training
        score = by_pathways[chosen] @ training.z_scores(chosen)
        blend = (1 - share) * by_pathways * abs(score @ target) / (score @ score)
        blend[regression.genes] += share * regression.weights(target[:, None])[:, 0]
        genes, z = np.flatnonzero(blend), np.full(len(blend), np.nan)
        most, z[regression.genes] = self.parameters.max_genes, data.z @ target / np.linalg.norm(target)

        def heaviest(pool: Ints) -> Floats:
            """Those that are kept stand in for the rest, as far as they go with them."""
            kept, weights = largest(np.abs(blend[genes[pool]]), most or len(pool)), np.zeros(len(pool))
            weights[kept], lost = blend[genes[pool[kept]]], blend.copy()
            lost[genes[pool[kept]]] = 0
            if lost.any():
                values, rest = training.z_scores(genes[pool[kept]]), np.flatnonzero(lost)
                weights[kept] += Ridge(values).coefficients(training.z_scores(rest).T @ lost[rest, None])[:, 0]
            return weights

        weights = np.zeros(len(blend))
        weights[genes] = training.choice.weights(genes, np.abs(blend[genes]), z, most, heaviest)
        return np.asarray(weights / np.abs(weights[weights != 0]).mean()) if weights.any() else by_pathways

    def describe(self, tables: SelectionTables) -> str:
        p, genes = self._by_pathways.parameters, tables.candidates[tables.candidates["selected"]]
        if genes.empty:
            return self._by_pathways.describe(tables)
        pathways = rule(p.pathway_adjustment, p.pathway_p, p.pathway_share, "the largest |z|")
        among = "a given list" if tables.are_listed else "those whose direction agreed with such a pathway"
        most, traced = self.parameters.max_genes, genes.loc[genes["pathways"].map(bool), "gene"].nunique()
        return prose(
            f"We selected the pathways with {pathways} ({tables.pathways['selected'].sum():,} in all).",
            f"Genes were tested in the same way. Among {among}, we kept at most {p.max_genes:,} with "
            f"{rule(p.gene_adjustment, p.gene_p, p.gene_share, 'the greatest strength')}.",
            self._by_pathways.describe_weights(),
            f"A ridge regression on {'the listed' if tables.are_listed else 'all'} genes (at most the "
            f"{_MOST_GENES:,} most variable; penalty by restricted maximum likelihood) was blended in if its "
            f"leave-one-out predictions added to the cross-validated ones of the strongest genes (t > {_LEAST_T}).",
            most and f"Of a blend, the {most:,} heaviest genes were kept, and refitted to stand in for the rest.",
            f"The signature had {count(genes['gene'].nunique(), 'gene')}, {traced:,} of them from a selected pathway.",
        )

    def nearest_miss(self, tables: SelectionTables) -> str:
        return self._by_pathways.nearest_miss(tables)


@dataclass(frozen=True, eq=False)
class _Data:
    """The regression on the most variable genes, and their `z` scores."""

    regression: Regression
    z: Floats

    @classmethod
    def of(cls, training: Training) -> Self:
        merit = Regression.merit(training)
        regression = Regression.of(training, largest(merit, min(_MOST_GENES, int(np.count_nonzero(merit)))))
        return cls(regression, training.z_scores(regression.genes))

    def ridge_shares(self, targets: Floats, most: int, gene_share: float) -> Floats:
        """For each column, the ridge's part in the best blend of held-out predictions; 0 unless it clearly adds."""
        if not len(self.z):
            return np.zeros(targets.shape[1])
        both = np.array([self._by_strongest(targets, most, gene_share), self.regression.ridge.left_out(targets)])
        (first, shared), (_, second) = np.einsum("isk,jsk->ijk", both, both)
        strongest, ridge = np.sum(both * targets, axis=1)
        slope = np.maximum(strongest, 0) / np.maximum(first, 1e-12)
        added, spread = ridge - slope * shared, np.maximum(second - shared**2 / np.maximum(first, 1e-12), 1e-12)
        left = np.maximum(np.sum(targets**2, axis=0) - slope * strongest - added**2 / spread, 0)
        adds = added > _LEAST_T * np.sqrt(spread * left / max(len(targets) - 2, 1)) + 1e-9
        own = np.where(adds, added / spread, 0)
        other = np.maximum(strongest - own * shared, 0) / np.maximum(first, 1e-12)
        return np.asarray(own / np.maximum(own + other, 1e-12))

    def _by_strongest(self, targets: Floats, most: int, gene_share: float) -> Floats:
        """Cross-validated predictions from the strongest genes, which stand in for the slower choice by pathways."""
        targets, fold = targets.astype(np.float32), np.arange(len(targets)) % _FOLDS
        sums, predicted, most = self.z @ targets, np.zeros(targets.shape), min(most, len(self.z))
        for number in range(_FOLDS):
            held = fold == number
            strength = (sums - self.z[:, held] @ targets[held]) * self.regression.scale[:, None].astype(np.float32)
            size = np.abs(strength)
            least = np.maximum(np.partition(size, -most, axis=0)[-most], gene_share * size.max(axis=0))
            scores = self.z.T @ (strength * (size >= least))
            known = scores[~held] - scores[~held].mean(axis=0)
            slope = np.sum(known * targets[~held], axis=0) / np.maximum(np.sum(known**2, axis=0), 1e-12)
            predicted[held] = slope * scores[held]
        return predicted
