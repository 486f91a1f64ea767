"""What GCRMA learns from all arrays together, gathered while they are read."""

import numpy as np

from pathstrata.affy.affinity import Affinities
from pathstrata.affy.gcrma import without_optical_noise
from pathstrata.affy.r_sampling import r_sample
from pathstrata.arrays import Floats

_VALUES = 25_000


class SlopeSurvey:
    """The slope of log2 PM on affinity. It comes from the same random values as in R, so that the results are R's."""

    def __init__(self, affinities: Affinities, arrays: int) -> None:
        total = len(affinities.pm) * arrays
        self._arrays, rows = np.divmod(r_sample(total, min(total, _VALUES)), len(affinities.pm))
        self._pairs = np.flatnonzero(affinities.known)[rows]
        self._centred = affinities.pm[rows] - affinities.pm[rows].mean()
        self._log_pm = np.empty(len(rows))

    def add(self, array: int, pm: Floats, mm: Floats) -> None:
        drawn = self._arrays == array
        self._log_pm[drawn] = np.log2(without_optical_noise(pm, mm)[0][self._pairs[drawn]])

    def slope(self) -> float:
        return float(self._centred @ self._log_pm / (self._centred @ self._centred))
