"""How alike two samples are, beyond what they share with the rest of their cohort."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.dataset.duplicates import some_rows, well_measured
from pathstrata.parallel import map_blocks
from pathstrata.stats.geometry import by_content, unit_columns

_FEWEST_GENES, _FEWEST_SAMPLES = 15, 8
_MOST_GENES = 1500
_RIDGE = 0.3
_SAMPLES_FOR_USUAL = 300


class PairLikeness:
    """The partial correlation of two profiles, given all the others.

    Tumours of one subtype are correlated, but so are many more. Only what two samples have to themselves counts here,
    such as coming from one patient. `z` is in robust SDs over all pairs. In too small a table, no two are alike.
    """

    def __init__(self, expression: pd.DataFrame) -> None:
        values = well_measured(some_rows(expression.to_numpy(), _MOST_GENES))
        self.points, self.centre, self.spread = np.zeros((values.shape[1], 1), np.float32), 0.0, 1.0
        if len(values) < _FEWEST_GENES or values.shape[1] < _FEWEST_SAMPLES:
            return
        self.points = _whitened(profile_directions(values))
        some = by_content(self.points, np.arange(len(self.points)))[:: -(-len(self.points) // _SAMPLES_FOR_USUAL)]
        usual = (self.points[some] @ self.points[some].T)[np.triu_indices(len(some), 1)]
        self.centre = float(np.median(usual))
        self.spread = max(1.4826 * float(np.median(np.abs(usual - self.centre))), 1e-3)

    def z(self, pairs: Ints) -> Floats:
        """For pairs x 2 positions."""

        def products(some: slice) -> Floats:
            return np.asarray(np.vecdot(self.points[pairs[some, 0]], self.points[pairs[some, 1]]))

        found = np.concatenate(map_blocks(products, len(pairs), self.points.shape[1])) if len(pairs) else np.zeros(0)
        return (found - self.centre) / self.spread

    def pairs_above(self, correlation: float, z: float, rows: Ints) -> Ints:
        """The pairs that pass both limits, of which the first sample is among the rows."""
        limit = self.centre + max(correlation, z * self.spread)

        def search(some: slice) -> Ints:
            first, second = np.nonzero(self.points[rows[some]] @ self.points.T > limit)
            return np.column_stack([rows[some][first], second])

        pairs = np.concatenate(map_blocks(search, len(rows), min(len(self.points), 1024)))
        return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])


def profile_directions(values: Floats) -> Floats:
    """Genes x samples columns of length 1: departures from each gene's mean, over the root of its SD."""
    seen = ~np.isnan(values)
    count = np.maximum(seen.sum(axis=1, keepdims=True), 1)
    centred = np.where(seen, values - np.nansum(values, axis=1, keepdims=True) / count, 0)
    variance = np.sum(centred**2, axis=1, keepdims=True) / count
    centred *= np.where(variance > 1e-12, variance, np.inf) ** -0.25
    return unit_columns(centred - centred.mean(axis=0))


def _whitened(directions: Floats) -> Floats:
    """A row per sample, whose products are their partial correlations, with a ridge."""
    if len(directions) > directions.shape[1]:  # the same products, in fewer dimensions
        directions = np.linalg.cholesky(directions.T @ directions + 1e-8 * np.eye(directions.shape[1])).T
    root = np.linalg.cholesky(directions @ directions.T + _RIDGE * np.eye(len(directions)))
    points = np.linalg.solve(root, directions).T
    leverage = np.vecdot(points, points)
    # With more samples than genes the others explain each one wholly, and the cosine takes over.
    return np.asarray(points / np.sqrt(np.maximum(np.minimum(leverage, 1 - leverage), 1e-9))[:, None], np.float32)
