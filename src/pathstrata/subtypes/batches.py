"""Finding the records of handling that shape the main axes of expression, and aligning their batches and the cohorts.

Centring a batch on its mean also takes out its mix of subtypes, which puts the same subtype in a different place in
each. So the batches are then shifted to lie over each other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cells import as_labels
from pathstrata.dataset.batches import Batches, divide
from pathstrata.dataset.columns import handling, is_named_as_biology
from pathstrata.parallel import map_blocks
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.geometry import product
from pathstrata.stats.separation import WHOLLY_APART, share_astray
from pathstrata.subtypes.feature_matrix import FeatureMatrix, at_most, feature_matrix, main_axes

_AXES = 7
# Finding a batch column
LEAST_SHARE = 0.4
_LEAST_OF_TREATMENT = 0.8  # doctors treat by biology too, but with exceptions, which two series of samples lack
AS_GOOD, _BETTER = 0.9, 1.05  # of that share, which biology must explain to leave the cause in doubt, or any column
_MOSTLY_FILLED = 0.8
_SMALLEST_BATCH = 5
_SHUFFLES = 199
# Aligning batches
_AXES_SEARCHED = 3
_MOST_POINTS = 200
_STARTS = 40
_STEPS = 15
_FEWEST_TO_SEARCH = 15
_LEAST_GAIN = 1.2  # one cloud laid over another gains a little from any search
_VALLEY_P = 0.15  # lenient: the null is a flat density, and that of one mode falls steeply


def batch_codes(column: "pd.Series[Any]", cohort_of: Ints) -> Ints:
    """A batch per cohort and value. Samples without a value, or with a rare one, are one further batch of their cohort.

    If those are too few to centre on, they join its largest.
    """
    values = pd.Series(pd.factorize(as_labels(column), sort=True)[0])
    values = values.where(values.groupby([cohort_of, values]).transform("size") >= _SMALLEST_BATCH, -1)
    usual = values.groupby(cohort_of).transform(lambda own: own.mode().max())
    values = values.where(values.groupby([cohort_of, values]).transform("size") >= _SMALLEST_BATCH, usual)
    return np.asarray(values.groupby([cohort_of, values]).ngroup(), np.intp)


def align_recorded_batches(
    values: Floats,
    clinical: pd.DataFrame,
    spared: set[str],
    cohort_of: Ints,
    matrix: FeatureMatrix,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> tuple[FeatureMatrix, dict[str, "pd.Series[Any]"]]:
    """Align genes x samples `values` in place, record by record. Gives their matrix, and each column's batches."""
    # Its own generator, so that columns which are not batches have no say in the result.
    batches, own_rng = {}, np.random.default_rng([parameters.seed, 0, 2])

    def axes() -> Floats:
        return main_axes(matrix, min(_AXES, max(len(matrix.fitted) // 10, 1)), own_rng)[1]

    while found := find_batch(clinical, spared, cohort_of, axes, matrix.fitted, own_rng):
        batches[found.column], clinical = found.labels, clinical.drop(columns=found.column)
        matrix = align_batches(values, batch_codes(found.labels, cohort_of), matrix.repeats, parameters, rng)
    return matrix, batches


def find_batch(
    clinical: pd.DataFrame,
    spared: set[str],
    cohort_of: Ints,
    axes: Callable[[], Floats],
    used: Ints,
    rng: np.random.Generator,
) -> Batches | None:
    """The record of handling that explains most of a direction among samples x `axes`, if it explains much.

    It is never one of the `spared` columns. If a column that may be biology, such as histology, explains that direction
    as well, the data cannot tell which is the cause, and there is none.
    """
    roles = {name: None if name in spared else handling(column) for name, column in clinical.items()}
    if not any(roles.values()):
        return None
    points = axes()
    fitted = points[used]

    def codes(labels: Any) -> Ints:
        return batch_codes(pd.Series(labels), cohort_of)[used]

    def effect_of(batches: Batches) -> _Effect | None:
        rows = batches.on_record[used]
        own = codes(batches.tested)[rows]
        if len(np.unique(own)) <= len(np.unique(cohort_of[used][rows])) or not fitted.any():
            return None
        centred = fitted[:, fitted.any(axis=0)] - fitted[rows][:, fitted.any(axis=0)].mean(axis=0)
        frame = np.linalg.qr(centred[rows])[0]
        return _effect(frame, own, rng) if len(frame) > 2 * frame.shape[1] else None

    divisions = (batches for name in filter(roles.get, roles) for batches in divide(clinical[name], lambda: points))
    effects = [(effect, batches) for batches in divisions if (effect := effect_of(batches))]
    for effect, batches in sorted(effects, key=lambda item: (-item[0].share, item[1].column)):
        is_treatment, rows = roles[batches.column] == "treatment", batches.on_record[used]
        if effect.share < (_LEAST_OF_TREATMENT if is_treatment else LEAST_SHARE) or effect.p_value > 0.01:
            continue
        if is_treatment and share_astray(effect.position[:, 0], codes(batches.tested)[rows]) > WHOLLY_APART:
            continue
        # A column that is filled in for one batch only, or is another name for it, must not stand in the way.
        rivals = (name for name, role in roles.items() if not role and clinical[name].notna().mean() >= _MOSTLY_FILLED)
        if not any(
            _effect(effect.position, codes(clinical[name])[rows], rng).share
            >= effect.share * (AS_GOOD if is_treatment or name in spared or is_named_as_biology(name) else _BETTER)
            for name in rivals
        ):
            return batches
    return None


@dataclass(frozen=True, eq=False)
class _Effect:
    """The samples' `position` along the direction that batches explain best, and that `share` net of chance."""

    position: Floats
    share: float
    p_value: float


def _effect(frame: Floats, codes: Ints, rng: np.random.Generator) -> _Effect:
    """The first squared canonical correlation of the batches with centred, orthonormal samples x axes."""
    roots = np.sqrt(np.maximum(np.bincount(codes), 1))

    def between(batches: Ints) -> Floats:
        sums = np.array([np.bincount(batches, axis) for axis in frame.T]) / roots
        return np.asarray(sums @ sums.T)

    shares, directions = np.linalg.eigh(between(codes))
    chance = np.linalg.eigvalsh([between(rng.permutation(codes)) for _ in range(_SHUFFLES)])[:, -1]
    net = (shares[-1] - chance.mean()) / max(1 - chance.mean(), 1e-9)
    return _Effect(frame @ directions[:, -1:], float(net), resampling_p(shares[-1], chance))


def align_batches(
    values: Floats, batch_of: Ints, repeats: Bools, parameters: SubtypeParameters, rng: np.random.Generator
) -> FeatureMatrix:
    """Centre the batches of genes x samples `values` and lay them over the largest, in place. Gives their matrix."""
    differences = _to_common_scale(values, batch_of)
    matrix = feature_matrix(values, parameters, repeats)
    if not batch_of.any():
        return matrix
    loadings, points = main_axes(matrix, _AXES, rng)
    as_measured = (differences * matrix.weights[:, None])[matrix.features].T @ loadings
    sizes = np.bincount(batch_of)
    fixed, shifts = points[batch_of == sizes.argmax()], np.zeros_like(as_measured)

    def some(own: Floats) -> Floats:
        return own[at_most(_MOST_POINTS, np.arange(len(own)), rng), :_AXES_SEARCHED]

    for batch in np.delete(np.arange(len(sizes)), sizes.argmax()):
        moving = points[batch_of == batch]
        shifts[batch] = _shift_between_groups(moving, fixed, as_measured[batch])
        if not shifts[batch].any() and len(moving) >= _FEWEST_TO_SEARCH:
            shifts[batch, :_AXES_SEARCHED] = _shift_to_overlap(some(moving), some(fixed), rng)
    if not shifts.any():
        return matrix
    # Every gene moves by its regression on the axes, whether it is a feature or not.
    moves = (product(values, np.linalg.pinv(points * matrix.core[:, None]).T) @ shifts.T).astype(values.dtype)

    def move(rows: slice) -> None:
        values[rows] += moves[rows][:, batch_of]

    map_blocks(move, *values.shape)
    return feature_matrix(values, parameters, repeats)


def _to_common_scale(values: Floats, batch_of: Ints) -> Floats:
    """Centre each batch's genes on their means, and make its overall spread that of the largest batch, in place.

    The median of a gene with two modes jumps between them with the mix of subtypes, which would split batches.
    Gives the genes x batches differences in level from the largest that were taken out, less any common to all genes.
    """
    members = [np.flatnonzero(batch_of == batch) for batch in range(batch_of.max() + 1)]
    largest = int(np.bincount(batch_of).argmax())

    def moments(rows: slice) -> Floats:
        parts = (values[rows].take(own, axis=1).astype(np.float64) for own in members)
        return np.array([(part.mean(axis=1), part.std(axis=1)) for part in parts]).T

    means, sds = np.concatenate(map_blocks(moments, *values.shape)).swapaxes(0, 1)
    spreads = np.median(sds, axis=0)
    scales = np.divide(spreads[largest], spreads, out=np.ones(len(members)), where=spreads * spreads[largest] > 0)

    def rescale(rows: slice) -> None:
        values[rows] = (values[rows] - means[rows][:, batch_of]) * scales[batch_of]

    map_blocks(rescale, *values.shape)
    # Levels are compared net of any straight-line relation, which another scale or offset would give.
    design = np.column_stack([np.ones(len(means)), means[:, largest]])
    differences = means * scales - means[:, [largest]]
    return np.asarray(differences - design @ np.linalg.lstsq(design, differences)[0])


def _shift_between_groups(moving: Floats, fixed: Floats, as_measured: Floats) -> Floats:
    """The shift that matches two distinct groups, if they account for the batches' measured difference; else none.

    A technical difference also makes two groups along its line. But then each batch has one mode, and so has no more
    samples at the farther group than halfway there.
    """
    # Fisher's direction, which gives little weight to long axes that are beside the point.
    none, line = np.zeros_like(as_measured), np.linalg.pinv(moving.T @ moving + fixed.T @ fixed) @ as_measured
    positions = [(moving + as_measured) @ line, fixed @ line]
    pooled, low, high = np.concatenate(positions), 0.0, float(as_measured @ line)
    for _ in range(_STEPS):
        above = pooled > (low + high) / 2
        if above.all() or not above.any():
            return none
        low, high = float(np.median(pooled[~above])), float(np.median(pooled[above]))
    near = (np.abs(own[:, None] - np.linspace(low, high, 3)) < (high - low) / 6 for own in positions)
    counts = np.array([own.sum(axis=0) for own in near])
    halfway, farther = counts[:, 1].sum(), counts[:, ::2].min(axis=1).sum()
    if special.bdtr(halfway, halfway + farther, 0.5) > _VALLEY_P:
        return none
    sides = [(moving[side[: len(moving)]], fixed[side[len(moving) :]]) for side in (above, ~above)]
    shared = [(own, other) for own, other in sides if len(own) and len(other)]
    gaps = [other.mean(axis=0) - own.mean(axis=0) for own, other in shared]
    return np.average(gaps, axis=0, weights=[1 / (1 / len(own) + 1 / len(other)) for own, other in shared])


def _shift_to_overlap(moving: Floats, fixed: Floats, rng: np.random.Generator) -> Floats:
    """The shift that makes two kernel densities overlap, or none if no shift clearly helps.

    Points weigh less the denser they lie, so that a small group still has a say in where it goes.
    """
    within = [np.sum((points[:, None] - points) ** 2, axis=2) for points in (moving, fixed)]
    width = 0.7 * np.median(np.concatenate([np.sort(d)[:, max(3, len(d) // 6)] for d in within]))
    none = np.zeros(moving.shape[1])
    if not width > 0:
        return none
    weights = np.outer(*(np.exp(-d / width).sum(axis=1) ** -0.75 for d in within)).ravel()
    steps = (fixed - moving[:, None]).reshape(-1, len(none))
    terms = np.vstack([steps.T, np.ones(len(steps)), np.sum(steps**2, axis=1)]).astype(np.float32)
    sums = (terms[:-1] * weights).T.astype(np.float32)

    def climb(shifts: Floats) -> tuple[Floats, Floats]:
        """A step of mean shift from each of some shifts, and the overlap before that step."""
        factors = np.column_stack([2 * shifts, -np.sum(shifts**2, axis=1), -np.ones(len(shifts))]) / width
        kernel = factors.astype(np.float32) @ terms
        totals = np.exp(np.maximum(kernel, -50, out=kernel), out=kernel) @ sums
        return totals[:, :-1] / totals[:, -1:], totals[:, -1]

    shifts = np.array([none, *rng.choice(steps, _STARTS)])
    unshifted = climb(shifts[:1])[1][0]
    for _ in range(_STEPS):
        shifts, overlaps = climb(shifts)
    return np.asarray(shifts[overlaps.argmax()]) if overlaps.max() > _LEAST_GAIN * unshifted else none
