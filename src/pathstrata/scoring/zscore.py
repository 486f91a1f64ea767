"""The combined z-score (Lee et al. 2008)."""

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.data.gene_sets import Membership
from pathstrata.stats.moments import row_sd


def zscore(values: Floats, reference: Floats, membership: Membership) -> Floats:
    """The sum of a set's k gene z-scores over sqrt(k), with each gene's mean and SD taken from the reference."""
    z = (values - np.nanmean(reference, axis=1, keepdims=True)) / row_sd(reference)[:, None]
    count = membership.matrix @ (~np.isnan(z)).astype(np.float64)
    return np.asarray(membership.matrix @ np.nan_to_num(z, copy=False) / np.sqrt(np.where(count > 0, count, np.nan)))
