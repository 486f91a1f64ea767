"""Cohorts with their outcomes, cut down to the samples that count and put in a fixed order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.outcomes import Endpoint, Outcome
from pathstrata.data.question import Question
from pathstrata.errors import InputError, listing
from pathstrata.preprocess.patients import exclusion_table, screen_samples


@dataclass(frozen=True, eq=False)
class Study:
    """Every per-sample array runs over the samples of all cohorts, one cohort after another, each sorted by id."""

    cohorts: tuple[Cohort, ...]
    question: Question
    patients: pd.Index
    exclusions: pd.DataFrame  # cohort, sample, reason

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], question: Question, *, for_signature: bool = True) -> Self:
        screens = screen_samples(cohorts, [question.read(cohort) for cohort in cohorts], for_signature=for_signature)
        kept = [screen[screen["reason"] == ""].sort_index() for screen in screens]
        for cohort, screen, rows in zip(cohorts, screens, kept, strict=True):
            if rows.empty:
                reasons = listing(f"{reason} ({count})" for reason, count in screen["reason"].value_counts().items())
                raise InputError(f"No sample of {cohort.name} is left to analyse: {reasons}. Leave that cohort out.")
        subsets = tuple(cohort.subset(rows.index) for cohort, rows in zip(cohorts, kept, strict=True))
        patients = [
            f"{cohort.name}:{name}" for cohort, rows in zip(cohorts, kept, strict=True) for name in rows["patient"]
        ]
        return cls(subsets, question, pd.Index(patients), exclusion_table(cohorts, screens))

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """The primary outcome, then any further endpoints."""
        parts: list[Any] = list(zip(*map(self.question.read, self.cohorts), strict=True))
        return tuple(type(outcome[0]).pooled(outcome) for outcome in parts)

    @cached_property
    def cohort_of(self) -> Ints:
        return np.repeat(np.arange(len(self.cohorts)), [len(cohort.samples) for cohort in self.cohorts])

    def rows_of(self, cohort: int) -> Ints:
        return np.flatnonzero(self.cohort_of == cohort)

    def split(self, count: int) -> tuple[Self, Self]:
        """The first cohorts, and the others."""
        samples = int(np.sum(self.cohort_of < count))
        first = self.exclusions["cohort"].isin([cohort.name for cohort in self.cohorts[:count]])
        return (
            type(self)(self.cohorts[:count], self.question, self.patients[:samples], self.exclusions[first]),
            type(self)(self.cohorts[count:], self.question, self.patients[samples:], self.exclusions[~first]),
        )

    def require_one_time_unit(self) -> None:
        """Before times are pooled over cohorts: where no unit is named, refuse those that cannot share one."""
        for outcome in self.outcomes:
            if isinstance(outcome, Endpoint) and not outcome.in_years:
                names = [self.cohorts[cohort].name for cohort in self.cohort_of]
                medians = pd.Series(outcome.time).groupby(names).median().dropna()
                if medians.max() > 5 * medians.min():
                    found = listing(f"{median:g} in {name}" for name, median in medians.items())
                    raise InputError(
                        f"The times of {outcome.name} may be in different units: their median is {found}. Name the "
                        "columns with their unit, such as os_days or os_months, so that they can be converted."
                    )
