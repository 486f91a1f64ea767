"""From scikit-learn's X and y to pathstrata's tables."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import by_sample
from pathstrata.errors import InputError


def split_table(x: Any, groups: Any) -> "tuple[pd.DataFrame, pd.Series[Any] | None]":
    """Genes x samples, and each sample's group: a column of X that `groups` names, or a Series by sample id."""
    table = pd.DataFrame(x)
    if groups is None:
        return table.T, None
    if not isinstance(groups, str):
        return table.T, by_sample(pd.Series(groups), pd.Index(table.index.tolist()), "The batch or cohort")
    if groups not in table:
        raise InputError(f"X has no column {groups!r}. Add it, or pass a Series of groups indexed by sample id.")
    return table.drop(columns=groups).T, table[groups]


def time_and_event(y: Any) -> pd.DataFrame:
    """y may be a scikit-survival array, a table with columns `time` and `event`, or any (time, event) pairs."""
    if isinstance(y, np.ndarray) and y.dtype.names:
        return pd.DataFrame({"time": y[y.dtype.names[1]], "event": y[y.dtype.names[0]]})
    table = pd.DataFrame(y).reset_index(drop=True)
    if {"time", "event"} <= set(table.columns):
        return table[["time", "event"]]
    if table.shape[1] != 2:
        raise InputError("y must have two columns: the time, then 1 for an event and 0 for none.")
    return table.set_axis(["time", "event"], axis=1)
