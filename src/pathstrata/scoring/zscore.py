"""The combined z-score (Lee et al. 2008)."""

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.parallel import map_blocks
from pathstrata.stats.moments import group_moments


def zscore(values: Floats, reference: Floats, rows: Ints, membership: Membership) -> Floats:
    """The sum of a set's k gene z-scores over sqrt(k), with each gene's mean and SD taken from the reference."""
    count, mean, squares = (m[rows] for m in group_moments(reference, np.zeros(reference.shape[1], np.intp), 1))
    sd, scores = np.sqrt(squares / (count - 1)), np.empty((len(membership.sets), values.shape[1]))

    def score(samples: slice) -> None:
        z = (values[rows, samples] - mean) / sd
        missing = np.isnan(z)
        z[missing] = 0
        k = np.asarray(membership.matrix @ (1.0 - missing)) if missing.any() else membership.sizes[:, None]
        scores[:, samples] = membership.matrix @ z / np.sqrt(np.where(k > 0, k, np.nan))

    map_blocks(score, values.shape[1], len(rows), label="Scoring pathways")
    return scores
