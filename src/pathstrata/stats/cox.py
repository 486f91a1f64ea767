"""The Cox model with several covariates, and the test of its proportional hazards."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Column, Floats, numbers, rows_with_gaps
from pathstrata.errors import InputError
from pathstrata.stats.estimate import Z_95, chi_square_p, normal_p
from pathstrata.stats.kaplan_meier import kaplan_meier
from pathstrata.stats.survival_data import SurvivalData, Ties, is_efron

_MOST_ITERATIONS = 50


class PartialLikelihood:
    """The likelihood at one linear predictor. Every array of samples is in the order of `data`.

    Each event has a denominator: the weight of its risk set less, under Efron's rule, j/d of the weight of
    the d events tied with it, for j = 0 ... d - 1.
    """

    def __init__(self, data: SurvivalData, predictor: Floats, efron: bool) -> None:
        start, first, stop = data.risk_sets()
        tied = stop - first
        self._events = np.flatnonzero(data.event)
        self._group = np.repeat(np.arange(len(tied)), tied)
        self._group_edges = np.cumsum(tied) - tied
        self._last = stop[self._group] - 1
        self._fraction = (self._events - first[self._group]) / tied[self._group] * efron
        self._strata = np.flatnonzero(np.diff(data.stratum)) + 1
        # The last sample at risk before the tied events, or else a place that holds 0.
        self._before = np.where(first > start, first - 1, len(predictor))[self._group]
        self._weight = np.exp(np.maximum(predictor - predictor.max(), -600))
        self._denominator = self._risk_sums(np.ones((len(predictor), 1)))[0]
        self.value = float(np.sum(np.log(self._weight[self._events] / self._denominator)))

    def residuals(self, x: Floats) -> Floats:
        """Events x columns: x less its weighted mean over the risk set. They sum to the score."""
        return x[self._events] - self.means(x)

    def martingale_residuals(self) -> Floats:
        """Per sample, its events less those expected. Their product with a column is that column's score."""
        observed = np.bincount(self._events, minlength=len(self._weight))
        return np.asarray(observed - self._exposure(np.ones(len(self._events))))

    def score_residuals(self, x: Floats) -> Floats:
        """Samples x columns: each sample's part in the score."""
        means = self.means(x)
        parts = np.column_stack([self._exposure(own) for own in means.T]) + x * self.martingale_residuals()[:, None]
        parts[self._events] -= self._tied_sums(means) / np.bincount(self._group)[self._group, None]
        return np.asarray(parts)

    def information(self, x: Floats, per_event: Floats | None = None) -> Floats:
        """The covariance of the columns of x in each risk set, summed with `per_event`."""
        factor, means = np.ones(len(self._events)) if per_event is None else per_event, self.means(x)
        return (x.T * self._exposure(factor)) @ x - (means.T * factor) @ means

    def means(self, x: Floats) -> Floats:
        """Events x columns: the weighted mean of x over the risk set. Fastest if each column is contiguous."""
        return np.asarray(self._risk_sums(x) / self._denominator).T

    def _risk_sums(self, x: Floats) -> Floats:
        """Columns x events, of x times the weights."""
        running = np.zeros((x.shape[1], len(x) + 1))
        np.multiply(x.T, self._weight, out=running[:, :-1])
        for stratum in np.split(running[:, :-1], self._strata, axis=1):
            np.cumsum(stratum, axis=1, out=stratum)
        sums = running.take(self._last, axis=1)
        if self._fraction.any():
            sums -= self._fraction * (sums - running.take(self._before, axis=1))
        return sums

    def _tied_sums(self, per_event: Floats) -> Floats:
        return np.add.reduceat(per_event, self._group_edges, axis=0)[self._group]

    def _exposure(self, factor: Floats) -> Floats:
        """Per sample, its share of each risk set that holds it, summed with a factor per event."""
        rate = factor / self._denominator
        ending = np.bincount(self._last, rate, len(self._weight))
        total: Floats = np.concatenate([np.cumsum(part[::-1])[::-1] for part in np.split(ending, self._strata)])
        total[self._events] -= self._tied_sums(rate * self._fraction)
        return np.asarray(total * self._weight)


@dataclass(frozen=True, eq=False)
class CoxFit:
    """A fitted Cox model.

    Attributes
    ----------
    table : DataFrame
        A row per covariate. One that cannot be estimated has NaN, and its `note` is "redundant" or "diverged".
    log_likelihood : float
        The partial log likelihood at the estimates.
    samples, events : int
        How many were used.
    """

    table: pd.DataFrame
    log_likelihood: float
    samples: int
    events: int
    _data: SurvivalData = field(repr=False)
    _x: Floats = field(repr=False)
    _likelihood: PartialLikelihood = field(repr=False)

    @property
    def diverged(self) -> bool:
        return bool((self.table["note"] == "diverged").any())

    def proportional_hazards(self) -> pd.DataFrame:
        """Score tests that each coefficient, and all together (`GLOBAL`), is constant in time.

        The alternative is coef + theta * g(t), with g one minus the Kaplan-Meier curve just before t
        (Grambsch and Therneau 1994).

        Returns
        -------
        DataFrame
            `chi2`, `df` and `p_value`. The tests are NaN when the fit diverged.

        Examples
        --------
        >>> import pathstrata as ps
        >>> patients = ps.demo_cohort().clinical
        >>> fit = ps.fit_cox(patients[["age"]], patients["relapse_days"], patients["relapse_event"])
        >>> fit.proportional_hazards()["p_value"].round(2).to_dict()
        {'age': 0.56, 'GLOBAL': 0.56}
        """
        x, count = self._x, self._x.shape[1]
        names = [*self.table.index[self.table["note"] != "redundant"], "GLOBAL"]
        tested = [[count + term] for term in range(count)] + [list(range(count, 2 * count))]
        table = pd.DataFrame({"chi2": np.nan, "df": [len(terms) for terms in tested]}, index=names)
        if count and not self.diverged:
            curve = kaplan_meier(self._data.time, self._data.event)
            steps = np.searchsorted(curve["time"], self._data.time[self._data.event])
            trend = -np.concatenate([[1], curve["survival"]])[steps]
            trend -= trend.mean()
            blocks = [self._likelihood.information(x, trend**power) for power in range(3)]
            information = np.block([blocks[:2], blocks[1:]])
            score = np.concatenate([np.zeros(count), trend @ self._likelihood.residuals(x)])
            models = [[*range(count), *terms] for terms in tested]
            table["chi2"] = [score[m] @ np.linalg.pinv(information[np.ix_(m, m)]) @ score[m] for m in models]
        return table.assign(p_value=list(map(chi_square_p, table["chi2"], table["df"], strict=True)))


def fit_cox(
    covariates: pd.DataFrame,
    time: Column,
    event: Column,
    *,
    strata: "Column | None" = None,
    ties: Ties = "efron",
) -> CoxFit:
    """Fit the Cox model h(t) = h0(t) exp(x . coef), on the samples with complete data.

    Parameters
    ----------
    covariates : DataFrame
        Samples x covariates, all numbers. Code factors with `pd.get_dummies`.
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    strata : Series or array, optional
        Groups of samples, each with a baseline hazard of its own.
    ties : {"efron", "breslow"}, default "efron"
        How to handle events at one time.

    Returns
    -------
    CoxFit
        `table` has a row per covariate, with `coef`, `se`, `wald_chi2`, `p_value`, `hazard_ratio`, its 95% `lower`
        and `upper`, and a `note`. Also `log_likelihood`, `samples`, `events` and `proportional_hazards()`.

    Examples
    --------
    >>> import pathstrata as ps
    >>> patients = ps.demo_cohort().clinical
    >>> fit = ps.fit_cox(patients[["age"]] / 10, patients["relapse_days"], patients["relapse_event"])
    >>> fit.table.loc["age", ["hazard_ratio", "lower", "upper"]].astype(float).round(2).tolist()
    [1.08, 0.9, 1.3]
    """
    values, data = complete_cases(covariates, time, event, strata)
    return fit_sorted(values, covariates.columns, data, is_efron(ties))


def complete_cases(
    covariates: pd.DataFrame, time: Column, event: Column, strata: "Column | None"
) -> tuple[Floats, SurvivalData]:
    if not isinstance(covariates, pd.DataFrame):
        raise InputError("The covariates must be a DataFrame, with samples in rows.")
    values = numbers(covariates, "The covariate table")
    usable = ~rows_with_gaps(values)
    data = SurvivalData.of(covariates.index, time, event, strata, usable).require_events()
    return values[data.order], data


def standardise_columns(values: Floats) -> tuple[Floats, Floats]:
    """Columns as z-scores, and their SDs. A constant column becomes zeros."""
    sd = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return (values - values.mean(axis=0)) / sd, sd


def fit_sorted(values: Floats, names: pd.Index, data: SurvivalData, efron: bool) -> CoxFit:
    """Fit covariates that are complete and in the order of `data`."""
    x, sd = standardise_columns(values)
    null = PartialLikelihood(data, np.zeros(len(x)), efron)
    kept = _independent(null.information(x))
    x = x[:, kept]
    beta, variance, diverged, likelihood = _maximise(x, data, efron, null)

    coef, se = np.full((2, len(names)), np.nan)
    coef[kept] = np.where(diverged, np.nan, beta) / sd[kept]
    se[kept] = np.sqrt(np.where(diverged, np.nan, variance)) / sd[kept]
    note = np.full(len(names), "redundant")
    note[kept] = np.where(diverged, "diverged", "")
    with np.errstate(over="ignore"):
        columns = {
            "coef": coef,
            "se": se,
            "wald_chi2": (coef / se) ** 2,
            "p_value": normal_p(coef / se),
            "hazard_ratio": np.exp(coef),
            "lower": np.exp(coef - Z_95 * se),
            "upper": np.exp(coef + Z_95 * se),
            "note": note,
        }
    table = pd.DataFrame(columns, index=names)
    return CoxFit(table, likelihood.value, len(x), int(data.event.sum()), data, x, likelihood)


def plain_fit(x: Floats, data: SurvivalData) -> tuple[Floats, PartialLikelihood]:
    """The coefficients and the likelihood, for inner loops. A redundant column gets 0, a diverging one a lot."""
    likelihood = PartialLikelihood(data, np.zeros(len(x)), efron=True)
    coefficients = np.zeros(x.shape[1])
    if x.shape[1]:
        kept = _independent(likelihood.information(x))
        coefficients[kept], _, _, likelihood = _maximise(x[:, kept], data, True, likelihood)
    return coefficients, likelihood


def _independent(information: Floats) -> Bools:
    """The covariates that add something to those before them."""
    remaining = information.copy()
    kept = np.zeros(len(information), bool)
    for term in range(len(information)):
        if remaining[term, term] > 1e-8:
            kept[term] = True
            remaining -= np.outer(remaining[term], remaining[term]) / remaining[term, term]
    return kept


def _maximise(
    x: Floats, data: SurvivalData, efron: bool, likelihood: PartialLikelihood
) -> tuple[Floats, Floats, Bools, PartialLikelihood]:
    """Newton's method with step halving: coefficients, variances, which diverged, and the final likelihood."""
    beta = np.zeros(x.shape[1])
    gain = np.inf
    for iteration in range(_MOST_ITERATIONS + 1):
        # The ridge only keeps the matrix invertible once a diverging coefficient has flattened it.
        covariance = np.linalg.inv(likelihood.information(x) + 1e-13 * np.eye(len(beta)))
        step = covariance @ (likelihood.martingale_residuals() @ x)
        if gain < 1e-9 or iteration == _MOST_ITERATIONS:
            break
        move = step / max(1, np.abs(x @ step).max() / 10)
        for _ in range(30):
            trial = PartialLikelihood(data, x @ (beta + move), efron)
            if trial.value >= likelihood.value - 1e-11:
                break
            move /= 2
        beta, gain, likelihood = beta + move, trial.value - likelihood.value, trial
    # Where the likelihood has levelled off but a coefficient still moves, it is heading for infinity.
    variance = np.diag(covariance)
    diverged = (np.abs(step) > 1e-4 * (1 + np.abs(beta))) | (variance <= 0) | (variance > 1e9)
    return beta, variance, diverged, likelihood
