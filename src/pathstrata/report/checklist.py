"""A reporting guideline's items, with what a run can say to each. The items are in our own words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

import numpy as np
import pandas as pd

from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.description import USUAL_COLUMNS, DataDescription
from pathstrata.errors import listing
from pathstrata.report.page import Page
from pathstrata.wording import count, joined, outcome_name, prose

Guideline = Literal["remark", "tripod"]
TITLES: dict[Guideline, tuple[str, str]] = {
    "remark": ("REMARK", "McShane et al. 2005"),
    "tripod": ("TRIPOD+AI", "Collins et al. 2024"),
}
FLOW = "sample_flow|cohorts"
CHARACTERISTICS = "cohort_characteristics"
CHECKS = "Samples were checked for outliers, missing values, duplicates and recorded sex."


@dataclass(frozen=True)
class Answer:
    """`shown` matches the names of the tables and figures that bear it out, and `section` names a part of the page.

    `to_do` takes the place of what the guideline's own file leaves to the author.
    """

    text: str = ""
    shown: str = ""
    section: str = ""
    to_do: str | None = None
    applies: bool = True


def not_applicable(reason: str) -> Answer:
    return Answer(reason, to_do="", applies=False)


def packaged_table(name: str) -> pd.DataFrame:
    with files(__package__).joinpath(f"{name}.tsv").open(encoding="utf-8") as stream:
        return pd.read_csv(stream, sep="\t", dtype=str, keep_default_na=False)


def add_checklist(page: Page, guideline: Guideline, answers: Mapping[str, Answer], remark: str = "") -> None:
    """An item without an answer is open."""
    rows = []
    for item, asks_for, usual in packaged_table(guideline).itertuples(index=False):
        answer = answers.get(item, Answer())
        to_do = usual if answer.to_do is None else answer.to_do
        status = (
            ("partly open" if answer.text else "open") if to_do else "filled" if answer.applies else "not applicable"
        )
        where = [answer.section] * bool(answer.section) + page.labels(answer.shown)
        rows.append((item, asks_for, status, answer.text, listing(where) if where else "", to_do))
    table = pd.DataFrame(rows, columns=["item", "asks_for", "status", "from_this_run", "where", "for_the_author"])
    open_rows = table.index[table["for_the_author"] != ""].tolist()
    title, source = TITLES[guideline]
    page.section(f"{title} checklist")
    page.text(
        f"Many journals ask for this checklist. {remark}{len(table) - len(open_rows)} of its {len(table)} items need "
        f"nothing more. The other {len(open_rows)} are shaded: they stay open until you add what only an author knows."
    )
    caption = f"{title} ({source}), with its numbering. The items are paraphrased: submit the journal's own form."
    page.checklist(f"{guideline}_checklist", table, caption, open_rows)
    page.notes([dict(packaged_table("references").to_numpy())[source]])


CONCLUSION = Answer("The report opens with the result, its strength and any caveats.", section="Conclusion")


def patient_answers(
    data: DataDescription, sources: str, endpoints: Sequence[tuple[str, Endpoint]]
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
        "9": Answer(
            f"{count(sum(len(cohort.samples) for cohort in data.cohorts), 'sample')}; no power was calculated."
        ),
        "12": Answer(prose(sources, known and f"For {events}."), FLOW),
        "13": Answer(demographics(data), CHARACTERISTICS),
        "19": CONCLUSION,
    }


def demographics(data: DataDescription) -> str:
    """Empty if there is nothing to report."""
    table = data.characteristics[data.characteristics["characteristic"].isin(USUAL_COLUMNS)]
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
