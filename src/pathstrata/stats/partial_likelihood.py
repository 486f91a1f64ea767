"""The Cox partial likelihood of several covariates, and its derivatives."""

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.stats.survival_data import SurvivalData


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
