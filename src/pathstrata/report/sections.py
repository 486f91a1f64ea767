"""Parts that several reports share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pathstrata.dataset.cohort_axes import CohortAxes
from pathstrata.dataset.description import DataDescription
from pathstrata.outcomes.exhibits import styled
from pathstrata.plots.classes import plot_components
from pathstrata.plots.diagrams import plot_sample_flow
from pathstrata.plots.pathways import plot_pathways
from pathstrata.report.page import Page
from pathstrata.wording import count, pathway_labels, prose, shorten

_MOST_BARS = 20
_NOTES_LENGTH = 400


def add_pathways(page: Page, table: pd.DataFrame, dropped: "pd.Series[int]", caption: str) -> None:
    labelled = table.assign(pathway=pathway_labels(table)).drop(columns="description")
    if len(table):
        counts = " Beside each bar are its feature genes, out of its measured genes." * ("feature_genes" in table)
        caption_of_bars = f"The strongest pathways, by unadjusted P.{counts}"
        bars = labelled.head(_MOST_BARS)
        bars = bars.assign(pathway=bars["output"] + ": " + bars["pathway"]) if "output" in bars else bars
        page.figure("strongest_pathways", plot_pathways, bars, caption_of_bars)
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


def add_data(page: Page, data: DataDescription, extra: pd.DataFrame | None = None) -> None:
    """The cohorts and what the checks found in them. `extra` has further columns for the table of cohorts."""
    page.section("Data")
    cohorts, findings, names = data.cohorts, data.findings, [cohort.name for cohort in data.cohorts]
    page.figure("sample_flow", plot_sample_flow, data.flow, "The samples that were read, left out and analysed.")
    table = pd.DataFrame(
        {
            "cohort": names,
            "scale": [cohort.scale for cohort in cohorts],
            "genes": [cohort.symbols.nunique() for cohort in cohorts],
            "samples_analysed": [len(cohort.samples) for cohort in cohorts],
        }
    )
    page.table("cohorts", table if extra is None else table.join(extra), "The cohorts.")
    _add_characteristics(page, data.characteristics, names)
    page.file("excluded_samples", data.exclusions)
    page.heading("Checks")
    page.text(
        "The samples analysed were checked for outliers, missing values, duplicates and recorded sex, and the outcome "
        f"for confounding with cohort.{'' if findings else ' Nothing was found.'}"
    )
    page.notes([finding.text for finding in findings])
    rows = [(f.check, f.cohort, ", ".join(f.samples), f.serious, f.text) for f in findings]
    page.file("findings", pd.DataFrame(rows, columns=["check", "cohort", "samples", "serious", "text"]))
    for cohort in cohorts:
        page.heading(cohort.name)
        page.notes([shorten(note, _NOTES_LENGTH) for note in cohort.notes])


def add_correction(
    page: Page, axes: CohortAxes | None, looks: Mapping[Any, str], grouping: str, correction: str
) -> None:
    if axes is None:
        return
    page.heading("Batch effects")
    samples, genes = len(axes.before), axes.genes
    captions = {
        "before": f"{samples:,} samples as read, on the {genes:,} shared genes that vary most.",
        "after": f"The same samples and genes after {correction}.",
    }
    for (when, caption), table in zip(captions.items(), (axes.before, axes.after), strict=True):
        points = styled(table, looks, grouping=grouping)
        page.figure(f"cohorts_{when}_correction", plot_components, points, caption, f"{when.capitalize()} correction")


def _add_characteristics(page: Page, table: pd.DataFrame, cohorts: Sequence[str]) -> None:
    cells: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        label = f"{row['characteristic']}: {row['level']}" if row["level"] else row["characteristic"]
        cells.setdefault(label, {})[row["cohort"]] = _cell(row)
    rows = [[label, *(own.get(cohort, "") for cohort in cohorts)] for label, own in cells.items()]
    has_follow_up = (table["share"].isna() & table["first_quartile"].isna()).any()
    caption = prose(
        "The samples analysed: number (share of the cohort), or median (quartiles).",
        has_follow_up and "Follow-up is the reverse Kaplan-Meier median.",
        "An empty cell was not recorded.",
    )
    page.table("cohort_characteristics", table, caption, pd.DataFrame(rows, columns=["", *cohorts]), whole=True)


def _cell(row: Mapping[Any, Any]) -> str:
    if pd.notna(row["share"]):
        return f"{row['samples']:,} ({row['share']:.0%})"
    if pd.isna(row["median"]):
        return "not reached"
    median, first, third = (
        f"{float(f'{row[name]:.3g}'):,g}" for name in ("median", "first_quartile", "third_quartile")
    )
    return median if pd.isna(row["first_quartile"]) else f"{median} ({first} to {third})"
