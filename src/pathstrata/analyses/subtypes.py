"""Finding subtypes: the call and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.analyses.gene_sets import as_gene_sets
from pathstrata.analyses.paths import PathLike
from pathstrata.analyses.provenance import provenance
from pathstrata.analyses.results import Result
from pathstrata.analyses.studies.recipe import as_recorded, recipe_of
from pathstrata.data.cells import Names, as_names
from pathstrata.data.cohort import Cohorts
from pathstrata.data.gene_sets import SetsLike
from pathstrata.outcomes.base import parse_outcome
from pathstrata.parallel import use_jobs
from pathstrata.parameters import DEFAULT_GENE_SETS, Preset
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.report.subtypes.conclusions import subtype_conclusion, subtype_summary
from pathstrata.subtypes.analysis import SubtypeAnalysis, analyse_subtypes

if TYPE_CHECKING:
    from pathstrata.report.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class Subtypes(SubtypeAnalysis, Result):
    """The result of `find_subtypes`."""

    @property
    def conclusion(self) -> list[str]:
        return subtype_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        found = subtype_summary(self)
        origin = provenance(self.data.cohorts, found.pop("parameters"), self.gene_sets)
        return {"analysis": found["analysis"], "conclusion": self.conclusion, **found, **origin}

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.subtypes.page import subtype_page

        return subtype_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.pathways


def find_subtypes(
    cohorts: Cohorts,
    gene_sets: SetsLike | PathLike = DEFAULT_GENE_SETS,
    *,
    labels: str | None = None,
    survival: Names = None,
    event_value: object = None,
    adjust: Names = None,
    preset: Preset = "default",
    jobs: int | None = None,
    **parameters: Any,
) -> Subtypes:
    """Find subtypes, or that there are none, and describe them by their pathways.

    `k` overrides the tested number. The subtypes are compared with a clinical column of known `labels` and with
    `survival`, also beside the `adjust` covariates. Any field of `SubtypeParameters` overrides the preset.
    """
    settings = SubtypeParameters.resolve(preset, **parameters)
    outcome_spec = parse_outcome({"survival": survival, "event_value": event_value}) if survival else None
    given, sets, covariates = as_recorded(cohorts), as_gene_sets(gene_sets), as_names(adjust)
    with use_jobs(jobs):
        recipe = recipe_of(
            "subtypes",
            given,
            outcome_spec=outcome_spec,
            gene_sets=sets,
            parameters=settings,
            labels=labels,
            adjust=covariates,
        )
        return Subtypes(
            **vars(analyse_subtypes(given, sets, labels, outcome_spec, covariates, settings)), recipe=recipe
        )
