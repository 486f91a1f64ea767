"""Feature genes, and the signature pathways that are rich in them."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats
from pathstrata.data.gene_sets import GeneSets, Membership
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.enrichment import ease_p, fisher_p
from pathstrata.stats.p_values import adjust_p, reported_p


def feature_genes(variance: Floats, percent: float) -> Bools:
    """The given percentage of genes with the largest variance."""
    chosen = np.zeros(len(variance), bool)
    chosen[np.argsort(-variance, kind="stable")[: max(1, round(len(variance) * percent / 100))]] = True
    return chosen


def annotated_genes(gene_sets: GeneSets, genes: pd.Index) -> Bools:
    """The measured genes that are in at least one set, whatever its size: the background of the enrichment."""
    return np.asarray(gene_sets.match(genes).matrix.sum(axis=0) > 0)


def enrich(features: Bools, annotated: Bools, membership: Membership, parameters: SubtypeParameters) -> pd.DataFrame:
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


def sensitivity(
    variance: Floats, annotated: Bools, membership: Membership, parameters: SubtypeParameters
) -> pd.DataFrame:
    """The pathways found with each percentage of feature genes, against those found with the first."""
    found = {}
    for percent in (parameters.top_percent, *parameters.sensitivity_percents):
        table = enrich(feature_genes(variance, percent), annotated, membership, parameters)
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
