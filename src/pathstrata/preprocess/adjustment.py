"""The covariates that an analysis is adjusted for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cohort import Cohort, require_column
from pathstrata.data.covariates import design_matrix


def covariate_tables(cohorts: Sequence[Cohort], names: Sequence[str]) -> list[pd.DataFrame]:
    """Samples x terms for each cohort, from the covariates that it has. One that no cohort has is refused."""
    for name in names:
        require_column(cohorts, name)
    tables = []
    for cohort in cohorts:
        columns = {name: cohort.column(name) for name in names if name not in absent_covariates(cohort, names)}
        tables.append(design_matrix(pd.DataFrame(columns, index=cohort.samples), cohort.name))
    return tables


def absent_covariates(cohort: Cohort, names: Sequence[str]) -> list[str]:
    return [name for name in names if (column := cohort.find_column(name)) is None or column.isna().all()]


def covariate_basis(terms: Floats) -> Floats:
    """Orthonormal columns that span the centred samples x terms matrix. A missing value counts as the mean."""
    if not terms.size:
        return terms[:, :0]
    seen = ~np.isnan(terms)
    centred = np.where(seen, terms - np.nansum(terms, axis=0) / np.maximum(seen.sum(axis=0), 1), 0)
    length = np.linalg.norm(centred, axis=0)
    axes, spread, _ = np.linalg.svd(centred / np.where(length > 1e-9, length, np.inf), full_matrices=False)
    return np.asarray(axes[:, spread > 1e-6])
