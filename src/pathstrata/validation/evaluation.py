"""A signature's performance in each cohort of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.covariates import design_matrix
from pathstrata.data.outcomes import Classes, Endpoint, Outcome
from pathstrata.errors import InputError
from pathstrata.preprocess.study import Study
from pathstrata.signatures.model import SignatureModel
from pathstrata.stats.p_values import normal_p
from pathstrata.validation.diagnosis import Diagnosis, evaluate_diagnosis
from pathstrata.validation.prognosis import Prognosis, evaluate_prognosis, hazard_figures, per_sd

Role: TypeAlias = Literal["training", "validation"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model in one cohort. Where it could not be judged, `notes` says why."""

    cohort: str
    role: Role
    notes: tuple[str, ...]
    outcomes: tuple[Outcome, ...] = ()
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    prognoses: tuple[Prognosis, ...] = ()
    diagnosis: Diagnosis | None = None

    @property
    def figures(self) -> pd.DataFrame:
        """A row per endpoint, or per class compared with."""
        rows = [{"endpoint": prognosis.endpoint.name, **prognosis.figures} for prognosis in self.prognoses]
        table = self.diagnosis.contrasts.copy() if self.diagnosis else pd.DataFrame(rows)
        table.insert(0, "role", self.role)
        table.insert(0, "cohort", self.cohort)
        return table


def check_covariates(cohorts: Sequence[Cohort], adjust: Sequence[str]) -> None:
    """Refuse, before any long work, a covariate that no cohort has or that cannot be read."""
    for name in adjust:
        if all(cohort.find_column(name) is None for cohort in cohorts):
            cohorts[0].column(name)
    for cohort in cohorts:
        _covariates(cohort, adjust)


def evaluate_study(model: SignatureModel, study: Study, role: Role, adjust: Sequence[str] = ()) -> list[Evaluation]:
    return [
        evaluate(model, cohort, tuple(outcome.take(study.rows_of(n)) for outcome in study.outcomes), role, adjust)
        for n, cohort in enumerate(study.cohorts)
    ]


def evaluate(
    model: SignatureModel,
    cohort: Cohort,
    outcomes: tuple[Outcome, ...],
    role: Role,
    adjust: Sequence[str] = (),
) -> Evaluation:
    """Score the cohort as `predict` does, and set the score against each outcome. Its sign is never refitted."""
    try:
        predictions = model.predict(cohort)
    except InputError as error:
        return Evaluation(cohort.name, role, (f"{cohort.name} could not be scored. {error}",))
    notes = [predictions.attrs.pop("notes")[0]]
    score = predictions["score"].to_numpy()
    covariates, absent = _covariates(cohort, adjust)
    notes += [f"{cohort.name} has no values of {name}, so it is not adjusted for that." for name in absent]
    prognoses, diagnosis = [], None
    for outcome in outcomes:
        if not outcome.take(~np.isnan(score)).events:
            lacking = "no event" if isinstance(outcome, Endpoint) else "only one side"
            notes.append(f"{cohort.name} has {lacking} of {outcome.name}, so that cannot be judged there.")
        elif isinstance(outcome, Classes):
            diagnosis = evaluate_diagnosis(score, outcome, model.gene_values(cohort))
        else:
            prognoses.append(evaluate_prognosis(score, outcome, covariates))
    return Evaluation(cohort.name, role, tuple(notes), outcomes, predictions, tuple(prognoses), diagnosis)


def figure_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    tables = [table for evaluation in evaluations if len(table := evaluation.figures)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def pool(evaluations: Sequence[Evaluation]) -> dict[str, float]:
    """The primary outcome over all cohorts, each compared within itself. A negative `z` is the wrong way round."""
    judged = [
        e for e in evaluations if e.outcomes and e.outcomes[0].take(e.predictions["score"].notna().to_numpy()).events
    ]
    if not judged:
        return {}
    firsts = pd.DataFrame([evaluation.figures.iloc[0] for evaluation in judged])
    endpoints = [e.outcomes[0] for e in judged if isinstance(e.outcomes[0], Endpoint)]
    if not endpoints:
        size = (1 / (1 / firsts["in_class"] + 1 / firsts["others"])).to_numpy()
        z = float(np.sqrt(size) @ firsts["z"].to_numpy() / np.sqrt(size.sum()))
        return {"auc": float(np.average(firsts["auc"], weights=size)), "z": z, "p_value": float(normal_p(z))}
    scores: list[Floats] = [
        per_sd(e.predictions["score"].to_numpy(), end) for e, end in zip(judged, endpoints, strict=True)
    ]
    strata: Ints = np.repeat(np.arange(len(scores)), [len(score) for score in scores])
    figures = hazard_figures(np.concatenate(scores), Endpoint.pooled(endpoints), strata)
    c_index = float(np.average(firsts["c_index"].fillna(0.5), weights=firsts["events"]))
    return figures | {"c_index": c_index, "z": figures["z_score"]}


def _covariates(cohort: Cohort, adjust: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    columns = {
        name: column for name in adjust if (column := cohort.find_column(name)) is not None and column.notna().any()
    }
    table = pd.DataFrame(columns, index=cohort.samples)
    return design_matrix(table, cohort.name), [name for name in adjust if name not in columns]
