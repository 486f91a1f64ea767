"""The signature pathways: those that are rich in feature genes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import GeneSets, Membership
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.association import ease_p, fisher_p
from pathstrata.stats.estimate import adjust_p, reported_p
from pathstrata.subtypes.feature_matrix import FeatureMatrix, feature_genes


@dataclass(frozen=True, eq=False)
class SignaturePathways:
    """`table` has every pathway tested. `members` and `clustered` give the gene rows of each selected one."""

    table: pd.DataFrame
    sensitivity: pd.DataFrame
    membership: Membership
    features: Bools
    annotated: Bools
    members: dict[str, Ints]
    clustered: dict[str, Ints]

    def genes_of(self, pathways: Mapping[str, Ints]) -> Bools:
        return np.isin(np.arange(len(self.annotated)), [row for rows in pathways.values() for row in rows])


def signature_pathways(
    genes: pd.Index, matrix: FeatureMatrix, gene_sets: GeneSets, parameters: SubtypeParameters
) -> SignaturePathways:
    """`genes` names the rows of the profiles that the `matrix` was made from."""
    features = matrix.features
    with progress.step("Finding signature pathways"):
        membership = gene_sets.match(genes, parameters.min_size, parameters.max_size)
        annotated = _annotated_genes(gene_sets, genes)
        table = _enrichment(features, annotated, membership, parameters)
        sensitivity = _sensitivity(matrix.variance, annotated, membership, parameters)
    table.insert(1, "description", [gene_sets.descriptions.get(name, "") for name in table["pathway"]])
    members = {name: membership.rows_of(name) for name in table.loc[table["selected"], "pathway"]}
    clustered = {
        name: rows[features[rows]] if parameters.cluster_on == "feature" else rows for name, rows in members.items()
    }
    return SignaturePathways(table, sensitivity, membership, features, annotated, members, clustered)


def _annotated_genes(gene_sets: GeneSets, genes: pd.Index) -> Bools:
    """The measured genes that are in at least one set, whatever its size: the background of the enrichment."""
    return np.asarray(gene_sets.match(genes).matrix.sum(axis=0) > 0)


def _enrichment(
    features: Bools, annotated: Bools, membership: Membership, parameters: SubtypeParameters
) -> pd.DataFrame:
    """A row per pathway, the most enriched first, with the counts of its 2 x 2 table."""
    hits = (membership.matrix @ features.astype(float)).astype(int)
    counts: dict[str, Any] = {
        "feature_genes": hits,
        "annotated_feature_genes": int(np.sum(features & annotated)),
        "measured_genes": membership.sizes,
        "annotated_genes": int(annotated.sum()),
    }
    p_value = (ease_p if parameters.enrichment_test == "ease" else fisher_p)(*counts.values())
    passes = adjust_p(p_value, parameters.pathway_adjustment) <= parameters.pathway_p
    table = pd.DataFrame(
        {
            "pathway": membership.sets,
            "p_value": p_value,
            "adjusted_p": reported_p(p_value, parameters.pathway_adjustment),
            "selected": passes & (hits > 0),
            **counts,
        }
    ).sort_values(["p_value", "pathway"], ignore_index=True)
    if parameters.max_pathways:
        table.loc[parameters.max_pathways :, "selected"] = False
    return table


def _sensitivity(
    variance: Floats, annotated: Bools, membership: Membership, parameters: SubtypeParameters
) -> pd.DataFrame:
    """The pathways found with each percentage of feature genes, against those found with the first."""
    found = {}
    for percent in (parameters.top_percent, *parameters.sensitivity_percents):
        table = _enrichment(
            feature_genes(variance, percent, parameters.min_features), annotated, membership, parameters
        )
        found[percent] = table.loc[table["selected"], "pathway"].tolist()
    main = found[parameters.top_percent]
    rows = [
        {
            "top_percent": percent,
            "pathways": len(names),
            "shared": len(set(names) & set(main)),
            "gained": "; ".join(name for name in names if name not in main),
            "lost": "; ".join(name for name in main if name not in names),
        }
        for percent, names in found.items()
    ]
    return pd.DataFrame(rows)
