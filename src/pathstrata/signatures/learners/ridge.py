"""The default learner: genes that say the same thing share one weight. The data set the penalty and the size."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pathstrata.arrays import Floats, Ints
from pathstrata.parameters import SignatureParameters
from pathstrata.signatures.learners.all_genes import AllGenesLearner, takes_all_genes
from pathstrata.signatures.learners.base import Learner, Selection
from pathstrata.signatures.learners.two_stage import TwoStageLearner, largest
from pathstrata.signatures.training import Training
from pathstrata.stats.estimate import Z_95
from pathstrata.stats.winners_curse import expected_z
from pathstrata.wording import prose

_SHORTLIST = 300  # genes among which the ridge chooses, or three times the panel if that is more
_USUAL_PENALTY = 10
_FEWEST = 5
_CLEAR_GAIN = 1.0  # in z, which is its standard error


class RidgeLearner(TwoStageLearner):
    MODEL = "A weighted score of genes from selected pathways. Any tuning was done within each training set."

    @classmethod
    def of(cls, parameters: SignatureParameters) -> Learner:
        return (AllGenesLearner if takes_all_genes(parameters) else cls)(parameters)

    def fit_sizes(self, training: Training, sizes: Sequence[int]) -> list[Selection]:
        return [self.of(self.parameters.model_copy(update={"max_genes": size})).fit(training) for size in sizes]

    def weigh(self, genes: Ints, strength: Floats, z: Floats, training: Training) -> Floats:
        p, weights = self.parameters, np.zeros(len(genes))
        best = largest(strength, max(_SHORTLIST, 3 * p.max_genes))
        genes, strength, signs = genes[best], strength[best], np.sign(z[genes[best]])
        correlation = training.correlation(genes) * np.outer(signs, signs)
        expected = expected_z(z, genes, correlation, training.samples)
        penalty = p.ridge or _penalty(correlation, expected)
        found = _ridge_weights(correlation, strength, penalty, p.max_genes or len(genes))
        panel = np.flatnonzero(found)
        panel = panel[np.argsort(-np.abs(z[genes[panel]]), kind="stable")]
        accuracy = _expected_accuracy(found[panel], correlation[np.ix_(panel, panel)], expected[panel])
        better = (accuracy > accuracy[-1] + _CLEAR_GAIN) & training.choice.may_end(genes[panel])
        # Only genes that may be noise are dropped: real ones steady the score on another platform.
        better[: max(_FEWEST, int(np.sum(expected[panel] > Z_95))) - 1] = False
        if not p.ridge and better.any():
            kept = panel[: np.argmax(accuracy * better) + 1]
            found = np.zeros(len(genes))
            found[kept] = _ridge_weights(correlation[np.ix_(kept, kept)], strength[kept], penalty, len(kept))
        weights[best] = signs * found
        return weights

    def describe_weights(self) -> str:
        penalty = self.parameters.ridge
        return prose(
            "Genes were chosen and weighted by equal parts of that value and of its ridge solution on their "
            f"correlation matrix{f' (penalty {penalty:g})' if penalty else ''}, so that correlated genes shared their "
            "weight.",
            not penalty
            and "Their z, corrected for selection (Bigdeli et al. 2016), set the penalty and the size: the weaker "
            "genes were dropped if that clearly raised the expected accuracy.",
        )


def _penalty(correlation: Floats, expected: Floats) -> float:
    """If effects have a variance of 1 / penalty, the squares of the true z add up to those of R over the penalty.

    That estimate is rough, as the genes were chosen for their z, so it counts for half.
    """
    return float(_USUAL_PENALTY + np.vdot(correlation, correlation) / (expected @ expected)) / 2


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


def _expected_accuracy(weights: Floats, correlation: Floats, expected: Floats) -> Floats:
    """The z that the score should have in as many new samples, with the first gene, the first two, and so on."""
    variances = np.cumsum(weights * (2 * np.tril(correlation) @ weights - weights))
    return np.asarray(np.cumsum(weights * expected) / np.sqrt(np.maximum(variances, 1e-12)))
