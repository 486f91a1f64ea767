"""Finished analyses: their summary, their output folder, and their look in a notebook."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.io.output import output_folder
from pathstrata.report import conclusions
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.validation.analysis import SignatureAnalysis, ValidationAnalysis
from pathstrata.workflows.provenance import as_json, provenance

if TYPE_CHECKING:
    from pathstrata.report.page import Page


class Result(ABC):
    """What every analysis offers."""

    model: Any

    @property
    @abstractmethod
    def conclusion(self) -> list[str]:
        """What was found, in the words that open the report."""

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: headline numbers, parameters, versions and input checksums."""
        return dict(as_json(self._summary()))

    def save(self, folder: str | Path, *, force: bool = False) -> Path:
        """Write the output folder, and return the path of its report. `force` replaces an earlier result."""
        folder, summary = Path(folder).expanduser(), self.summary
        page = self._page(summary)
        with output_folder(folder, summary, force) as staged:
            page.write(staged)
            self.model.save(staged / "model.json")
        return folder / "report.html"

    @abstractmethod
    def _summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def _page(self, summary: Mapping[str, Any]) -> "Page": ...

    @abstractmethod
    def _main_table(self) -> pd.DataFrame: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {' '.join(self.conclusion)}>"

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self.conclusion)
        return sentences + self._main_table().head(10).to_html(index=False)


@dataclass(frozen=True, eq=False, repr=False)
class Subtypes(SubtypeAnalysis, Result):
    """The result of `find_subtypes`."""

    @property
    def conclusion(self) -> list[str]:
        return conclusions.subtype_conclusion(self)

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


@dataclass(frozen=True, eq=False, repr=False)
class Signature(SignatureAnalysis, Result):
    """The result of `find_signature`."""

    @property
    def conclusion(self) -> list[str]:
        return conclusions.signature_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        held = self.held_out
        asked = {**vars(self.study.question), "adjust": self.adjust}
        return {
            "analysis": "signature",
            "conclusion": self.conclusion,
            "signal": self.signal,
            "genes": len(self.model.genes),
            "pathways": len(self.model.pathways),
            "held_out": {
                "auc" if self.study.question.target else "c_index": held.estimate.value,
                "p_value": held.p_value,
                "left_out": "cohorts" if held.by_cohort else "folds",
            },
            "validation": self.pooled,
            "cohorts": self.performance.to_dict("records"),
            "training_cohorts": [cohort.name for cohort in self.study.cohorts[: self.training_cohorts]],
            **provenance(self.study.cohorts, self.parameters.model_dump() | asked, self.gene_sets),
        }

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.signatures import signature_page

        return signature_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.genes


@dataclass(frozen=True, eq=False, repr=False)
class Validation(ValidationAnalysis, Result):
    """The result of `validate`."""

    @property
    def conclusion(self) -> list[str]:
        return conclusions.validation_conclusion(self)

    def _summary(self) -> dict[str, Any]:
        asked = {"model": self.model.name, **vars(self.study.question), "adjust": self.adjust}
        return {
            "analysis": "validate",
            "conclusion": self.conclusion,
            "signal": self.signal,
            "validation": self.pooled,
            "cohorts": self.performance.to_dict("records"),
            **provenance(self.study.cohorts, asked),
        }

    def _page(self, summary: Mapping[str, Any]) -> "Page":
        from pathstrata.report.signatures import validation_page

        return validation_page(self, summary)

    def _main_table(self) -> pd.DataFrame:
        return self.performance
