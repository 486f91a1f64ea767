"""A reporting guideline's items, with what a run can say to each. The items are in our own words."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal, TypeAlias

import pandas as pd

from pathstrata.errors import listing
from pathstrata.report.page import Page

Guideline: TypeAlias = Literal["remark", "tripod"]

TITLES: dict[Guideline, tuple[str, str]] = {
    "remark": ("REMARK", "McShane et al. 2005"),
    "tripod": ("TRIPOD+AI", "Collins et al. 2024"),
}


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
