"""The classifier for a finished set of subtypes."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.geometry import row_variance, unit_columns
from pathstrata.stats.kmeans import cluster_means
from pathstrata.subtypes.model import SubtypeGene, SubtypeModel, compare_with_centroids


def freeze_subtypes(
    values: pd.DataFrame, offsets: Floats | float, weights: Floats, subtypes: Ints, **fields: Any
) -> SubtypeModel:
    """From complete genes x samples values. New samples are expected `offsets` higher. `fields` are the model's."""
    k = int(subtypes.max()) + 1
    if k == 1:
        return SubtypeModel(name="no subtypes", k=1, **fields)
    profiles = values.to_numpy(np.float64, copy=True)
    levels, sds = profiles.mean(axis=1), np.sqrt(row_variance(profiles))
    profiles -= levels[:, None]
    centroids = cluster_means(profiles, subtypes)
    profiles *= weights[:, None]
    weighted = centroids * weights[:, None]
    squared, correlation = compare_with_centroids(profiles, weighted)
    # Each sample drew its own centroid towards itself; a new sample will not have.
    sizes = np.bincount(subtypes)[subtypes]
    inflation = sizes / np.maximum(sizes - 1, 1)
    along, least = [], []
    for subtype in range(k):
        own, centre = subtypes == subtype, weighted[:, [subtype]]
        lines = unit_columns(np.delete(weighted, subtype, axis=1) - centre)
        along.append(((profiles.T @ lines)[own] - centre.T @ lines) * inflation[own, None])
        low = float(np.percentile(correlation[own, subtype], 5))
        least.append(low - max(low / 2, 0.1))
    distances = pd.Series(np.sqrt(np.maximum(squared[np.arange(len(sizes)), subtypes], 0) / len(levels)) * inflation)
    columns = zip(values.index, levels + offsets, sds, weights, centroids, strict=True)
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
