"""One class against the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pathstrata.arrays import Bools, Floats, Ints, Values
from pathstrata.data.cells import as_labels, as_text, has_value, split_assignment
from pathstrata.data.cohort import Cohort, require_values
from pathstrata.errors import InputError
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.stats.association import welch_scores
from pathstrata.stats.horizon import Status
from pathstrata.stats.logistic import fit_logistic
from pathstrata.stats.survival_data import SurvivalData


class BinarySpec(OutcomeSpec):
    """A clinical column, and the value that marks the class."""

    PAPER: ClassVar[Mapping[str, Any]] = {"pathway_p": 1e-45, "gene_p": 1e-45}

    target: tuple[str, str]
    survival: ClassVar[Any] = ()
    event_value: ClassVar[Any] = None

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        given = keys["class"]
        if isinstance(given, str):
            given = split_assignment(given, "--class")
        elif isinstance(given, Mapping) and len(given) == 1:
            (given,) = given.items()
        if not isinstance(given, tuple | list) or len(given) != 2 or not np.isscalar(given[1]):
            raise InputError('Give one column with one value, such as { histology = "adenocarcinoma" }.')
        return cls(target=(str(given[0]), as_text(given[1])))

    @property
    def as_keys(self) -> dict[str, Any]:
        return {"class": dict([self.target])}

    def __str__(self) -> str:
        return "=".join(self.target)

    def read(self, cohort: Cohort) -> tuple["Binary"]:
        labels = as_labels(cohort.column(self.target[0]))
        positive = np.where(labels.isna(), np.nan, has_value(labels, self.target[1]))
        return (Binary(str(self), labels.to_numpy(dtype=object), positive),)

    def check(self, cohorts: Sequence[Cohort], training: Sequence[Cohort]) -> Iterator[InputError]:
        """Every cohort must have the column, and some training sample the value."""
        yield from (errors := list(super().check(cohorts, training)))
        try:
            if training and not errors:
                require_values(training, self.target[0], self.target[1:])
        except InputError as error:
            yield error


@dataclass(frozen=True, eq=False)
class Binary(Outcome):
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
