"""A published signature: a table of genes with their coefficients, or with hazard or odds ratios."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.genes import current_symbol, share_of_genes
from pathstrata.data.samples import named_columns, plain_name
from pathstrata.errors import InputError, listing
from pathstrata.io.layout import find_layout, looks_numeric, read_number
from pathstrata.io.matrix import SUMMARY_ROW
from pathstrata.io.tables import read_text_table

_GENE_NAMES = ("gene", "symbol", "genesymbol")
_WEIGHT_NAMES = ("weight", "coef", "coefficient", "beta")
_RATIO_WORDS = r"(a?hrs?|a?or|rr|(hazards?|odds|risk)ratios?|relative(risk|hazard)|exp(b|beta|coeff?|coefficient))"
_QUALIFIERS = r"((uni|multi)(var(iate|iable)?|cox)?|(un)?adj(usted)?|crude|pooled|cox|os|rfs|dfs|pfs|value|persd)*"
_RATIO = re.compile(rf"{_QUALIFIERS}{_RATIO_WORDS}+{_QUALIFIERS}((95)?(ci|confidenceinterval)(95)?)?")
_COEFFICIENT = re.compile(
    r"wt?|(?!exp).*(weight|coef|beta|loading|importance).*|(log|ln)(2|10|e)?(hr|or|rr|fc|hazard|odds|fold).*"
)
_INTERVAL = re.compile(r"\s*[(\[].*[)\]]$")
_FEWEST_TO_TELL = 6  # genes


def read_weights(path: Path) -> "tuple[pd.Series[float], bool]":
    """The weights by gene, and whether they are the logs of the table's ratios.

    There are two columns, with or without a header; or more, if the header names the weights or the ratios.
    """
    table = _two_columns(path)
    table = table.loc[
        [not SUMMARY_ROW.fullmatch(gene) and bool(gene or looks_numeric(cell)) for gene, cell in table.to_numpy()]
    ]
    genes, cells = table.iloc[:, 0], [_INTERVAL.sub("", cell) for cell in table.iloc[:, 1]]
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
    if from_ratios := _are_ratios(str(table.columns[1]), weights.to_numpy(), path):
        weights = weights.map(np.log)
    if not weights.any():
        raise InputError(f"Every weight in {path} is 0. Give the genes their weights, such as +1 and -1.")
    return weights.set_axis(genes)[(weights != 0).to_numpy()], from_ratios


def names_weights(header: str) -> bool:
    return bool(_RATIO.fullmatch(name := plain_name(header)) or (_COEFFICIENT.fullmatch(name) and len(name) > 2))


def _two_columns(path: Path) -> pd.DataFrame:
    layout = find_layout(path)
    if len(layout.header) == 2 and looks_numeric(_INTERVAL.sub("", layout.header[1])):
        layout = replace(layout, header=["gene", "value"], skipped=layout.skipped - 1)
    table = read_text_table(path, layout)
    table = table.loc[:, (table != "").any()]
    ratios = [number for number, name in enumerate(table.columns) if _RATIO.fullmatch(plain_name(name))]
    weights = named_columns(table.columns, _WEIGHT_NAMES) or (ratios if len(ratios) == 1 else [])
    genes = named_columns(table.columns, _GENE_NAMES)
    if weights and weights[0] and not genes and share_of_genes(list(table.iloc[:, 0])) > 0.5:
        genes = [0]
    if genes and weights:
        table = table.iloc[:, [genes[0], weights[0]]]
    if table.shape[1] != 2:
        raise InputError(
            f"{path} needs a column of genes and one of weights, but has values under {listing(table.columns)}. "
            "Keep two columns, or name two of them 'gene' and 'weight' (or 'HR', for hazard ratios)."
        )
    return table


def _are_ratios(header: str, values: Floats, path: Path) -> bool:
    """By the header if it says, and else by the values."""
    name = plain_name(header)
    if _COEFFICIENT.fullmatch(name):
        return False
    words = re.split(r"[\W_]+", header)
    if _RATIO.fullmatch(name) or ({"HR", "OR"} & set(words) and not {"log", "ln"} & set(map(str.lower, words))):
        if (values <= 0).any():
            raise InputError(
                f"{path} has values of 0 or less under {header!r}, which no ratio can be. If they are logs already, "
                "call the column 'weight'."
            )
        return True
    # Points, equal weights and small coefficients; a hazard ratio per unit of expression is seldom under 0.3.
    if not len(values) or values.min() <= 0 or not np.ptp(values) or not (values % 1).any():
        return False
    if np.median(values) < 0.3 and values.max() < 1:
        return False
    is_measured = len(values) >= _FEWEST_TO_TELL and (values % 0.25).any()
    if is_measured and 0.2 <= np.mean(values > 1) <= 0.8 and np.abs(np.log(values)).max() < 1.5:
        return True
    raise InputError(
        f"The values in {path} are all positive ({values.min():g} to {values.max():g}), so they could be weights, or "
        "hazard or odds ratios, of which one under 1 protects. Say which with a header: 'gene' and then 'weight', "
        "'HR' or 'OR'."
    )
