"""Cohorts with their outcomes, cut down to the samples that count and put in a fixed order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.dataset.batches import confounding_batches, named_strata
from pathstrata.dataset.merge import refuse_kept_outcome
from pathstrata.dataset.patients import exclusion_table, screen_samples
from pathstrata.dataset.quality import Finding, check_cohorts
from pathstrata.errors import InputError, listing
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.parameters import NO_STRATA
from pathstrata.wording import reasons_text


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every per-sample array runs over the samples of all cohorts, one cohort after another, each sorted by id."""

    cohorts: tuple[Cohort, ...]
    sources: tuple[str, ...]  # the cohort that each was given as, before any split into strata
    outcome_spec: OutcomeSpec
    patients: pd.Index
    duplicates: Mapping[str, "pd.Series[int]"]  # the groups of copies in each cohort as given, if they were sought
    exclusions: pd.DataFrame  # cohort, sample, reason
    strata: str | None = None  # the column that cohorts were split by
    found_strata: bool = False  # whether that was for going with the outcome, and not by request

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], outcome_spec: OutcomeSpec, *, for_signature: bool = True) -> Self:
        cohorts = [cohort.annotated() for cohort in cohorts]  # so that the caller's do not keep values by gene too
        for cohort in cohorts:
            refuse_kept_outcome(cohort, outcome_spec)
        screens = screen_samples(
            cohorts, [outcome_spec.read(cohort) for cohort in cohorts], for_signature=for_signature
        )
        kept = [screen[screen["reason"] == ""].sort_index() for screen in screens]
        for cohort, screen, rows in zip(cohorts, screens, kept, strict=True):
            if rows.empty:
                reasons = reasons_text(screen["reason"])
                raise InputError(f"No sample of {cohort.name} is left to analyse: {reasons}. Leave that cohort out.")
        subsets = tuple(cohort.view(rows.index) for cohort, rows in zip(cohorts, kept, strict=True))
        patients = [
            f"{cohort.name}:{name}" for cohort, rows in zip(cohorts, kept, strict=True) for name in rows["patient"]
        ]
        return cls(
            subsets,
            tuple(cohort.name for cohort in cohorts),
            outcome_spec,
            pd.Index(patients),
            {c.name: screen["duplicates"] for c, screen in zip(cohorts, screens, strict=True) if for_signature},
            exclusion_table(cohorts, screens),
        )

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """The primary outcome, then any further endpoints."""
        return tuple(parts[0].pooled(parts) for parts in zip(*map(self.outcome_spec.read, self.cohorts), strict=True))

    @cached_property
    def cohort_of(self) -> Ints:
        return np.repeat(np.arange(len(self.cohorts)), [len(cohort.samples) for cohort in self.cohorts])

    @cached_property
    def findings(self) -> list[Finding]:
        """What the checks find in the samples that were kept for a signature."""
        # Duplicates must stand out among their neighbours, so a cohort that has lost samples is searched again.
        searched = [self.duplicates.get(cohort.name, pd.Series()) for cohort in self.cohorts]
        own = [
            np.asarray(groups[cohort.samples], np.intp) if len(groups) == len(cohort.samples) else None
            for cohort, groups in zip(self.cohorts, searched, strict=True)
        ]
        findings = check_cohorts(self.cohorts, self.outcome_spec, duplicates=own, are_apart=not self.is_split)
        if not self.found_strata:
            return findings
        text = (
            f"The outcome is confounded with the column {self.strata!r}, so samples were compared only within its "
            "values: a batch effect would otherwise pass for signal. --stratify none compares them all."
        )
        split = Finding("confounding", listing(dict.fromkeys(self.sources)), (), text, serious=True)
        return [*(finding for finding in findings if finding.check != "confounding"), split]

    @property
    def is_split(self) -> bool:
        """Whether some cohort has become several strata."""
        return len(set(self.sources)) < len(self.sources)

    def rows_of(self, cohort: int) -> Ints:
        return np.arange(*np.searchsorted(self.cohort_of, [cohort, cohort + 1]))

    def part(self, numbers: Sequence[int]) -> Self:
        """Some of the cohorts, in their order."""
        cohorts, sources = tuple(self.cohorts[n] for n in numbers), tuple(self.sources[n] for n in numbers)
        exclusions = self.exclusions[self.exclusions["cohort"].isin(sources)]
        return replace(
            self,
            patients=self.patients[np.isin(self.cohort_of, numbers)],
            cohorts=cohorts,
            sources=sources,
            exclusions=exclusions,
        )

    def stratified(self, column: str | None) -> Self:
        """Each cohort that has the column as one cohort per value. Samples without a value are left out.

        Without a column, cohorts are split by their batches where those go with the outcome.
        """
        if column == NO_STRATA:
            return self
        if column:
            unlabelled = np.concatenate([named_strata(cohort, column).isna() for cohort in self.cohorts])
            dataset = self.without(unlabelled, f"no {column}")
            return dataset._split(column, [named_strata(cohort, column) for cohort in dataset.cohorts])
        found = confounding_batches(self.cohorts, [self.outcomes_of(n)[0] for n in range(len(self.cohorts))])
        return replace(self._split(*found), found_strata=True) if found else self

    def _split(self, column: str, strata: Sequence["pd.Series[Any]"]) -> Self:
        parts, sources, rows = [], [], []
        for number, (cohort, labels) in enumerate(zip(self.cohorts, strata, strict=True)):
            for label in sorted(labels.unique()):
                inside = (labels == label).to_numpy()
                parts.append(cohort.view(inside).annotated(name=f"{cohort.name} ({column} {label})" if label else None))
                sources.append(self.sources[number])
                rows.append(self.rows_of(number)[inside])
        return replace(
            self,
            patients=self.patients[np.concatenate(rows)],
            cohorts=tuple(parts),
            sources=tuple(sources),
            strata=column,
        )

    def without(self, samples: Bools, reason: str) -> Self:
        """The dataset less some samples, which join the exclusions. A cohort must keep at least one."""
        cohorts, lost = [], [self.exclusions] if len(self.exclusions) else []
        for number, cohort in enumerate(self.cohorts):
            gone = samples[self.rows_of(number)]
            if gone.all():
                raise InputError(f"No sample of {cohort.name} is left to analyse: {reason}. Leave that cohort out.")
            cohorts.append(cohort.view(~gone))
            if gone.any():
                lost.append(
                    pd.DataFrame({"cohort": self.sources[number], "sample": cohort.samples[gone], "reason": reason})
                )
        exclusions = pd.concat(lost or [self.exclusions], ignore_index=True)
        return replace(self, patients=self.patients[~samples], cohorts=tuple(cohorts), exclusions=exclusions)

    def outcomes_of(self, cohort: int) -> tuple[Outcome, ...]:
        return tuple(outcome.take(self.rows_of(cohort)) for outcome in self.outcomes)

    def time_unit_conflict(self) -> str:
        """Why an outcome cannot be pooled over the cohorts; else empty."""
        names = [self.cohorts[cohort].name for cohort in self.cohort_of]
        return next(filter(None, (outcome.unit_conflict(names) for outcome in self.outcomes)), "")

    def horizon(self, wanted: float | None) -> float | None:
        """The time at which risk is judged. None for an outcome without one, and for times not in one unit."""
        return None if self.time_unit_conflict() else self.outcomes[0].horizon(wanted)

    def require_one_time_unit(self) -> None:
        if conflict := self.time_unit_conflict():
            raise InputError(conflict)
