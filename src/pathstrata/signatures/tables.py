"""A selection as tables that people can read."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.gene_sets import GeneSets, Membership
from pathstrata.signatures.blocks import Level
from pathstrata.signatures.evidence import Evidence
from pathstrata.signatures.selection import Stage
from pathstrata.stats.p_values import normal_p, reported_p


def pathway_table(
    pathways: Stage, genes: Stage, evidence: Evidence, membership: Membership, gene_sets: GeneSets
) -> pd.DataFrame:
    """Every pathway tested, the strongest first, with the number of the signature's genes that are traced to it."""
    names = membership.sets[pathways.rows]
    about = {
        "pathway": names,
        "description": [gene_sets.descriptions.get(name, "") for name in names],
        "measured_genes": membership.sizes[pathways.rows],
        "signature_genes": (_traced(pathways, genes, membership) @ genes.selected).astype(int),
        "weight": np.sign(pathways.z[0]),
    }
    return _stage_table(about, pathways, evidence, "pathways")


def gene_table(pathways: Stage, genes: Stage, evidence: Evidence, membership: Membership) -> pd.DataFrame:
    """Every candidate gene, with the selected pathways of its sign that hold it. The strongest of each come first."""
    ranked = np.argsort(-np.abs(pathways.z[0]), kind="stable")
    names = membership.sets[pathways.rows[ranked]].to_numpy()
    holders = _traced(pathways, genes, membership)[ranked].tocsc()
    about = {
        "gene": membership.genes[genes.rows],
        "weight": genes.weight,
        "pathways": [tuple(names[holders.indices[a:b]]) for a, b in pairwise(holders.indptr)],
    }
    return _stage_table(about, genes, evidence, "genes")


def _traced(pathways: Stage, genes: Stage, membership: Membership) -> Any:
    """Sparse pathways x genes: 1 if the pathway is selected, holds the gene, and has its sign."""
    holds = membership.matrix[pathways.rows][:, genes.rows].tocoo()
    holds.data *= pathways.weight[holds.row] == np.sign(genes.z[0])[holds.col]
    holds.eliminate_zeros()
    return holds.tocsr()


def _stage_table(about: dict[str, object], stage: Stage, evidence: Evidence, level: Level) -> pd.DataFrame:
    """`z`, `p_value` and `adjusted_p` are the primary outcome's; further endpoints have theirs under their name."""
    table = pd.DataFrame(about).assign(selected=stage.selected)
    for number, (outcome, z) in enumerate(zip(evidence.outcomes, stage.z, strict=False)):
        suffix = f"_{outcome.name}" if number else ""
        tests = np.column_stack([z, normal_p(z), reported_p(normal_p(z), stage.adjustment)])
        table[[f"z{suffix}", f"p_value{suffix}", f"adjusted_p{suffix}"]] = tests
    if len(evidence.training.blocks) > 1:
        table = table.assign(**{name: column[stage.rows] for name, column in evidence.heterogeneity(level).items()})
    weakest = np.nan_to_num(stage.z * np.sign(stage.z[0])).min(axis=0)
    return table.iloc[np.lexsort((-weakest, ~stage.selected))].reset_index(drop=True)
