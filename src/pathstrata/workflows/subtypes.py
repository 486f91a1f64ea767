"""Finding subtypes: the call and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.data.cohort import Cohorts
from pathstrata.data.gene_sets import SetsLike
from pathstrata.data.question import Names, Question, as_names
from pathstrata.parallel import use_jobs
from pathstrata.parameters import DEFAULT_GENE_SETS, Preset
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.report.subtypes.conclusions import followed_batches, subtype_conclusion
from pathstrata.subtypes.analysis import SubtypeAnalysis, analyse_subtypes
from pathstrata.subtypes.survival import GroupSurvival
from pathstrata.workflows.gene_sets import as_gene_sets
from pathstrata.workflows.paths import PathLike
from pathstrata.workflows.provenance import provenance
from pathstrata.workflows.results import Result
from pathstrata.workflows.studies.recipe import as_recorded, recipe_of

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
                **survival_summary(item, "cut_" if self.is_cut else ""),
                "labels_log_rank_p": item.by_label.log_rank.p_value if item.by_label else None,
                "compact_model": item.compact_model.stepwise.fit.table.index.tolist(),
                "compact_apparent_c": item.compact_model.apparent_c,
                "compact_corrected_c": item.compact_model.corrected_c,
            }
            for item in self.survival
        }
        groups = {
            "sizes": self.groups.value_counts().sort_index().tolist(),
            "names": self.description.names if self.description else (),
            "stability": self.stability.by_group.tolist() if self.stability else None,
            "ari": self.agreement.ari if self.agreement else None,
            "misallocated": self.agreement.misallocated if self.agreement else None,
        }
        if self.is_cut:  # kept apart, so that no program takes the parts for subtypes
            groups = dict.fromkeys(groups) | {"sizes": [len(self.assignments)], "names": (), "cut": groups}
        asked = {"labels": self.labels, "adjust": self.adjust, **(vars(self.question) if self.question else {})}
        return {
            "analysis": "subtypes",
            "conclusion": self.conclusion,
            "k": self.k,
            "found_k": self.discovery.found_k if self.discovery else None,
            **groups,
            "samples": len(self.assignments),
            "fitted_samples": len(self.discovery.space.fitted) if self.discovery else None,
            "batch": self.batch,
            "features_kept": self.features["kept"].sum(),
            "pathways": self.pathways.loc[self.pathways["selected"], "pathway"].tolist(),
            "follows_batch": followed_batches(self)["column"].tolist(),
            "survival": survival,
            **provenance(self.cohorts, self.parameters.model_dump() | asked, self.gene_sets),
        }

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.subtypes.page import subtype_page

        return subtype_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.pathways


def survival_summary(survival: GroupSurvival, prefix: str = "") -> dict[str, Any]:
    return {
        "events": survival.events,
        "log_rank_p": None,
        f"{prefix}log_rank_p": survival.by_subtype.log_rank.p_value,
        f"{prefix}cox_p": survival.cox_p,
    }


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
    question = Question.of(survival, None, event_value) if survival else None
    given, sets, covariates = as_recorded(cohorts), as_gene_sets(gene_sets), as_names(adjust)
    with use_jobs(jobs):
        recipe = recipe_of(
            "subtypes", given, question=question, gene_sets=sets, parameters=settings, labels=labels, adjust=covariates
        )
        return Subtypes(**vars(analyse_subtypes(given, sets, labels, question, covariates, settings)), recipe=recipe)
