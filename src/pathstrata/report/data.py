"""The report section on the data that were analysed."""

from collections.abc import Sequence

import pandas as pd

from pathstrata.data.cohort import Cohort
from pathstrata.plots.style import shorten
from pathstrata.report.page import Page

_NOTES_LENGTH = 400


def add_data(
    page: Page, cohorts: Sequence[Cohort], exclusions: pd.DataFrame, extra: pd.DataFrame | None = None
) -> None:
    page.section("Data")
    left_out = exclusions["cohort"].value_counts()
    table = pd.DataFrame(
        {
            "cohort": [cohort.name for cohort in cohorts],
            "scale": [cohort.scale for cohort in cohorts],
            "genes": [cohort.symbols.nunique() for cohort in cohorts],
            "samples_analysed": [len(cohort.samples) for cohort in cohorts],
            "left_out": [int(left_out.get(cohort.name, 0)) for cohort in cohorts],
        }
    )
    page.table("cohorts", table if extra is None else table.join(extra), "The cohorts.")
    page.file("excluded_samples", exclusions)
    for cohort in cohorts:
        page.heading(cohort.name)
        page.notes([shorten(note, _NOTES_LENGTH) for note in cohort.notes])
