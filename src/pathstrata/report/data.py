"""The report section on the data that were analysed."""

from collections.abc import Sequence

import pandas as pd

from pathstrata.data.cohort import Cohort
from pathstrata.data.question import Question
from pathstrata.plots.style import shorten
from pathstrata.preprocess.checks import check_cohorts
from pathstrata.report.page import Page

_NOTES_LENGTH = 400


def add_data(
    page: Page,
    cohorts: Sequence[Cohort],
    exclusions: pd.DataFrame,
    extra: pd.DataFrame | None = None,
    question: Question | None = None,
) -> None:
    """The cohorts and what the checks found in them. Serious findings also go among the page's caveats."""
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
    findings = check_cohorts(cohorts, question)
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
