"""The contract of an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import Record
from pathstrata.errors import InputError
from pathstrata.registry import OUTCOMES, load
from pathstrata.stats.concordance import concordances, sorted_concordance
from pathstrata.stats.estimate import Estimate
from pathstrata.stats.survival_data import SurvivalData


class OutcomeSpec(Record):
    """An outcome as the user asks for it. Its fields are keys of `summary.json`, and of `model.json`."""

    PAPER: ClassVar[Mapping[str, Any]] = {}  # where `--preset paper` differs for this kind

    @classmethod
    @abstractmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        """From the flags, keywords or study-file keys, among which is the one that it is registered under."""

    @property
    @abstractmethod
    def as_keys(self) -> dict[str, Any]:
        """The reverse of `parse`, as a study file has it."""

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def read(self, cohort: Cohort) -> tuple["Outcome", ...]:
        """The primary outcome of a cohort's samples, then any further ones that a signature must also predict."""

    @property
    def primary(self) -> Self:
        """What a model that was made for this is validated on."""
        return self

    def check(self, cohorts: Sequence[Cohort], training: Sequence[Cohort]) -> Iterator[InputError]:
        """All that the cohorts lack. `training` are those among them to learn from; none if some could not be read."""
        for cohort in cohorts:
            try:
                self.read(cohort)
            except InputError as error:
                yield error


def parse_outcome(keys: Mapping[str, Any], default: OutcomeSpec | None = None) -> OutcomeSpec | None:
    """The outcome that these flags, keywords or study-file keys ask for; else the `default`, with their options."""
    asked = [name for name in OUTCOMES if keys.get(name) not in (None, "", (), [])]
    if len(asked) > 1:
        raise InputError(f"Give either --{' or --'.join(asked)}, and only one of the two.")
    if not asked:
        given = {name: value for name, value in keys.items() if name not in OUTCOMES and value is not None}
        return default and parse_outcome(default.as_keys | given)
    kind: type[OutcomeSpec] = load(OUTCOMES[asked[0]].spec)
    return kind.parse(keys)


def outcome_fields(spec: OutcomeSpec) -> dict[str, Any]:
    """The outcome among the `parameters` of `summary.json`, which always has the keys of the first two kinds."""
    return {"survival": (), "event_value": None, "target": None} | dict(spec)


class Outcome(ABC):
    """An outcome that puts pairs of samples in order."""

    name: str

    @abstractmethod
    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData: ...

    def discrimination(self, score: Floats, strata: Ints | None = None) -> Estimate:
        """Harrell's C, or for a class the AUC, over the pairs within each stratum."""
        return sorted_concordance(self.ordering(strata, ~np.isnan(score)), score)

    def discriminations(self, scores: Floats, strata: Ints | None = None) -> Floats:
        """The same for each row of a complete scores x samples matrix."""
        return concordances(self.ordering(strata), scores)
