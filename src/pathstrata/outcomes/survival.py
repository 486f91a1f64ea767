"""Survival: the time to an event, which may be censored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints, Values
from pathstrata.data.cells import as_names, as_text
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint, MissingEndpointError, find_endpoint, read_endpoint
from pathstrata.errors import InputError
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.stats.cox import plain_fit
from pathstrata.stats.cox_screen import cox_scores
from pathstrata.stats.horizon import Status
from pathstrata.stats.survival_data import SurvivalData


class SurvivalSpec(OutcomeSpec):
    """Endpoints by name, the first being the primary one."""

    survival: tuple[str, ...]
    event_value: str | None = None
    target: ClassVar[Any] = None

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        if not (names := as_names(keys["survival"])):
            raise InputError("Give --survival the name of an endpoint, such as os.")
        return cls(
            survival=names, event_value=None if keys.get("event_value") is None else as_text(keys["event_value"])
        )

    @property
    def as_keys(self) -> dict[str, Any]:
        return {"survival": list(self.survival), "event_value": self.event_value}

    def __str__(self) -> str:
        return " and ".join(self.survival)

    def read(self, cohort: Cohort) -> tuple["Survival", ...]:
        """A further endpoint that the cohort lacks is unknown for all its samples."""
        further = [
            find_endpoint(cohort, name, self.event_value) or Endpoint.unknown(name, len(cohort.samples))
            for name in self.survival[1:]
        ]
        return tuple(
            Survival(**vars(each)) for each in (read_endpoint(cohort, self.survival[0], self.event_value), *further)
        )

    @property
    def primary(self) -> Self:
        return type(self)(survival=self.survival[:1])

    def check(self, cohorts: Sequence[Cohort], training: Sequence[Cohort]) -> Iterator[InputError]:
        """Every cohort must have the first endpoint, and some cohort each of the others."""
        for number, name in enumerate(self.survival):
            lacking = []
            for cohort in cohorts:
                try:
                    read_endpoint(cohort, name, self.event_value)
                except MissingEndpointError as error:
                    lacking.append(error)
                except InputError as error:
                    yield error
            if number == 0 or (training and len(lacking) == len(cohorts)):
                yield from lacking


@dataclass(frozen=True, eq=False)
class Survival(Endpoint, Outcome):
    @property
    def positive(self) -> Floats:
        """1 for an event, 0 for none, NaN where unknown."""
        return self.event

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
