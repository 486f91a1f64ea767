"""Parts that several reports share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.data.outcomes import Endpoint
from pathstrata.plots.forest import plot_forest
from pathstrata.plots.pathways import plot_pathways
from pathstrata.plots.survival import plot_survival
from pathstrata.report.drawing import styled
from pathstrata.report.page import Page
from pathstrata.report.wording import count, outcome_name, pathway_labels
from pathstrata.stats.cox import CoxFit
from pathstrata.stats.survival_groups import SurvivalByGroup

_MOST_BARS = 20


def survival_table(
    groups: SurvivalByGroup, endpoint: Endpoint, styles: Mapping[Any, str], grouping: str
) -> pd.DataFrame:
    name = outcome_name(endpoint.name)
    return styled(
        groups.curves,
        styles,
        grouping=grouping,
        unit=endpoint.unit,
        measure=name.capitalize() if name.endswith(" survival") else f"Probability of no event ({endpoint.name})",
        log_rank_p=groups.log_rank.p_value,
    )


def add_survival(page: Page, name: str, table: pd.DataFrame, caption: str, title: str = "") -> None:
    events, censored = table[["events", "censored"]].sum()
    caption += f" {count(events, 'event')} in {count(events + censored, 'patient')}."
    page.figure(name, plot_survival, table, f"{caption} Intervals are 95%, and ticks mark censored patients.", title)


def add_cox_model(page: Page, name: str, fit: CoxFit, caption: str, *, forest: bool = True, title: str = "") -> None:
    table = fit.table.assign(hazards_test_p=fit.proportional_hazards()["p_value"]).rename_axis("term")
    page.table(name, table, f"{caption} {count(fit.events, 'event')} in {count(fit.samples, 'patient')}.")
    if forest:
        ratios = table[["hazard_ratio", "lower", "upper", "p_value"]].reset_index()
        page.figure(f"{name}_forest", plot_forest, ratios, "The hazard ratios of that model, with Wald's P.", title)


def add_pathways(page: Page, table: pd.DataFrame, dropped: "pd.Series[int]", caption: str) -> None:
    labelled = table.assign(pathway=pathway_labels(table)).drop(columns="description")
    if len(table):
        counts = " Beside each bar are its feature genes, out of its measured genes." * ("feature_genes" in table)
        caption_of_bars = f"The strongest pathways, by unadjusted P.{counts}"
        page.figure("strongest_pathways", plot_pathways, labelled.head(_MOST_BARS), caption_of_bars)
    page.table("pathways", table, caption, labelled)
    page.file("dropped_pathways", dropped.to_frame())
    if len(dropped):
        page.text(
            f"{count(len(dropped), 'set')} had too few or too many measured genes to test: see "
            "tables/dropped_pathways.tsv."
        )


def add_provenance(page: Page, summary: Mapping[str, Any]) -> None:
    page.section("Parameters")
    settings = summary.get("parameters", {}) | {
        f"version of {name}": version for name, version in summary["versions"].items()
    }
    table = pd.DataFrame(
        {
            "parameter": list(settings),
            "value": [_setting(value) for value in settings.values()],
        }
    )
    page.table("parameters", table, "As used in this run. summary.json also has the checksum of each input.")


def _setting(value: object) -> str:
    return "" if value is None else ", ".join(map(str, value)) if isinstance(value, list) else str(value)
