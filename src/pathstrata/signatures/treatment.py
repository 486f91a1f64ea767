"""A treatment set against the scores of patients who had no part in choosing the genes."""

from typing import TYPE_CHECKING

import pandas as pd

from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.metrics import Role
from pathstrata.treatment.interaction import Treatment, analyse_treatment

if TYPE_CHECKING:
    from pathstrata.signatures.validation import ValidationAnalysis

_MARKERS: dict[Role, str] = {"validation": "the score", "held-out": "the held-out score"}


def treatment_by_score(result: "ValidationAnalysis", unsplit: Dataset, column: str, stratify: str | None) -> Treatment:
    """In the validation cohorts if they can answer, and else in the held-out samples."""
    tried = []
    for role, marker in _MARKERS.items():
        if len(scores := _scores(result, role)):
            tried.append(analyse_treatment(unsplit, column, marker, scores, result.options.adjust, stratify))
            if tried[-1].interaction_p is not None:
                return tried[-1]
    reasons = (
        "; ".join(each.why_unanswered for each in tried) or "no patient has a score from a model that is new to them"
    )
    return Treatment(column, "the score", result.outcome, {}, reasons)


def _scores(result: "ValidationAnalysis", role: Role) -> "pd.Series[float]":
    """By cohort and sample. Each fold has a model of its own, so scores are standardised in it, then averaged."""
    tables = [
        each.predictions.assign(cohort=result.source_of(each.cohort))
        for each in result.evaluations_of(role)
        if len(each.predictions) and not each.lacks_genes and result.model.genes
    ]
    if not tables:
        return pd.Series(dtype=float)
    table = pd.concat(tables, ignore_index=True)
    folds = table.groupby([name for name in ("cohort", "repeat", "fold") if name in table])["score"]
    table["score"] = (table["score"] - folds.transform("mean")) / folds.transform("std")
    return table.groupby(["cohort", "sample"])["score"].mean().dropna()
