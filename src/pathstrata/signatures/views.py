"""Genes or pathways by samples, as views: folds share the cohorts' matrices instead of copying them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from pathstrata.arrays import Bools, Floats, Indexer, Ints, Values
from pathstrata.parallel import compiled
from pathstrata.stats.moments import Moments, group_moments, pooled_moments


@dataclass(frozen=True, eq=False)
class FeatureView:
    """Only the `used` columns count. Rows are asked for by their position among the dataset's genes or pathways."""

    values: Values
    positions: Ints  # of each row in the dataset
    row_of: Ints  # the reverse, -1 where there is none
    used: Bools

    @classmethod
    def of(cls, values: Values, names: pd.Index, everything: pd.Index) -> Self:
        return cls(values, everything.get_indexer(names), names.get_indexer(everything), np.ones(values.shape[1], bool))

    def using(self, used: Bools) -> Self:
        return self if np.array_equal(used, self.used) else replace(self, used=used)

    @cached_property
    def moments(self) -> Moments:
        """For each of the dataset's rows. A row that is not measured has a count of 0."""
        if isinstance(self.values, Joined):
            own = self.values.moments()
        else:
            count, mean, squares = group_moments(self.values, np.where(self.used, 0, -1), 1)
            own = count[:, 0], mean[:, 0], squares[:, 0]
        return (
            np.nan_to_num(self._for_dataset(own[0])),
            self._for_dataset(own[1]),
            np.nan_to_num(self._for_dataset(own[2])),
        )

    @property
    def count(self) -> Floats:
        return self.moments[0]

    @property
    def mean(self) -> Floats:
        return self.moments[1]

    @cached_property
    def sd(self) -> Floats:
        """NaN for a row that does not vary."""
        squares = self.moments[2]
        return np.asarray(np.sqrt(np.where(squares > 0, squares, np.nan) / np.maximum(self.count - 1, 1)))

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.count[self.sd > 0] < self.used.sum()).any())

    def rows(self, positions: Ints, columns: Indexer = slice(None)) -> Floats:
        """The values in used and unused columns alike, NaN for the rows that are not measured."""
        found = self.row_of[positions]
        values = self._cells(found, columns)
        values[found < 0] = np.nan
        return values

    def z_scores(self, positions: Ints, columns: Ints | None = None, dtype: DTypeLike = np.float64) -> Floats:
        """Those rows standardised, with 0 for what is missing. By default in the used columns."""
        columns = np.flatnonzero(self.used) if columns is None else columns
        out = np.empty((len(positions), len(columns)), dtype)
        if isinstance(self.values, np.ndarray):
            values, rows = self.values, self.row_of[positions]
        else:
            values, rows = self.rows(positions), np.arange(len(positions))
        _standardise(values, rows, columns, self.mean[positions], self.sd[positions], out)
        return out

    def _cells(self, rows: Ints, columns: Indexer) -> Floats:
        if isinstance(columns, slice):
            return self.values[rows, columns]
        if not isinstance(self.values, np.ndarray):
            return self.values[rows, :].take(columns, 1)
        _gather(self.values, rows, columns, out := np.empty((len(rows), len(columns)), self.values.dtype))
        return out

    def _for_dataset(self, per_row: Floats) -> Floats:
        result = np.full(len(self.row_of), np.nan)
        result[self.positions] = per_row
        return result


@dataclass(frozen=True, eq=False)
class Joined:
    """The used columns of several parts side by side, each as gain * x + constant. Values are made when asked for."""

    parts: Sequence[FeatureView]
    positions: Ints
    gain: Floats  # rows x parts
    constant: Floats

    @classmethod
    def unchanged(cls, parts: Sequence[FeatureView]) -> Self:
        shape = len(parts[0].row_of), len(parts)
        return cls(parts, np.arange(shape[0]), np.ones(shape), np.zeros(shape))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), sum(map(len, self._columns))

    def __getitem__(self, key: tuple[Indexer, slice]) -> Floats:
        rows, positions, (start, stop, _) = key[0], self.positions[key[0]], key[1].indices(self.shape[1])
        result, offset = np.empty((len(positions), stop - start)), 0
        for number, (part, columns) in enumerate(zip(self.parts, self._columns, strict=True)):
            wanted = columns[max(start - offset, 0) : max(stop - offset, 0)]
            if len(wanted):
                linear = np.array([self.gain[rows, number], self.constant[rows, number]])
                at = max(offset - start, 0)
                _rescale(np.asarray(part.values), part.row_of[positions], wanted, linear, result, at)
            offset += len(columns)
        return result

    def moments(self) -> Moments:
        count, mean, squares = moments_by_part(self.parts, self.positions)
        return pooled_moments(count, self.gain * mean + self.constant, self.gain**2 * squares)

    @cached_property
    def _columns(self) -> list[Ints]:
        return [np.flatnonzero(part.used) for part in self.parts]


def moments_by_part(parts: Sequence[FeatureView], positions: Ints) -> Moments:
    """Three rows x parts arrays."""
    count, mean, squares = (np.column_stack([part.moments[n][positions] for part in parts]) for n in range(3))
    return count, mean, squares


@compiled
def _gather(values: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    for i in range(len(rows)):
        line, target = values[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = line[np.uintp(columns[j])]


@compiled
def _standardise(values: Floats, rows: Ints, columns: Ints, mean: Floats, sd: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        line, target, centre, scale = values[rows[i]], out[i], mean[i], 1 / sd[i]
        for j in range(len(columns)):
            z = (line[np.uintp(columns[j])] - centre) * scale
            target[j] = z if z == z else 0


@compiled
def _rescale(values: Floats, rows: Ints, columns: Ints, linear: Floats, out: Floats, at: int) -> None:
    for i in range(len(rows)):
        line, target, factor, shift = (
            values[rows[i]],
            out[i, at:],
            linear[0, i],
            linear[1, i] if rows[i] >= 0 else np.nan,
        )
        for j in range(len(columns)):
            target[j] = factor * line[np.uintp(columns[j])] + shift
