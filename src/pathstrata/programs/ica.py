"""Independent components of a cohort's genes, and how well each recurs between halves of its samples.

Genes are the observations, so a component is a few genes with large weights among many near 0 (Cantini et al. 2019).
"""

import warnings
from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.geometry import mean_centred, principal_axes, product, row_variance, unit_columns

MOST_GENES = 5000
MOST_SAMPLES = 1000
_PER_COMPONENT = 5  # samples, and twice as many genes
_STARTS, _SPLITS = 3, 3
_FEWER = (0.35, 0.5, 0.65, 0.8)
_GAUSSIAN = 1.0677  # the mean of log(2 cosh x) for a standard normal x
_LEAST_RECURRENCE = 0.2
_LEADING = 2  # genes, without which a program must still recur


@dataclass(frozen=True, eq=False)
class Scaled:
    """Genes x samples `values`, less their `levels` and over their `scales`. Those come from the samples `used`."""

    levels: Floats
    scales: Floats
    values: Floats
    used: Bools

    def sample(self, most: int, rng: np.random.Generator) -> Floats:
        return self.values[:, np.sort(rng.permutation(np.flatnonzero(self.used))[:most])]


def scaled_genes(values: Floats, columns: Ints, used: Ints) -> Scaled:
    """Of these complete columns. The root of the SD keeps a few very variable genes from deciding alone."""
    variance, levels = row_variance(values, used), values[:, used].mean(axis=1, dtype=np.float64)
    scales = np.where(variance > 0, variance, 1) ** 0.25
    scaled = values[:, columns].astype(np.float32, copy=False)
    scaled -= levels[:, None]
    scaled /= scales[:, None]
    return Scaled(levels, scales, scaled, np.isin(columns, used))


def variable_rows(variance: Floats) -> Ints:
    top = np.argsort(-variance, kind="stable")[:MOST_GENES]
    return np.sort(top[variance[top] > 0])


def independent_components(values: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Genes x components weights with mean 0 and SD 1, from scaled genes x samples. Their long tail is upwards.

    They are no more than the axes that stand out from noise. The best of several starts is kept. How a program splits
    depends on their number, so each is then averaged with its partners among fewer components.
    """
    count = min(most, values.shape[1] // _PER_COMPONENT, len(values) // (2 * _PER_COMPONENT))
    if not count or not (count := _axes_above_noise(centred := _centred(values), count)):
        return np.zeros((len(values), 0))
    axes = _whitened(centred, count)
    found = [_rotated(axes, rng.normal(size=(count, count))) for _ in range(_STARTS)]
    best = max(
        found, key=lambda weights: float(np.sum((np.logaddexp(weights, -weights).mean(axis=0) - _GAUSSIAN) ** 2))
    )
    total = best.copy()
    for fewer in sorted({round(share * count) for share in _FEWER} - {0, count}):
        coarse = _rotated(axes[:, :fewer], rng.normal(size=(fewer, fewer)))
        partner, r = best_matches(best, coarse)
        total += coarse[:, partner] * np.sign(r) * (partner >= 0)
    return np.asarray(total / total.std(axis=0) * np.where(np.sum(total**3, axis=0) < 0, -1, 1))


def recurrence_in_halves(values: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Per component, the median correlation between its best matches in two halves of the samples, each alone."""
    count, found = weights.shape[1], []
    for _ in range(_SPLITS):
        halves = []
        for half in np.array_split(rng.permutation(values.shape[1]), 2):
            axes = _whitened(_centred(values[:, half]), count)
            own = _rotated(axes, weights.T @ axes / len(axes))
            halves.append(own[:, np.abs(correlations(weights, own)).argmax(axis=1)])
        found.append(np.abs(correlations(*halves).diagonal()))
    return np.asarray(np.median(found, axis=0))


def correlations(first: Floats, second: Floats) -> Floats:
    """Between the columns of two genes x programs weights. A gene or two that vary a lot are no program."""

    def unit(weights: Floats) -> Floats:
        limit = np.sort(np.abs(weights), axis=0)[-1 - _LEADING]
        return unit_columns(mean_centred(np.clip(weights, -limit, limit).T).T)

    return np.asarray(unit(first).T @ unit(second), np.float64)


def least_recurrence(genes: int, components: int) -> float:
    """Two random sets of so many axes among few genes have directions in common by chance."""
    return max(_LEAST_RECURRENCE, float(np.tanh((np.sqrt(components) + 2) / np.sqrt(genes))))


def activities(values: Floats, weights: Floats) -> Floats:
    """Samples x programs: the slope of each sample's measured genes on a program's weights."""
    known = ~np.isnan(values)
    filled, count = np.where(known, values, 0), np.maximum(known.sum(axis=0), 1)[:, None]
    sums, squares = (product(known.T.astype(np.float32), each) for each in (weights, weights**2))
    covariance = product(filled.T, weights) - filled.sum(axis=0, dtype=np.float64)[:, None] * sums / count
    return np.asarray(covariance / np.maximum(squares - sums**2 / count, 1e-9))


def best_matches(weights: Floats, others: Floats) -> tuple[Ints, Floats]:
    """Per column of genes x programs weights: its partner among the others or -1, and r with its best match.

    Partners are each other's best match, and more alike than chance allows.
    """
    if not others.size or not weights.size:
        return np.full(weights.shape[1], -1), np.zeros(weights.shape[1])
    r = correlations(weights, others)
    best, own = np.abs(r).argmax(axis=1), np.arange(len(r))
    is_partner = (np.abs(r).argmax(axis=0)[best] == own) & (np.abs(r[own, best]) >= least_recurrence(*others.shape))
    return np.where(is_partner, best, -1), r[own, best]


def _centred(values: Floats) -> Floats:
    centred = mean_centred(values)
    return np.asarray(centred - centred.mean(axis=0))


def _axes_above_noise(centred: Floats, most: int) -> int:
    """Independent genes give no axis a larger share of their variance than this (Marchenko and Pastur 1967)."""
    genes, samples = centred.shape
    edge = (1 / np.sqrt(genes - 1) + 1 / np.sqrt(samples - 1)) ** 2
    return int(np.sum(principal_axes(unit_columns(centred.T).T, most)[1] > edge))


def _whitened(centred: Floats, count: int) -> Floats:
    return np.asarray(principal_axes(centred, count)[0] * np.sqrt(len(centred)))


def _rotated(axes: Floats, start: Floats) -> Floats:
    from sklearn.decomposition import fastica  # slow to import, and predictions do without
    from sklearn.exceptions import ConvergenceWarning

    if len(start) == 1 or not axes.any(axis=0).all():
        return np.asarray(axes @ unit_columns(start.T))
    with warnings.catch_warnings():
        # Components near the Gaussian never settle, and then do not recur.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return np.asarray(fastica(axes, whiten=False, w_init=start, max_iter=60, tol=1e-3)[2])
