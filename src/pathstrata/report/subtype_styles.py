"""The groupings of a subtype report, each with the look that it keeps throughout."""

from typing import Any

import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.plots.palette import styles
from pathstrata.report.subtype_conclusions import group_noun
from pathstrata.subtypes.analysis import SubtypeAnalysis


def subtype_styles(k: int) -> dict[Any, str]:
    return styles("subtype", range(1, k + 1))


def label_styles(result: SubtypeAnalysis) -> dict[Any, str]:
    return styles("class", result.assignments["label"].cat.categories)


def strips(result: SubtypeAnalysis, shown: Ints) -> pd.DataFrame:
    """The annotation above a heat map, for the samples at those positions."""
    table, cohorts = result.assignments, [cohort.name for cohort in result.cohorts]
    groupings = {group_noun(result).capitalize(): (result.groups, subtype_styles(result.groups.max()))}
    if len(cohorts) > 1:
        groupings["Cohort"] = table["cohort"], styles("cohort", cohorts)
    if result.labels:
        groupings[result.labels + " (label)" * (result.labels in groupings)] = table["label"], label_styles(result)
    columns: dict[str, list[Any]] = {"sample": result.profiles.columns[shown].tolist()}
    for name, (groups, looks) in groupings.items():
        columns[f"group: {name}"] = groups.iloc[shown].tolist()
        columns[f"style: {name}"] = [looks.get(group, "") for group in groups.iloc[shown]]
    return pd.DataFrame(columns)
