"""A selection as tables that people can read."""

import numpy as np
import pandas as pd

from pathstrata.data.gene_sets import GeneSets
from pathstrata.signatures.selection import Selection, Stage
from pathstrata.signatures.training import Training
from pathstrata.stats.p_values import normal_p, reported_p


def pathway_table(selection: Selection, training: Training, gene_sets: GeneSets, outcomes: list[str]) -> pd.DataFrame:
    """Every pathway tested, the strongest first."""
    names = training.membership.sets
    about = {
        "pathway": names,
        "description": [gene_sets.descriptions.get(name, "") for name in names],
        "measured_genes": training.membership.sizes,
    }
    return _stage_table(about, selection.pathways, outcomes)


def gene_table(selection: Selection, training: Training, outcomes: list[str]) -> pd.DataFrame:
    """Every candidate gene, the strongest first, with the selected pathways of its sign that hold it."""
    membership, pathways, genes = training.membership, selection.pathways, selection.genes
    ranked = np.argsort(-np.abs(pathways.z[0]), kind="stable")
    ranked = ranked[pathways.selected[ranked]]
    agrees = (membership.matrix[ranked][:, genes.rows].toarray() * pathways.sign[ranked, None] * genes.sign).T > 0
    names = membership.sets[ranked].to_numpy()
    about = {"gene": membership.genes[genes.rows], "pathways": [tuple(names[row]) for row in agrees]}
    return _stage_table(about, genes, outcomes)


def _stage_table(about: dict[str, object], stage: Stage, outcomes: list[str]) -> pd.DataFrame:
    """`z`, `p_value` and `adjusted_p` are the primary outcome's; further endpoints have theirs under their name."""
    table = pd.DataFrame(about).assign(weight=stage.sign, selected=stage.selected)
    for number, (name, z) in enumerate(zip(outcomes, stage.z, strict=False)):
        adjusted = reported_p(normal_p(z), stage.adjustment)
        suffix = f"_{name}" if number else ""
        table[[f"z{suffix}", f"p_value{suffix}", f"adjusted_p{suffix}"]] = np.column_stack([z, normal_p(z), adjusted])
    weakest = (stage.z * stage.sign).min(axis=0)
    return table.iloc[np.lexsort((-weakest, ~stage.selected))].reset_index(drop=True)
