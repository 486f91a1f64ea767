"""What a signature predicts: a survival endpoint, or membership of a class. Both offer the same operations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Bools, Floats, Ints, Values
from pathstrata.stats.concordance import concordances, sorted_concordance
from pathstrata.stats.cox import plain_fit
from pathstrata.stats.cox_screen import cox_scores
from pathstrata.stats.estimate import Estimate
from pathstrata.stats.horizon import Status
from pathstrata.stats.kaplan_meier import kaplan_meier
from pathstrata.stats.logistic import fit_logistic
from pathstrata.stats.survival_data import SurvivalData
from pathstrata.stats.welch import welch_scores


class _Ranked(ABC):
    """An outcome that puts pairs of samples in order."""

    @abstractmethod
    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData: ...

    def discrimination(self, score: Floats, strata: Ints | None = None) -> Estimate:
        """Harrell's C, or for a class the AUC, over the pairs within each stratum."""
        return sorted_concordance(self.ordering(strata, ~np.isnan(score)), score)

    def discriminations(self, scores: Floats, strata: Ints | None = None) -> Floats:
        """The same for each row of a complete scores x samples matrix."""
        return concordances(self.ordering(strata), scores)


@dataclass(frozen=True, eq=False)
class Endpoint(_Ranked):
    """Time and event per sample, both NaN unless both are known. Time is in years if its unit is known."""

    name: str
    time: Floats
    event: Floats
    in_years: bool

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        time, event = np.concatenate([p.time for p in parts]), np.concatenate([p.event for p in parts])
        return cls(parts[0].name, time, event, all(part.in_years for part in parts))

    @classmethod
    def unknown(cls, name: str, samples: int) -> Self:
        return cls(name, np.full(samples, np.nan), np.full(samples, np.nan), in_years=True)

    @property
    def unit(self) -> str:
        return "years" if self.in_years else "time units"

    @property
    def positive(self) -> Floats:
        """1 for an event, 0 for none, NaN where unknown."""
        return self.event

    @property
    def events(self) -> int:
        return int(np.sum(self.event == 1))

    @property
    def median_follow_up(self) -> float:
        """By the reverse Kaplan-Meier curve (Schemper and Smith 1996). NaN if it is not reached."""
        curve = kaplan_meier(self.time, 1 - self.event)
        return float(curve.loc[curve["survival"] <= 0.5 + 1e-12, "time"].min())

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData:
        return SurvivalData.sort(self.time, self.event, strata, usable)

    def associations(self, values: Values, used: Bools, arrangements: Ints) -> tuple[Floats, Floats]:
        """Arrangements x rows: the Cox score statistic, positive if high values are worse, and its variance.

        An arrangement gives each column a sample's outcome. All give the used columns the same samples.
        """
        samples = arrangements[:, used]
        data = self.take(np.sort(samples[0])).ordering()
        return cox_scores(values, data, np.flatnonzero(used), np.argsort(samples, axis=1).take(data.order, axis=1))

    def residuals(self, covariates: Floats) -> Floats:
        """Events less those that a Cox model of the samples x covariates matrix expects; 0 where unknown."""
        data, residuals = self.ordering(), np.zeros(len(self.time))
        if data.event.any():
            residuals[data.order] = plain_fit(covariates[data.order], data)[1].martingale_residuals()
        return residuals

    def coefficients(self, x: Floats, strata: Ints | None = None) -> Floats:
        """Those of a Cox model of a complete samples x covariates matrix."""
        data = self.ordering(strata)
        return plain_fit(x[data.order], data)[0] if data.event.any() else np.zeros(x.shape[1])

    def status(self, horizon: float) -> Status | None:
        """For samples that all have the endpoint."""
        return Status.at(self.time, self.event, horizon)


@dataclass(frozen=True, eq=False)
class Classes(_Ranked):
    """Per sample, its label, and 1 if that is the class of interest, 0 if not, NaN if it has none."""

    name: str
    labels: NDArray[Any]
    positive: Floats

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        labels, positive = np.concatenate([p.labels for p in parts]), np.concatenate([p.positive for p in parts])
        return cls(parts[0].name, labels, positive)

    @property
    def events(self) -> int:
        """The size of the smaller side, which limits what can be learnt as events do for survival."""
        return int(min(np.sum(self.positive == 1), np.sum(self.positive == 0)))

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, labels=self.labels[rows], positive=self.positive[rows])

    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData:
        # As events at one early time, each member is compared with each non-member and with nobody else.
        return SurvivalData.sort(1 - self.positive, self.positive, strata, usable)

    def associations(self, values: Values, used: Bools, arrangements: Ints) -> tuple[Floats, Floats]:
        """The same with a score from Welch's test, positive if the class is higher."""
        tests = [welch_scores(values, np.where(used, self.positive[samples], np.nan)) for samples in arrangements]
        score, variance = np.stack(tests, axis=1)
        return score, variance

    def residuals(self, covariates: Floats) -> Floats:
        """Membership less its least-squares fit to a samples x covariates matrix."""
        if not self.events:
            return np.zeros(len(self.positive))
        design = np.column_stack([np.ones(len(covariates)), covariates])
        return np.asarray(self.positive - design @ np.linalg.lstsq(design, self.positive)[0])

    def coefficients(self, x: Floats, strata: Ints | None = None) -> Floats:
        """Those of a logistic model of a complete samples x covariates matrix."""
        levels = np.empty((len(x), 0)) if strata is None else (strata[:, None] == np.unique(strata)[1:]).astype(float)
        return fit_logistic(np.hstack([x, levels]), self.positive)[1][: x.shape[1]]

    def status(self, horizon: float) -> Status | None:
        """A class has no horizon, and nothing is censored."""
        return Status(self.positive, np.ones(len(self.positive)))


Outcome: TypeAlias = Endpoint | Classes
