"""The report section on the data that were analysed."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pathstrata.data.cohort import Cohort
from pathstrata.data.question import Question
from pathstrata.plots.classes import plot_components
from pathstrata.plots.diagrams import plot_sample_flow
from pathstrata.plots.wording import shorten
from pathstrata.preprocess.characteristics import characteristics, sample_flow
from pathstrata.preprocess.checks import Finding, check_cohorts
from pathstrata.preprocess.cohort_axes import CohortAxes
from pathstrata.report.drawing import styled
from pathstrata.report.page import Page

_NOTES_LENGTH = 400


def add_data(
    page: Page,
    cohorts: Sequence[Cohort],
    exclusions: pd.DataFrame,
    extra: pd.DataFrame | None = None,
    question: Question | None = None,
    *,
    columns: Sequence[str] = (),
    sources: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    findings: Sequence[Finding] | None = None,
) -> None:
    """The cohorts and what the checks found in them. Serious findings also go among the page's caveats.

    `columns` are the clinical ones that the analysis used. `sources` names the cohort that each was split from.
    """
    page.section("Data")
    names = [cohort.name for cohort in cohorts]
    flow = sample_flow(cohorts, sources or names, exclusions, roles or {})
    page.figure("sample_flow", plot_sample_flow, flow, "The samples that were read, left out and analysed.")
    table = pd.DataFrame(
        {
            "cohort": names,
            "scale": [cohort.scale for cohort in cohorts],
            "genes": [cohort.symbols.nunique() for cohort in cohorts],
            "samples_analysed": [len(cohort.samples) for cohort in cohorts],
        }
    )
    page.table("cohorts", table if extra is None else table.join(extra), "The cohorts.")
    _add_characteristics(page, characteristics(cohorts, question, columns), names)
    page.file("excluded_samples", exclusions)
    findings = check_cohorts(cohorts, question) if findings is None else findings
    page.heading("Checks")
    page.text(
        "The samples analysed were checked for outliers, missing values, duplicates and recorded sex, and the outcome "
        f"for confounding with cohort.{'' if findings else ' Nothing was found.'}"
    )
    page.notes([finding.text for finding in findings])
    page.caveats = [*page.caveats, *(finding.text for finding in findings if finding.serious)]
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
    caption = (
        "The samples analysed: number (share of the cohort), or median (quartiles). Follow-up is the reverse "
        "Kaplan-Meier median. An empty cell was not recorded."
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
