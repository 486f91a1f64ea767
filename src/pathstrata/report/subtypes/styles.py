"""The groupings of a subtype report, each with the look that it keeps throughout."""

from typing import Any, TypeAlias

import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.data.cells import as_labels, commonest_first
from pathstrata.dataset.cohort_axes import cohort_names
from pathstrata.outcomes.exhibits import styles
from pathstrata.report.subtypes.conclusions import group_noun
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.clinical import pooled_column

Grouping: TypeAlias = "tuple[str, pd.Categorical[Any], dict[Any, str]]"  # its name, each sample's group, the styles

_MOST_BATCHES = 16
_OTHER = "other or unknown"


def subtype_styles(k: int) -> dict[Any, str]:
    return styles("subtype", range(1, k + 1))


def label_styles(result: SubtypeAnalysis) -> dict[Any, str]:
    return styles("class", result.assignments["label"].cat.categories)


def batches_of(result: SubtypeAnalysis) -> Grouping:
    """What was evened out: the cohorts, split by any batch column. Batches take the looks that the cohorts leave."""
    cohorts = cohort_names(result.cohorts)
    if not result.batch:
        return "Cohort", cohorts, styles("cohort", cohorts.categories)
    names = as_labels(pooled_column(result.cohorts, result.batch))
    several = len(result.cohorts) > 1
    names = (pd.Series(cohorts, dtype=object) + ": " + names.astype(str)).where(names.notna()) if several else names
    sizes = commonest_first(names)
    largest = sorted(set(sizes.index[:_MOST_BATCHES]) - {_OTHER})
    batches = pd.Categorical(names.where(names.isin(largest), _OTHER), [*largest, _OTHER])
    return result.batch, batches, styles("cohort", [*(cohorts.categories if several else []), *largest])


def strips(result: SubtypeAnalysis, shown: Ints) -> pd.DataFrame:
    """The annotation above a heat map, for the samples at those positions."""
    groups, cohorts = pd.Categorical(result.groups), cohort_names(result.cohorts)
    groupings: list[Grouping] = [(group_noun(result).capitalize(), groups, subtype_styles(result.groups.max()))]
    if len(result.cohorts) > 1:
        groupings.append(("Cohort", cohorts, styles("cohort", cohorts.categories)))
    if result.batch:
        groupings.append(batches_of(result))
    if result.labels:
        groupings.append((result.labels, pd.Categorical(result.assignments["label"]), label_styles(result)))
    columns: dict[str, list[Any]] = {"sample": result.profiles.columns[shown].tolist()}
    for name, values, looks in groupings:
        while f"group: {name}" in columns:
            name += " (column)"
        columns[f"group: {name}"] = values[shown].tolist()
        columns[f"style: {name}"] = [looks.get(value, "other") for value in values[shown]]
    return pd.DataFrame(columns)
