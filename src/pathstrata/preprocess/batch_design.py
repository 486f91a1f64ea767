"""Covariates beside batches: whether they can be told apart, and their effect on each gene."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints, by_sample, numbers, rows_with_gaps
from pathstrata.data.covariates import design_matrix
from pathstrata.errors import InputError, listing


def covariate_terms(
    covariates: "pd.DataFrame | pd.Series[Any]", samples: pd.Index, codes: Ints, batches: pd.Index
) -> Floats:
    """Samples x terms, without constants. Covariates that the batch determines are refused."""
    given = pd.DataFrame(covariates)
    table = pd.DataFrame({name: by_sample(column, samples, "covariates") for name, column in given.items()})
    design = np.eye(len(batches))[codes]
    for name in table.columns:
        terms = numbers(design_matrix(table[[name]], "the covariates"), "The covariate table")
        if len(unknown := samples[rows_with_gaps(terms)]):
            raise InputError(
                f"Covariate {name!r} is missing for {listing(unknown)}. Fill it in, or leave those samples out."
            )
        terms = terms[:, np.ptp(terms, axis=0) > 0]
        design = np.hstack([design, (terms - terms.mean(axis=0)) / terms.std(axis=0)])
        if np.linalg.matrix_rank(design) < design.shape[1]:
            raise confounded(f"Covariate {name!r}", table[name], pd.Series(batches[codes], samples, name="batch"))
    return design[:, len(batches) :]


def covariate_effects(values: Floats, terms: Floats, codes: Ints) -> Floats:
    """Genes x samples: the covariates' part of a least-squares fit of batch and covariates to each gene."""
    design = np.hstack([terms, np.eye(codes.max() + 1)[codes]])
    coefficients = values @ np.linalg.pinv(design).T
    if (incomplete := rows_with_gaps(coefficients)).any():
        seen = ~np.isnan(values[incomplete])
        products = seen @ (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        inverses = np.linalg.pinv(products.reshape(-1, design.shape[1], design.shape[1]), hermitian=True)
        coefficients[incomplete] = np.einsum("gij,gj->gi", inverses, np.nan_to_num(values[incomplete]) @ design)
    return np.asarray(coefficients[:, : terms.shape[1]] @ terms.T)


def confounded(what: str, values: "pd.Series[Any]", batch: "pd.Series[Any]") -> InputError:
    table = pd.crosstab(batch, values).to_string(max_cols=12, max_rows=30)
    return InputError(
        f"{what} is determined by the {batch.name}, or by it and the other covariates, so their effects cannot be "
        f"told apart:\n\n{table}\n\nUse data in which it varies within a {batch.name}."
    )
