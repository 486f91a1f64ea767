"""What any kind of run can say to the REMARK checklist about its patients."""

from collections.abc import Sequence

import numpy as np

from pathstrata.data.cohort import Cohort
from pathstrata.data.outcomes import Endpoint
from pathstrata.preprocess.characteristics import characteristics
from pathstrata.report.paper.checklist import Answer
from pathstrata.report.paper.methods import prose
from pathstrata.report.wording import count, joined, outcome_name

FLOW = "sample_flow|cohorts"
CHARACTERISTICS = "cohort_characteristics"
CHECKS = "Samples were checked for outliers, missing values, duplicates and recorded sex."
CONCLUSION = Answer("The report opens with the result, its strength and any caveats.", section="Conclusion")


def patient_answers(
    cohorts: Sequence[Cohort], sources: str, endpoints: Sequence[tuple[str, Endpoint]]
) -> dict[str, Answer]:
    """`endpoints` are named by where they were measured. `sources` says who was analysed, and who was left out."""
    known = [(where, e.take(~np.isnan(e.time))) for where, e in endpoints if e.events]
    events = "; ".join(
        f"{outcome_name(e.name)}{where}: {count(e.events, 'event')} in {count(len(e.time), 'patient')}"
        for where, e in known
    )
    follow_up = "; ".join(f"{outcome_name(e.name)}{where}, {_median_follow_up(e)}" for where, e in known)
    return {
        "2": Answer(sources, FLOW),
        "5": Answer(CHECKS, section="Data"),
        "6": Answer(prose(known and f"Median follow-up, by reverse Kaplan-Meier: {follow_up}.")),
        "7": Answer(prose(known and f"Analysed: {joined(dict.fromkeys(outcome_name(e.name) for _, e in known))}.")),
        "9": Answer(f"{count(sum(len(cohort.samples) for cohort in cohorts), 'sample')}; no power was calculated."),
        "12": Answer(prose(sources, known and f"For {events}."), FLOW),
        "13": Answer(demographics(cohorts), CHARACTERISTICS),
        "19": CONCLUSION,
    }


def demographics(cohorts: Sequence[Cohort]) -> str:
    """Empty if there is nothing to report."""
    table = characteristics(cohorts, None, ())
    ages = table[(table["characteristic"] == "age") & table["median"].notna()]
    sexes = table[table["characteristic"] == "sex"].groupby("level", sort=False)["samples"].sum()
    return prose(
        len(ages) and f"Median age: {'; '.join(f'{row.median:.3g} in {row.cohort}' for row in ages.itertuples())}.",
        len(sexes) and f"Sex, in the cohorts that record it: {joined(f'{n:,} {level}' for level, n in sexes.items())}.",
        len(table) and f"Tabulated by cohort: {joined(table['characteristic'].unique())}.",
    )


def _median_follow_up(endpoint: Endpoint) -> str:
    median = endpoint.median_follow_up
    return "not reached" if np.isnan(median) else f"{median:.1f} {endpoint.unit}"
