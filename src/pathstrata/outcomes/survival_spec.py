"""Survival as the user asks for it, and as it is read from a cohort."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field

from pathstrata.data.cells import as_names, as_text
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint, MissingEndpointError, find_endpoint, read_endpoint
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, OutcomeSpec, is_among
from pathstrata.outcomes.calibration import Calibration
from pathstrata.outcomes.survival import Survival
from pathstrata.outcomes.survival_calibration import SurvivalCalibration
from pathstrata.wording import joined


class SurvivalSpec(OutcomeSpec):
    """Endpoints by name, the first being the primary one."""

    CALIBRATION: ClassVar[type[Calibration]] = SurvivalCalibration

    survival: tuple[str, ...]
    event_value: str | None = Field(None, exclude=True)  # one data set's coding, which a model does not keep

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
        primary = read_endpoint(cohort, self.survival[0], self.event_value, as_whole=False)
        return tuple(Survival(**vars(each)) for each in (primary, *further))

    def reading_notes(self, cohort: Cohort) -> list[Note]:
        notes = []
        for endpoint in self.read(cohort):
            notes += [Note("outcome_unusable", endpoint.refusal, "serious")] if endpoint.refusal else []
            notes += endpoint.reading_notes
            if conflict := endpoint.unit_conflict([cohort.name] * len(cohort.samples)):
                notes.append(Note("time_unit_doubtful", conflict, "serious"))
        return notes

    @property
    def primary(self) -> Self:
        return type(self)(survival=self.survival[:1])

    def is_read_from(self, column: str) -> bool:
        return is_among(column, (part for name in self.survival for part in name.split(":")))

    def describe(self, outcomes: Sequence[Outcome], numbers: Sequence[str]) -> str:
        primary, *further = (f"{outcome.label} ({own})" for outcome, own in zip(outcomes, numbers, strict=True))
        return f"The primary endpoint was {primary}{f'; we also analysed {joined(further)}' if further else ''}."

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
