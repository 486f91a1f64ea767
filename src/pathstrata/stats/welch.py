"""Welch's t-test for each row of a matrix."""

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Column, Floats, Matrix, Values, as_flags, as_frame, by_sample, numbers
from pathstrata.stats.moments import group_moments


def welch_t(expression: Matrix, in_class: Column) -> pd.DataFrame:
    """Compare the class with the rest in each row of a rows x samples matrix, with unequal variances.

    t = (mean in - mean out) / sqrt(var in / n in + var out / n out). Columns: `difference`, `t`, `df`, and the
    two-sided `p_value`. A row with fewer than two values in a group, or with no variance, is NaN.
    """
    table = as_frame(expression)
    member = as_flags(by_sample(in_class, table.columns, "in_class"), "in_class")
    difference, t, df, _ = _welch(numbers(table), member)
    columns = {"difference": difference, "t": t, "df": df, "p_value": 2 * special.stdtr(df, -np.abs(t))}
    return pd.DataFrame(columns, index=table.index)


def welch_scores(values: Values, member: Floats) -> tuple[Floats, Floats]:
    """Per row, a score and its variance that add up over cohorts (Stouffer's method, weighted by size).

    For one cohort, score / sqrt(variance) is the normal deviate with Welch's P.
    """
    _, t, df, size = _welch(values, member)
    tail = special.stdtr(df, -np.abs(t))
    # Where P underflows, this approximation of the deviate keeps the rows in order.
    z = np.where(tail > 1e-300, -special.ndtri(tail), np.maximum(np.sqrt(df * np.log1p(t**2 / df)), 37.05))
    return np.sign(t) * z * np.sqrt(size), np.where(np.isnan(t), np.nan, size)


def _welch(values: Values, member: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    count, mean, squares = group_moments(values, np.nan_to_num(member, nan=-1).astype(np.intp), 2)
    count = np.where(count > 1, count, np.nan)
    squared_errors = squares / (count - 1) / count
    variance = squared_errors.sum(axis=1)
    variance[variance == 0] = np.nan
    difference = mean[:, 1] - mean[:, 0]
    df = variance**2 / np.sum(squared_errors**2 / (count - 1), axis=1)
    return difference, difference / np.sqrt(variance), df, 1 / np.sum(1 / count, axis=1)
