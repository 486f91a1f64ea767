"""What sets a group, or one end of an axis, apart. The same data made the groups, so none of this is evidence."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.stats.geometry import mean_centred, product, unit_columns

_LEAST_Z = 3
_NAMING_Z = 4  # among a thousand sets, chance alone passes 3
_SHARED_GENES = 0.5
_THEMES = 5
_MARKERS = 25
_NAME_LENGTH = 50


@dataclass(frozen=True, eq=False)
class Description:
    """`pathways` and `markers` have their group in `subtype`, numbered from 1. `names` has a name for each."""

    pathways: pd.DataFrame
    markers: pd.DataFrame
    names: tuple[str, ...]


def correlate_genes(values: Floats, variance: Floats, core: Bools, contrasts: Floats) -> Floats:
    """Genes x contrasts correlations over the core samples, in which the genes have that `variance`."""
    directions = np.zeros(contrasts.shape)
    directions[core] = unit_columns(mean_centred(contrasts[core].T).T)
    return product(values, directions) / np.sqrt(np.where(variance > 0, variance * core.sum(), np.inf))[:, None]


def describe_groups(
    values: Floats, variance: Floats, groups: Ints, membership: Membership, titles: Mapping[str, str]
) -> Description:
    """`values` is complete, with a row for each gene of the membership. Samples in group -1 count nowhere."""
    core = groups >= 0
    sizes = np.bincount(groups[core])
    correlation = correlate_genes(values, variance, core, np.eye(len(sizes))[groups])
    pathways = describe_contrasts(correlation, membership, titles).rename(columns={"contrast": "subtype"})
    share = sizes / core.sum()
    difference = correlation * np.sqrt(variance[:, None] / (share * (1 - share)))  # from the mean of the other groups
    tables, names = [], []
    for group in range(len(sizes)):
        # The correlation asks that the gene be specific, and the difference that it be worth measuring.
        top = np.argsort(-correlation[:, group] * np.sqrt(np.abs(difference[:, group])), kind="stable")[:_MARKERS]
        top = top[difference[top, group] > 0]
        columns = {"log2_difference": difference[top, group], "correlation": correlation[top, group]}
        tables.append(pd.DataFrame({"subtype": group + 1, "gene": membership.genes[top], **columns}))
        names.append(_name(pathways[pathways["subtype"] == group + 1], list(membership.genes[top[:2]])))
    return Description(pathways, pd.concat(tables, ignore_index=True), tuple(names))


def describe_contrasts(correlation: Floats, membership: Membership, titles: Mapping[str, str]) -> pd.DataFrame:
    """The leading pathways `up` and `down` for each column of genes x contrasts correlations, numbered from 1.

    z is the mean correlation of a set's genes with the contrast, against that of all genes, in standard errors of a
    random set. It ranks the sets and is no test. Sets that mostly share a stronger set's genes are `similar` to it.
    """
    standard = unit_columns(correlation - correlation.mean(axis=0)) * np.sqrt(len(correlation))
    scores = membership.matrix @ standard / np.sqrt(membership.sizes)[:, None]
    rows = []
    for contrast, z in enumerate(scores.T, 1):
        for direction, sign in (("up", 1), ("down", -1)):
            for lead, *others in _themes(sign * z, membership):
                name, similar = membership.sets[lead], "; ".join(membership.sets[others])
                title = titles[name] if name in titles and _is_identifier(name) and titles[name] else name
                rows.append((contrast, direction, name, title, z[lead], membership.sizes[lead], len(others), similar))
    columns = ["contrast", "direction", "pathway", "title", "z", "genes", "similar_sets", "similar"]
    return pd.DataFrame(rows, columns=columns)


def _is_identifier(name: str) -> bool:
    return re.fullmatch(r"[\w:-]*\d{3,}", name) is not None


def _themes(z: Floats, membership: Membership) -> list[list[int]]:
    """The strongest set with those that overlap it, then the strongest of the rest, and so on."""
    left = np.lexsort((membership.sets.to_numpy(str), -z.round(9)))[: np.sum(z >= _LEAST_Z)]
    themes: list[list[int]] = []
    while len(left) and len(themes) < _THEMES:
        shared = membership.matrix[left] @ membership.matrix[left[:1]].toarray()[0]
        similar = shared >= _SHARED_GENES * np.minimum(membership.sizes[left], membership.sizes[left[0]])
        themes.append(left[similar].tolist())
        left = left[~similar]
    return themes


def _name(pathways: pd.DataFrame, markers: list[str]) -> str:
    genes = ", ".join(markers)
    clear = pathways[pathways["z"].abs() >= _NAMING_Z]
    if clear.empty:
        return f"{genes} high" if genes else "no marker"
    lead = clear.iloc[0]
    title = lead["title"] if len(lead["title"]) <= _NAME_LENGTH else lead["title"][: _NAME_LENGTH - 1] + "…"
    if lead["direction"] == "up":
        return f"{title} high" + (f" ({genes})" if genes else "")
    return f"{title} low" + (f" ({genes} high)" if genes else "")
