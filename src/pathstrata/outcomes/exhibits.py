"""The figures and tables that an outcome asks a report to show, and those of survival, which subtypes show too."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.endpoints import Endpoint
from pathstrata.outcomes.metrics import CohortMetrics
from pathstrata.stats.cox import CoxFit
from pathstrata.stats.kaplan_meier import SurvivalByGroup
from pathstrata.stats.splines import JOINT, covariate_of, shaped_covariate
from pathstrata.wording import count, joined, outcome_name, prose

Palette = Literal["subtype", "class", "cohort"]


@dataclass(frozen=True, eq=False)
class Figure:
    """`plot` draws the table. It names a public `plot_*` function, so that asking for one imports no matplotlib."""

    name: str
    plot: str | Callable[..., Any]
    table: pd.DataFrame
    caption: str
    title: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """Without a caption it is written to `tables/`, and not shown."""

    name: str
    table: pd.DataFrame
    caption: str = ""


type Exhibit = Figure | Table


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What the exhibits of one role need to know of the rest of the report."""

    horizon: float | None
    cohort_styles: Mapping[str, str]
    cohorts: int  # in that role
    every_cohort: Sequence[CohortMetrics]  # in any role, so that a group keeps its look throughout


def styles(kind: Palette, names: Iterable[object]) -> dict[Any, str]:
    """Each name's style, such as "cohort 2". Give all the groups of a report, so that each keeps its look."""
    return {name: f"{kind} {number}" for number, name in enumerate(dict.fromkeys(names), 1)}


def styled(table: pd.DataFrame, styles: Mapping[Any, str], column: str = "group", **constants: Any) -> pd.DataFrame:
    """With each group's `style`, and in the order of any categories, which a file would not keep."""
    if isinstance(table[column].dtype, pd.CategoricalDtype):
        table = table.sort_values(column, kind="stable")
    return table.assign(style=[styles.get(name, "other") for name in table[column]], **constants)


def survival_table(
    groups: SurvivalByGroup, endpoint: Endpoint, styles: Mapping[Any, str], grouping: str
) -> pd.DataFrame:
    name = outcome_name(endpoint.name)
    return styled(
        groups.curves,
        styles,
        grouping=grouping,
        unit=endpoint.unit,
        measure=name.capitalize()
        if name.endswith(" survival")
        else f"Probability of no event ({name.removeprefix('the ')})",
        log_rank_p=groups.log_rank.p_value,
    )


def survival_figure(name: str, table: pd.DataFrame, caption: str, title: str = "") -> Figure:
    """Kaplan-Meier curves, from a `survival_table`."""
    events, censored = table[["events", "censored"]].sum()
    caption += f" {count(events, 'event')} in {count(events + censored, 'patient')}."
    return Figure(
        name, "plot_survival", table, f"{caption} Intervals are 95%, and ticks mark censored patients.", title
    )


def sorted_terms(terms: Iterable[str]) -> tuple[list[str], list[str], list[str]]:
    """A model's terms that can be read alone; its covariates that have a curve; and those that have subdivisions."""
    refines = {term: shaped_covariate(term) for term in terms if JOINT not in term}
    plain, refined = [term for term, own in refines.items() if not own], dict.fromkeys(filter(None, refines.values()))
    return plain, [name for name in refined if name in plain], [name for name in refined if name not in plain]


def covariate_count(terms: Iterable[str]) -> int:
    return len(set(map(covariate_of, terms)))


def cox_exhibits(name: str, fit: CoxFit, caption: str, *, forest: bool = True, title: str = "") -> Iterator[Exhibit]:
    table = fit.table.assign(hazards_test_p=fit.proportional_hazards()["p_value"]).rename_axis("term")
    shown, curves, stages = sorted_terms(table.index)
    table = table[table.index.isin(shown)]
    caption = prose(
        f"{caption} {count(fit.events, 'event')} in {count(fit.samples, 'patient')}.",
        curves
        and f"The model has a curve for {joined(curves)}: the row is its average slope per unit, which a U shape can "
        "bring near 1.",
        stages and f"It also has terms for the subdivisions of {joined(stages)}.",
        any(JOINT in term for term in fit.table.index) and "It allows for covariates that act together.",
    )
    yield Table(name, table, caption)
    if forest:
        ratios = table[["hazard_ratio", "lower", "upper", "p_value"]].reset_index()
        yield Figure(f"{name}_forest", "plot_forest", ratios, "The hazard ratios of that model, with Wald's P.", title)


def with_axes(samples: pd.DataFrame, coordinates: Floats, shares: Floats) -> pd.DataFrame:
    return samples.assign(pc1=coordinates[:, 0], pc2=coordinates[:, 1], pc1_share=shares[0], pc2_share=shares[1])
