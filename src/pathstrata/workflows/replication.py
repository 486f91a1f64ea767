"""Judging stored subtypes in other cohorts: the call and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.data.cohort import Cohorts
from pathstrata.data.question import Names, Question, as_names
from pathstrata.parallel import use_jobs
from pathstrata.report.subtypes.replication_conclusions import replication_conclusion
from pathstrata.subtypes.model import SubtypeModel
from pathstrata.subtypes.replication import ReplicationAnalysis, analyse_replication
from pathstrata.workflows.provenance import provenance
from pathstrata.workflows.results import Result
from pathstrata.workflows.studies.recipe import as_recorded, recipe_of
from pathstrata.workflows.subtypes import survival_summary

if TYPE_CHECKING:
    from pathstrata.report.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class Replication(ReplicationAnalysis, Result):
    """The result of `validate_subtypes`."""

    @property
    def conclusion(self) -> list[str]:
        return replication_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        cohorts = [
            {
                **row,
                "labels_ari": item.label_ari,
                "survival": {survival.endpoint.name: survival_summary(survival) for survival in item.survival},
            }
            for row, item in zip(self.table.to_dict("records"), self.replications, strict=True)
        ]
        asked = {"labels": self.labels, "adjust": self.adjust, **(vars(self.question) if self.question else {})}
        return {
            "analysis": "subtype replication",
            "conclusion": self.conclusion,
            "k": self.model.k,
            "replicated": self.replicated,
            "cohorts": cohorts,
            **provenance(self.cohorts, asked),
        }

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
    question = Question.of(survival, None, event_value) if survival else None
    given, covariates = as_recorded(cohorts), as_names(adjust)
    with use_jobs(jobs):
        recipe = recipe_of("validate", given, question=question, labels=labels, adjust=covariates)
        return Replication(**vars(analyse_replication(model, given, labels, question, covariates)), recipe=recipe)
