"""Samples that look wrong: outliers, copies of another sample, and those whose genes contradict their recorded sex."""

from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import locate_genes
from pathstrata.parallel import map_blocks
from pathstrata.stats.geometry import median_centred, unit_columns

_GENES_USED = 2000
_FEWEST_GENES = 100
_FEWEST_SAMPLES = 5
_TWIN_DISTANCE = 0.15  # of the usual distance to a near neighbour
_TWIN_CORRELATION = 0.75
_TWIN_GAP = 0.4  # 1 - r, against that of the third neighbour
_Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y")


def flag_samples(expression: pd.DataFrame) -> "pd.Series[Any]":
    """Per sample of a genes x samples table: `outlier`, `duplicate of ...`, or empty."""
    flags = pd.Series("", expression.columns, dtype=object, name="flag")
    if expression.shape[1] < _FEWEST_SAMPLES:
        return flags
    flags[find_outliers(expression)] = "outlier"
    twins = find_twins(expression)
    return flags.mask(twins >= 0, "duplicate of " + expression.columns[twins].astype(str))


def find_outliers(expression: pd.DataFrame) -> Bools:
    """Samples much further from the median profile than the others are."""
    values = _centred(_well_measured(_some_genes(expression).to_numpy()))
    if len(values) < _FEWEST_GENES or values.shape[1] < _FEWEST_SAMPLES:
        return np.zeros(expression.shape[1], bool)
    distance = np.linalg.norm(values, axis=0)
    usual = np.median(distance)
    return np.asarray((distance > usual + 5 * 1.4826 * np.median(np.abs(distance - usual))) & (distance > 1.5 * usual))


def find_twins(expression: pd.DataFrame, others: pd.DataFrame | None = None) -> Ints:
    """Per sample, the position of its duplicate among `others`, or among its own cohort; else -1.

    A duplicate is nearly identical or, once each cohort is centred, far better correlated than any third sample.
    The second test finds replicates, and samples that were normalised again for another study.
    """
    if others is None:
        values = _well_measured(_some_genes(expression).to_numpy())
    else:
        own = _some_genes(expression.loc[expression.index.isin(others.index)])
        values = _well_measured(np.hstack([own, others.loc[own.index]]))
    count = expression.shape[1]
    if len(values) < _FEWEST_GENES or values.shape[1] < _FEWEST_SAMPLES:
        return np.full(count, -1, np.intp)
    copies = _copies(_centred(values), count)
    parts = [values] if others is None else [values[:, :count], values[:, count:]]
    if min(part.shape[1] for part in parts) < 2 * _FEWEST_SAMPLES:
        return copies
    return np.where(copies >= 0, copies, _replicates(*map(_directions, parts)))


def twin_groups(expression: pd.DataFrame) -> Ints:
    """Per sample, the position of the first sample of its group of duplicates."""
    groups = np.arange(expression.shape[1])
    while True:  # each sample names only its nearest twin, so four copies may at first form two pairs
        first = np.unique(groups)
        twins = find_twins(_some_genes(expression).iloc[:, first])
        if not (twins >= 0).any():
            return groups
        for sample, twin in zip(first[twins >= 0], first[twins[twins >= 0]], strict=True):
            pair = groups[[sample, twin]]
            groups[np.isin(groups, pair)] = pair.min()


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


def _copies(values: Floats, count: int) -> Ints:
    lengths = np.sum(values**2, axis=0)
    first_candidate = count % values.shape[1]

    def nearest(rows: slice) -> Floats:
        squared = np.maximum(lengths[rows, None] + lengths - 2 * values[:, rows].T @ values, 0)
        np.fill_diagonal(squared[:, rows], np.inf)
        candidates = squared[:, first_candidate:]
        # The third neighbour sets the scale, as the first two may be copies themselves.
        return np.column_stack([candidates.argmin(axis=1), candidates.min(axis=1), np.partition(squared, 2)[:, 2]])

    position, squared, usual = np.vstack(map_blocks(nearest, count, values.shape[1] // 8)).T
    return np.where(squared < _TWIN_DISTANCE**2 * np.median(usual), position, -1).astype(np.intp)


def _replicates(own: Floats, others: Floats | None = None) -> Ints:
    def neighbours(of: Floats, among: Floats) -> Floats:
        def best(rows: slice) -> Floats:
            correlation = of[:, rows].T @ among
            if of is among:
                np.fill_diagonal(correlation[:, rows], -1)
            return np.column_stack(
                [correlation.argmax(axis=1), correlation.max(axis=1), np.partition(correlation, -3)[:, -3]]
            )

        return np.vstack(map_blocks(best, of.shape[1], among.shape[1] // 8)).T

    position, best, third = neighbours(own, own if others is None else others)
    partner = position.astype(np.intp)
    if others is not None and best.max() > _TWIN_CORRELATION:
        third = np.maximum(third, neighbours(others, own)[2][partner])
    elif others is None:
        third = np.maximum(third, third[partner])
    return np.where((best > _TWIN_CORRELATION) & (1 - best < _TWIN_GAP * (1 - third)), partner, -1)


def _some_genes(expression: pd.DataFrame) -> pd.DataFrame:
    return expression.iloc[:: max(1, len(expression) // _GENES_USED)]


def _well_measured(values: Floats) -> Floats:
    return np.asarray(values[np.isnan(values).mean(axis=1) < 0.2])


def _centred(values: Floats) -> Floats:
    return np.nan_to_num(median_centred(values))


def _directions(values: Floats) -> Floats:
    """Columns whose products are the correlations of the samples' departures from the cohort's mean."""
    known = ~np.isnan(values)
    means = np.sum(values, axis=1, where=known, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    centred = np.where(known, values - means, 0)
    return unit_columns(centred - centred.mean(axis=0))
