"""A ridge regression on all genes, for those who need no panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.parameters import SignatureParameters
from pathstrata.signatures.learners.base import ORDERS_AT_ONCE, Learner, Selection, SelectionTables
from pathstrata.signatures.learners.two_stage import largest
from pathstrata.signatures.training import Training
from pathstrata.stats.partial import covariate_basis
from pathstrata.stats.ridge import Ridge
from pathstrata.wording import count, prose

_MOST_OF_BOTH = 3000  # bounds the lesser of genes and samples, whose cube is the time
_OF_A_PANEL = ("pathway_p", "pathway_share", "gene_p", "gene_share", "rank_by", "ridge")


def takes_all_genes(parameters: SignatureParameters) -> bool:
    """Whether there is no limit on the genes, nor any setting for how to choose among them."""
    fields = SignatureParameters.model_fields
    return not parameters.max_genes and all(getattr(parameters, name) == fields[name].default for name in _OF_A_PANEL)


class AllGenesLearner(Learner):
    MODEL = "A ridge regression on all genes, with its penalty tuned within each training set."
    WHY_NOTHING = "no gene varies among the samples"
    SELECTS = False

    def fit(self, training: Training) -> Selection:
        return next(self.fit_shuffled(training, np.arange(len(training.outcomes[0].response))[None]))

    def fit_shuffled(self, training: Training, orders: Ints) -> Iterator[Selection]:
        data = Regression.of(training, training.choice.measured(Regression.merit(training)))
        for start in range(0, len(orders), ORDERS_AT_ONCE):
            targets = data.targets(orders[start : start + ORDERS_AT_ONCE])
            for found in np.array([data.weights(own) for own in targets]).transpose(2, 0, 1):
                weights, size = np.zeros((len(found), len(training.shrinkage))), np.abs(found).sum(axis=1)[:, None]
                weights[:, data.genes] = found * len(data.genes) / np.where(size > 0, size, 1)
                yield Selection(weights)

    def describe(self, tables: SelectionTables) -> str:
        genes = tables.candidates["gene"].nunique()
        return prose(
            "Those tests only describe the data, and selected nothing. The outcome's residuals were regressed on "
            f"{count(genes, 'listed gene' if tables.are_listed else 'gene')} at once, by a ridge whose penalty was set "
            "by restricted maximum likelihood. Genes were standardised within cohorts, and shrunk if they varied "
            "little or were measured in few samples.",
            genes == _MOST_OF_BOTH and "They were the most variable.",
        )


@dataclass(frozen=True, eq=False)
class Regression:
    """Some `genes` in the training `samples`, and outputs x the dataset's samples `residuals`."""

    training: Training
    genes: Ints
    samples: Ints
    residuals: Floats

    @staticmethod
    def merit(training: Training) -> Floats:
        """Of each of the dataset's genes, whatever the outcome; 0 for one that may not be taken."""
        return training.shrinkage * (1 if training.choice.listed is None else training.choice.listed)

    @classmethod
    def of(cls, training: Training, genes: Ints) -> Self:
        """Several endpoints have their residuals added up."""
        primary, samples = training.outcomes[0], []
        residuals = np.zeros((len(primary.outputs()), len(primary.response)))
        for block in training.blocks:
            samples.append(rows := block.rows[block.used])
            basis = covariate_basis(block.covariates[block.used]) * np.sqrt(len(rows))
            for outcome in training.outcomes:
                residuals[:, rows] += [output.residuals(basis) for output in outcome.take(rows).outputs()]
        if training.samples > _MOST_OF_BOTH:
            genes = genes[largest(training.shrinkage[genes], _MOST_OF_BOTH)]
        return cls(training, np.sort(genes), np.concatenate(samples), residuals)

    @cached_property
    def scale(self) -> Floats:
        return self.training.shrinkage[self.genes]

    @cached_property
    def ridge(self) -> Ridge:
        values = self.training.z_scores(self.genes)
        values *= self.scale[:, None].astype(np.float32)
        return Ridge(values)

    def targets(self, orders: Ints) -> Floats:
        """Outputs x training samples x orders."""
        return self.residuals[:, orders[:, self.samples].T]

    def weights(self, targets: Floats) -> Floats:
        """Genes x targets, for their z-scores."""
        if not len(self.genes):
            return np.zeros((0, targets.shape[1]))
        return self.ridge.coefficients(targets) * self.scale[:, None]
