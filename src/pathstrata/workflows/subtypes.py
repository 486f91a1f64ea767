"""Finding subtypes: the call and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.data.cohort import Cohorts, as_cohorts
from pathstrata.data.gene_sets import SetsLike
from pathstrata.data.question import Names, Question
from pathstrata.parallel import use_jobs
from pathstrata.parameters import DEFAULT_GENE_SETS, Preset
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.report.subtype_conclusions import subtype_conclusion
from pathstrata.subtypes.analysis import SubtypeAnalysis, analyse_subtypes
from pathstrata.workflows.provenance import provenance
from pathstrata.workflows.reading import PathLike, as_gene_sets
from pathstrata.workflows.results import Result

if TYPE_CHECKING:
    from pathstrata.report.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class Subtypes(SubtypeAnalysis, Result):
    """The result of `find_subtypes`."""

    @property
    def conclusion(self) -> list[str]:
        return subtype_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        survival = {
            item.endpoint.name: {
                "events": item.endpoint.events,
                "log_rank_p": item.by_subtype.log_rank.p_value,
                "labels_log_rank_p": item.by_label.log_rank.p_value if item.by_label else None,
                "compact_model": item.compact_model.stepwise.fit.table.index.tolist(),
            }
            for item in self.survival
        }
        asked = {"labels": self.labels, **(vars(self.question) if self.question else {})}
        return {
            "analysis": "subtypes",
            "conclusion": self.conclusion,
            "k": self.k,
            "sizes": self.assignments["subtype"].value_counts().sort_index().tolist(),
            "samples": len(self.assignments),
            "features_kept": self.features["kept"].sum(),
            "pathways": self.pathways.loc[self.pathways["selected"], "pathway"].tolist(),
            "ari": self.agreement.ari if self.agreement else None,
            "misallocated": self.agreement.misallocated if self.agreement else None,
            "survival": survival,
            **provenance(self.cohorts, self.parameters.model_dump() | asked, self.gene_sets),
        }

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.subtypes import subtype_page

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
    preset: Preset = "default",
    jobs: int | None = None,
    **parameters: Any,
) -> Subtypes:
    """Cluster the samples on the pathways that are rich in variable genes.

    Give `k`, or a clinical column of known `labels`. The subtypes are then compared with those labels and with
    `survival`. Any field of `SubtypeParameters` may be passed, and overrides the preset.
    """
    settings = SubtypeParameters.resolve(preset, **parameters)
    question = Question.of(survival, None, event_value) if survival else None
    with use_jobs(jobs):
        return Subtypes(
            **vars(analyse_subtypes(as_cohorts(cohorts), as_gene_sets(gene_sets), labels, question, settings))
        )
