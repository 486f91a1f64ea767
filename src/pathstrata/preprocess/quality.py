"""Samples that look wrong: outliers, and copies of another sample."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.parallel import map_blocks
from pathstrata.stats.geometry import median_centred

_GENES_USED = 2000
_FEWEST_GENES = 100
_FEWEST_SAMPLES = 5
_TWIN_DISTANCE = 0.15  # of the usual distance to a near neighbour


def flag_samples(expression: pd.DataFrame) -> "pd.Series[Any]":
    """Per sample of a genes x samples table: `outlier`, `duplicate of ...`, or empty."""
    flags = pd.Series("", expression.columns, dtype=object, name="flag")
    values = _centred(_some_genes(expression).to_numpy())
    if len(values) < _FEWEST_GENES or values.shape[1] < _FEWEST_SAMPLES:
        return flags
    distance = np.linalg.norm(values, axis=0)
    usual = np.median(distance)
    flags[(distance > usual + 5 * 1.4826 * np.median(np.abs(distance - usual))) & (distance > 1.5 * usual)] = "outlier"
    twins = find_twins(expression)
    return flags.mask(twins >= 0, "duplicate of " + expression.columns[twins].astype(str))


def find_twins(expression: pd.DataFrame, others: pd.DataFrame | None = None) -> Ints:
    """Per sample, the position of a nearly identical sample among `others`, or among its own cohort; else -1."""
    own = _some_genes(expression if others is None else expression.loc[expression.index.isin(others.index)])
    values = own.to_numpy() if others is None else np.hstack([own, others.loc[own.index]])
    values, count = _centred(values), own.shape[1]
    if len(values) < _FEWEST_GENES or values.shape[1] < _FEWEST_SAMPLES:
        return np.full(count, -1, np.intp)
    lengths = np.sum(values**2, axis=0)
    first_candidate = 0 if others is None else count

    def nearest(rows: slice) -> Floats:
        squared = np.maximum(lengths[rows, None] + lengths - 2 * values[:, rows].T @ values, 0)
        np.fill_diagonal(squared[:, rows], np.inf)
        candidates = squared[:, first_candidate:]
        # The third neighbour sets the scale, as the first two may be copies themselves.
        return np.column_stack([candidates.argmin(axis=1), candidates.min(axis=1), np.partition(squared, 2)[:, 2]])

    position, squared, usual = np.vstack(map_blocks(nearest, count, values.shape[1] // 8)).T
    return np.where(squared < _TWIN_DISTANCE**2 * np.median(usual), position, -1).astype(np.intp)


def _some_genes(expression: pd.DataFrame) -> pd.DataFrame:
    return expression.iloc[:: max(1, len(expression) // _GENES_USED)]


def _centred(values: Floats) -> Floats:
    values = values[np.isnan(values).mean(axis=1) < 0.2]
    return np.nan_to_num(median_centred(values))
