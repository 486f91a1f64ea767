"""Kaplan-Meier curves and the log-rank test."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, Ints, by_sample, sample_ids
from pathstrata.stats.estimate import Z_95, chi_square_p
from pathstrata.stats.survival_data import SurvivalData


def kaplan_meier(time: Column, event: Column) -> pd.DataFrame:
    """The product-limit estimate of survival, from the samples with a known outcome.

    Parameters
    ----------
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.

    Returns
    -------
    DataFrame
        A row per distinct time: `time`, `at_risk`, `events`, `censored`, `survival`, and the 95% `lower` and `upper`
        limits from Greenwood's variance of log survival.

    Examples
    --------
    >>> import pathstrata as ps
    >>> time, event = [1, 2, 3, 4, 5], [1, 1, 0, 1, 0]
    >>> ps.kaplan_meier(time, event)["survival"].round(2).tolist()
    [0.8, 0.6, 0.6, 0.3, 0.3]
    """
    data = SurvivalData.of(sample_ids(time, event), time, event)
    times, step, leaving = np.unique(data.time, return_inverse=True, return_counts=True)
    events = np.bincount(step[data.event], minlength=len(times))
    at_risk = np.cumsum(leaving[::-1])[::-1]
    survival = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        margin = Z_95 * np.sqrt(np.cumsum(events / at_risk / (at_risk - events)))
        lower = np.where(survival > 0, survival * np.exp(-margin), np.nan)
        upper = np.minimum(survival * np.exp(margin), 1)
    return pd.DataFrame(
        {
            "time": times,
            "at_risk": at_risk,
            "events": events,
            "censored": leaving - events,
            "survival": survival,
            "lower": lower,
            "upper": upper,
        }
    )


def survival_at(curve: pd.DataFrame, horizon: float) -> tuple[float, float, float]:
    """Read a Kaplan-Meier curve at a time.

    Parameters
    ----------
    curve : DataFrame
        From `kaplan_meier`.
    horizon : float
        In the unit of its times.

    Returns
    -------
    survival, lower, upper : float
        With 95% limits. NaN beyond the follow-up, unless the curve had already reached 0.

    Examples
    --------
    >>> import pathstrata as ps
    >>> time, event = [1, 2, 3, 4, 5], [1, 1, 0, 1, 0]
    >>> [round(value, 2) for value in ps.survival_at(ps.kaplan_meier(time, event), 2.5)]
    [0.6, 0.29, 1.0]
    """
    if curve.empty or (horizon > curve["time"].iloc[-1] and curve["survival"].iloc[-1] > 0):
        return np.nan, np.nan, np.nan
    passed = curve[curve["time"] <= horizon]
    if passed.empty:
        return 1.0, 1.0, 1.0
    last = passed.iloc[-1]
    return float(last["survival"]), float(last["lower"]), float(last["upper"])


@dataclass(frozen=True)
class LogRank:
    chi2: float
    df: int
    p_value: float


def log_rank(time: Column, event: Column, groups: Column, *, strata: "Column | None" = None) -> LogRank:
    """Test that groups share one survival curve. Samples with anything missing are left out.

    Parameters
    ----------
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    groups : Series or array
        A label per sample.
    strata : Series or array, optional
        Groups are then compared only within each stratum.

    Returns
    -------
    LogRank
        `chi2`, `df` and `p_value`, which is NaN if fewer than two groups were at risk.

    Examples
    --------
    >>> import pathstrata as ps
    >>> patients = ps.demo_cohort().clinical
    >>> test = ps.log_rank(patients["relapse_days"], patients["relapse_event"], patients["lineage"])
    >>> test.df, round(test.p_value, 2)
    (1, 0.37)
    """
    samples = sample_ids(time, event, groups, strata)
    codes, levels = pd.factorize(by_sample(groups, samples, "groups"))
    data = SurvivalData.of(samples, time, event, strata, codes >= 0)
    start, first, stop = data.risk_sets()
    running = np.cumsum(np.vstack([np.zeros(len(levels)), np.eye(len(levels))[codes[data.order]]]), axis=0)
    at_risk, events = stop - start, stop - first
    share = (running[stop] - running[start]) / at_risk[:, None]
    excess = np.sum(running[stop] - running[first], axis=0) - events @ share
    weight = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    spread, axes = np.linalg.eigh(np.diag(weight @ share) - (share.T * weight) @ share)
    informative = spread > 1e-9
    chi2 = float(np.sum((excess @ axes[:, informative]) ** 2 / spread[informative]))
    degrees = int(informative.sum())
    return LogRank(chi2, degrees, chi_square_p(chi2, degrees))


@dataclass(frozen=True, eq=False)
class SurvivalByGroup:
    """`curves` stacks each group's Kaplan-Meier table under a categorical `group` column."""

    curves: pd.DataFrame
    log_rank: LogRank

    def at(self, horizon: float) -> pd.DataFrame:
        """A row per group: its size, events, and survival at the horizon with 95% limits."""
        rows = [
            (group, curve["at_risk"].iloc[0], curve["events"].sum(), *survival_at(curve, horizon))
            for group, curve in self.curves.groupby("group", observed=True)
        ]
        return pd.DataFrame(rows, columns=["group", "patients", "events", "survival", "lower", "upper"])


def survival_by_group(
    time: Floats, event: Floats, groups: "pd.Categorical[Any]", strata: Ints | None = None
) -> SurvivalByGroup:
    curves = pd.concat(
        [
            kaplan_meier(time[groups.codes == code], event[groups.codes == code]).assign(group=name)
            for code, name in enumerate(groups.categories)
        ],
        ignore_index=True,
    )
    curves.insert(0, "group", curves.pop("group").astype(groups.dtype))
    return SurvivalByGroup(curves, log_rank(time, event, pd.Series(groups), strata=strata))
