"""Cohorts with different mixes of subtypes, laid over each other.

Centring a cohort on its mean also takes out its mix, which puts the same subtype in a different place in each.
"""

import numpy as np

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.geometry import principal_components
from pathstrata.subtypes.space import at_most

_AXES = 3
_MOST_POINTS = 200
_STARTS = 40
_FEWEST_SAMPLES = 15
_LEAST_GAIN = 1.2  # one cloud laid over another gains a little from any search


def align_cohorts(values: Floats, features: Floats, cohort_of: Ints, rng: np.random.Generator) -> Floats:
    """Shift each cohort of centred genes x samples values along the main axes of `features`, to overlap the largest."""
    sizes, shifted = np.bincount(cohort_of), values.copy()
    points = principal_components(features, _AXES)[0]
    loadings = np.linalg.lstsq(points, values.T)[0]
    chosen = [at_most(_MOST_POINTS, np.flatnonzero(cohort_of == cohort), rng) for cohort in range(len(sizes))]
    for cohort in np.flatnonzero(sizes >= _FEWEST_SAMPLES):
        if cohort != sizes.argmax():
            shift = _best_shift(points[chosen[cohort]], points[chosen[sizes.argmax()]], rng)
            shifted[:, cohort_of == cohort] += (shift @ loadings)[:, None]
    return shifted


def _best_shift(moving: Floats, fixed: Floats, rng: np.random.Generator) -> Floats:
    """The shift that most overlaps two kernel densities, or none if that gains little.

    Points weigh less the denser they lie, so that a small group still has a say in where it goes.
    """
    within = [np.sum((points[:, None] - points) ** 2, axis=2) for points in (moving, fixed)]
    width = 0.7 * np.median(np.concatenate([np.sort(d)[:, max(3, len(d) // 6)] for d in within]))
    none = np.zeros(moving.shape[1])
    if not width > 0:
        return none
    weights = np.outer(*(np.exp(-d / width).sum(axis=1) ** -0.75 for d in within)).ravel()
    steps = (fixed - moving[:, None]).reshape(-1, len(none))

    def overlap(shift: Floats) -> Floats:
        return np.asarray(weights * np.exp(-np.sum((steps - shift) ** 2, axis=1) / width))

    shifts = [none, *rng.choice(steps, _STARTS)]
    for _ in range(15):
        shifts = [np.average(steps, axis=0, weights=overlap(shift) + 1e-300) for shift in shifts]
    best = max(shifts, key=lambda shift: overlap(shift).sum())
    return best if overlap(best).sum() > _LEAST_GAIN * overlap(none).sum() else none
