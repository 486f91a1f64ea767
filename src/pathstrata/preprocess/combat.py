"""ComBat batch correction, as a fit and a transform.

The model is x = gene mean + covariates . beta + sd * (shift + sqrt(factor) * noise), with a shift and a factor
for each gene and batch. The correction takes them out.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Column, Floats, Ints, Matrix, as_frame, by_sample, numbers
from pathstrata.errors import InputError, listing
from pathstrata.parallel import map_blocks
from pathstrata.preprocess import shrinkage
from pathstrata.preprocess.batch_design import covariate_effects, covariate_terms
from pathstrata.stats.moments import Moments, group_moments


@dataclass(frozen=True, eq=False)
class ComBat:
    """A fitted correction. `shift` and `factor` are genes x batches; `passed_through` genes are left unchanged."""

    mean: "pd.Series[float]"
    sd: "pd.Series[float]"
    total_sd: "pd.Series[float]"  # with the variation that the covariates explain
    shift: pd.DataFrame
    factor: pd.DataFrame
    passed_through: pd.Index
    parametric: bool
    mean_only: bool

    def linear(self) -> tuple[Floats, Floats]:
        """Genes x batches: the correction as gain * x + constant."""
        offset = self.shift.to_numpy() * self.sd.to_numpy()[:, None]
        return _linear(self.mean.to_numpy(), offset, self.factor.to_numpy())

    def transform(self, expression: pd.DataFrame, batch: Column) -> pd.DataFrame:
        """Correct new samples, and change nothing in the fit. It takes no covariates, so no outcome can enter.

        A sample of a known batch gets that batch's correction, whatever it comes with. The samples of an
        unseen batch are together adjusted to the training data, which presumes a like mix of patients.
        """
        if len(unknown := expression.index[~expression.index.isin(self.mean.index)]):
            raise InputError(f"ComBat was not fitted on the genes {listing(unknown)}. Drop them, or fit again.")
        rows = (
            slice(None) if expression.index.equals(self.mean.index) else self.mean.index.get_indexer(expression.index)
        )
        values = numbers(expression)
        codes, batches = _batch_codes(batch, expression.columns)
        mean, sd, total_sd = (column.to_numpy()[rows] for column in (self.mean, self.sd, self.total_sd))
        offset = self.shift.reindex(columns=batches).to_numpy()[rows] * sd[:, None]
        factor = self.factor.reindex(columns=batches).to_numpy()[rows].copy()
        for code in np.flatnonzero(~batches.isin(self.shift.columns)):
            _refuse_single_samples(codes[codes == code], batches, "Add more samples of that batch.")
            count, batch_mean, squares = (m[:, 0] for m in group_moments(values, np.where(codes == code, 0, -1), 1))
            usable = (squares > 0) & ~expression.index.isin(self.passed_through)
            shift, factor[:, code] = _shrink(
                count, batch_mean, squares, mean, total_sd, usable, self.parametric, self.mean_only
            )
            offset[:, code] = shift * total_sd
        adjusted = _remove(values, codes, *_linear(mean, offset, factor), np.empty(values.shape))
        return pd.DataFrame(adjusted, expression.index, expression.columns, copy=False)


def combat(
    expression: Matrix,
    batch: Column,
    *,
    covariates: "pd.DataFrame | pd.Series | None" = None,
    reference_batch: Hashable = None,
    parametric: bool = True,
    mean_only: bool = False,
) -> pd.DataFrame:
    """Remove batch effects from a genes x samples table of log expression.

    `covariates` (samples in rows) hold differences to keep. `reference_batch` stays as it is, and the others
    are adjusted to it. `mean_only` leaves each batch's variance alone. Genes that do not vary in some batch
    cannot be corrected: they are returned unchanged, and listed in `result.attrs["passed_through"]`.
    """
    table = as_frame(expression)
    return correct_into(np.empty(table.shape), table, batch, covariates, reference_batch, parametric, mean_only)


def correct_into(
    out: Floats,
    table: pd.DataFrame,
    batch: Column,
    covariates: "pd.DataFrame | pd.Series | None",
    reference_batch: Hashable,
    parametric: bool,
    mean_only: bool,
) -> pd.DataFrame:
    """`combat` with its result in `out`, which may be the table's own values."""
    fit, values, codes, effects = _fit(table, batch, covariates, reference_batch, parametric, mean_only)
    adjusted = _remove(values, codes, *fit.linear(), out, effects)
    result = pd.DataFrame(adjusted, table.index, table.columns, copy=False)
    result.attrs["passed_through"] = tuple(fit.passed_through)
    return result


def fit_combat(
    expression: Matrix,
    batch: Column,
    *,
    covariates: "pd.DataFrame | pd.Series | None" = None,
    reference_batch: Hashable = None,
    parametric: bool = True,
    mean_only: bool = False,
) -> ComBat:
    """Learn the correction that `combat` applies, to use it on other samples with `ComBat.transform`."""
    return _fit(as_frame(expression), batch, covariates, reference_batch, parametric, mean_only)[0]


def _fit(
    table: pd.DataFrame,
    batch: Column,
    covariates: "pd.DataFrame | pd.Series | None",
    reference_batch: Hashable,
    parametric: bool,
    mean_only: bool,
) -> tuple[ComBat, Floats, Ints, Floats | None]:
    values = numbers(table)
    codes, batches = _batch_codes(batch, table.columns)
    if len(batches) < 2:
        raise InputError("ComBat needs samples from two or more batches. With one there is nothing to correct.")
    if reference_batch is not None and reference_batch not in batches:
        raise InputError(f"There is no batch {reference_batch!r} to use as reference. Choose from: {listing(batches)}.")
    target = np.ones(len(batches), bool) if reference_batch is None else np.asarray(batches == reference_batch)
    sizes = np.bincount(codes)
    if not mean_only or sizes[target].max() < 2:
        _refuse_single_samples(codes, batches, "Leave it out, or correct the means alone with --mean-only.")

    moments = count, _, squares = group_moments(values, codes, len(batches))
    usable = ((squares > 0) | ((sizes == 1) & (count == 1))).all(axis=1)
    effects, explained = None, np.zeros(len(values))
    if covariates is not None:
        terms = covariate_terms(covariates, table.columns, codes, batches)
        effects = covariate_effects(values, terms - terms[target[codes]].mean(axis=0), codes)
        explained = effects[:, target[codes]].var(axis=1)
        moments = group_moments(values - effects, codes, len(batches))
    reference = None if reference_batch is None else target
    fit = fit_moments(moments, sizes, usable, table.index, batches, reference, parametric, mean_only)
    return replace(fit, total_sd=(fit.sd**2 + explained) ** 0.5), values, codes, effects


def fit_moments(
    moments: Moments,
    sizes: Ints,
    usable: Bools,
    genes: pd.Index,
    batches: pd.Index,
    reference: Bools | None = None,
    parametric: bool = True,
    mean_only: bool = False,
) -> ComBat:
    """The fit from genes x batches moments, which are all that it needs of the data."""
    count, batch_mean, squares = moments
    target = np.ones(len(batches), bool) if reference is None else reference
    mean = batch_mean[:, target] @ sizes[target] / sizes[target].sum()
    # sva divides by n, but by n - 1 as soon as any value is missing.
    divisor = count[:, target].sum(axis=1) - (count[usable] < sizes).any()
    variance = squares[:, target].sum(axis=1) / np.maximum(divisor, 1)
    usable = usable & (variance > 1e-20)
    mean, sd = np.where(usable, mean, 0), np.sqrt(np.where(usable, variance, 1))
    shift, factor = np.zeros(count.shape), np.ones(count.shape)
    for code in range(len(batches)) if reference is None else np.flatnonzero(~reference):
        own = count[:, code], batch_mean[:, code], squares[:, code]
        shift[:, code], factor[:, code] = _shrink(*own, mean, sd, usable, parametric, mean_only)
    return ComBat(
        pd.Series(mean, genes),
        pd.Series(sd, genes),
        pd.Series(sd, genes),
        pd.DataFrame(shift, genes, batches),
        pd.DataFrame(factor, genes, batches),
        genes[~usable],
        parametric,
        mean_only,
    )


def _shrink(
    count: Floats,
    batch_mean: Floats,
    squares: Floats,
    mean: Floats,
    sd: Floats,
    usable: Bools,
    parametric: bool,
    mean_only: bool,
) -> tuple[Floats, Floats]:
    if usable.sum() < 2:
        raise InputError("ComBat needs two or more genes that vary in every batch. Check for empty or copied samples.")
    variance = squares / np.maximum(count - 1, 1) / sd**2
    estimate = shrinkage.parametric if parametric else shrinkage.nonparametric
    shift, factor = np.zeros(len(mean)), np.ones(len(mean))
    shift[usable], factor[usable] = estimate(
        count[usable], ((batch_mean - mean) / sd)[usable], variance[usable], mean_only
    )
    return shift, factor


def _linear(mean: Floats, offset: Floats, factor: Floats) -> tuple[Floats, Floats]:
    # In this form, a gene or batch with no effect keeps its values to the last digit.
    gain = 1 / np.sqrt(factor)
    return gain, mean[:, None] * (1 - gain) - offset * gain


def _remove(
    values: Floats, codes: Ints, gain: Floats, constant: Floats, adjusted: Floats, effects: Floats | None = None
) -> Floats:
    def adjust(rows: slice) -> None:
        gains = gain[rows].take(codes, axis=1)
        np.multiply(values[rows], gains, out=adjusted[rows])
        adjusted[rows] += constant[rows].take(codes, axis=1)
        if effects is not None:
            adjusted[rows] += effects[rows] * (1 - gains)

    map_blocks(adjust, *values.shape)
    return adjusted


def _batch_codes(batch: Column, samples: pd.Index) -> tuple[Ints, pd.Index]:
    codes, batches = pd.factorize(by_sample(batch, samples, "batch").astype(object))
    if (codes < 0).any():
        raise InputError(f"The samples {listing(samples[codes < 0])} have no batch. Give them one, or leave them out.")
    return codes, pd.Index(batches)


def _refuse_single_samples(codes: Ints, batches: pd.Index, remedy: str) -> None:
    single = batches[np.bincount(codes, minlength=len(batches)) == 1]
    if len(single):
        raise InputError(f"Batch {listing(single)} has one sample, too few to tell it from its batch. {remedy}")
