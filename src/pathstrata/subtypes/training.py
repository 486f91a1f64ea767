"""From subtypes to their model: the centroids, how far samples lie from them, and how sure an assignment is."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.dataset.registers import remembered
from pathstrata.parallel import map_blocks
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.consensus import held_out_distances
from pathstrata.stats.geometry import mean_centred, row_variance, unit_columns
from pathstrata.stats.kmeans import cluster_means
from pathstrata.stats.partitions import align_partition
from pathstrata.subtypes.clusterers.base import Clustering, Support
from pathstrata.subtypes.feature_matrix import FeatureMatrix
from pathstrata.subtypes.model import SubtypeGene, SubtypeModel, compare_with_centroids
from pathstrata.subtypes.profiles import Samples

_MOST_BATCHES = 20
_FACTORS, _LAPSES = np.geomspace(1, 100, 25), np.linspace(0, 0.9, 31)


def model_of(
    clustering: Clustering, genes: Bools, samples: Samples, parameters: SubtypeParameters, **fields: Any
) -> SubtypeModel:
    """New samples are expected at the level of one of the batches, and with the nuisance that these had."""
    data, selection = clustering.data, clustering.k_selection
    values = data.profiles.values[genes]
    if data.nuisance:
        values += data.nuisance.of_genes(np.flatnonzero(genes))
    centred = pd.DataFrame(values, data.profiles.genes[genes], copy=False)
    core = data.matrix.core
    offsets = batch_levels(samples, data.profiles.cohort_of, data.batch_of, centred.index, values)
    return build_model(
        centred if core.all() else centred.loc[:, core],
        offsets,
        data.matrix.weights[genes],
        clustering.subtypes[core],
        data.matrix if clustering.genes is None else None,
        verdict=selection.verdict(clustering.k) if selection else "none" if clustering.k == 1 else None,
        is_named=bool(parameters.names),
        on=parameters.on_programs,
        **fields,
        pathways=tuple(data.pathways.members),
        includes_normal=samples.normal_count > 0,
        **remembered(samples.rosters, [cohort.name for cohort in samples.cohorts]),
    )


def batch_levels(
    samples: Samples, cohort_of: Ints, batch_of: Ints, genes: pd.Index, less: Floats | None = None
) -> Floats:
    """Genes x the largest batches, largest first: the mean as measured, `less` that of some genes x samples values."""

    def of_batch(inside: Bools) -> Floats:
        number = cohort_of[inside][0]
        expression, own = samples.cohorts[number].expression, inside[cohort_of == number]
        measured, rows = expression.to_numpy(), expression.index.get_indexer(genes)

        def means(some: slice) -> Floats:
            differences = measured[rows[some]][:, own] - (0 if less is None else less[some][:, inside])
            return np.where(rows[some] < 0, np.nan, pd.DataFrame(differences, copy=False).mean(axis=1))

        return np.concatenate(map_blocks(means, len(genes), len(own)))

    sizes = np.bincount(batch_of)
    largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_BATCHES)]
    return np.asarray(pd.DataFrame([of_batch(batch_of == batch) for batch in largest]).ffill().fillna(0).T)


def calibrated_support(model: SubtypeModel, clustering: Clustering) -> Support:
    """Subsamples share most of their samples, so they agree on a border that another cohort would move."""
    found = model.assign(clustering.data.matrix.points.astype(np.float64)).probabilities
    meaning = "A sample's confidence is the probability of its subtype, calibrated on held-out halves."
    return Support("confidence", found[np.arange(len(found)), clustering.groups], meaning)


def build_model(
    values: pd.DataFrame,
    offsets: Floats,
    weights: Floats,
    subtypes: Ints,
    matrix: FeatureMatrix | None = None,
    **fields: Any,
) -> SubtypeModel:
    """From complete genes x samples values. `fields` are the model's.

    New samples are expected higher by a column of the genes x batches `offsets`.
    The centroids are those of the core of the `matrix`, if that is what was clustered.
    """
    k = int(subtypes.max()) + 1
    if k == 1:
        return SubtypeModel(name="no subtypes", k=1, **fields)
    profiles = values.to_numpy(np.float64, copy=True)
    levels, sds = profiles.mean(axis=1), np.sqrt(row_variance(profiles))
    profiles -= levels[:, None]
    profiles *= weights[:, None]
    centroids = cluster_means(mean_centred(matrix.points[:, matrix.core]) if matrix else profiles, subtypes)
    squared, correlation = compare_with_centroids(profiles, centroids)
    own, sizes = (np.arange(len(subtypes)), subtypes), np.bincount(subtypes)[subtypes]
    # Each sample drew its own centroid towards itself; a new sample will not have.
    inflation = sizes / np.maximum(sizes - 1, 1)
    along, least = [], []
    for subtype in range(k):
        inside, centre = subtypes == subtype, centroids[:, [subtype]]
        lines = unit_columns(np.delete(centroids, subtype, axis=1) - centre)
        along.append(((profiles.T @ lines)[inside] - centre.T @ lines) * inflation[inside, None])
        low = float(np.percentile(correlation[inside, subtype], 5))
        least.append(low - max(low / 2, 0.1))
    variance = max(float(np.mean(np.vstack(along) ** 2)), 1e-12)
    # Where the borders are not gaps, another cohort would draw them elsewhere.
    factor, lapse = 1.0, 0.0
    if fields.get("verdict") != "distinct":
        held_out, truth = _halves(matrix, k) if matrix else (squared, subtypes)
        factor, lapse = _calibration(held_out / variance, truth)
    distances = pd.Series(np.sqrt(np.maximum(squared[own], 0) / len(levels)) * inflation)
    means = centroids / np.where(weights > 0, weights, 1)[:, None]
    shifts = (offsets[:, 1:] - offsets[:, :1]).round(3)
    columns = zip(values.index, levels + offsets[:, 0], sds, weights, means, shifts, strict=True)
    return SubtypeModel(
        name=f"{k} subtypes",
        k=k,
        variance=variance * factor,
        lapse=lapse,
        reach=distances.max(),
        usual_reach=distances.groupby(subtypes).median().max(),
        usual_correlation=float(np.median(correlation[own])),
        upper_correlation=float(np.quantile(correlation[own], 0.75)),
        least_correlation=tuple(least),
        genes=tuple(
            SubtypeGene(gene=gene, level=level, sd=sd, weight=weight, centroids=tuple(row), shifts=tuple(own))
            for gene, level, sd, weight, row, own in columns
        ),
        axes=() if matrix is None or matrix.axes is None else tuple(map(tuple, matrix.axes.T.tolist())),
        **fields,
    )


def _halves(matrix: FeatureMatrix, k: int) -> tuple[Floats, Ints]:
    """Held-out samples' squared distances from the centroids of one half, and their subtypes in the other."""
    halves = [pair for pair in held_out_distances(matrix.gram, k, np.random.default_rng(0)) if pair[1].shape[1] == k]
    if not halves:
        return np.zeros((0, k)), np.zeros(0, np.intp)
    truth = [align_partition(own, distances.argmin(axis=1)) for own, distances in halves]
    return np.vstack([distances for _, distances in halves]), np.concatenate(truth)


def _calibration(squared: Floats, truth: Ints) -> tuple[float, float]:
    """The widening of the variance, and the lapse, under which the true subtypes are likeliest.

    The first allows for borders that move a little, and the second for a division that comes out otherwise.
    """
    own = np.array(
        [special.softmax(-squared / (2 * factor), axis=1)[np.arange(len(truth)), truth] for factor in _FACTORS]
    )
    fits = [np.log((1 - lapse) * own + lapse / squared.shape[1] + 1e-12).sum(axis=1) for lapse in _LAPSES]
    lapse, factor = np.unravel_index(np.argmax(fits), np.shape(fits))
    return float(_FACTORS[factor]), float(_LAPSES[lapse])
