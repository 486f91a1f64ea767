"""The published learner (Sheng et al. 2019): each gene that passes counts as +1 or -1."""

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.signatures.learners.two_stage import TwoStageLearner, largest
from pathstrata.signatures.training import Training


class SignLearner(TwoStageLearner):
    def weigh(self, genes: Ints, strength: Floats, signs: Floats, training: Training) -> Floats:
        sizes = np.zeros(len(genes))
        sizes[largest(strength, self.parameters.max_genes or len(genes))] = 1
        return sizes

    def describe_weights(self) -> str:
        return "Each gene had a weight of +1 or -1, by its direction."
