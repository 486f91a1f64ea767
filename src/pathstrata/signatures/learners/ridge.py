"""The default learner: genes that say the same thing share one weight."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pathstrata.arrays import Floats, Ints
from pathstrata.signatures.learners.two_stage import TwoStageLearner, largest
from pathstrata.signatures.training import Training

_SHORTLIST = 300  # genes among which the ridge chooses, or three times the panel if that is more


class RidgeLearner(TwoStageLearner):
    def weigh(self, genes: Ints, strength: Floats, signs: Floats, training: Training) -> Floats:
        p, weights = self.parameters, np.zeros(len(genes))
        best = largest(strength, max(_SHORTLIST, 3 * p.max_genes))
        correlation = training.correlation(genes[best]) * np.outer(signs[best], signs[best])
        weights[best] = signs[best] * _ridge_weights(correlation, strength[best], p.ridge, p.max_genes or len(genes))
        return weights

    def describe_weights(self) -> str:
        return (
            "Genes were chosen and weighted by equal parts of that value and of its ridge solution on their "
            f"correlation matrix (penalty {self.parameters.ridge:g}), so that correlated genes shared their weight."
        )


def _ridge_weights(correlation: Floats, strength: Floats, penalty: float, panel: int) -> Floats:
    """Weigh the genes, keep the heaviest, and weigh those again. The weights are positive with mean 1, or 0.

    Half of a weight is the gene's own strength, and half solves (R + penalty I) w = strength. By that half, genes
    that say the same thing share one weight, which leaves room on the panel for genes that say something else.
    By that half alone, a few noise genes would outweigh a whole true pathway.
    """

    def blend(ridge: Floats, own: Floats) -> Floats:
        return np.asarray(ridge / ridge[ridge > 0].mean() + own / own.mean())

    matrix = correlation + penalty * np.eye(len(strength))
    first = blend(cho_solve(cho_factor(matrix, check_finite=False), strength, check_finite=False), strength)
    kept = largest(first, min(panel, int(np.sum(first > 0))))
    weights = np.zeros(len(strength))
    weights[kept] = blend(np.maximum(np.linalg.solve(matrix[np.ix_(kept, kept)], strength[kept]), 0), strength[kept])
    return np.asarray(weights / weights[kept].mean())
