"""Parts that several reports share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pathstrata.data.outcomes import Endpoint
from pathstrata.plots.evidence import plot_ranked_tests
from pathstrata.plots.style import p_phrase, shorten
from pathstrata.plots.survival import plot_hazard_ratios, plot_survival
from pathstrata.report.page import Page
from pathstrata.report.wording import count, pathway_labels
from pathstrata.stats.cox import CoxFit
from pathstrata.stats.survival_groups import SurvivalByGroup

MOST_ROWS = 15


def add_survival(page: Page, name: str, title: str, groups: SurvivalByGroup, endpoint: Endpoint, caption: str) -> None:
    def draw(ax: Any) -> None:
        plot_survival(ax, groups.curves, endpoint.unit)
        test = f"\nlog-rank {p_phrase(groups.log_rank.p_value)}" if groups.log_rank.df else ""
        ax.set_title(shorten(title, 44) + test)

    page.figure(name, groups.curves, caption, draw, (5.2, 3.4 + 0.16 * groups.curves["group"].nunique()))


def add_cox_model(page: Page, name: str, fit: CoxFit, caption: str, *, forest: bool = True) -> None:
    table = fit.table.assign(hazards_test_p=fit.proportional_hazards()["p_value"]).rename_axis("term")
    page.table(name, table, f"{caption} {count(fit.events, 'event')} in {count(fit.samples, 'patient')}.")
    if not forest:
        return
    page.figure(
        f"{name}_forest",
        table[["hazard_ratio", "lower", "upper"]],
        "The hazard ratios of that model.",
        lambda ax: plot_hazard_ratios(ax, table),
        (6, 1 + 0.25 * len(table)),
    )


def add_pathways(page: Page, table: pd.DataFrame, dropped: "pd.Series[int]", caption: str) -> None:
    top = (
        table.head(MOST_ROWS + 5).assign(pathway=pathway_labels(table.head(MOST_ROWS + 5))).drop(columns="description")
    )
    page.figure(
        "strongest_pathways",
        top,
        "The strongest pathways.",
        lambda ax: plot_ranked_tests(ax, top.set_index("pathway")),
        (9, 0.9 + 0.19 * len(top)),
    )
    page.table("pathways", table, caption, top.head(MOST_ROWS))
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
            "value": ["" if value is None else str(value) for value in settings.values()],
        }
    )
    page.table("parameters", table, "As used in this run. summary.json also has the checksum of each input.")
