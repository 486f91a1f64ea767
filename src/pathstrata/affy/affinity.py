"""A probe's tendency to bind anything, from its sequence (Naef and Magnasco 2003; Wu et al. 2004).

The affinity is a sum over positions of the effect of the base there. T has none. The effect of each other base is a
natural cubic spline in the position, with five coefficients.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pathstrata.affy.sequences import LENGTH, Bases
from pathstrata.arrays import Bools, Floats

# For A, C and G. Fitted by Wu and Irizarry, and published with their gcrma package: see CREDITS.md.
_COEFFICIENTS = (
    (-0.5500417072706343, -0.5857909094341356, -0.0887055654245565, -0.4777424217289246, 0.23205569777635582),
    (0.58002746137576, 0.6127442474728362, 0.10294308616606744, 0.573888076256041, -0.28334367371800506),
    (0.013509143751769778, -0.020308052456785873, -0.14747468997536192, 0.05436462905364485, -0.10124882144428746),
)
_TERMS = 5
_MIDDLE = LENGTH // 2


@dataclass(frozen=True, eq=False)
class Affinities:
    known: Bools  # the pairs that have a sequence
    pm: Floats  # for each of those
    mm: Floats

    @classmethod
    def of(cls, known: Bools, bases: Bases) -> Self:
        """A mismatch probe is its perfect match with the middle base complemented."""
        effects = np.vstack([np.array(_COEFFICIENTS) @ spline_basis().T, np.zeros(LENGTH)])
        pm = np.zeros(len(bases))
        for position in range(LENGTH):
            pm += effects[:, position][bases[:, position]]
        middle = bases[:, _MIDDLE]
        return cls(known, pm, pm - effects[middle, _MIDDLE] + effects[3 - middle, _MIDDLE])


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
