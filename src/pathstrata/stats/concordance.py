"""Harrell's concordance index."""

import numpy as np

from pathstrata.arrays import Bools, Column, Floats, Ints, by_sample, numbers, sample_ids
from pathstrata.parallel import compiled
from pathstrata.stats.estimate import Estimate
from pathstrata.stats.survival_data import SurvivalData


def concordance(time: Column, event: Column, risk: Column, *, strata: "Column | None" = None) -> Estimate:
    """The share of comparable pairs in which the earlier event has the higher risk; equal risks count half.

    A pair is comparable when one has its event while the other is still followed, in the same stratum. The
    standard error is the infinitesimal jackknife's. A risk that points the wrong way gives less than 0.5.
    """
    samples = sample_ids(time, event, risk, strata)
    risks = numbers(by_sample(risk, samples, "risk").to_frame("risk"), "risk")[:, 0]
    return sorted_concordance(SurvivalData.of(samples, time, event, strata, ~np.isnan(risks)), risks)


def sorted_concordance(data: SurvivalData, risks: Floats) -> Estimate:
    """`concordance` for risks in the input order of `data`, none of them missing."""
    ranks = np.unique(risks[data.order], return_inverse=True)[1]
    # Events that share a time are not comparable, so they form one step; a censored sample is its own step.
    same_step = data.event[1:] & data.event[:-1] & (np.diff(data.time) == 0) & (np.diff(data.stratum) == 0)
    step = np.concatenate([[0], np.cumsum(~same_step)])[: len(ranks)]
    lead, pairs = np.zeros((2, len(ranks)))
    for stratum in np.unique(data.stratum):
        rows = np.flatnonzero(data.stratum == stratum)
        events, everyone = data.event[rows], np.ones(len(rows), bool)
        as_event = _compare_with_earlier(ranks[rows], step[rows], everyone) * events
        backwards = rows[::-1]
        as_survivor = _compare_with_earlier(ranks[backwards], step[backwards], data.event[backwards])[:, ::-1]
        lead[rows] = as_event[0] - as_survivor[0]
        pairs[rows] = as_event[1] + as_survivor[1]
    if not pairs.any():
        return Estimate(np.nan, np.nan)
    somers_d = lead.sum() / pairs.sum()
    return Estimate(float(somers_d + 1) / 2, float(np.linalg.norm(lead - somers_d * pairs) / pairs.sum()))


@compiled
def _compare_with_earlier(ranks: Ints, step: Ints, counted: Bools) -> Floats:
    """Per sample, among the counted samples of earlier steps: lower ranks minus higher ranks, and their number."""
    tree = np.zeros(ranks.max() + 2)  # Fenwick tree of counts by rank
    exact = np.zeros(len(tree))
    result = np.zeros((2, len(ranks)))
    added = total = 0
    for i in range(len(ranks)):
        while step[added] != step[i]:
            if counted[added]:
                total += 1
                exact[ranks[added]] += 1
                node = ranks[added] + 1
                while node < len(tree):
                    tree[node] += 1
                    node += node & -node
            added += 1
        lower, node = 0.0, ranks[i]
        while node > 0:
            lower += tree[node]
            node -= node & -node
        result[0, i] = 2 * lower + exact[ranks[i]] - total
        result[1, i] = total
    return result
