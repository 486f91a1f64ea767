"""Array types, and the conversion of what callers pass into arrays that line up by sample."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathstrata.errors import InputError, listing

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.intp]
type Indices = NDArray[np.integer[Any]]  # of any width, for compiled loops
type Bools = NDArray[np.bool_]
type Matrix = pd.DataFrame | NDArray[Any]
type Column = pd.Series[Any] | NDArray[Any] | Sequence[Any]
type Indexer = slice | Ints


class Values(Protocol):
    """A matrix that is read in pieces: an array, or a stand-in that makes each piece when asked."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[Indexer, slice], /) -> Floats: ...


def as_frame(matrix: Matrix) -> pd.DataFrame:
    return matrix if isinstance(matrix, pd.DataFrame) else pd.DataFrame(np.atleast_2d(matrix), copy=False)


def numbers(table: pd.DataFrame, what: str = "The expression table") -> Floats:
    """The values of a table as floats, with NaN for missing. Text and infinite values are refused."""
    try:
        try:
            values = table.to_numpy(dtype=np.float64)
        except TypeError:  # pandas' own NA needs the slower, copying path
            values = table.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        text = [name for name, dtype in table.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
        raise InputError(
            f"{what} has columns that are not numbers: {listing(text)}. Drop them, or make the ids the index."
        ) from error
    if not np.isfinite(_total(values)) and np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{what} has an infinite value in row {table.index[row]}, column {table.columns[column]}. "
            "That is usually the log of 0: give the values before the log, or take log2(x + 1)."
        )
    return values


def rows_with_gaps(values: Floats) -> Bools:
    return np.asarray(np.isnan(values).any(axis=1))


def empty_rows(values: Floats) -> Bools:
    empty = np.asarray(np.isnan(values[:, :1]).all(axis=1))  # the first column clears most rows
    empty[empty] = np.isnan(values[empty]).all(axis=1)
    return empty


def known_quantile(values: Floats, share: float = 0.5) -> float:
    """By default the median. NaN, without a warning, if no value is known."""
    known = values[~np.isnan(values)]
    return float(np.quantile(known, share)) if len(known) else np.nan


def sample_ids(*columns: "Column | None") -> pd.Index:
    """The ids that a group of per-sample arguments go by: those of the first one that has any."""
    given = [column for column in columns if column is not None]
    for column in given:
        if isinstance(column, pd.Series) and not _is_unlabelled(column.index):
            return column.index
    return pd.RangeIndex(len(given[0]))


def by_sample(column: Column, samples: pd.Index, what: str) -> "pd.Series[Any]":
    """One value per sample, in the order of `samples`.

    A Series is joined by its index. Position is used only where one side has no ids.
    """
    series = column if isinstance(column, pd.Series) else pd.Series(column)
    if series.index.equals(samples):
        return series
    if not isinstance(column, pd.Series) or _is_positional(series.index, samples):
        if len(series) != len(samples):
            raise InputError(f"{what} has {len(series)} values for {len(samples)} samples. Give one per sample.")
        return series.set_axis(samples)
    if series.index.has_duplicates:
        repeated = series.index[series.index.duplicated()].unique()
        raise InputError(f"{what} lists samples more than once: {listing(repeated)}. Keep one row for each.")
    absent = samples[~samples.isin(series.index)]
    if len(absent):
        raise InputError(
            f"{what} has no entry for the samples {listing(absent)}. A Series is joined by its index: "
            "index it by sample id, or drop those samples."
        )
    return series.reindex(samples)


def as_flags(column: "pd.Series[Any]", what: str) -> Floats:
    """A 0/1 or true/false column as floats, with NaN for missing."""
    known = column.dropna()
    if not known.isin([0, 1]).all():
        raise InputError(
            f"{what} must be 0/1 or true/false, but holds {listing(known.unique())}. "
            f"Pass a comparison that says which value is meant, such as `column == value`."
        )
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _total(values: Floats) -> float:
    """Finite only if all values are. It is quicker than testing each."""
    with np.errstate(all="ignore"):
        return float(np.einsum("ij->", values))


def _is_positional(index: pd.Index, samples: pd.Index) -> bool:
    # Row numbers are ids too, once the other side carries the same numbers in another order.
    return _is_unlabelled(samples) or (_is_unlabelled(index) and not samples.isin(index).all())


def _is_unlabelled(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1
