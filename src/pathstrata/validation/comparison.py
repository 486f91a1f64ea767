"""A signature beside others: the genes they share, and how each does in the same cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pathstrata.data.gene_sets import locate_genes
from pathstrata.preprocess.study import Study
from pathstrata.signatures.model import SignatureModel
from pathstrata.validation.evaluation import Evaluation, evaluate_study, figure_table


@dataclass(frozen=True, eq=False)
class Comparison:
    overlap: pd.DataFrame
    performance: pd.DataFrame
    notes: tuple[str, ...]


def compare_signatures(
    model: SignatureModel, own: Sequence[Evaluation], others: Sequence[SignatureModel], study: Study
) -> Comparison:
    """`own` is the model's evaluation in the cohorts of the study."""
    tables, notes = [figure_table(own).assign(signature=model.name)], []
    for other in others:
        evaluations = evaluate_study(other, study, "validation")
        table = figure_table(evaluations).assign(signature=other.name)
        if len(table):
            trained_on = [cohort.name for cohort in study.cohorts if other.was_trained_on(cohort).any()]
            table.loc[table["cohort"].isin(trained_on), "role"] = "training"
        tables.append(table)
        notes += [f"{other.name}: {note}" for evaluation in evaluations for note in evaluation.notes]
    performance = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
    performance.insert(0, "signature", performance.pop("signature"))
    return Comparison(pd.DataFrame([_overlap(model, other) for other in others]), performance, tuple(notes))


def _overlap(model: SignatureModel, other: SignatureModel) -> dict[str, object]:
    ours, theirs = model.weights, other.weights
    rows = locate_genes(theirs.index, ours.index)
    shared = ours.iloc[rows[rows >= 0]]
    pathways = [name for name in other.pathways if name in model.pathways]
    return {
        "signature": other.name,
        "genes": len(theirs),
        "shared_genes": len(shared),
        "same_sign": int((shared.to_numpy() * theirs.to_numpy()[rows >= 0] > 0).sum()),
        "shared_pathways": len(pathways),
        "pathways_same_sign": sum(model.pathways[name] == other.pathways[name] for name in pathways),
        "which_genes": ", ".join(sorted(shared.index)),
        "which_pathways": ", ".join(pathways),
    }
