"""How strongly each pathway and gene goes with each outcome, over all the blocks that measure it."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from pathstrata.arrays import Floats, Ints, empty_rows
from pathstrata.data.outcomes import Outcome
from pathstrata.preprocess.adjustment import covariate_basis
from pathstrata.signatures.blocks import Block, Measured
from pathstrata.signatures.training import Training
from pathstrata.stats.estimate import heterogeneity

Level: TypeAlias = Literal["pathways", "genes"]


class Evidence:
    """Tests of one training set against the outcomes in several `orders`, each a permutation of the study's samples.

    An order must keep each block's training samples among themselves.
    The `residual` test correlates each row with the outcome's residuals, so all orders take one matrix product.
    The `published` test is the Cox score test, or Welch's.
    """

    def __init__(
        self,
        training: Training,
        outcomes: Sequence[Outcome],
        orders: Sequence[Ints],
        test: Literal["residual", "published"],
    ) -> None:
        self.training, self.outcomes, self.orders, self.test = training, outcomes, orders, test
        self._all_orders: dict[Level, Floats] = {}
        self._directions: dict[tuple[Block, int], tuple[Floats, Floats]] = {}

    def z(self, level: Level, order: int = 0) -> Floats:
        """Outcomes x rows: the sum of the blocks' scores over the root of the sum of their variances.

        An endpoint that no training sample has is left out.
        """
        if self.test == "published":
            z = self._combined(level, [order])[0]
        else:
            if level not in self._all_orders:
                self._all_orders[level] = self._combined(level, range(len(self.orders)))
            z = self._all_orders[level][order]
        return np.asarray(np.delete(z, np.flatnonzero(empty_rows(z[1:])) + 1, axis=0))

    def heterogeneity(self, level: Level) -> dict[str, Floats]:
        """Per row, for the primary outcome in the first order: the blocks that test it, and how far they disagree."""
        scores, variances = np.stack(
            [self._of_block(block, level, 0, [0])[:, 0] for block in self.training.blocks], axis=1
        )
        i_squared, p_value = heterogeneity(scores, variances)
        return {"cohorts": np.sum(variances > 0, axis=0), "i_squared": i_squared, "heterogeneity_p": p_value}

    def _combined(self, level: Level, orders: Sequence[int]) -> Floats:
        z = []
        for outcome in range(len(self.outcomes)):
            score, variance = reduce(
                np.add, (self._of_block(block, level, outcome, orders) for block in self.training.blocks)
            )
            z.append(score / np.sqrt(np.where(variance > 0, variance, np.nan)))
        return np.stack(z, axis=1)

    def _of_block(self, block: Block, level: Level, outcome: int, orders: Sequence[int]) -> Floats:
        """The scores and the variances, each orders x all rows of the study, and 0 where the block has no test."""
        measured: Measured = getattr(block, level)
        if self.test == "published":
            shuffled = (self.outcomes[outcome].take(self.orders[order][block.rows]) for order in orders)
            tests = np.stack([each.association(measured.values, block.used) for each in shuffled], axis=1)
        else:
            if (block, outcome) not in self._directions:
                self._directions[block, outcome] = _directions(block, self.outcomes[outcome], self.orders)
            residuals, bases = self._directions[block, outcome]
            tests = _residual_test(measured, residuals[:, orders], bases[:, orders])
        result = np.zeros((2, len(orders), len(measured.row_of)))
        result[:, :, measured.positions] = np.where(np.isnan(tests).any(axis=0), 0, tests)
        return result


def _directions(block: Block, outcome: Outcome, orders: Sequence[Ints]) -> tuple[Floats, Floats]:
    """Columns x orders residuals, and columns x orders x terms bases of the covariates, which move with the outcome."""
    patients = block.rows[block.used]
    basis = covariate_basis(block.covariates[block.used])
    residual = outcome.take(patients).residuals(basis * np.sqrt(len(basis)))
    arrangements = np.searchsorted(patients, np.array(orders)[:, patients]).T
    residuals, bases = (
        np.zeros((len(block.rows), len(orders))),
        np.zeros((len(block.rows), len(orders), basis.shape[1])),
    )
    residuals[block.used], bases[block.used] = residual[arrangements], basis[arrangements]
    return residuals, bases


def _residual_test(measured: Measured, residuals: Floats, bases: Floats) -> Floats:
    """The sum of z-score times residual, and its variance under permutation, less what the covariates account for."""
    score = measured.products(residuals)
    variance = measured.sums_where_seen(residuals**2) * np.ones(score.shape)
    if terms := bases.shape[2]:
        explained = np.sum(measured.products(bases.reshape(len(bases), -1)).reshape(*score.shape, terms) ** 2, axis=2)
        free = np.maximum(measured.count - 1, 1)[:, None]
        variance *= (free - explained) / np.where(free > terms + 1, free - terms, np.nan)
    return np.stack([score.T, np.where(variance > 1e-8, variance, np.nan).T])
