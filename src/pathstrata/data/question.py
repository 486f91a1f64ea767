"""The outcome that the user asks about, and how it is read from a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from pathstrata.data.cells import as_labels, as_text, has_value, split_assignment
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoint import find_endpoint, read_endpoint
from pathstrata.data.outcomes import Classes, Endpoint, Outcome
from pathstrata.errors import InputError

Names: TypeAlias = str | Sequence[str] | None
ClassSpec: TypeAlias = str | tuple[str, object] | None


def as_names(names: Names) -> tuple[str, ...]:
    """One name, several joined by commas, or a list of either."""
    texts = [names] if isinstance(names, str) else names or []
    return tuple(dict.fromkeys(name.strip() for text in texts for name in text.split(",") if name.strip()))


@dataclass(frozen=True)
class Question:
    """Survival endpoints, the first being the primary one, or else a class as (column, value)."""

    survival: tuple[str, ...] = ()
    event_value: str | None = None
    target: tuple[str, str] | None = None

    @classmethod
    def of(cls, survival: Names, class_: ClassSpec, event_value: object = None) -> Self:
        endpoints = as_names(survival)
        if bool(endpoints) == (class_ is not None):
            raise InputError("Give either --survival (such as os) or --class COLUMN=VALUE, and only one of the two.")
        if class_ is None:
            return cls(endpoints, None if event_value is None else as_text(event_value))
        column, value = split_assignment(class_, "--class") if isinstance(class_, str) else class_
        return cls(target=(column, as_text(value)))

    def __str__(self) -> str:
        return "=".join(self.target) if self.target else " and ".join(self.survival)

    def read(self, cohort: Cohort) -> tuple[Outcome, ...]:
        """The outcomes of one cohort. A further endpoint that it lacks is unknown for all its samples."""
        if self.target:
            labels = as_labels(cohort.column(self.target[0]))
            positive = np.where(labels.isna(), np.nan, has_value(labels, self.target[1]))
            return (Classes(str(self), labels.to_numpy(dtype=object), positive),)
        further = [
            find_endpoint(cohort, name, self.event_value) or Endpoint.unknown(name, len(cohort.samples))
            for name in self.survival[1:]
        ]
        return (read_endpoint(cohort, self.survival[0], self.event_value), *further)
