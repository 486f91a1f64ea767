"""ComBat batch correction (Johnson et al. 2007), as a fit and a transform.

The model is x = gene mean + covariates . beta + sd * (shift + sqrt(factor) * noise), with a shift and a factor
for each gene and batch. The correction takes them out. Both are empirical Bayes estimates: from the count, mean and
variance of a gene's values in the batch, in standard units, shrunk towards those of the other genes.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Column, Floats, Ints, Matrix, as_frame, by_sample, numbers, rows_with_gaps
from pathstrata.dataset.covariates import design_matrix
from pathstrata.errors import InputError, listing
from pathstrata.parallel import map_blocks
from pathstrata.stats.association import confounded
from pathstrata.stats.moments import Moments, group_moments

_TOLERANCE = 1e-4  # sva's, so that both stop at the same iteration


@dataclass(frozen=True, eq=False)
class ComBat:
    """A fitted correction, as `fit_combat` gives it.

    Attributes
    ----------
    mean, sd : Series
        By gene, with the batches taken out.
    shift, factor : DataFrame
        Genes x batches: the shrunk shift, in SDs, and variance factor.
    passed_through : Index
        The genes that do not vary in some batch, and are left unchanged.

    Examples
    --------
    >>> import pathstrata as ps
    >>> expression, batch = ps.demo_cohort().expression, ["first", "second"] * 64
    >>> list(ps.fit_combat(expression, batch).shift.columns)
    ['first', 'second']
    """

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

        Parameters
        ----------
        expression : DataFrame
            Genes x samples, on the scale of the fit.
        batch : Series or array
            A sample of a known batch gets that batch's correction, whatever it comes with. The samples of an unseen
            batch are together adjusted to the training data, which presumes a like mix of patients.

        Returns
        -------
        DataFrame
            The corrected values.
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
    """Remove batch effects with ComBat.

    Parameters
    ----------
    expression : DataFrame or array
        Genes x samples, on a log scale. Values may be missing.
    batch : Series or array
        Each sample's batch.
    covariates : DataFrame or Series, optional
        Differences to keep, with samples in rows. Never an outcome that will be analysed later.
    reference_batch : optional
        It stays as it is, and the others are adjusted to it.
    parametric : bool
        Whether the priors are parametric.
    mean_only : bool
        Leave each batch's variance alone.

    Returns
    -------
    DataFrame
        The corrected values. Genes that do not vary in some batch cannot be corrected: they are returned unchanged,
        and listed in `attrs["passed_through"]`.

    Examples
    --------
    >>> import pathstrata as ps
    >>> expression, batch = ps.demo_cohort().expression, ["first", "second"] * 64
    >>> adjusted = ps.combat(expression + [0, 3] * 64, batch)
    >>> round(abs(adjusted.iloc[:, ::2].mean().mean() - adjusted.iloc[:, 1::2].mean().mean()))
    0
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
    """Learn the correction that `combat` applies, to use it on other samples.

    Parameters
    ----------
    expression, batch, covariates, reference_batch, parametric, mean_only
        As for `combat`.

    Returns
    -------
    ComBat

    Examples
    --------
    >>> import pathstrata as ps
    >>> expression, batch = ps.demo_cohort().expression, ["first", "second"] * 64
    >>> fit = ps.fit_combat(expression.iloc[:, :100], batch[:100])
    >>> fit.transform(expression.iloc[:, 100:], ["third"] * 28).shape[1]
    28
    """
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
        explained[:] = effects[:, target[codes]].var(axis=1)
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
    estimate = _parametric_priors if parametric else _nonparametric_priors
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


def _parametric_priors(count: Floats, mean: Floats, variance: Floats, mean_only: bool) -> tuple[Floats, Floats]:
    """A normal prior for the shift and an inverse gamma prior for the variance, fitted by moments."""
    centre, spread = mean.mean(), mean.var(ddof=1)
    if mean_only:  # sva weighs the batch mean as one observation here
        return (spread * mean + centre) / (spread + 1), np.ones(len(mean))
    typical = variance.mean()
    shape = 2 + typical**2 / max(float(variance.var(ddof=1)), 1e-30)
    rate = typical * (shape - 1)
    shift, factor = mean, variance
    for _ in range(1000):
        new_shift = (spread * count * mean + factor * centre) / (spread * count + factor)
        squares = (count - 1) * variance + count * (mean - new_shift) ** 2
        new_factor = (squares / 2 + rate) / (count / 2 + shape - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            change = np.nanmax([np.abs(new_shift - shift) / shift, np.abs(new_factor - factor) / factor])
        shift, factor = new_shift, new_factor
        if change <= _TOLERANCE:
            break
    return shift, factor


def _nonparametric_priors(count: Floats, mean: Floats, variance: Floats, mean_only: bool) -> tuple[Floats, Floats]:
    """The other genes' estimates, averaged with the likelihood of this gene's values under each as weight."""
    factor = np.ones(len(mean)) if mean_only else variance
    # The log likelihood is linear in a gene's count, sum and sum of squares.
    sums = np.column_stack([count, count * mean, (count - 1) * variance + count * mean**2])
    terms = np.vstack([-(np.log(factor) + mean**2 / factor) / 2, mean / factor, -0.5 / factor])
    estimates = np.column_stack([mean, factor])

    def average(genes: slice) -> Floats:
        weights = sums[genes] @ terms
        np.fill_diagonal(weights[:, genes], -np.inf)
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        return np.asarray(weights @ estimates / weights.sum(axis=1, keepdims=True))

    shrunk = np.vstack(map_blocks(average, len(mean), len(mean), label="Estimating batch effects"))
    return shrunk[:, 0], shrunk[:, 1]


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
