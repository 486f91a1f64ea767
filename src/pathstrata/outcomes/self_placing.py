"""The calibration of a kind that has no one cut-off, and so says itself what a reference cohort can tell."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.outcomes.calibration import Calibration, Calls

_FEWEST_SAMPLES, _FEWEST_GENES = 3, 20
_CENTRED = 0.25  # standard errors; a random draw from a centred cohort gives 0.67

# For each sample, the rows of the reference that are that sample.
type SameSamples = Sequence[Sequence[int]]


class SelfPlacing(Calibration):
    READS_LABELS: ClassVar[bool] = True

    cut_off: float = 0

    @abstractmethod
    def by_reference(self, scores: Floats, reference: Floats, labels: Floats, same: SameSamples) -> Calls:
        """From the scores of samples and of a reference on their platform. `labels` has its outcomes, or NaN."""


def are_centred(values: Floats) -> bool:
    """Whether each gene's mean or median is nearer 0 than chance allows, as in z-scores. Values are genes x samples.

    Such data look alike whatever their patients, so that one class alone would be dealt out among all.
    """
    table = pd.DataFrame(values)
    table = table[(table.count(axis=1) >= _FEWEST_SAMPLES) & (table.std(axis=1) > 0)]
    off = (float((own.abs() / table.sem(axis=1)).median()) for own in (table.mean(axis=1), table.median(axis=1)))
    return len(table) >= _FEWEST_GENES and min(off) < _CENTRED


def by_others_labels(without: Callable[[Sequence[int], Floats], Calls], scores: Floats, same: SameSamples) -> Calls:
    """`without` calls some scores by all but some rows of the reference, so that no sample's own label counts."""
    found = without((), scores)
    group, risk, reason = found.group.copy(), found.risk.copy(), found.reason.astype(object)
    for sample in np.flatnonzero(list(map(len, same))).tolist():
        own = without(same[sample], scores[[sample]])
        group[sample], risk[sample], reason[sample] = own.group[0], own.risk[0], own.reason[0]
    return replace(found, group=group, risk=risk, reason=reason.astype(str), by_labels=True)
