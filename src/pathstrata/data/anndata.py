"""AnnData objects, recognised by their attributes, since the package is optional."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from pathstrata.data.features import gene_column
from pathstrata.data.limits import check_size
from pathstrata.errors import InputError


@runtime_checkable
class AnnData(Protocol):
    X: Any
    obs: pd.DataFrame
    var: pd.DataFrame
    obs_names: pd.Index


def anndata_tables(data: AnnData, what: object) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None]:
    """Expression from `X`, the clinical table from `obs`, and `var` as the feature table if it names genes."""
    if data.X is None:
        raise InputError(f"{what} has no X. Put the layer to analyse there.")
    check_size(len(data.var), len(data.obs), what)
    values = data.X[:]  # reads a matrix that is still on disk
    values = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    expression = pd.DataFrame(values.T, data.var.index, data.obs_names, copy=False)
    return expression, data.obs, None if gene_column(data.var) is None else data.var
