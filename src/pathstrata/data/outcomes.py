"""What a signature predicts: a survival endpoint, or membership of a class. Both offer the same operations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.stats.concordance import sorted_concordance
from pathstrata.stats.cox_screen import cox_scores
from pathstrata.stats.estimate import Estimate
from pathstrata.stats.roc import area_under_roc
from pathstrata.stats.survival_data import SurvivalData
from pathstrata.stats.welch import welch_scores


@dataclass(frozen=True, eq=False)
class Endpoint:
    """Time and event per sample, both NaN unless both are known. Time is in years if its unit is known."""

    name: str
    time: Floats
    event: Floats
    in_years: bool

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        time, event = np.concatenate([p.time for p in parts]), np.concatenate([p.event for p in parts])
        return cls(parts[0].name, time, event, all(part.in_years for part in parts))

    @property
    def unit(self) -> str:
        return "years" if self.in_years else "time units"

    @property
    def positive(self) -> Floats:
        """1 for an event, 0 for none, NaN where unknown."""
        return self.event

    @property
    def events(self) -> int:
        return int(np.nansum(self.event))

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

    def association(self, values: Floats, used: Bools) -> tuple[Floats, Floats]:
        """Per row, a score that is positive if high values are worse, and its variance, on the used samples."""
        return cox_scores(values, SurvivalData.sort(self.time, self.event, usable=used))

    def discrimination(self, score: Floats) -> Estimate:
        """Harrell's C."""
        return sorted_concordance(SurvivalData.sort(self.time, self.event, usable=~np.isnan(score)), score)


@dataclass(frozen=True, eq=False)
class Classes:
    """Per sample, its label, and 1 if that is the class of interest, 0 if not, NaN if it has none."""

    name: str
    labels: NDArray[Any]
    positive: Floats

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        labels, positive = (
            np.concatenate([p.labels for p in parts]),
            np.concatenate([p.positive for p in parts]),
        )
        return cls(parts[0].name, labels, positive)

    @property
    def events(self) -> int:
        """The size of the smaller side, which limits what can be learnt as events do for survival."""
        return int(min(np.sum(self.positive == 1), np.sum(self.positive == 0)))

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, labels=self.labels[rows], positive=self.positive[rows])

    def association(self, values: Floats, used: Bools) -> tuple[Floats, Floats]:
        """Per row, a score that is positive if the class has higher values, and its variance, on the used samples."""
        return welch_scores(values, np.where(used, self.positive, np.nan))

    def discrimination(self, score: Floats) -> Estimate:
        """The area under the ROC curve."""
        return area_under_roc(*(np.sort(score[(self.positive == side) & ~np.isnan(score)]) for side in (1, 0)))


Outcome: TypeAlias = Endpoint | Classes
