"""Judging stored subtypes in other cohorts: the call and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.analyses.provenance import provenance
from pathstrata.analyses.results import Result
from pathstrata.analyses.studies.recipe import as_recorded, recipe_of
from pathstrata.data.cells import Names, as_names
from pathstrata.data.cohort import Cohorts
from pathstrata.outcomes.base import parse_outcome
from pathstrata.parallel import use_jobs
from pathstrata.report.subtypes.replication_conclusions import replication_conclusion, replication_summary
from pathstrata.subtypes.model import SubtypeModel
from pathstrata.subtypes.replication import ReplicationAnalysis, analyse_replication

if TYPE_CHECKING:
    from pathstrata.report.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class Replication(ReplicationAnalysis, Result):
    """The result of `validate_subtypes`."""

    @property
    def conclusion(self) -> list[str]:
        return replication_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        found = replication_summary(self)
        origin = provenance(self.data.cohorts, found.pop("parameters"))
        return {"analysis": found["analysis"], "conclusion": self.conclusion, **found, **origin}

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.subtypes.replication_page import replication_page

        return replication_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.table


def validate_subtypes(
    model: SubtypeModel,
    cohorts: Cohorts,
    *,
    survival: Names = None,
    event_value: object = None,
    labels: str | None = None,
    adjust: Names = None,
    jobs: int | None = None,
) -> Replication:
    """Say whether a model's subtypes are found again in each cohort, and compare them with `labels` and `survival`."""
    outcome_spec = parse_outcome({"survival": survival, "event_value": event_value}) if survival else None
    given, covariates = as_recorded(cohorts), as_names(adjust)
    with use_jobs(jobs):
        recipe = recipe_of("validate", given, outcome_spec=outcome_spec, labels=labels, adjust=covariates)
        return Replication(**vars(analyse_replication(model, given, labels, outcome_spec, covariates)), recipe=recipe)
