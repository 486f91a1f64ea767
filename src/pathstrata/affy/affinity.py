"""A probe's tendency to bind anything, from its sequence (Naef and Magnasco 2003; Wu et al. 2004).

The affinity is a sum over positions of the effect of the base there. T has none. The effect of each other base is a
natural cubic spline in the position, with five coefficients.
"""

from pathlib import Path

import numpy as np

from pathstrata.affy.r_data import is_r_data, read_r_objects
from pathstrata.affy.raw import parsing
from pathstrata.affy.sequences import LENGTH, Bases
from pathstrata.arrays import Floats
from pathstrata.io.tables import read_table

_TERMS = 5
_MIDDLE = LENGTH // 2


def read_coefficients(path: Path) -> Floats:
    """Bases (A, C, G) x terms, from R's gcrma package, or from a table with `base`, `basis` and `coefficient`."""
    with parsing(path, "the gcrma package or a table of its affinity coefficients"):
        if is_r_data(path):
            values = np.asarray(read_r_objects(path)["affinity.spline.coefs"], float)
        else:
            table = read_table(path).rename(columns=str.lower).sort_values(["base", "basis"])
            if list(table["base"].str.upper()) != sorted("ACG" * _TERMS) or table.duplicated(["base", "basis"]).any():
                raise ValueError(f"it must have {_TERMS} rows for each of A, C and G")
            values = table["coefficient"].to_numpy(float)
        if values.size != 3 * _TERMS or not np.isfinite(values).all():
            raise ValueError(f"it must hold {3 * _TERMS} numbers")
        return values.reshape(3, _TERMS)


def estimate_coefficients(bases: Bases, log_mm: Floats) -> Floats:
    """The least-squares fit to the log2 intensities of the mismatch probes, which bind little but background."""
    mismatch, basis = _mismatch(bases), spline_basis()
    design = np.hstack([(mismatch == base) @ basis for base in range(3)])
    design -= design.mean(axis=0)
    return np.asarray(np.linalg.lstsq(design.T @ design, design.T @ log_mm)[0]).reshape(3, _TERMS)


def affinities(bases: Bases, coefficients: Floats) -> tuple[Floats, Floats]:
    """Those of the perfect-match and of the mismatch probes."""
    effects = np.vstack([coefficients @ spline_basis().T, np.zeros(LENGTH)])
    pm = np.zeros(len(bases))
    for position in range(LENGTH):
        pm += effects[:, position][bases[:, position]]
    middle = bases[:, _MIDDLE]
    return pm, pm - effects[middle, _MIDDLE] + effects[3 - middle, _MIDDLE]


def spline_basis() -> Floats:
    """Positions x terms, equal to R's `ns(1:25, df = 5)`, which the published coefficients refer to.

    That is the cubic B-splines but the first, projected by a QR decomposition onto those with straight ends.
    """
    positions = np.arange(1.0, LENGTH + 1)
    knots = np.pad(np.linspace(1, LENGTH, _TERMS + 1), 3, mode="edge")
    spans = np.minimum(np.searchsorted(knots, positions, side="right") - 1, _TERMS + 2)
    values = curvature = np.eye(len(knots) - 1)[spans]
    for degree in (1, 2, 3):
        width = knots[degree:] - knots[:-degree]
        inverse = np.divide(1, width, out=np.zeros(len(width)), where=width > 0)
        rising = (positions[:, None] - knots[:-degree]) * inverse * values
        values = rising[:, :-1] + ((width > 0) * values - rising)[:, 1:]
        curvature = values if degree == 1 else -degree * np.diff(curvature * inverse)
    # Adding 0 turns -0 into 0, whose sign would otherwise flip a reflection.
    straight = np.linalg.qr(curvature[[0, -1], 1:].T + 0.0, mode="complete").Q[:, 2:]
    return np.asarray(values[:, 1:] @ straight)


def _mismatch(bases: Bases) -> Bases:
    changed = bases.copy()
    changed[:, _MIDDLE] = 3 - bases[:, _MIDDLE]
    return changed
