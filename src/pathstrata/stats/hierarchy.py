"""Average-linkage clustering on uncentred correlation, as in Eisen's Cluster."""

import numpy as np
from scipy.cluster.hierarchy import fcluster

from pathstrata.arrays import Floats, Ints, Matrix, numbers
from pathstrata.errors import InputError
from pathstrata.parallel import compiled
from pathstrata.stats.geometry import unit_columns
from pathstrata.stats.partitions import number_by_size

_GONE = np.inf
_RUN = 64


def sample_tree(expression: Matrix) -> Floats:
    """Join samples by average linkage, with 1 - x.y / (|x| |y|) as the distance between samples x and y.

    Parameters
    ----------
    expression : DataFrame or array
        Genes x samples, with no missing value. It is not centred here.

    Returns
    -------
    ndarray
        A SciPy linkage matrix: for each merge, its two clusters, their distance and their joint size.

    Examples
    --------
    >>> import pathstrata as ps
    >>> import numpy as np
    >>> ps.sample_tree(np.array([[1.0, 2.0, 0.0], [0.0, 0.0, 3.0]])).tolist()
    [[0.0, 1.0, 0.0, 2.0], [2.0, 3.0, 1.0, 3.0]]
    """
    values = numbers(expression) if not isinstance(expression, np.ndarray) else expression
    if np.isnan(values).any() or values.shape[1] < 2:
        raise InputError("Clustering needs two or more samples and no missing value. Fill or drop those first.")
    unit = unit_columns(values)
    count = values.shape[1]
    merges = np.empty((count - 1, 4))
    _merge(unit.T @ unit, np.zeros((3, count), unit.dtype), np.zeros((5, count), np.intp), merges)
    tree = merges[np.argsort(merges[:, 2], kind="stable")]
    _number_nodes(tree, np.arange(2 * count - 1))
    return tree


def cut_tree(tree: Floats, k: int) -> Ints:
    """Cut a tree into exactly k clusters, even where merges are at the same height.

    Parameters
    ----------
    tree : ndarray
        From `sample_tree`, or any SciPy linkage matrix.
    k : int
        From 1 to the number of samples.

    Returns
    -------
    ndarray of int
        Each sample's cluster, numbered from 0, largest first.

    Examples
    --------
    >>> import pathstrata as ps
    >>> import numpy as np
    >>> tree = ps.sample_tree(np.array([[0.0, 1.0, 2.0], [3.0, 0.0, 0.1]]))
    >>> ps.cut_tree(tree, 2).tolist()
    [1, 0, 0]
    """
    if not 1 <= k <= len(tree) + 1:
        raise InputError(f"{len(tree) + 1} samples cannot form {k} clusters. Choose a smaller k.")
    # Cutting by order of merging, not by height, gives k clusters even where heights are tied.
    ordered = tree.copy()
    ordered[:, 2] = np.arange(1, len(tree) + 1)
    return number_by_size(fcluster(ordered, len(tree) + 1 - k, "distance").astype(np.intp))


@compiled
def _merge(distance: Floats, work: Floats, places: Ints, merges: Floats) -> None:
    """The nearest-neighbour chain (Müllner 2011), on correlations that it overwrites. Unlike SciPy's, it frees the GIL.

    A row of `merges` has a sample from each of two clusters, their distance, and their joint size. Writing columns
    would miss the cache, so a row of distances catches up with the merges only when it is next read.
    """
    size, shares, heights = work[0], work[1], work[2]
    chain, seen, gones, kepts, chained = places[0], places[1], places[2], places[3], places[4]
    count, length = len(size), 0
    for i in range(count):
        row, size[i] = distance[i], 1
        for j in range(count):
            row[j] = max(1 - row[j], 0)
        row[i] = _GONE
    for step in range(count - 1):
        if length == 0:
            chain[0], length = 0, 1
            while size[chain[0]] == 0:
                chain[0] += 1
        while True:
            for end in range(max(length - 2, 0), length):
                row = distance[chain[end]]
                for past in range(seen[chain[end]], step):
                    gone, kept = gones[past], kepts[past]
                    row[kept], row[gone] = shares[past] * row[gone] + (1 - shares[past]) * row[kept], _GONE
                seen[chain[end]] = step
            last = chain[length - 1]
            row, chained[last] = distance[last], 1
            nearest = before = chain[length - 2] if length > 1 else last
            least = row[nearest]
            for start in range(0, count, _RUN):
                run, closer = row[start : start + _RUN], False
                for j in range(len(run)):  # unlike the search below, this is vectorised
                    closer |= run[j] < least
                for j in range(len(run) if closer else 0):
                    # Only rounding can make an earlier link of the chain seem nearer.
                    if run[j] < least and not chained[start + j]:
                        nearest, least = start + j, run[j]
            if nearest == before:
                break
            chain[length] = nearest
            length += 1
        length -= 2
        gone, kept = min(last, nearest), max(last, nearest)
        total = size[gone] + size[kept]
        # Rounding must not put a merge below those that it rests on.
        height = max(least, heights[gone], heights[kept])
        merges[step, 0], merges[step, 1], merges[step, 2], merges[step, 3] = gone, kept, height, total
        gones[step], kepts[step], shares[step] = gone, kept, size[gone] / total
        size[gone], size[kept], heights[kept], seen[kept], chained[kept] = 0, total, height, step + 1, 0
        row, other, share = distance[kept], distance[gone], shares[step]
        for j in range(count):
            row[j] = share * other[j] + (1 - share) * row[j]


@compiled
def _number_nodes(tree: Floats, parent: Ints) -> None:
    """Replace each sample in the sorted merges by the number of its cluster at that height."""
    for step in range(len(tree)):
        for side in range(2):
            node = int(tree[step, side])
            while parent[node] != node:
                parent[node] = parent[parent[node]]
                node = parent[node]
            parent[node], tree[step, side] = len(tree) + 1 + step, node
        if tree[step, 0] > tree[step, 1]:
            tree[step, 0], tree[step, 1] = tree[step, 1], tree[step, 0]
