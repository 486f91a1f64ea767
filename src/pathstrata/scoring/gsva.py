"""Gene set variation analysis (Hänzelmann et al. 2013), with the Gaussian kernel."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Indices, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import compiled, map_blocks
from pathstrata.scoring.rank_scores import Ranks, doubled_ranks
from pathstrata.stats.moments import row_sd

_MOST_FOR_PAIRS = 2500  # reference samples
# R's GSVA reads the normal distribution from a table in steps of 0.001, and its ranks depend on that rounding.
# Ours is in whole units of 2 ** -40, so that sums are exact and equal genes tie whatever the order of samples.
_STEPS = 1000
_LAST_STEP = 10 * _STEPS
_NORMAL_TABLE = np.rint((special.ndtr(np.arange(_LAST_STEP + 1) / _STEPS) - 0.5) * 2**40).astype(np.intp)
_KNOTS = 32  # per bandwidth
_KERNEL = np.diff(special.ndtr(np.arange(-6 * _KNOTS - 1, 6 * _KNOTS + 1) / _KNOTS))


def gsva(values: Floats, reference: Floats, rows: Ints, membership: Membership) -> Floats:
    """Sets x samples: the highest plus the lowest point of a weighted walk down each sample's genes, in `rows`.

    Genes are ordered by their smoothed quantile in the reference (bandwidth SD / 4) and weighted by |r - N/2|.
    Tied genes share their mean rank r and are crossed in one step.
    """
    quantiles, by_gene = _smoothed_quantiles(values, reference, rows), membership.matrix.tocsc()
    edges, sets, starts = (a.astype(np.intp) for a in (by_gene.indptr, by_gene.indices, membership.matrix.indptr))
    scores = np.empty((values.shape[1], len(membership.sets)))

    def walk(samples: slice) -> None:
        scratch = np.empty(len(starts), np.intp), np.empty(len(sets), np.int32), np.empty((len(rows), 3), np.int32)
        _walk(*doubled_ranks(quantiles[:, samples]), edges, sets, starts, *scratch, scores[samples])

    map_blocks(walk, values.shape[1], len(rows), label="Scoring pathways")
    return scores.T


@compiled
def _walk(
    doubled: Ranks,
    order: Ranks,
    counts: Ints,
    edges: Ints,
    sets: Ints,
    starts: Ints,
    ends: Ints,
    hits: Indices,
    steps: Indices,
    scores: Floats,
) -> None:
    for sample in range(len(order)):
        # Going down the genes, note each step (genes passed before, after, and twice the weight) in the sets it hits.
        n, passed = counts[sample], 0
        for s in range(len(ends)):
            ends[s] = starts[s]
        while passed < n:
            rank = np.intp(doubled[sample, order[sample, n - 1 - passed]])
            after = 2 * n + 1 - rank - passed
            steps[passed, 0], steps[passed, 1], steps[passed, 2] = passed, after, abs(rank - n)
            for place in range(n - after, n - passed):
                gene = order[sample, place]
                for member in range(np.uintp(edges[gene]), np.uintp(edges[gene + 1])):
                    holder = np.uintp(sets[member])
                    hits[np.uintp(ends[holder])] = passed
                    ends[holder] += 1
            passed = after
        for s in range(scores.shape[1]):
            own, total = hits[starts[s] : ends[s]], 0
            for hit in range(len(own)):
                total += steps[np.uintp(own[hit]), 2]
            up, down = 1 / total, 1 / (n - len(own))
            highest = lowest = 0.0
            climbed = 0
            for hit in range(len(own)):
                step = np.uintp(own[hit])
                if hit == 0 or own[hit - 1] != own[hit]:
                    lowest = min(lowest, climbed * up - (steps[step, 0] - hit) * down)
                climbed += steps[step, 2]
                if hit + 1 == len(own) or own[hit + 1] != own[hit]:
                    height = climbed * up - (steps[step, 1] - hit - 1) * down
                    highest, lowest = max(highest, height), min(lowest, height)
            scores[sample, s] = highest + lowest if total > 0 and len(own) < n else np.nan


def _smoothed_quantiles(values: Floats, reference: Floats, rows: Ints) -> Floats:
    """For the given rows of genes x samples values, less 0.5. A large reference is put on a grid, in linear time."""
    quantiles, bandwidth = np.full((len(rows), values.shape[1]), np.nan), row_sd(reference) / 4
    smooth = _by_pairs if reference.shape[1] <= _MOST_FOR_PAIRS else _on_grid

    def fill(block: slice) -> None:
        for row, target in zip(rows[block], quantiles[block], strict=True):
            order = np.argsort(values[row])[: np.count_nonzero(values[row] == values[row])]
            ascending = values[row].take(order)
            known = ascending if reference is values else np.sort(reference[row][~np.isnan(reference[row])])
            target[order] = smooth(ascending, known, bandwidth[row])

    map_blocks(fill, len(rows), values.shape[1], label="Estimating gene distributions")
    return quantiles


def _by_pairs(values: Floats, known: Floats, bandwidth: float) -> Floats:
    below, above = np.zeros(len(values), np.intp), np.zeros(len(known), np.intp)
    steps = np.empty(max(len(values), len(known)), np.uint32)
    _add_pairs(values, known, _STEPS / bandwidth, _NORMAL_TABLE, steps, below, above)
    if known is not values:  # else each pair has served both its samples
        above = np.zeros(len(values), np.intp)
        _add_pairs(known, values, _STEPS / bandwidth, _NORMAL_TABLE, steps, np.empty(len(known), np.intp), above)
    return (below - above) / (len(known) * 2**40)


def _on_grid(values: Floats, known: Floats, bandwidth: float) -> Floats:
    """Each known value is shared between its two knots. The error is below that of R's table."""
    position = (known - known[0]) * (_KNOTS / bandwidth)
    knot = position.astype(np.intp)
    weights = np.bincount(knot, knot + 1 - position, knot[-1] + 2) + np.bincount(knot + 1, position - knot)
    curve = np.cumsum(np.convolve(weights, _KERNEL)) / len(known) - 0.5
    knots = np.arange(len(curve)) - len(_KERNEL) // 2
    return np.asarray(np.interp((values - known[0]) * (_KNOTS / bandwidth), knots, curve))


@compiled
def _add_pairs(
    upper: Floats, lower: Floats, scale: float, table: Ints, steps: Indices, gains: Ints, losses: Ints
) -> None:
    """For each pair of ascending values in which the upper is the larger, the kernel's excess over one half."""
    count = 0
    for i in range(len(upper)):
        value, total = upper[i], 0
        while count < len(lower) and lower[count] < value:
            count += 1
        for j in range(count):  # apart from the look-ups, so that it is vectorised
            step = (value - lower[j]) * scale
            steps[j] = np.int32(step if step < _LAST_STEP else _LAST_STEP)
        for j in range(count):
            share = table[steps[j]]
            total += share
            losses[j] += share
        gains[i] = total
