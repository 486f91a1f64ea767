"""Concordance of a risk score with survival: Harrell's, and with weights Uno's."""

import numpy as np

from pathstrata.arrays import Column, Floats, Ints, by_sample, numbers, sample_ids
from pathstrata.parallel import compiled
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, from_influence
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
