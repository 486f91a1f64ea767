"""How strongly each pathway and gene goes with each outcome, over all the blocks that measure it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.data.outcomes import Outcome
from pathstrata.signatures.training import Block, Training


class Evidence:
    """Tests against one set of outcomes. A block that several folds share is tested once."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes = outcomes
        self._tested: dict[tuple[Block, str], Floats] = {}

    def z(self, training: Training, level: Literal["pathways", "genes"]) -> Floats:
        """Outcomes x rows: the sum of the blocks' scores over the root of the sum of their variances.

        For survival that is the score test of a Cox model stratified by block. An endpoint that no training
        sample has is left out.
        """
        positions = training.gene_rows if level == "genes" else training.pathway_rows
        count = training.membership.matrix.shape[level == "genes"]
        sums = np.zeros((len(self.outcomes), 2, count))
        for block, rows in zip(training.blocks, positions, strict=True):
            if (block, level) not in self._tested:
                values = getattr(block, level).to_numpy()
                tests = [outcome.take(block.rows).association(values, block.used) for outcome in self.outcomes]
                self._tested[block, level] = np.nan_to_num(tests)
            sums[:, :, rows] += self._tested[block, level]
        known = sums[:, 1].sum(axis=1) > 0
        known[0] = True
        score, variance = sums[known, 0], sums[known, 1]
        return np.asarray(score / np.sqrt(np.where(variance > 0, variance, np.nan)))
