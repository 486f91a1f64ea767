"""How a clinical column goes with expression and with an outcome, and the strata that follow from that.

A batch can pass for signal only if it goes with both. Its samples are then compared only with each other.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse import csr_array

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.dates import in_time_order
from pathstrata.dataset.columns import ends_follow_up, handling, is_of_the_sample
from pathstrata.dataset.duplicates import some_rows, well_measured
from pathstrata.dataset.likeness import profile_directions
from pathstrata.errors import InputError, listing
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.stats.estimate import chi_square_p, resampling_p
from pathstrata.stats.geometry import principal_components, standardise_rows
from pathstrata.stats.partial import covariate_basis

# Both are lenient, as a needless stratum costs little. A signature is a weaker test of either than these are.
OUTCOME_P, EXPRESSION_P = 0.1, 0.2
MOST_STRATA = 10
_SMALLEST_STRATUM, _SMALLEST_CROSSED = 8, 5
_CLEAR_CHANGE = 4  # times the variance of one sample; the best cut of noise gains about two
_MOST_BY_WARD = 200
_SHUFFLES = 39
_GENES = 4000
_AXES = 10
_MOST_PERIODS, _SAMPLES_PER_PERIOD, _SHORTEST_PERIOD = 8, 15, 5


@dataclass(frozen=True, eq=False)
class Batches:
    """A way in which a column divides the samples. `tested` is a like division that expression had no say in.

    Only the samples that are `on_record` are evidence of what the column goes with.
    """

    column: str
    labels: "pd.Series[Any]"
    tested: Ints
    on_record: Bools

    @property
    def codes(self) -> Ints:
        return np.asarray(pd.factorize(self.labels, sort=True)[0], np.intp)


def divide(column: "pd.Series[Any]", axes: Callable[[], Floats]) -> Iterator[Batches]:
    """Many dates or numbers are cut into stretches. Values that recur are batches too; the rest are one batch.

    `axes` gives the samples' places on the main axes of expression.
    """
    labels, name, role = as_labels(column), str(column.name), handling(column)
    numbers, text = parse_numbers(column)

    def batches(labels: "pd.Series[Any]", tested: Ints) -> Batches:
        gaps = labels.isna().to_numpy()
        # Normal tissue has no treatment and no date of diagnosis, but a series without plates is a batch of its own.
        if role and gaps.any() and not (is_of_the_sample(column) and _stand_apart(gaps, axes())):
            return Batches(name, _nearest_batch(labels, axes()), tested, ~gaps)
        return Batches(name, labels.where(~gaps, "unknown"), tested, np.ones(len(gaps), bool))

    is_ordered = labels.nunique() > MOST_STRATA and (role == "time" or numbers.count() > len(text))
    if is_ordered and (order := in_time_order(column)).nunique() > 1:
        count = int(np.clip(order.count() // _SAMPLES_PER_PERIOD, 2, _MOST_PERIODS))
        even = np.ceil(order.rank(pct=True).fillna(0).to_numpy() * count).astype(np.intp)
        changes = _periods(order, axes(), count) if role else even
        periods = pd.Series(changes if changes.max() > 1 else even, labels.index)
        ends = labels[order.dropna().sort_values().index].groupby(periods).agg(["first", "last"])
        yield batches(periods.map(ends["first"] + " to " + ends["last"]), even)
    labels = labels.where(labels.duplicated(keep=False) | labels.isna(), "other")
    if labels.nunique(dropna=False) > 1 and (role or not is_ordered):
        yield batches(labels, pd.factorize(labels, use_na_sentinel=False)[0])


class ColumnTests:
    """Of one cohort, whose samples are in the order of their ids."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort

    def divisions(self, column: "pd.Series[Any]") -> Iterator[Batches]:
        return divide(column, lambda: self.axes)

    def expression_p(self, batch: Ints, outcome: Outcome | None = None) -> float:
        """By shuffling. It answers to a few genes that differ much as well as to many that differ little.

        What the outcome explains is left out, unless the batches so nearly restate it that too little would be left.
        """
        values, batch, given = self._genes, pd.factorize(batch)[0], np.zeros((len(batch), 0), np.float32)
        if outcome is not None and _explained(residuals := outcome.plain_residuals(), batch).max() <= 0.5:
            given = covariate_basis(residuals).astype(np.float32)
            values = values - given @ (given.T @ values)
        sizes, rng = np.bincount(batch), np.random.default_rng(0)
        if len(sizes) < 2 or not values.size:
            return 1

        def statistic(codes: Ints) -> float:
            members = _members(codes)
            means, shared = members @ values, members @ given
            # The sum of squares that the batches add to what is given.
            more = np.linalg.pinv(np.eye(given.shape[1]) - shared.T @ shared) @ (products := shared.T @ means)
            squares = np.sum(means**2, axis=0) + np.sum(more * products, axis=0)
            return float(special.logsumexp(squares / (4 * np.sqrt(len(sizes) - 1))))

        return resampling_p(statistic(batch), np.array([statistic(rng.permutation(batch)) for _ in range(_SHUFFLES)]))

    def follows_more(self, batch: Ints, outcome: Outcome) -> bool:
        """Whether the batches explain more of expression than the outcome does, each net of chance."""
        batch, basis = pd.factorize(batch)[0], covariate_basis(outcome.plain_residuals())
        by_batch, by_outcome = (np.sum((own @ self._genes) ** 2) for own in (_members(batch), basis.T))
        chance = self._genes.shape[1]
        return bool(by_batch - batch.max() * chance > 1.001 * by_outcome - basis.shape[1] * chance)

    @cached_property
    def _genes(self) -> Floats:
        """Samples x genes z-scores."""
        values = well_measured(some_rows(self.cohort.expression.to_numpy(), _GENES))
        return np.ascontiguousarray(np.nan_to_num(standardise_rows(values, values)).T, np.float32)

    @cached_property
    def axes(self) -> Floats:
        """The samples' places on the main axes of expression."""
        values = some_rows(self._genes.T, _GENES // 4)
        return principal_components(profile_directions(values), _AXES)[0] if len(values) else self._genes


def outcome_p(outcome: Outcome, batch: Ints, within: Ints | None = None) -> float:
    """The F test that the outcome's residuals differ between batches, once any other strata have explained theirs."""
    known = outcome.known
    residuals, batch = outcome.plain_residuals()[known], pd.factorize(batch[known])[0]
    if within is not None:
        residuals = residuals - pd.DataFrame(residuals).groupby(within[known]).transform("mean").to_numpy()
    more, free = batch.max(initial=0), len(batch) - batch.max(initial=0) - 1
    if not outcome.events or min(more, free) < 1:
        return 1
    explained = _explained(residuals, batch)
    ratio = explained / more / (np.maximum(1 - explained, 1e-12) / free)
    return min(1, len(ratio) * float(special.fdtrc(more, free, ratio.max())))


def find_confounders(
    cohort: Cohort, spec: OutcomeSpec, outcome: Outcome, groups: pd.Index, skipped: Sequence[str] = ()
) -> list[Batches]:
    """The records of handling that go with expression, and with the outcome beyond what those before them do.

    Samples of one of the `groups` that have one outcome count as one.
    """
    columns = [
        column
        for name, column in cohort.clinical.items()
        if isinstance(name, str) and name not in skipped and not spec.is_read_from(name) and handling(column)
    ]
    columns = [column for column in columns if not ends_follow_up(column, outcome.identifier)]
    tests, found = ColumnTests(cohort), list[Batches]()
    counted = outcome.only(~pd.DataFrame({"group": groups, "outcome": outcome.response}).duplicated().to_numpy())
    candidates = [each for column in columns for each in tests.divisions(column)]
    strata = np.zeros(len(groups), np.intp)

    def further_p(each: Batches) -> float:
        return outcome_p(counted.only(each.on_record), each.codes, strata)

    for each in sorted(candidates, key=lambda each: (further_p(each), each.column)):
        if further_p(each) > OUTCOME_P or tests.expression_p(each.tested, outcome) > EXPRESSION_P:
            continue
        # A diagnosis decides the treatment. Expression then follows the first, and the second only through it.
        if handling(cohort.clinical[each.column]) != "treatment" or tests.follows_more(each.tested, outcome):
            found.append(each)
            strata = _strata(found, outcome)
    return found


def named_strata(cohort: Cohort, column: str, outcome: Outcome) -> "pd.Series[Any]":
    """Each sample's stratum by a column that the user named; empty throughout if the cohort has none."""
    cells = cohort.find_column(column)
    labels = pd.Series("", cohort.samples) if cells is None or cells.isna().all() else as_labels(cells)
    if cells is None or labels.nunique() <= MOST_STRATA:
        return labels.map(lambda label: label and f"{column} {label}", na_action="ignore")
    numbers, text = parse_numbers(cells)
    divisions = list(ColumnTests(cohort).divisions(cells)) if handling(cells) or numbers.count() < len(text) else []
    if not divisions:
        raise InputError(
            f"Column {column!r} of {cohort.name} has over {MOST_STRATA} values. Stratify by a column of few groups, "
            "or give a measurement to --adjust."
        )
    return strata_of(divisions[-1:], outcome).where(labels.notna())


def strata_of(divisions: Sequence[Batches], outcome: Outcome) -> "pd.Series[Any]":
    """The batches or, where they are many or small, pools of those with like outcomes (Rosenbaum and Rubin 1984).

    Within such a pool, the batch says nothing of the outcome.
    """
    cells, index = _strata(divisions, outcome), divisions[0].labels.index
    names = [
        each.column + " " + each.labels.groupby(cells).transform(lambda own: listing(sorted(set(own)), 2))
        for each in divisions
    ]
    labels = pd.Series(map("; ".join, zip(*names, strict=True)), index)
    return labels if labels.nunique() == cells.max() + 1 else labels + [f"; pool {cell + 1}" for cell in cells]


def _strata(divisions: Sequence[Batches], outcome: Outcome) -> Ints:
    """Each division is pooled before they are crossed. Cells of one or two would be sorted by their own outcomes."""
    strata = np.zeros(len(divisions[0].labels), np.intp)
    for each in divisions:
        own = _pooled(each.codes, outcome) + 1
        crossed = strata * (own.max() + 1) + own
        is_kept = np.bincount(crossed)[crossed] >= (_SMALLEST_CROSSED if strata.any() else 1)
        strata = _pooled(np.unique(np.where(is_kept, crossed, crossed - own), return_inverse=True)[1], outcome)
    return strata


def _pooled(cells: Ints, outcome: Outcome) -> Ints:
    """Ward's method on the cells' mean residuals, for as long as it hides less difference than chance would make."""
    residuals, sizes = outcome.plain_residuals(), np.bincount(cells).astype(float)
    if len(sizes) <= MOST_STRATA and sizes.min() >= _SMALLEST_STRATUM:
        return cells
    scaled = residuals / np.maximum(residuals.std(axis=0), 1e-9)
    means = np.column_stack([np.bincount(cells, own) / sizes for own in scaled.T])
    if len(sizes) > _MOST_BY_WARD:  # its time grows with the cube, and neighbours in rank differ by next to nothing
        return _pooled((np.argsort(np.lexsort(means.T)) * _MOST_BY_WARD // len(sizes))[cells], outcome)
    pool = np.arange(len(sizes))
    while len(left := np.unique(pool)) > 1:
        apart = np.sum((means[left, None] - means[left]) ** 2, axis=2) / (1 / sizes[left, None] + 1 / sizes[left])
        np.fill_diagonal(apart, np.inf)
        if len(left) <= MOST_STRATA and apart.min() > 1:
            break
        first, second = left[list(np.unravel_index(apart.round(9).argmin(), apart.shape))]
        means[first] = np.average(means[[first, second]], axis=0, weights=sizes[[first, second]])
        sizes[first] += sizes[second]
        pool[pool == second] = first
    return np.unique(pool[cells], return_inverse=True)[1]


def _stand_apart(samples: Bools, axes: Floats) -> bool:
    """Whether their mean differs from that of the others, beyond doubt."""
    mean = np.nan_to_num(standardise_rows(axes.T, axes.T))[:, samples].mean(axis=1)
    return chi_square_p(float(mean @ mean * samples.sum() / np.mean(~samples)), len(mean)) < 0.001


def _nearest_batch(labels: "pd.Series[Any]", axes: Floats) -> "pd.Series[Any]":
    """With each gap given the batch that its sample is most like. As a stratum, the gaps would mix all batches."""
    points = np.nan_to_num(standardise_rows(axes.T, axes.T)).T
    means = pd.DataFrame(points, labels.index).groupby(labels).mean()
    nearest = np.argmin(np.sum(means.to_numpy() ** 2, axis=1) - 2 * points @ means.to_numpy().T, axis=1)
    return labels.where(labels.notna(), means.index[nearest].to_numpy())


def _periods(order: "pd.Series[float]", axes: Floats, count: int) -> Ints:
    """Stretches of time, cut one by one where expression changes most, and clearly. Samples without a date have 0."""
    rows = np.argsort(order.to_numpy(), kind="stable")[: order.count()]
    sums = np.vstack([np.zeros(axes.shape[1]), np.cumsum(axes[rows], axis=0)])
    possible, edges = np.flatnonzero(np.diff(order.to_numpy()[rows])) + 1, [0, len(rows)]

    def fit(start: Any, stop: Any) -> Floats:
        return np.asarray(np.sum((sums[stop] - sums[start]) ** 2, axis=-1) / (stop - start))

    while len(edges) <= count:
        gains: dict[int, float] = {}
        for start, stop in pairwise(edges):
            cuts = possible[(possible >= start + _SHORTEST_PERIOD) & (possible <= stop - _SHORTEST_PERIOD)]
            gains |= dict(zip(cuts.tolist(), fit(start, cuts) + fit(cuts, stop) - fit(start, stop), strict=True))
        if max(gains.values(), default=0) <= _CLEAR_CHANGE * axes.var(axis=0).sum():
            break
        edges = sorted([*edges, max(gains, key=gains.__getitem__)])
    periods = np.zeros(len(order), np.intp)
    periods[rows] = np.searchsorted(edges, np.arange(len(rows)), side="right")
    return periods


def _members(batch: Ints) -> csr_array:
    """Batches x samples, with rows of length 1."""
    return csr_array((np.bincount(batch)[batch].astype(np.float32) ** -0.5, (batch, np.arange(len(batch)))))


def _explained(residuals: Floats, batch: Ints) -> Floats:
    """For each column, the share of its squares that lies between the batches."""
    between = np.array([np.sum(np.bincount(batch, own) ** 2 / np.bincount(batch)) for own in residuals.T])
    return np.asarray(between / np.maximum(np.sum(residuals**2, axis=0), 1e-12))
