"""What any kind of run can say to the REMARK checklist about its patients."""

from collections.abc import Sequence

import numpy as np

from pathstrata.data.cohort import Cohort
from pathstrata.data.outcomes import Endpoint
from pathstrata.report.paper.checklist import Answer
from pathstrata.report.paper.methods import prose
from pathstrata.report.wording import count, joined, outcome_name
from pathstrata.stats.kaplan_meier import kaplan_meier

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
    samples = sum(len(cohort.samples) for cohort in cohorts)
    columns = {name: [cohort.find_column(name) for cohort in cohorts] for name in ("age", "sex", "stage")}
    known = {name: sum(int(c.count()) for c in found if c is not None) for name, found in columns.items()}
    each = joined(f"{name} for {number:,}" for name, number in known.items())
    return f"Of {count(samples, 'sample')}, the clinical tables give {each}." if any(known.values()) else ""


def _median_follow_up(endpoint: Endpoint) -> str:
    curve = kaplan_meier(endpoint.time, 1 - endpoint.event)
    median = curve.loc[curve["survival"] <= 0.5 + 1e-12, "time"].min()
    return "not reached" if np.isnan(median) else f"{median:.1f} {endpoint.unit}"
