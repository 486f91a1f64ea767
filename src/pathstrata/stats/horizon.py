"""Accuracy at a fixed time. The censored are made up for by weighting the others (IPCW).

Standard errors take those weights as known, which errs on the wide side.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, Ints
from pathstrata.errors import InputError
from pathstrata.stats.concordance import risk_data, sorted_concordance
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Estimate, from_influence, mean_of
from pathstrata.stats.p_values import Z_95
from pathstrata.stats.survival_data import SurvivalData


@dataclass(frozen=True, eq=False)
class Status:
    """Per sample, whether it is a `case`, and its `weight`: 0 if that is unknown, else over 1 to make up for those."""

    case: Floats
    weight: Floats

    @classmethod
    def at(cls, time: Floats, event: Floats, horizon: float) -> Self | None:
        """Cases have had the event by the horizon. None if nobody was followed beyond it."""
        later = time > horizon
        if not later.any():
            return None
        case = ~later & (event == 1)
        followed = _still_followed(time, event, np.where(later, np.nextafter(horizon, np.inf), time))
        return cls(case.astype(float), (case | later) / followed)

    def auc(self, score: Floats, strata: Ints | None = None) -> Estimate:
        """The chance that a case outscores a non-case of its stratum; ties count half."""
        # Non-cases all have one weight, so this is a concordance with the cases as events at one early time.
        data = SurvivalData.sort(1 - self.case, self.case, strata, self.weight > 0)
        return sorted_concordance(data, score, self.weight[data.order])

    def brier(self, risk: Floats) -> Estimate:
        return mean_of(self.weight * (self.case - risk) ** 2)

    def observed(self) -> Estimate:
        """The share of cases. For survival it is one minus the Kaplan-Meier estimate."""
        share = self.weight @ self.case / self.weight.sum()
        return from_influence(share, self.weight * (self.case - share) / self.weight.sum())

    def calibration(self, risk: Floats, groups: int) -> pd.DataFrame:
        """`predicted` and `observed` risk, with Wilson's limits, in groups of about equal size."""
        rows = []
        group = np.searchsorted(np.quantile(risk, np.arange(1, groups) / groups), risk)
        for number in np.unique(group[self.weight > 0]):
            case, weight = self.case[group == number], self.weight[group == number]
            share, size = weight @ case / weight.sum(), weight.sum() ** 2 / (weight @ weight)
            centre = (share * size + Z_95**2 / 2) / (size + Z_95**2)
            margin = Z_95 * np.sqrt(max(size * share * (1 - share), 0) + Z_95**2 / 4) / (size + Z_95**2)
            rows.append((len(case), risk[group == number].mean(), share, centre - margin, centre + margin))
        return pd.DataFrame(rows, columns=["samples", "predicted", "observed", "lower", "upper"])

    def net_benefit(self, risk: Floats, threshold: float) -> Estimate:
        """True less weighted false positives per patient, from acting at this risk (Vickers and Elkin 2006)."""
        gain = self.case - (1 - self.case) * threshold / (1 - threshold)
        return mean_of(self.weight * (risk >= threshold) * gain, UNBOUNDED)


def uno_concordance(time: Column, event: Column, risk: Column, horizon: float = np.inf) -> Estimate:
    """Concordance that is weighted so as not to depend on the censoring (Uno et al. 2011).

    Parameters
    ----------
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    risk : Series or array
        Higher for an earlier event.
    horizon : float, optional
        Only events up to this time count.

    Returns
    -------
    Estimate
        `value`, `se`, and the 95% limits `lower` and `upper`. NaN if no pair is comparable.

    Examples
    --------
    >>> import pathstrata as ps
    >>> time, event = [1, 2, 3, 4, 5], [1, 1, 0, 1, 0]
    >>> round(ps.uno_concordance(time, event, [0.9, 0.5, 0.6, 0.2, 0.1], horizon=4.5).value, 3)
    0.892
    """
    return sorted_uno_concordance(*risk_data(time, event, risk, None), horizon)


def sorted_uno_concordance(data: SurvivalData, risks: Floats, horizon: float) -> Estimate:
    followed = _still_followed(data.time, data.event.astype(float), data.time)
    return sorted_concordance(data, risks, (data.time <= horizon) / followed**2)


def time_dependent_auc(time: Column, event: Column, risk: Column, horizon: float) -> Estimate:
    """The cumulative/dynamic AUC: those with an event by the horizon against those followed beyond it.

    Parameters
    ----------
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    risk : Series or array
        Higher for an earlier event.
    horizon : float
        In the unit of `time`.

    Returns
    -------
    Estimate
        `value`, `se`, and the 95% limits `lower` and `upper`. NaN if either side is empty.

    Examples
    --------
    >>> import pathstrata as ps
    >>> time, event = [1, 2, 3, 4, 5], [1, 1, 0, 1, 0]
    >>> round(ps.time_dependent_auc(time, event, [0.9, 0.5, 0.6, 0.2, 0.1], horizon=2.5).value, 3)
    0.833
    """
    status, risks = _status(time, event, risk, horizon)
    return status.auc(risks) if status else NOT_ESTIMABLE


def brier_score(time: Column, event: Column, risk: Column, horizon: float) -> Estimate:
    """The mean squared error of predicted risks, weighted to make up for the censored. Lower is better.

    Parameters
    ----------
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    risk : Series or array
        The predicted chance of the event by the horizon, from 0 to 1.
    horizon : float
        In the unit of `time`.

    Returns
    -------
    Estimate
        `value`, `se`, and the 95% limits `lower` and `upper`. NaN if nobody was followed beyond the horizon.

    Examples
    --------
    >>> import pathstrata as ps
    >>> time, event = [1, 2, 3, 4, 5], [1, 1, 0, 1, 0]
    >>> round(ps.brier_score(time, event, [0.9, 0.5, 0.6, 0.2, 0.1], horizon=2.5).value, 3)
    0.134
    """
    status, risks = _status(time, event, risk, horizon)
    if ((risks < 0) | (risks > 1)).any():
        raise InputError("The Brier score needs risks between 0 and 1. Give the chance of the event, not a score.")
    return status.brier(risks) if status else NOT_ESTIMABLE


def _status(time: Column, event: Column, risk: Column, horizon: float) -> tuple[Status | None, Floats]:
    data, risks = risk_data(time, event, risk, None)
    return Status.at(data.time, data.event.astype(float), horizon), risks[data.order]


def _still_followed(time: Floats, event: Floats, before: Floats) -> Floats:
    """The chance of not being censored before each given time. At one time, events precede censoring."""
    times, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
    censored = np.bincount(step, 1 - event, len(times))
    exposed = np.cumsum(leaving[::-1])[::-1] - (leaving - censored)
    return np.concatenate([[1], np.cumprod(1 - censored / np.maximum(exposed, 1))])[np.searchsorted(times, before)]
