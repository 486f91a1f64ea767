"""Survival compared between groups."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.kaplan_meier import LogRank, kaplan_meier, log_rank, survival_at


@dataclass(frozen=True, eq=False)
class SurvivalByGroup:
    """`curves` stacks each group's Kaplan-Meier table under a categorical `group` column."""

    curves: pd.DataFrame
    log_rank: LogRank

    def at(self, horizon: float) -> pd.DataFrame:
        """A row per group: its size, events, and survival at the horizon with 95% limits."""
        rows = [
            (group, curve["at_risk"].iloc[0], curve["events"].sum(), *survival_at(curve, horizon))
            for group, curve in self.curves.groupby("group", observed=True)
        ]
        return pd.DataFrame(rows, columns=["group", "patients", "events", "survival", "lower", "upper"])


def survival_by_group(
    time: Floats, event: Floats, groups: "pd.Categorical[Any]", strata: Ints | None = None
) -> SurvivalByGroup:
    curves = pd.concat(
        [
            kaplan_meier(time[groups.codes == code], event[groups.codes == code]).assign(group=name)
            for code, name in enumerate(groups.categories)
        ],
        ignore_index=True,
    )
    curves.insert(0, "group", curves.pop("group").astype(groups.dtype))
    return SurvivalByGroup(curves, log_rank(time, event, pd.Series(groups), strata=strata))
