"""Whether samples were measured like a cohort: one measure for the training data and for a reference.

Values are genes x samples. A distance of up to 1 is alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, empty_rows, known_quantile
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, model_values
from pathstrata.dataset.common_shift import CommonShift

FEWEST_LANDMARKS = 10
_MOST_LANDMARKS = 200
_BATCH_REACH, _SAMPLE_REACH = 1.15, 1.7  # times the distance of 95% of the cohort
_LONE_REACH = 0.25  # further, over the size of the batch
_TAILS = 1.35, 2.2
_BIOLOGY = 1.5  # how much farther a model's genes may lie, if the landmarks show that the platform is the same
_DRIFT = 0.25  # in SDs, beyond what sampling explains
_BATCH_ERRORS, _SAMPLE_ERRORS = 3, 4  # standard errors of the level
_SPREADS = np.log([1 / 3, 1.5])  # one kind of tissue may vary far less than a mix
_STRAY_REACH, _STRAY_LEVEL = 2.5, 7  # times the median within a reference
_BORROWED = 4  # degrees of freedom that a gene's variance takes from the typical gene's


@dataclass(frozen=True, eq=False)
class Range:
    """The `mean` and `sd` of some genes in a cohort of so many `samples`.

    In those SDs, `reach` is the root mean square deviation that 95% of its samples stay within, and `level_sd` the SD
    of their mean deviation. The genes of a signature have a `shift`.
    """

    mean: Floats
    sd: Floats
    samples: int
    reach: float
    level_sd: float
    shift: CommonShift | None = None

    @classmethod
    def of(cls, values: Floats, signs: Floats | None = None) -> Self:
        """Each sample is set against the others, since a new one will not have drawn the mean towards itself."""
        count = np.sum(~np.isnan(values), axis=1, keepdims=True)
        count = np.where(count > 2, count, np.nan)
        mean = np.nansum(values, axis=1, keepdims=True) / count
        apart = values - mean
        squares = np.nansum(apart**2, axis=1, keepdims=True)
        variance = squares / (count - 1)
        borrowed = _BORROWED * known_quantile(variance[variance > 1e-20])
        others = np.maximum(squares - apart**2 * count / (count - 1), 0)
        z = apart * count / (count - 1) / np.sqrt((others + borrowed) / (count - 2 + _BORROWED))
        sd, own = np.sqrt((squares + borrowed) / (count - 1 + _BORROWED)), distances(z)
        # A small cohort may by chance have no sample far out.
        reach = max(known_quantile(own, 0.95), known_quantile(own) * (1 + 1.5 / np.sqrt(values.shape[1])))
        shift = None if signs is None else CommonShift.of(apart / sd, sd[:, 0], signs)
        return cls(mean[:, 0], sd[:, 0], values.shape[1], reach, level_spread(z), shift)

    def z_scores(self, values: Floats) -> Floats:
        z = (values - self.mean[:, None]) / self.sd[:, None]
        return np.asarray(z[~empty_rows(z)])


@dataclass(frozen=True, eq=False)
class Likeness:
    """The distance of the `batch` as a whole, and of each of its `samples`."""

    batch: float
    samples: Floats

    @property
    def is_alike(self) -> Bools:
        return np.asarray((self.batch <= 1) & (self.samples <= 1))


def likeness(genes: Range, values: Floats, landmarks: Range | None, landmark_values: Floats) -> Likeness:
    """By a model's `genes`, which differ between patients, and by `landmarks`, which another mix does not move."""
    z = genes.z_scores(values)
    own = distances(z) / (genes.reach or np.nan)
    if landmarks and (found := landmark_likeness(landmarks, landmark_values)):
        own /= _BIOLOGY
        batch = float(np.fmax(known_quantile(own) / _BATCH_REACH, found.batch))
        return Likeness(batch, np.fmax(own / _SAMPLE_REACH, found.samples))
    batch, samples = known_quantile(own) / _BATCH_REACH, own / _SAMPLE_REACH
    if genes.shift:
        shifted = genes.shift.distances((values - genes.mean[:, None]) / genes.sd[:, None], genes.sd, genes.samples)
        batch, samples = max(batch, shifted[0]), np.maximum(samples, np.nan_to_num(shifted[1]))
    return Likeness(batch, samples)


def landmark_likeness(landmarks: Range, values: Floats) -> Likeness | None:
    """In distance, in level and, for the batch, gene by gene and in spread. None if too few are measured."""
    if len(z := landmarks.z_scores(values)) < FEWEST_LANDMARKS:
        return None
    count, own, level = z.shape[1], distances(z) / (landmarks.reach or np.nan), column_means(z)
    level_sd = max(landmarks.level_sd, 1 / np.sqrt(len(z))) * (1 + 2 / landmarks.samples)
    error = np.sqrt(1 / count + 1 / landmarks.samples)
    # A whole batch can sit off by less than any one sample shows.
    batch = [
        known_quantile(own) / (_BATCH_REACH + _LONE_REACH / count),
        known_quantile(np.abs(gene_means := column_means(z.T))) / (_DRIFT + 1.5 * error),
        abs(known_quantile(level)) / (_DRIFT + _BATCH_ERRORS * level_sd * error),
    ]
    if count >= FEWEST_TO_STANDARDISE:
        spread = known_quantile(distances((z - gene_means[:, None]).T))
        batch += [np.log(max(spread, 1e-9)) / (limit + np.sign(limit) * error) for limit in _SPREADS]
    # The farther the cohort's own samples stray, the longer is the tail beyond them.
    tail = np.clip(landmarks.reach**2, *_TAILS)
    samples = np.fmax(own / tail, np.abs(level) / (_DRIFT + _SAMPLE_ERRORS * level_sd))
    return Likeness(float(np.fmax.reduce(batch)), samples)


@dataclass(frozen=True, eq=False)
class ReferenceComparison:
    """Samples against a reference. `typical` are the reference's samples that are like the rest of it.

    `landmarks` are its values of the genes that it was compared on, other than the model's.
    """

    likeness: Likeness
    typical: Bools
    landmarks: Floats


def compare_with_reference(
    table: pd.DataFrame,
    reference: pd.DataFrame,
    genes: Sequence[str],
    landmarks: Sequence[str] = (),
    signs: Floats | None = None,
) -> ReferenceComparison:
    """For genes x samples tables. Without enough of the model's own `landmarks`, any other genes serve.

    `signs` has the direction in which patients are expected to differ in the `genes`.
    """
    steady, known_steady = _landmark_values(table, reference, genes, landmarks)
    step = max(1, len(genes) // _MOST_LANDMARKS)  # subtypes have thousands
    values, known = model_values(table, genes[::step]), model_values(reference, genes[::step])
    signs = None if signs is None else signs[::step]
    typical = _typical(known_steady) if len(known_steady) else _typical(known, signs)
    own, others = Range.of(known[:, typical], signs), Range.of(known_steady[:, typical]) if len(steady) else None
    if not typical.all():  # those that were only suspect count again
        typical |= likeness(own, known, others, known_steady).samples <= 1
    return ReferenceComparison(likeness(own, values, others, steady), typical, known_steady)


def distances(z: Floats) -> Floats:
    """Per sample, the root mean square of its deviations."""
    return np.sqrt(column_means(z**2))


def level_spread(z: Floats) -> float:
    """The SD over samples of their mean deviation."""
    return float(np.nan_to_num(distances(column_means(z)[:, None])[0]))


def column_means(values: Floats) -> Floats:
    count = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count > 0, count, np.nan))


def _landmark_values(
    table: pd.DataFrame, reference: pd.DataFrame, genes: Sequence[str], stored: Sequence[str]
) -> tuple[Floats, Floats]:
    """In both tables. None is chosen for its mean or SD in the reference, from which new samples would regress."""
    for names in (stored, None):
        if names is None:
            own = locate_genes(genes, reference.index)
            shared = reference.index.delete(own[own >= 0]).intersection(table.index, sort=False)
            names = shared[:: max(1, len(shared) // _MOST_LANDMARKS)].tolist()
        values, known = model_values(table, names), model_values(reference, names)
        # A gene that is often missing or at its floor has no SD to go by.
        above_floor = np.sum(known > np.fmin.reduce(known, axis=1)[:, None], axis=1)
        usable = ~empty_rows(values) & (above_floor >= 0.8 * (known.shape[1] - 1))
        if usable.sum() >= FEWEST_LANDMARKS:
            return values[usable], known[usable]
    return values[:0], known[:0]


def _typical(values: Floats, signs: Floats | None = None) -> Bools:
    """By medians, which the strays cannot widen."""
    apart = values[~empty_rows(values)]
    if len(apart) < FEWEST_LANDMARKS:
        return np.ones(values.shape[1], bool)
    median = np.nanmedian if np.isnan(apart).any() else np.median
    apart = apart - median(apart, axis=1, keepdims=True)
    spread = median(np.abs(apart), axis=1, keepdims=True)
    z = apart / np.maximum(spread + np.median(spread), 1e-12)
    if signs is not None:
        signs = signs[~empty_rows(values), None]
        z = z - signs * column_means(signs * z)
    own, level = distances(z), column_means(z)
    usual, level = known_quantile(own), np.abs(level - known_quantile(level))
    return np.asarray(~((own > _STRAY_REACH * usual) | (level > max(_STRAY_LEVEL * known_quantile(level), usual))))
