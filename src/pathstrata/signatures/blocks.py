"""Samples whose values can be compared with each other: one cohort, or all after ComBat."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.moments import group_moments


@dataclass(frozen=True, eq=False)
class Measured:
    """The genes or pathways of a block. Only the `used` columns count: folds share the matrix instead of copying it."""

    values: Floats
    positions: Ints  # of each row among the study's genes or pathways
    row_of: Ints  # the reverse, -1 where the block lacks it
    used: Bools
    gaps: tuple[Floats, Floats] | None  # if values are missing: the values with 0 there, and 1 where they are not

    @classmethod
    def of(cls, table: pd.DataFrame, everything: pd.Index) -> Self:
        values = np.ascontiguousarray(table.to_numpy())
        seen = ~np.isnan(values)
        gaps = None if seen.all() else (np.nan_to_num(values), seen.astype(float))
        used = np.ones(values.shape[1], bool)
        return cls(values, everything.get_indexer(table.index), table.index.get_indexer(everything), used, gaps)

    def using(self, used: Bools) -> Self:
        return replace(self, used=used)

    @property
    def count(self) -> Floats:
        return self._moments[0]

    @property
    def mean(self) -> Floats:
        return self._moments[1]

    @property
    def sd(self) -> Floats:
        """NaN for a row that does not vary."""
        return self._moments[2]

    def rows(self, positions: Ints) -> Floats:
        """The values of the study's given rows in every column, NaN for those that the block lacks."""
        return self.lookup(self.values, positions)

    def lookup(self, per_row: Floats, positions: Ints) -> Floats:
        found = self.row_of[positions]
        result = per_row[found]
        result[found < 0] = np.nan
        return result

    def z_scores(self, positions: Ints) -> Floats:
        """Those rows in the used columns, standardised, with 0 for what is missing."""
        z = self.rows(positions) if self.used.all() else self.rows(positions).compress(self.used, axis=1)
        z -= self.lookup(self.mean, positions)[:, None]
        z /= self.lookup(self.sd, positions)[:, None]
        z[np.isnan(z)] = 0
        return z

    def products(self, directions: Floats) -> Floats:
        """The standardised rows times a columns x directions matrix whose columns sum to 0 and are 0 where unused."""
        if self.gaps is None:
            return np.asarray(self.values @ directions / self.sd[:, None])
        filled, seen = self.gaps
        return np.asarray((filled @ directions - self.mean[:, None] * (seen @ directions)) / self.sd[:, None])

    def sums_where_seen(self, weights: Floats) -> Floats:
        return np.asarray(weights.sum(axis=0, keepdims=True) if self.gaps is None else self.gaps[1] @ weights)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        count, mean, squares = (moment[:, 0] for moment in group_moments(self.values, np.where(self.used, 0, -1), 1))
        return count, mean, np.sqrt(np.where(squares > 0, squares, np.nan) / np.maximum(count - 1, 1))


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    rows: Ints  # each column's position in the study
    covariates: Floats  # columns x terms
    genes: Measured
    pathways: Measured

    @property
    def used(self) -> Bools:
        return self.genes.used
