"""Average-linkage clustering on uncentred correlation, as in Eisen's Cluster."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from pathstrata.arrays import Floats, Ints, Matrix, numbers
from pathstrata.errors import InputError
from pathstrata.stats.geometry import unit_columns
from pathstrata.stats.partitions import number_by_size


def sample_tree(expression: Matrix) -> Floats:
    """The tree of the columns of a complete genes x samples matrix, as a SciPy linkage matrix.

    The distance between samples x and y is 1 - x.y / (|x| |y|).
    """
    values = numbers(expression) if not isinstance(expression, np.ndarray) else expression
    if np.isnan(values).any() or values.shape[1] < 2:
        raise InputError("Clustering needs two or more samples and no missing value. Fill or drop those first.")
    unit = unit_columns(values)
    return np.asarray(linkage(np.maximum(1 - squareform(unit.T @ unit, checks=False), 0), "average"))


def cut_tree(tree: Floats, k: int) -> Ints:
    """Exactly k clusters, numbered from 0 by falling size."""
    if not 1 <= k <= len(tree) + 1:
        raise InputError(f"{len(tree) + 1} samples cannot form {k} clusters. Choose a smaller k.")
    # Cutting by order of merging, not by height, gives k clusters even where heights are tied.
    ordered = tree.copy()
    ordered[:, 2] = np.arange(1, len(tree) + 1)
    return number_by_size(fcluster(ordered, len(tree) + 1 - k, "distance").astype(np.intp))
