"""A signature as a table of genes and weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pathstrata.data.cells import parse_numbers
from pathstrata.data.genes import current_symbol
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import find_layout, looks_numeric, uses_decimal_comma
from pathstrata.io.tables import read_text_table


def read_weights(path: Path) -> "pd.Series[float]":
    """Two columns, with or without a header; or more, if they include `gene` and `weight`."""
    layout = find_layout(path)
    if len(layout.header) == 2 and looks_numeric(layout.header[1]):
        layout = replace(layout, header=["gene", "weight"], skipped=layout.skipped - 1)
    table = read_text_table(path, layout).rename(columns=plain_name)
    table = table.loc[:, (table != "").any()]
    if {"gene", "weight"} <= set(table.columns):
        table = table[["gene", "weight"]]
    if table.shape[1] != 2:
        raise InputError(
            f"{path} has the columns {listing(layout.header)}. Keep two, or name two of them 'gene' and 'weight'."
        )
    genes, cells = table.iloc[:, 0], table.iloc[:, 1]
    weights, _ = parse_numbers(
        cells.str.replace(",", ".") if uses_decimal_comma(cells, path, layout.delimiter) else cells
    )
    if len(wrong := table.index[~np.isfinite(weights) | (genes == "")]):
        raise InputError(
            f"{path}, line {wrong[0]}: expected a gene and then its weight, not "
            f"{listing(table.loc[wrong[0]])}. Correct that row."
        )
    symbols = genes.map(lambda gene: current_symbol(gene) or gene)
    if symbols.duplicated().any():
        raise InputError(
            f"{path} has several rows for {listing(symbols[symbols.duplicated()].unique())}. Give each gene one weight."
        )
    if not weights.any():
        raise InputError(f"Every weight in {path} is 0. Give the genes their weights, such as +1 and -1.")
    return weights.set_axis(genes)[(weights != 0).to_numpy()]
