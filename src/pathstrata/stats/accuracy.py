"""Concordance, ROC curves, and accuracy at a fixed time.

At a fixed time the censored are made up for by weighting the others (IPCW). Standard errors take those weights as
known, which errs on the wide side.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, Ints, as_flags, by_sample, numbers, sample_ids
from pathstrata.errors import InputError
from pathstrata.parallel import compiled
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Z_95, Estimate, from_influence, mean_of
from pathstrata.stats.survival_data import SurvivalData


def concordance(time: Column, event: Column, risk: Column, *, strata: "Column | None" = None) -> Estimate:
    """Harrell's C: the share of comparable pairs in which the earlier event has the higher risk.

    A pair is comparable when one has its event while the other is still followed. Equal risks count half, and a risk
    that points the wrong way gives less than 0.5. The standard error is the infinitesimal jackknife's.

    Parameters
    ----------
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    risk : Series or array
        Higher for an earlier event.
    strata : Series or array, optional
        Only pairs within a stratum are then compared.

    Returns
    -------
    Estimate
        `value`, `se`, and the 95% limits `lower` and `upper`. NaN if no pair is comparable.

    Examples
    --------
    >>> import pathstrata as ps
    >>> time, event = [1, 2, 3, 4, 5], [1, 1, 0, 1, 0]
    >>> round(ps.concordance(time, event, [0.9, 0.5, 0.6, 0.2, 0.1]).value, 3)
    0.875
    """
    return sorted_concordance(*risk_data(time, event, risk, strata))


def risk_data(time: Column, event: Column, risk: Column, strata: "Column | None") -> tuple[SurvivalData, Floats]:
    """The arguments joined by sample, without the samples that have no risk."""
    samples = sample_ids(time, event, risk, strata)
    risks = numbers(by_sample(risk, samples, "risk").to_frame("risk"), "risk")[:, 0]
    return SurvivalData.of(samples, time, event, strata, ~np.isnan(risks)), risks


def sorted_concordance(data: SurvivalData, risks: Floats, pair_weights: Floats | None = None) -> Estimate:
    """`concordance` for risks in the input order of `data`. `pair_weights`, in its sorted order, go with the event."""
    ranks, weights = _ranks(risks[None, data.order]), data.event * (1.0 if pair_weights is None else pair_weights)
    step = _steps(data)
    lead, pairs = np.zeros((2, len(step)))
    for rows in data.strata_rows():
        as_event = _compare_with_earlier(ranks.take(rows, 1), step[rows], np.ones(len(rows)))[0] * weights[rows]
        back = rows[::-1]
        as_survivor = _compare_with_earlier(ranks.take(back, 1), step[back], weights[back])[0, :, ::-1]
        lead[rows], pairs[rows] = as_event[0] - as_survivor[0], as_event[1] + as_survivor[1]
    if not pairs.any():
        return NOT_ESTIMABLE
    somers_d = lead.sum() / pairs.sum()
    influence = np.zeros(len(risks))
    influence[data.order] = (lead - somers_d * pairs) / pairs.sum()
    return from_influence((somers_d + 1) / 2, influence)


def concordances(data: SurvivalData, risks: Floats) -> Floats:
    """Harrell's C of each row of a scores x samples matrix; NaN if no pair is comparable."""
    ranks, step = _ranks(risks[:, data.order]), _steps(data)
    totals = np.zeros((len(risks), 2))
    for rows in data.strata_rows():
        totals += _compare_with_earlier(ranks.take(rows, 1), step[rows], np.ones(len(rows))) @ data.event[rows]
    return np.asarray((totals[:, 0] / np.where(totals[:, 1] > 0, totals[:, 1], np.nan) + 1) / 2)


def _ranks(risks: Floats) -> Ints:
    """Ranks from 0 within each row, equal for equal values."""
    order = np.argsort(risks, axis=1)
    ascending = np.take_along_axis(risks, order, axis=1)
    ranks = np.empty(risks.shape, np.intp)
    np.put_along_axis(ranks, order, np.cumsum(np.diff(ascending, prepend=ascending[:, :1]) > 0, axis=1), axis=1)
    return ranks


def _steps(data: SurvivalData) -> Ints:
    """Events that share a time are not comparable, so they form one step; a censored sample is its own step."""
    same = data.event[1:] & data.event[:-1] & (np.diff(data.time) == 0) & (np.diff(data.stratum) == 0)
    return np.concatenate([[0], np.cumsum(~same)])[: len(data.time)]


@compiled
def _compare_with_earlier(ranks: Ints, step: Ints, weights: Floats) -> Floats:
    """Per row and sample, over the samples of earlier steps: the weight of lower less higher ranks, and of all."""
    result = np.zeros((len(ranks), 2, len(step)))
    size = ranks.max() + 2
    for row in range(len(ranks)):
        tree, exact = np.zeros(size), np.zeros(size)  # a Fenwick tree of weight by rank, and the plain weights
        added, total = 0, 0.0
        for i in range(len(step)):
            while step[added] != step[i]:
                total += weights[added]
                exact[ranks[row, added]] += weights[added]
                node = ranks[row, added] + 1
                while node < size:
                    tree[node] += weights[added]
                    node += node & -node
                added += 1
            lower, node = 0.0, ranks[row, i]
            while node > 0:
                lower += tree[node]
                node -= node & -node
            result[row, 0, i] = 2 * lower + exact[ranks[row, i]] - total
            result[row, 1, i] = total
    return result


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
        return from_influence(float(share), self.weight * (self.case - share) / self.weight.sum())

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


@dataclass(frozen=True, eq=False)
class Roc:
    """`curve` has `threshold`, `sensitivity` and `specificity`. `z` is the Mann-Whitney statistic."""

    auc: Estimate
    z: float
    curve: pd.DataFrame


def roc(in_class: Column, score: Column) -> Roc:
    """How well higher scores mark a class. The direction is never turned round to suit the data.

    The area is the chance that a member outscores a non-member, ties counting half (DeLong et al. 1988).

    Parameters
    ----------
    in_class : Series or array
        True or 1 for the class, false or 0 for the rest. Series are joined by their index.
    score : Series or array
        Samples that lack either are left out.

    Returns
    -------
    Roc
        `auc` has `value`, `se`, and DeLong's 95% `lower` and `upper`. `z` is the Mann-Whitney statistic, and `curve`
        a table of `threshold`, `sensitivity` and `specificity`.

    Examples
    --------
    >>> import pathstrata as ps
    >>> round(ps.roc([1, 1, 0, 0, 0], [0.9, 0.5, 0.6, 0.2, 0.1]).auc.value, 3)
    0.833
    """
    samples = sample_ids(in_class, score)
    member = as_flags(by_sample(in_class, samples, "in_class"), "in_class")
    scores = numbers(by_sample(score, samples, "score").to_frame("score"), "score")[:, 0]
    cases = np.sort(scores[(member == 1) & ~np.isnan(scores)])
    controls = np.sort(scores[(member == 0) & ~np.isnan(scores)])
    if not (len(cases) and len(controls)):
        raise InputError(f"A ROC curve needs both classes; there are {len(cases)} in and {len(controls)} out.")

    area = area_under_roc(cases, controls)
    pooled = np.sort(np.concatenate([cases, controls]))
    null_variance = _placement(pooled, pooled).var(ddof=1) * len(pooled) ** 3 / (len(cases) * len(controls))
    z = (area.value - 0.5) * len(pooled) / np.sqrt(null_variance) if null_variance else 0.0

    thresholds = np.concatenate([[np.inf], np.unique(pooled)[::-1]])
    curve = {
        "threshold": thresholds,
        "sensitivity": 1 - np.searchsorted(cases, thresholds) / len(cases),
        "specificity": np.searchsorted(controls, thresholds) / len(controls),
    }
    return Roc(area, float(z), pd.DataFrame(curve))


def area_under_roc(cases: Floats, controls: Floats) -> Estimate:
    """The area and DeLong's standard error, from the sorted scores of each side. NaN if one side is empty."""
    if not (len(cases) and len(controls)):
        return NOT_ESTIMABLE
    placements = _placement(cases, controls), _placement(controls, cases)
    variance = sum(p.var(ddof=1) / len(p) if len(p) > 1 else np.nan for p in placements)
    return Estimate(float(placements[0].mean()), float(np.sqrt(variance)))


def _placement(scores: Floats, sorted_others: Floats) -> Floats:
    """The share of the others that each score exceeds, ties counting half."""
    below = np.searchsorted(sorted_others, scores, "left") + np.searchsorted(sorted_others, scores, "right")
    return below / (2 * len(sorted_others))
