"""The classifier for a finished set of subtypes."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.geometry import mean_centred, unit_columns
from pathstrata.stats.kmeans import cluster_means
from pathstrata.subtypes.model import SubtypeGene, SubtypeModel, compare_with_centroids


def freeze_subtypes(values: pd.DataFrame, weights: Floats, subtypes: Ints, **fields: Any) -> SubtypeModel:
    """From complete genes x samples values at the level that new samples are expected at. `fields` are the model's."""
    k = int(subtypes.max()) + 1
    if k == 1:
        return SubtypeModel(name="no subtypes", k=1, **fields)
    centred = mean_centred(values.to_numpy())
    centroids = cluster_means(centred, subtypes)
    profiles, weighted = centred * weights[:, None], centroids * weights[:, None]
    # Each sample drew its own centroid towards itself; a new sample will not have.
    sizes = np.bincount(subtypes)[subtypes]
    residuals = (profiles - weighted[:, subtypes]) * sizes / np.maximum(sizes - 1, 1)
    correlation = compare_with_centroids(profiles, weighted)[1]
    along, least = [], []
    for subtype in range(k):
        lines = unit_columns(np.delete(weighted, subtype, axis=1) - weighted[:, [subtype]])
        along.append(residuals[:, subtypes == subtype].T @ lines)
        low = float(np.percentile(correlation[subtypes == subtype, subtype], 5))
        least.append(low - max(low / 2, 0.1))
    distances = pd.Series(np.sqrt(np.mean(residuals**2, axis=0)))
    columns = zip(values.index, values.mean(axis=1), centred.std(axis=1), weights, centroids, strict=True)
    return SubtypeModel(
        name=f"{k} subtypes",
        k=k,
        variance=max(float(np.mean(np.vstack(along) ** 2)), 1e-12),
        reach=distances.max(),
        usual_reach=distances.groupby(subtypes).median().max(),
        usual_correlation=float(np.median(correlation[np.arange(len(subtypes)), subtypes])),
        least_correlation=tuple(least),
        genes=tuple(
            SubtypeGene(gene=gene, level=level, sd=sd, weight=weight, centroids=tuple(means))
            for gene, level, sd, weight, means in columns
        ),
        **fields,
    )
