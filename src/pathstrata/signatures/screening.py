"""How strongly each pathway and gene goes with each outcome, over all the blocks that measure it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pathstrata.arrays import Floats, Ints, empty_rows
from pathstrata.outcomes.base import Outcome
from pathstrata.parallel import map_blocks
from pathstrata.signatures.training import Block, Level, Training
from pathstrata.signatures.views import FeatureView
from pathstrata.stats.estimate import heterogeneity
from pathstrata.stats.partial import covariate_basis


@dataclass(frozen=True, eq=False)
class Screen:
    """Univariate tests of one training set, for one `output` of the outcomes.

    The `residual` test correlates each row with the outcome's residuals. The `published` test is the outcome's own.
    Each gives a score and its variance, which add up over the blocks.
    """

    training: Training
    test: Literal["residual", "published"]
    output: int = 0

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [outcome.outputs()[self.output] for outcome in self.training.outcomes]

    def z(self, level: Level) -> Floats:
        """Outcomes x rows. An endpoint that no training sample has is left out."""
        sums = [sum(self._tests(level, number)) for number in range(len(self.outcomes))]
        return _without_absent_endpoints(np.array([_ratio(np.asarray(each)) for each in sums]))

    def heterogeneity(self, level: Level) -> dict[str, Floats]:
        """Per row, for the primary outcome: the blocks that test it, and how far they disagree."""
        scores, variances = np.stack(self._tests(level, 0), axis=1)
        i_squared, p_value = heterogeneity(scores, variances)
        return {"cohorts": np.sum(variances > 0, axis=0), "i_squared": i_squared, "heterogeneity_p": p_value}

    def _tests(self, level: Level, number: int) -> list[Floats]:
        key = self.test, level, number, self.output
        for block in self.training.blocks:
            if key not in block.tests:
                measured, outcome = getattr(block, level), self.outcomes[number]
                if self.test == "published":
                    found = _published_test(measured, outcome, block.rows[None])
                else:
                    residuals = _Residuals.of(block, outcome, np.arange(len(outcome.response))[None], np.float64)
                    found = _residual_tests([measured], [residuals], np.arange(len(measured.row_of)))
                block.tests[key] = found[:, 0]
        return [block.tests[key] for block in self.training.blocks]


def screens(training: Training, test: Literal["residual", "published"]) -> list[Screen]:
    """One for each output."""
    return [Screen(training, test, output) for output in range(len(training.outcomes[0].outputs()))]


def gene_signs(training: Training, test: Literal["residual", "published"]) -> Floats:
    """Outputs x genes: the direction of each; 0 for one that could not be tested."""
    return np.array([np.sign(np.nan_to_num(screen.z("genes")[0])) for screen in screens(training, test)])


@dataclass(frozen=True, eq=False)
class ShuffledScreen:
    """The same tests with the outcomes in several `orders`, for the pathways and for the given `genes`.

    An order is a permutation of the dataset's samples that keeps each block's training samples among themselves.
    """

    screen: Screen
    orders: Ints
    genes: Ints
    _z: dict[Level, Floats] = field(default_factory=dict)

    def z(self, order: int, level: Level) -> Floats:
        # The published test of the genes is slow, and strict thresholds seldom let a shuffle get that far.
        if self.screen.test == "published" and level == "genes":
            return _without_absent_endpoints(self._of_orders(level, self.orders[[order]])[0])
        if level not in self._z:
            self._z[level] = self._of_orders(level, self.orders)
        return _without_absent_endpoints(self._z[level][order].astype(np.float64))

    def _of_orders(self, level: Level, orders: Ints) -> Floats:
        blocks = self.screen.training.blocks
        parts: list[FeatureView] = [getattr(block, level) for block in blocks]
        z = np.full((len(orders), len(self.screen.outcomes), len(parts[0].row_of)), np.nan, np.float32)
        rows = self.genes if level == "genes" else np.arange(z.shape[2])
        for number, outcome in enumerate(self.screen.outcomes):
            if self.screen.test == "published":
                tests = (_published_test(p, outcome, orders[:, b.rows]) for p, b in zip(parts, blocks, strict=True))
                z[:, number] = _ratio(np.asarray(sum(tests)))
            else:
                residuals = [_Residuals.of(block, outcome, orders, np.float32) for block in blocks]
                z[:, number, rows] = _ratio(_residual_tests(parts, residuals, rows))
        return z


@dataclass(frozen=True, eq=False)
class _Residuals:
    """Used columns x orders residuals, and with a third axis the bases of the covariates, which move with them."""

    values: Floats
    bases: Floats

    @classmethod
    def of(cls, block: Block, outcome: Outcome, orders: Ints, dtype: type) -> "_Residuals":
        patients = block.rows[block.used]
        basis = covariate_basis(block.covariates[block.used])
        residual = outcome.take(patients).residuals(basis * np.sqrt(len(basis)))
        arrangements = np.searchsorted(patients, orders[:, patients].T)
        return cls(residual.astype(dtype)[arrangements], basis.astype(dtype)[arrangements])

    def test(self, measured: FeatureView, rows: Ints) -> tuple[Floats, Floats]:
        """Rows x orders: the sum of z-score times residual, and its variance under permutation given the covariates."""
        z = measured.z_scores(rows, dtype=self.values.dtype)
        score = z @ self.values
        if measured.has_gaps:
            seen = ~np.isnan(measured.rows(rows)).compress(measured.used, axis=1)
            variance = seen.astype(z.dtype) @ self.values**2
        else:
            variance = np.sum(self.values[:, :1] ** 2, keepdims=True)
        variance = variance * (measured.sd[rows, None] > 0)
        if terms := self.bases.shape[2]:
            explained = np.sum((z @ self.bases.reshape(z.shape[1], -1)).reshape(*score.shape, terms) ** 2, axis=2)
            free = np.maximum(measured.count[rows, None] - 1, 1).astype(z.dtype)
            left = (free - explained) * (explained < (1 - 1e-5) * free)
            variance = variance * left / np.where(free > terms + 1, free - terms, np.inf)
        tested = variance > 1e-8
        return (score, variance) if tested.all() else (score * tested, variance * tested)


def _residual_tests(parts: Sequence[FeatureView], residuals: Sequence[_Residuals], rows: Ints) -> Floats:
    """The scores and the variances, each orders x rows, summed over the parts."""
    sums = np.zeros((2, len(rows), residuals[0].values.shape[1]), residuals[0].values.dtype)

    def add(some: slice) -> None:
        for measured, own in zip(parts, residuals, strict=True):
            score, variance = own.test(measured, rows[some])
            sums[0, some] += score
            sums[1, some] += variance

    map_blocks(add, len(rows), min(max(sums.shape[2], *(len(own.values) for own in residuals)), 1024))
    return sums.transpose(0, 2, 1)


def _published_test(measured: FeatureView, outcome: Outcome, arrangements: Ints) -> Floats:
    """The same for one part and all the dataset's rows. Each arrangement gives every column a sample's outcome."""
    tests = np.array(outcome.published_test(measured.values, measured.used, arrangements))
    result = np.zeros((2, len(arrangements), len(measured.row_of)))
    result[:, :, measured.positions] = np.where(np.isnan(tests).any(axis=0), 0, tests)
    return result


def _ratio(tests: Floats) -> Floats:
    return np.asarray(tests[0] / np.sqrt(np.where(tests[1] > 0, tests[1], np.nan)))


def _without_absent_endpoints(z: Floats) -> Floats:
    return np.asarray(z[np.append(True, ~empty_rows(z[1:]))])
