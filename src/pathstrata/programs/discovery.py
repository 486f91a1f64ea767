"""The programs that recur: between the halves of one cohort, or between cohorts that are each analysed alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Floats, Ints
from pathstrata.programs.ica import (
    MOST_SAMPLES,
    Scaled,
    activities,
    best_matches,
    correlations,
    independent_components,
    least_recurrence,
    recurrence_in_halves,
    scaled_genes,
    variable_rows,
)
from pathstrata.stats.geometry import mean_centred, row_variance, unit_columns

OWN_WEIGHT = 2.5  # a gene with this weight belongs to the program
FEWEST_GENES = 10
_FEWEST_ALONE = 25  # samples; a smaller cohort shows too few programs to bear out another's


@dataclass(frozen=True, eq=False)
class Programs:
    """`weights` is genes x programs, and `activities` samples x programs, in units of `sds`. The loudest is first.

    `scaled` has those genes in the largest cohort, which is `fitted`, and `shares` is each program's share of their
    variance. `recurrence` is a correlation of weights: between the `found_in` cohorts, or between the halves of one.
    """

    weights: pd.DataFrame
    activities: Floats
    sds: Floats
    scaled: Scaled
    fitted: Ints
    shares: Floats
    recurrence: Floats
    found_in: Ints

    def __len__(self) -> int:
        return self.weights.shape[1]


def find_programs(
    values: Floats, genes: pd.Index, cohorts: Sequence[Ints], most: int, seed: int, used: Ints | None = None
) -> Programs:
    """From complete genes x samples. `cohorts` has the columns of each, of which only those `used` shape a program."""
    rng = np.random.default_rng([seed, 3])
    columns = [own if used is None else np.intersect1d(own, used) for own in cohorts]
    columns = [own if len(own) else every for own, every in zip(columns, cohorts, strict=True)]
    by_size = np.argsort([-len(own) for own in columns], kind="stable")
    alone = [number for number in by_size if len(columns[number]) >= _FEWEST_ALONE] or [by_size[0]]
    with progress.step("Finding programs"):
        variances = [row_variance(values, columns[number]) for number in alone]
        rows = variable_rows(np.mean([own / (own.mean() or 1) for own in variances], axis=0))
        parts = [scaled_genes(values[rows], every, own) for every, own in zip(cohorts, columns, strict=True)]
        fitted = [parts[number].sample(MOST_SAMPLES, rng) for number in alone]
        found = [independent_components(own, most, rng) for own in fitted]
        weights, recurrence, found_in = _shared(found) if len(found) > 1 else _halved(fitted[0], found[0], rng)
    weights = weights.round(3)  # as a model stores them
    scores, main = np.vstack([activities(part.values, weights) for part in parts]), by_size[0]
    sds = scores[columns[main]].std(axis=0)
    # A few samples that stand out at the low end are better told by the genes that they raise, if there are such.
    is_low = (np.mean((scores[columns[main]] / sds) ** 3, axis=0) < -1) & (
        np.sum(weights <= -OWN_WEIGHT, axis=0) >= FEWEST_GENES
    )
    weights, scores = np.where(is_low, -weights, weights), np.where(is_low, -scores, scores)
    order, total = np.argsort(-sds, kind="stable"), np.mean(parts[main].scales ** 2) if len(rows) else 1
    return Programs(
        weights=pd.DataFrame(weights[:, order], genes[rows], pd.RangeIndex(1, len(order) + 1, name="program")),
        activities=(scores / sds)[:, order],
        sds=sds[order],
        scaled=parts[main],
        fitted=columns[main],
        shares=sds[order] ** 2 / total,
        recurrence=recurrence[order],
        found_in=found_in[order],
    )


def _halved(values: Floats, weights: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, Ints]:
    if not weights.size:
        return weights, np.zeros(0), np.zeros(0, np.intp)
    recurrence = recurrence_in_halves(values, weights, rng)
    kept = recurrence >= least_recurrence(*weights.shape)
    return weights[:, kept], recurrence[kept], np.ones(kept.sum(), np.intp)


def _shared(found: Sequence[Floats]) -> tuple[Floats, Floats, Ints]:
    """Each cohort's components join those of the earlier ones that they match best, and are matched best by."""
    genes = len(found[0])
    groups: list[list[Floats]] = []
    for weights in filter(np.size, found):
        means = np.reshape([np.mean(group, axis=0) for group in groups], (-1, genes)).T
        partner, r = best_matches(weights, means)
        for own, other, value in zip(weights.T, partner, r, strict=True):
            if other >= 0:
                groups[other].append(own * np.sign(value))
            else:
                groups.append([own])
    groups = [group for group in groups if len(group) > 1]
    means = unit_columns(mean_centred(np.reshape([np.mean(group, axis=0) for group in groups], (-1, genes))).T)
    agreement = [correlations(own := np.transpose(g), own)[np.triu_indices(len(g), 1)].mean() for g in groups]
    return means * np.sqrt(genes), np.array(agreement), np.array([len(group) for group in groups], np.intp)
