"""From a score to a group and an absolute risk.

The score is first made relative to its platform: in SDs from the mean or, for a class, in SDs within the classes
from the point midway between them, which does not move with the mix of classes.
"""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.data.stored import Record
from pathstrata.signatures.class_mix import ClassMix


class Calibration(Record):
    """`slope` is the log hazard ratio, or log odds ratio, per SD, as found in samples held out of the selection.

    Above `cut_off` a sample is in the high group. A class has a `mix` and an `intercept`. Survival has
    `times`, which include the `horizon` that risk is quoted at.
    """

    slope: float
    cut_off: float
    mix: ClassMix | None = None
    intercept: float | None = None
    horizon: float | None = None
    in_years: bool = False
    median_time: float | None = None
    times: tuple[float, ...] = ()

    def relative(self, scores: Floats, reference: Floats) -> Floats:
        """Scores made relative by those of a reference cohort on their platform."""
        known = reference[~np.isnan(reference)]
        if len(known) < 2 or not (sd := known.std(ddof=1)):
            return np.full(len(scores), np.nan)
        centre, spread = self.mix.placed((known - known.mean()) / sd) if self.mix else (0, 1)
        return np.asarray(centre + spread * (scores - known.mean()) / sd)

    def risk(self, relative: Floats, baseline: float) -> Floats:
        """The chance of the class, or of the event by the time at which survival at a score of 0 is `baseline`."""
        if self.intercept is not None:
            return np.asarray(special.expit(self.intercept + self.slope * relative))
        return np.where(np.isnan(relative), np.nan, 1 - baseline ** np.exp(self.slope * relative))


def time_span(time: float, in_years: bool) -> str:
    return f"{time:g} {'year' if in_years else 'time unit'}{'' if time == 1 else 's'}"
