"""The published learner (Sheng et al. 2019): each gene that passes counts as +1 or -1."""

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.signatures.learners.two_stage import TwoStageLearner, largest
from pathstrata.signatures.training import Training


class SignLearner(TwoStageLearner):
    def weigh(self, genes: Ints, strength: Floats, z: Floats, training: Training) -> Floats:
        best, weights = largest(strength, self.parameters.max_genes or len(genes)), np.zeros(len(genes))
        weights[best] = np.sign(z[genes[best]])
        return weights

    def describe_weights(self) -> str:
        return "Each gene had a weight of +1 or -1, by its direction."
