"""Gene set variation analysis (Hänzelmann et al. 2013), with the Gaussian kernel."""

import numpy as np

from pathstrata.arrays import Floats, Indices, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import compiled, map_blocks
from pathstrata.scoring.quantiles import smoothed_quantiles
from pathstrata.scoring.ranks import Ranks, doubled_ranks


def gsva(values: Floats, reference: Floats, rows: Ints, membership: Membership) -> Floats:
    """Sets x samples: the highest plus the lowest point of a weighted walk down each sample's genes, in `rows`.

    Genes are ordered by their smoothed quantile in the reference (bandwidth SD / 4) and weighted by |r - N/2|.
    Tied genes share their mean rank r and are crossed in one step.
    """
    quantiles, by_gene = smoothed_quantiles(values, reference, rows), membership.matrix.tocsc()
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
