"""Samples that look wrong: outliers, and those whose genes contradict their recorded sex."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats
from pathstrata.data.gene_sets import locate_genes
from pathstrata.preprocess.duplicates import find_twins
from pathstrata.preprocess.overview import FEWEST_SAMPLES, centred, is_enough, some_rows, well_measured

_Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y")


def flag_samples(expression: pd.DataFrame) -> "pd.Series[Any]":
    """Per sample of a genes x samples table: `outlier`, `duplicate of ...`, or empty."""
    flags = pd.Series("", expression.columns, dtype=object, name="flag")
    if expression.shape[1] < FEWEST_SAMPLES:
        return flags
    flags[find_outliers(expression)] = "outlier"
    twins = find_twins(expression)
    return flags.mask(twins >= 0, "duplicate of " + expression.columns[twins].astype(str))


def find_outliers(expression: pd.DataFrame) -> Bools:
    """Samples much further from the median profile than the others are."""
    values = well_measured(some_rows(expression.to_numpy()))
    if not is_enough(values):
        return np.zeros(expression.shape[1], bool)
    distance = np.linalg.norm(centred(values), axis=0)
    usual = np.median(distance)
    return np.asarray((distance > usual + 5 * 1.4826 * np.median(np.abs(distance - usual))) & (distance > 1.5 * usual))


def find_sex_mismatches(expression: pd.DataFrame, sex: "pd.Series[Any]") -> Bools | None:
    """Samples that look like the other sex. None if the genes of Y do not tell the recorded sexes apart.

    Tumours often lose Y, or silence XIST. So a woman's sample must express Y; and a man's must lack Y and, if XIST
    is informative, express it.
    """
    male, female = (sex == "male").to_numpy(), (sex == "female").to_numpy()

    def maleness(genes: tuple[str, ...], sign: int) -> Floats | None:
        rows = locate_genes(genes, expression.index)
        level = sign * expression.iloc[rows[rows >= 0]].mean()
        if min(level[male].count(), level[female].count()) < 3:
            return None
        gap = level[male].median() - level[female].median()
        return ((level - level[female].median()) / gap).to_numpy() if gap > 1 else None

    y, xist = maleness(_Y_GENES, 1), maleness(("XIST",), -1)
    if y is None:
        return None
    return np.asarray(
        (female & (y > 0.7)) | (male & ((y < 0.15) if xist is None else (y < 0.3) & (xist < 0.5) & (y + xist < 0.45)))
    )
