"""Fewer marks for large cohorts, where more could not be seen."""

import numpy as np

from pathstrata.arrays import Bools, Floats


def visible(shares: Floats, steps: int = 1000) -> Bools:
    """Of a curve's points x coordinates, each from 0 to 1: the ends, and the points on both sides of a visible move."""
    moves = (np.diff(np.floor(np.nan_to_num(shares) * steps), axis=0) != 0).any(axis=1)
    return np.asarray(np.append(True, moves) | np.append(moves, True))[: len(shares)]
