"""A signature as a table of genes and weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pathstrata.data.genes import current_symbol
from pathstrata.data.samples import named_columns
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import find_layout, looks_numeric, read_number
from pathstrata.io.matrix import SUMMARY_ROW
from pathstrata.io.tables import read_text_table

_GENE_NAMES = ("gene", "symbol", "genesymbol")
_WEIGHT_NAMES = ("weight", "coef", "coefficient", "beta")


def read_weights(path: Path) -> "pd.Series[float]":
    """Two columns, with or without a header; or more, if they include `gene` and `weight`."""
    layout = find_layout(path)
    if len(layout.header) == 2 and looks_numeric(layout.header[1]):
        layout = replace(layout, header=["gene", "weight"], skipped=layout.skipped - 1)
    table = read_text_table(path, layout)
    table = table.loc[:, (table != "").any()]
    known = [named_columns(table.columns, wanted) for wanted in (_GENE_NAMES, _WEIGHT_NAMES)]
    if all(known):
        table = table.iloc[:, [known[0][0], known[1][0]]]
    if table.shape[1] != 2:
        raise InputError(
            f"{path} needs a column of genes and one of weights, but has values under {listing(table.columns)}. "
            "Keep two columns, or name two of them 'gene' and 'weight'."
        )
    table = table.loc[
        [not SUMMARY_ROW.fullmatch(gene) and bool(gene or looks_numeric(cell)) for gene, cell in table.to_numpy()]
    ]
    genes, cells = table.iloc[:, 0], table.iloc[:, 1]
    # No weight runs to thousands, so a comma is a decimal mark.
    weights = pd.Series([read_number(cell, "comma" if "," in cell else "point") for cell in cells], table.index, float)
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
