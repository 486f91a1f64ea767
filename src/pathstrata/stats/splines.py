"""Measurements as curves in a regression: restricted cubic splines, and steps where the outcome or a score jumps."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats
from pathstrata.stats.partial import covariate_basis

type Residuals = Callable[[Floats], Floats]  # samples x outputs, given orthogonal terms of mean 0 and SD 1

_EVENTS_PER_TERM = 10
_MOST_TERMS = 5  # of one spline
_MOST_STEPS = 3
_FEWEST_BESIDE_CUT = 4
_CLEAR_STEP = 2.5  # z
_CLEAR_JOINT_STEP = 3
_COARSE_CUTS = (0.1, 0.3, 0.5, 0.7, 0.9)
JOINT = " together with "  # in the name of a term of two covariates


def shape_term(name: str, number: int) -> str:
    """The name of a term that refines a covariate's effect, and means nothing by itself."""
    return f"{name} (shape {number})"


def shaped_covariate(term: object) -> str | None:
    """The reverse of `shape_term`; None for any other term."""
    return found[1] if (found := re.fullmatch(r"(.*) \(shape \d+\)", str(term), re.DOTALL)) else None


def covariate_of(term: object) -> str:
    """The column behind a term such as "stage: III vs I"."""
    return shaped_covariate(term) or re.sub(r": .* vs .*", "", str(term))


def covariate_columns(terms: pd.DataFrame) -> dict[str, list[int]]:
    """The positions of each covariate's main terms."""
    found: dict[str, list[int]] = {}
    for number, name in enumerate(terms.columns):
        if not shaped_covariate(name):
            found.setdefault(covariate_of(name), []).append(number)
    return found


def measured_columns(terms: pd.DataFrame) -> list[int]:
    """The positions of the measurements among some terms."""
    return [
        number
        for number, (name, values) in enumerate(zip(terms.columns, terms.to_numpy(float).T, strict=True))
        if not shaped_covariate(name) and len(np.unique(values[~np.isnan(values)])) > 2
    ]


def with_curves(
    terms: pd.DataFrame, events: int, residuals: Residuals | None = None, scores: Floats | None = None
) -> pd.DataFrame:
    """Samples x terms, with further ones that let each measurement act through a curve.

    They are orthogonal to the measurement, so its own coefficient is the curve's average slope. No spline follows a
    threshold, so steps are added where the `scores` to be tested, or the outcome's `residuals`, still jump: what is
    left of a covariate misleads only if it is left in both. The scores may also jump where two covariates
    meet, as in old patients at a late stage. Steps need complete terms.
    """
    curved = _with_shapes(terms, events, residuals, scores)
    if scores is None:
        return curved
    values = curved.to_numpy(float)
    for place, (pair, step) in enumerate(_joint_steps(values, covariate_columns(terms), scores), 1):
        basis = _basis(curved.to_numpy(float))
        left = step - basis @ (basis.T @ step)  # so that the others' coefficients stay their average effects
        curved = curved.assign(**{shape_term(JOINT.join(pair), place): left / left.std()})
    return curved


def _with_shapes(terms: pd.DataFrame, events: int, residuals: Residuals | None, scores: Floats | None) -> pd.DataFrame:
    values, measured = terms.to_numpy(float), measured_columns(terms)
    if not measured:
        return terms
    spare = events / _EVENTS_PER_TERM - (terms.shape[1] - len(measured))
    size = int(np.clip(spare / len(measured), 2 if events < 3 * _EVENTS_PER_TERM else 3, _MOST_TERMS))
    shapes = {number: _spline(values[:, number], size) for number in measured}
    for left in filter(None, (None if scores is None else _least_squares(scores), residuals)):
        for number, step in _steps(np.column_stack([values, *shapes.values()]), measured, left):
            shapes[number] = np.column_stack([shapes[number], step])
    further = {
        shape_term(str(terms.columns[number]), place): shape
        for number, own in shapes.items()
        for place, shape in enumerate(_beside_the_line(own, values[:, number]).T, 1)
    }
    return pd.concat([terms, pd.DataFrame(further, terms.index)], axis=1)


def with_score_steps(
    terms: Floats, measured: Sequence[int], columns: Mapping[str, list[int]], scores: Floats
) -> Floats:
    """Only the steps of the scores, for terms that have their curves."""
    terms = np.column_stack([terms, *(step for _, step in _steps(terms, measured, _least_squares(scores)))])
    return np.column_stack([terms, *(step for _, step in _joint_steps(terms, columns, scores))])


def _joint_steps(terms: Floats, columns: Mapping[str, list[int]], scores: Floats) -> Iterator[tuple[list[str], Bools]]:
    """Each clear jump of the scores among the samples beyond a cut in both of two covariates, with their names."""
    if len(columns) < 2:
        return
    sides = [(name, x) for name, own in columns.items() for x in _orderings(terms[:, own], scores)]
    cuts = [(name, x, x > cut) for name, x in sides for cut in np.unique(np.quantile(x, _COARSE_CUTS, method="lower"))]
    names, beyond = np.array([name for name, *_ in cuts]), np.column_stack([step for *_, step in cuts]).astype(float)
    sizes = beyond.T @ beyond
    possible = (names[:, None] != names) & (sizes >= _FEWEST_BESIDE_CUT)

    def sums(values: Floats) -> Floats:
        return np.array([(beyond.T * column) @ beyond for column in values.T])

    for _ in range(_MOST_STEPS):
        basis = _basis(terms)
        left = scores - basis @ (basis.T @ scores)
        spread = sizes - np.sum(sums(basis) ** 2, axis=0)
        jumps = np.max(sums(left / np.maximum(left.std(axis=0), 1e-6)) ** 2, axis=0)
        squares = jumps / np.where(possible & (spread > 1e-6), spread, np.inf)
        if squares.max() < _CLEAR_JOINT_STEP**2:
            return
        first, second = (cuts[number] for number in divmod(int(squares.argmax()), len(cuts)))
        inside = second[2]
        for x in (first[1], second[1]):  # each cut is placed exactly, given the other
            masked = np.where(inside, x, x.min() - 1)
            z, cut = _best_step(masked, basis, left)
            step, inside = masked > cut, x > cut
        if z < _CLEAR_JOINT_STEP:
            return
        yield [first[0], second[0]], step
        terms = np.column_stack([terms, step])


def _orderings(terms: Floats, scores: Floats) -> list[Floats]:
    """One covariate's values, upwards and downwards. Categories are put in the order of their mean score."""
    x = terms[:, 0]
    if terms.shape[1] > 1:
        level = np.unique(terms @ np.sqrt(np.arange(terms.shape[1]) + np.pi), return_inverse=True)[1]
        x = (np.bincount(level, scores[:, 0]) / np.bincount(level))[level]
    return [x, -x]


def _steps(terms: Floats, measured: Sequence[int], residuals: Residuals) -> Iterator[tuple[int, Bools]]:
    """Each clear step, with the position of its measurement."""
    for _ in range(_MOST_STEPS if measured else 0):
        basis = _basis(terms)
        left = residuals(basis[:, 1:] * np.sqrt(len(basis)))
        z, cut, number = max((*_best_step(terms[:, n], basis, left), n) for n in measured)
        if z < _CLEAR_STEP:
            return
        yield number, (step := terms[:, number] > cut)
        terms = np.column_stack([terms, step])


def _least_squares(scores: Floats) -> Residuals:
    centred = scores - scores.mean(axis=0)
    return lambda basis: centred - basis @ (basis.T @ centred) / len(basis)


def _spline(x: Floats, size: int) -> Floats:
    """The `size` - 1 terms that make x a restricted cubic spline. Knots are at quantiles, which suits skewed values."""
    known = x[~np.isnan(x)]
    outer = 0.1 if size < 3 else 0.05
    places = np.linspace(outer, 1 - outer, size + 1)
    knots = np.unique(np.quantile(known, places, method="nearest"))
    if len(knots) < len(places):  # many ties, as of patients with no positive node
        common = knots[0] if np.mean(known == knots[0]) > np.mean(known == knots[-1]) else knots[-1]
        rest = np.quantile(known[known != common], np.linspace(outer, 1 - outer, size), method="nearest")
        knots = np.union1d([common], rest)
    if len(knots) < 3:
        knots = np.unique(np.quantile(np.unique(known), places, method="nearest"))
    cubes = np.maximum((x[:, None] - knots) / np.ptp(knots), 0) ** 3
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return np.asarray(cubes[:, :-2] - cubes[:, -2:-1] * share + cubes[:, -1:] * (share - 1))


def _best_step(x: Floats, basis: Floats, residuals: Floats) -> tuple[float, float]:
    """The largest |z| of a step in x beside the basis, and its cut."""
    order = np.argsort(x, kind="stable")
    below = np.flatnonzero(np.diff(x[order]) > 0) + 1
    below = below[(below >= _FEWEST_BESIDE_CUT) & (below <= len(x) - _FEWEST_BESIDE_CUT)]
    if not len(below):
        return 0, 0
    left = below - np.sum(np.cumsum(basis[order], axis=0)[below - 1] ** 2, axis=1)
    variance = np.where(left > 1e-6, left, np.inf)[:, None] * np.maximum(np.mean(residuals**2, axis=0), 1e-12)
    z = np.max(np.abs(np.cumsum(residuals[order], axis=0)[below - 1]) / np.sqrt(variance), axis=1)
    return float(z.max()), float(x[order[below[z.argmax()] - 1]])


def _basis(values: Floats) -> Floats:
    """Orthonormal: the constant, then what spans the columns."""
    return np.column_stack([np.full(len(values), len(values) ** -0.5), covariate_basis(values)])


def _beside_the_line(shapes: Floats, x: Floats) -> Floats:
    """Columns of unit SD that span the same curves beside x, orthogonal to it and to each other."""
    known = ~np.isnan(x)
    line = _basis(x[known, None])
    axes = _basis(shapes[known] - line @ (line.T @ shapes[known]))[:, 1:]
    result = np.full((len(x), axes.shape[1]), np.nan)
    result[known] = axes * np.sqrt(known.sum())
    return result
