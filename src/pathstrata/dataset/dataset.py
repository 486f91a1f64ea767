"""Cohorts with their outcomes, cut down to the samples that count and put in a fixed order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.samples import patient_ids
from pathstrata.dataset.batches import Batches, find_confounders, named_strata, strata_of
from pathstrata.dataset.columns import handling
from pathstrata.dataset.eligibility import exclusion_table, screen_samples
from pathstrata.dataset.merge import refuse_kept_outcome
from pathstrata.dataset.overlap import Roster
from pathstrata.dataset.quality import Finding, check_outcomes_by_cohort, check_samples
from pathstrata.errors import InputError
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.parallel import parallel_map
from pathstrata.parameters import NO_STRATA
from pathstrata.wording import joined, reasons_text


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every per-sample array runs over the samples of all cohorts, one cohort after another, each sorted by id."""

    cohorts: tuple[Cohort, ...]
    sources: tuple[str, ...]  # the cohort that each was given as, before any split into strata
    outcome_spec: OutcomeSpec
    patients: pd.Index  # what no split may part: a patient, or samples as alike as one patient's
    duplicates: Mapping[str, "pd.Series[int]"]  # the groups of copies in each cohort as given, if they were sought
    exclusions: pd.DataFrame  # cohort, sample, reason
    named_strata: str | None = None  # the column that cohorts were split by on request
    confounders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by source, those that it needed too

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], outcome_spec: OutcomeSpec, *, for_signature: bool = True) -> Self:
        cohorts = [cohort.annotated() for cohort in cohorts]  # so that the caller's do not keep values by gene too
        for cohort in cohorts:
            refuse_kept_outcome(cohort, outcome_spec)
        screens = screen_samples(
            cohorts, [outcome_spec.read(cohort) for cohort in cohorts], for_signature=for_signature
        )
        subsets, patients, duplicates = [], [], {}
        for cohort, screen in zip(cohorts, screens, strict=True):
            if (rows := screen.table[screen.kept].sort_index()).empty:
                reasons = reasons_text(screen.table["reason"])
                raise InputError(f"No sample of {cohort.name} is left to analyse: {reasons}. Leave that cohort out.")
            notes = [*outcome_spec.reading_notes(cohort), *screen.notes]
            subsets.append(cohort.view(rows.index).annotated(notes=notes))
            patients += [f"{cohort.name}:{name}" for name in rows["group"]]
            if for_signature:
                duplicates[cohort.name] = screen.table["duplicates"]
        names = tuple(cohort.name for cohort in cohorts)
        return cls(tuple(subsets), names, outcome_spec, pd.Index(patients), duplicates, exclusion_table(screens))

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """The primary outcome, then any further endpoints."""
        return tuple(parts[0].pooled(parts) for parts in zip(*map(self.outcome_spec.read, self.cohorts), strict=True))

    @cached_property
    def cohort_of(self) -> Ints:
        return np.repeat(np.arange(len(self.cohorts)), [len(cohort.samples) for cohort in self.cohorts])

    @cached_property
    def source_of(self) -> Ints:
        """Each sample's cohort as it was given."""
        return np.asarray(pd.factorize(pd.Series(self.sources))[0][self.cohort_of], np.intp)

    @cached_property
    def outcome_ranks(self) -> Ints:
        """Equal for samples with the same primary outcome, though a group's times be counted from each sample."""
        primary = self.outcomes[0]
        both = pd.DataFrame({"response": primary.response, "identifier": primary.identifier}).astype(float)
        both["identifier"] = both.groupby([self.patients, "response"], dropna=False)["identifier"].transform("max")
        return np.asarray(both.groupby(list(both), dropna=False).ngroup(), np.intp)

    @property
    def rosters(self) -> list[Roster]:
        return [
            Roster(cohort, patient_ids(cohort.clinical), self.outcomes_of(number)[0].identifier)
            for number, cohort in enumerate(self.cohorts)
        ]

    @cached_property
    def findings(self) -> list[Finding]:
        """What the checks find in the samples that were kept for a signature."""
        # Duplicates must stand out among their neighbours, so a cohort that has lost samples is searched again.
        searched = [self.duplicates.get(cohort.name, pd.Series()) for cohort in self.cohorts]
        own = [
            np.asarray(groups[cohort.samples], np.intp) if len(groups) == len(cohort.samples) else None
            for cohort, groups in zip(self.cohorts, searched, strict=True)
        ]
        findings = [
            finding
            for found in parallel_map(lambda n: check_samples(self.cohorts[n], own[n]), range(len(own)))
            for finding in found
        ]
        for source, columns in self.confounders.items():
            text = (
                f"{source}: the outcome is confounded with {joined(columns)}. Biology that coincides with that is not "
                "seen either. If it is no batch, --stratify none compares all samples."
            )
            findings.append(Finding("confounding", source, (), text, serious=True))
        return findings + ([] if self.is_split else check_outcomes_by_cohort(self.cohorts, self.outcome_spec))

    @property
    def found_strata(self) -> list[str]:
        """The columns that some cohort was split by because they go with both the outcome and expression."""
        return list(dict.fromkeys(column for columns in self.confounders.values() for column in columns))

    @property
    def strata(self) -> str | None:
        """All the columns that cohorts were split by, in words."""
        columns = [*filter(None, [self.named_strata]), *self.found_strata]
        return joined(columns) if columns else None

    @property
    def is_split(self) -> bool:
        """Whether some cohort has become several strata."""
        return len(set(self.sources)) < len(self.sources)

    @cached_property
    def is_split_by_treatment(self) -> bool:
        """And by nothing else, nor on request."""
        pairs = zip(self.cohorts, self.sources, strict=True)
        roles = {handling(c.clinical[column]) for c, source in pairs for column in self.confounders.get(source, ())}
        return roles == {"treatment"} and not self.named_strata

    def require_comparisons(self) -> None:
        """Refuse training data in which the batches determine the outcome."""
        if not self.confounders or any(self.outcomes_of(n)[0].events > 1 for n in range(len(self.cohorts))):
            return
        counts = [f"{self.outcomes_of(n)[0].frequency()} in {cohort.name}" for n, cohort in enumerate(self.cohorts)]
        raise InputError(
            f"{self.outcomes[0].name} is determined by {joined(self.found_strata)}, so it cannot be told from a batch "
            "effect:\n\n" + "\n".join(counts) + "\n\nUse data in which it varies within a batch. If that column is "
            "biology, and no record of how samples were handled, add --stratify none."
        )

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
            confounders={source: own for source, own in self.confounders.items() if source in sources},
        )

    def stratified(self, column: str | None, adjusted: Sequence[str] = ()) -> Self:
        """Each cohort as one cohort per value of the column, without the samples that have none; then per batch.

        Batches count where they go with both an outcome and expression, unless they are `adjusted` for.
        """
        if column == NO_STRATA:
            return self
        dataset = self
        if column:
            strata = [named_strata(c, column, self.outcomes_of(n)[0]) for n, c in enumerate(self.cohorts)]
            dataset = self.without(np.concatenate([labels.isna() for labels in strata]), f"no {column}")
            dataset = replace(dataset._split([labels.dropna() for labels in strata]), named_strata=column)
        strata, confounders = [], dict[str, tuple[str, ...]]()
        for number, (cohort, source) in enumerate(zip(dataset.cohorts, dataset.sources, strict=True)):
            groups, found, labels = dataset.patients[dataset.rows_of(number)], list[Batches](), list[Any]()
            skipped = [str(own.name) for name in adjusted if (own := cohort.find_column(name)) is not None]
            for outcome in dataset.outcomes_of(number):
                if own_batches := find_confounders(cohort, self.outcome_spec, outcome, groups, skipped):
                    found, labels = found + own_batches, [*labels, strata_of(own_batches, outcome)]
            crossed = ["; ".join(dict.fromkeys(own)) for own in zip(*labels, strict=True)]
            strata.append(pd.Series(crossed or "", cohort.samples))
            if strata[-1].nunique() > 1:
                confounders[source] = tuple(dict.fromkeys([*confounders.get(source, ()), *(b.column for b in found)]))
            else:
                strata[-1][:] = ""
        return replace(dataset._split(strata), confounders=confounders) if confounders else dataset

    def _split(self, strata: Sequence["pd.Series[Any]"]) -> Self:
        parts, sources, rows = [], [], []
        for number, (cohort, labels) in enumerate(zip(self.cohorts, strata, strict=True)):
            for label in sorted(labels.unique()):
                inside = (labels == label).to_numpy()
                parts.append(cohort.view(inside).annotated(name=f"{cohort.name} ({label})" if label else None))
                sources.append(self.sources[number])
                rows.append(self.rows_of(number)[inside])
        return replace(
            self,
            patients=self.patients[np.concatenate(rows)],
            cohorts=tuple(parts),
            sources=tuple(sources),
        )

    def without(self, samples: Bools, reason: str) -> Self:
        """The dataset less some samples, which join the exclusions. A stratum may go whole, but not a cohort."""
        cohorts, sources, lost = [], [], [self.exclusions] if len(self.exclusions) else []
        for number, (cohort, source) in enumerate(zip(self.cohorts, self.sources, strict=True)):
            gone = samples[self.rows_of(number)]
            if not gone.all():
                cohorts.append(cohort.view(~gone))
                sources.append(source)
            if gone.any():
                lost.append(pd.DataFrame({"cohort": source, "sample": cohort.samples[gone], "reason": reason}))
        if empty := [source for source in self.sources if source not in sources]:
            raise InputError(f"No sample of {empty[0]} is left to analyse: {reason}. Leave that cohort out.")
        return replace(
            self,
            patients=self.patients[~samples],
            cohorts=tuple(cohorts),
            sources=tuple(sources),
            exclusions=pd.concat(lost or [self.exclusions], ignore_index=True),
        )

    def outcomes_of(self, cohort: int) -> tuple[Outcome, ...]:
        return tuple(outcome.take(self.rows_of(cohort)) for outcome in self.outcomes)

    def time_unit_conflict(self) -> str:
        """Why an outcome cannot be pooled over the cohorts; else empty."""
        names = [self.sources[cohort] for cohort in self.cohort_of]
        return next(filter(None, (outcome.unit_conflict(names) for outcome in self.outcomes)), "")

    def horizon(self, wanted: float | None) -> float | None:
        """The time at which risk is judged. None for an outcome without one, and for times not in one unit."""
        return None if self.time_unit_conflict() else self.outcomes[0].horizon(wanted)

    def require_one_time_unit(self) -> None:
        if conflict := self.time_unit_conflict():
            raise InputError(conflict)
