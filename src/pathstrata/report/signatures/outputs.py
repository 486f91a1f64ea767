"""The genes and pathways of a signature that has several scores, so that a table's first rows show them all."""

import pandas as pd

from pathstrata.report.page import Page

_NAMED = 8


def in_turns(table: pd.DataFrame) -> pd.DataFrame:
    """Each output's first row, then each one's second, and so on."""
    if "output" not in table:
        return table
    return table.iloc[table.groupby("output").cumcount().argsort(kind="stable").to_numpy()]


def add_genes_by_output(page: Page, genes: pd.DataFrame) -> None:
    rows = []
    for name, own in genes.groupby("output", sort=False):
        weights = own.set_index("gene")["weight"]
        high, low = (", ".join(each[each > 0].nlargest(_NAMED).index) for each in (weights, -weights))
        rows.append((name, int((weights != 0).sum()), high, low))
    table = pd.DataFrame(rows, columns=["class", "genes", "higher_in_it", "lower_in_it"])
    page.table("genes_by_class", table, "The genes with most weight in each score. A gene may serve in several.")
