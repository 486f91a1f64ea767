"""Whether the cohorts have the columns and values that an analysis names."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from pathstrata.analyses.filters import filtered
from pathstrata.analyses.studies.entries import Judging, MergeEntry, OnCohorts, SubtypesEntry, WithOutcome
from pathstrata.analyses.studies.mistakes import Mistakes, dotted
from pathstrata.analyses.studies.parsing import Plan
from pathstrata.data.cohort import Cohort, require_column, require_values
from pathstrata.data.endpoints import endpoint_names, find_endpoint, read_endpoint
from pathstrata.dataset.covariates import covariate_tables
from pathstrata.errors import InputError, suggestion
from pathstrata.outcomes.base import parse_outcome
from pathstrata.parameters import NO_STRATA


class Purpose(NamedTuple):
    """What a model was made for."""

    is_subtypes: bool
    survival: tuple[str, ...] = ()
    target: tuple[str, str] | None = None


class Requirements:
    """One analysis against those of its cohorts that could be read. `purpose` is that of the model it validates."""

    def __init__(
        self, plan: Plan, name: str, read: Mapping[str, Cohort], purpose: Purpose | None, mistakes: Mistakes
    ) -> None:
        entry = plan.analyses[name]
        assert isinstance(entry, OnCohorts)
        self.plan, self.name, self.entry, self.purpose, self.mistakes = plan, name, entry, purpose, mistakes
        self.cohorts = [read[cohort] for cohort in entry.every_cohort if cohort in read]
        # What one cohort in all would suffice for may be in one that was not read.
        self.complete = len(self.cohorts) == len(entry.every_cohort)

    def selection(self) -> list[Cohort]:
        """Note every mistake, and return the cohorts after the analysis' own filters."""
        entry, whole = self.entry, self.cohorts
        for column, wanted in entry.where.items():
            if self._in_each(column, "where", column) and self.complete:
                with self._at("where", column):
                    self.cohorts = filtered(self.cohorts, column, wanted, whole)
        if isinstance(entry, MergeEntry):
            self._in_each(entry.batch, "batch")
            for column in entry.covariates:
                self._in_each(column, "covariates")
        elif isinstance(entry, SubtypesEntry) or (self.purpose and self.purpose.is_subtypes):
            assert isinstance(entry, WithOutcome)
            self._for_subtypes(entry)
        elif isinstance(entry, Judging) and (self.purpose or entry.kind == "signature"):
            self._for_signature(entry)
        return self.cohorts

    def _for_subtypes(self, entry: WithOutcome) -> None:
        for key in ("class_", "stratify", "compare"):
            with self._at(key.rstrip("_")):
                if getattr(entry, key, None):
                    raise InputError(
                        f"With subtypes, give labels or survival. Only a signature takes {key.rstrip('_')}."
                    )
        self._in_each(getattr(entry, "labels", None), "labels")
        if (batch := entry.parameters.get("batch", "auto")) not in ("auto", "none"):
            self._in_each(batch, "batch")
        self._endpoints(entry, entry.survival)
        with self._at("adjust"):
            if entry.adjust and not entry.survival:
                raise InputError("The covariates to adjust for go in a survival model. Give survival too, such as os.")
        for column in entry.adjust:
            self._in_each(column, "adjust")

    def _for_signature(self, entry: Judging) -> None:
        with self._at("labels"):
            if getattr(entry, "labels", None):
                raise InputError("With a signature, give a class. Only a model of subtypes takes labels.")
        survival, target = tuple(entry.survival), entry.class_
        if self.purpose and not survival and not target:
            _, survival, target = self.purpose
        with self._at("survival"):
            if self.plan.file and bool(survival) == bool(target):
                raise InputError('Give either survival = "os" or class = { COLUMN = "VALUE" }, and only one of them.')
            parse_outcome({"survival": survival, "class": target})
        self._endpoints(entry, survival)
        if target and self._in_each(target[0], "class") and self.complete:
            with self._at("class"):
                require_values(self.cohorts[: len(entry.cohorts or [])], target[0], [target[1]])
        if not self.complete:
            return
        for column in entry.adjust:
            with self._at("adjust"):
                covariate_tables(self.cohorts, [column])
        with self._at("stratify"):
            if entry.stratify and entry.stratify != NO_STRATA:
                require_column(self.cohorts, entry.stratify)

    def _endpoints(self, entry: WithOutcome, survival: Sequence[str]) -> None:
        """Every cohort must have the first endpoint, and some cohort each of the others."""
        defined = {name for cohort in entry.every_cohort for name in self.plan.cohorts[cohort].endpoints}
        if entry.event_value is not None and defined.intersection(survival):
            text = "Cohorts define this endpoint themselves. Give the event_value in each cohort's endpoints instead."
            return self.mistakes.add(("analyses", self.name, "event_value"), text)
        for number, name in enumerate(survival):
            lacking = []
            for cohort in self.cohorts:
                with self._at("survival"):
                    lacking += [cohort] * (find_endpoint(cohort, name, entry.event_value) is None)
            for cohort in lacking if number == 0 or len(lacking) == len(entry.every_cohort) else []:
                with self._at("survival"):
                    self._refuse_endpoint(cohort, name)

    def _refuse_endpoint(self, cohort: Cohort, name: str) -> None:
        if self.plan.file is None:
            read_endpoint(cohort, name)
        key = dotted(["cohorts", cohort.name, "endpoints", name])
        close = suggestion(name, endpoint_names(cohort))
        raise InputError(
            f"{cohort.name} lacks the endpoint {name!r}.{close} Name its time and event columns in [{key}]. "
            f"{cohort.column_hint()}"
        )

    def _in_each(self, column: str | None, *key: str) -> bool:
        before = len(self.mistakes.found)
        for cohort in self.cohorts:
            with self._at(*key):
                if column:
                    cohort.column(column)
        return len(self.mistakes.found) == before

    def _at(self, *key: str) -> AbstractContextManager[None]:
        return self.mistakes.at("analyses", self.name, *key)
