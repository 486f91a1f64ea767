"""What GCRMA learns from all arrays together, gathered while they are read."""

from dataclasses import dataclass

import numpy as np

from pathstrata.affy.affinity import affinities, estimate_coefficients
from pathstrata.affy.gcrma import Gcrma, without_optical_noise
from pathstrata.affy.r_sampling import r_sample
from pathstrata.affy.sequences import Bases
from pathstrata.arrays import Bools, Floats

_VALUES_FOR_SLOPE = 25_000


@dataclass(frozen=True, eq=False)
class Probes:
    """What GCRMA needs beyond the layout. Without coefficients, they are estimated from the arrays."""

    known: Bools  # the pairs that have a sequence
    bases: Bases
    coefficients: Floats | None


class Survey:
    """The slope of log PM on affinity comes from the same random values as in R, so that the results are R's."""

    def __init__(self, probes: Probes, arrays: int) -> None:
        self._probes, self._count = probes, arrays
        total = len(probes.bases) * arrays
        self._arrays, self._rows = np.divmod(r_sample(total, min(total, _VALUES_FOR_SLOPE)), len(probes.bases))
        self._pairs = np.flatnonzero(probes.known)[self._rows]
        self._log_pm = np.empty(len(self._rows))
        self._log_mm_sum = np.zeros(len(probes.bases))

    def add(self, array: int, pm: Floats, mm: Floats) -> None:
        pm, mm = without_optical_noise(pm, mm)
        drawn = self._arrays == array
        self._log_pm[drawn] = np.log2(pm[self._pairs[drawn]])
        if self._probes.coefficients is None:
            self._log_mm_sum += np.log2(mm[self._probes.known])

    def result(self) -> tuple[Gcrma, Floats]:
        """The correction, and the affinity coefficients behind it."""
        coefficients = self._probes.coefficients
        if coefficients is None:
            coefficients = estimate_coefficients(self._probes.bases, self._log_mm_sum / self._count)
        pm_affinity, mm_affinity = affinities(self._probes.bases, coefficients)
        centred = pm_affinity[self._rows] - pm_affinity[self._rows].mean()
        slope = float(centred @ self._log_pm / (centred @ centred))
        return Gcrma(self._probes.known, pm_affinity, mm_affinity, slope), coefficients
