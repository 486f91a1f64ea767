"""One univariate Cox model per row of a matrix."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, Ints, Matrix, as_frame, numbers
from pathstrata.parallel import compiled, map_blocks
from pathstrata.stats.p_values import normal_p
from pathstrata.stats.survival_data import SurvivalData, Ties, is_efron

_MOST_ITERATIONS = 200
_TOLERANCE = 1e-3  # on the last change of any log weight; the error left is about its square over ten
_LARGEST_EXPONENT = 600  # beyond this the weights overflow, and the row counts as diverged


def cox_screen(
    expression: Matrix, time: Column, event: Column, *, strata: "Column | None" = None, ties: Ties = "efron"
) -> pd.DataFrame:
    """Fit the hazard h(t) = h0(t) exp(coef * x) to each row x of a rows x samples matrix.

    Each row uses the samples where it is measured. The result has a row for each, with `coef`, `se`, `z` and
    `p_wald` from the fit, `z_score` and `p_score` from the score test at 0, and `diverged`. A row diverges
    when it orders the events perfectly: it has no finite coefficient, so only its score test is given.
    A row that does not vary among those at risk is NaN throughout.
    """
    table = as_frame(expression)
    data = SurvivalData.of(table.columns, time, event, strata).require_events()
    score, variance, coef, se = _screen(numbers(table), data, is_efron(ties), fit=True)
    z_score = score / np.sqrt(variance)
    columns = {
        "coef": coef,
        "se": se,
        "z": coef / se,
        "p_wald": normal_p(coef / se),
        "z_score": z_score,
        "p_score": normal_p(z_score),
        "diverged": np.isnan(coef) & ~np.isnan(z_score),
    }
    return pd.DataFrame(columns, index=table.index)


def cox_scores(values: Floats, data: SurvivalData) -> tuple[Floats, Floats]:
    """Per row, the Efron score statistic per SD of the row, and its variance. Both add up over cohorts."""
    score, variance, *_ = _screen(values, data, efron=True, fit=False)
    return score, variance


def _screen(values: Floats, data: SurvivalData, efron: bool, fit: bool) -> Floats:
    start, first, stop = data.risk_sets()
    results = np.full((len(values), 4), np.nan)

    def screen_block(rows: slice) -> None:
        block = np.ascontiguousarray(values[rows])
        _screen_rows(block, data.order, start, first, stop, efron, fit, results[rows])

    map_blocks(screen_block, *values.shape)
    return results.T


@compiled
def _screen_rows(
    values: Floats, order: Ints, start: Ints, first: Ints, stop: Ints, efron: bool, fit: bool, results: Floats
) -> None:
    x, seen, weight = np.empty(len(order)), np.empty(len(order)), np.empty(len(order))
    for row in range(len(values)):
        sd, largest = _standardise(values[row], order, x, seen)
        if not sd > 0:
            continue
        score, information, skew = _derivatives(x, seen, seen, start, first, stop, efron)
        if not information > 1e-10:
            continue
        results[row, 0], results[row, 1] = score, information
        if not fit or _orders_events(x, seen, 1.0 if score > 0 else -1.0, start, first, stop):
            continue

        # Halley's method, which mostly needs two steps. The score falls as beta rises, so its sign brackets the root.
        beta, low, high = 0.0, -np.inf, np.inf
        for _ in range(_MOST_ITERATIONS):
            step = score / information
            step /= min(max(1 + step * skew / information / 2, 0.5), 2.0)
            if abs(step) * largest < _TOLERANCE and information > 0:
                results[row, 2], results[row, 3] = (beta + step) / sd, 1 / np.sqrt(information + step * skew) / sd
                break
            if score > 0:
                low = beta
            else:
                high = beta
            limit = 1 + abs(beta)
            beta += min(max(step, -limit), limit)
            if not low < beta < high:
                beta = (low + high) / 2
            if not abs(beta) * largest < _LARGEST_EXPONENT:
                break
            _fast_weights(x, seen, beta, weight)
            score, information, skew = _derivatives(x, seen, weight, start, first, stop, efron)


@compiled
def _standardise(row: Floats, order: Ints, x: Floats, seen: Floats) -> tuple[float, float]:
    """Fill x with the sorted z-scores, 0 where missing. Returns the SD and the largest |z|."""
    count = total = 0.0
    for i in range(len(order)):
        value = row[np.uintp(order[i])]
        seen[i] = 1.0 if value == value else 0.0
        x[i] = value if value == value else 0.0
        count += seen[i]
        total += x[i]
    mean = total / count
    squares = 0.0
    for i in range(len(x)):
        x[i] = (x[i] - mean) * seen[i]
        squares += x[i] * x[i]
    sd = np.sqrt(squares / count)
    if not sd > 1e-12 * abs(mean):
        return 0.0, 0.0
    scale, largest = 1 / sd, 0.0
    for i in range(len(x)):
        x[i] *= scale
        largest = max(largest, abs(x[i]))
    return sd, largest


@compiled
def _fast_weights(x: Floats, seen: Floats, beta: float, weight: Floats) -> None:
    # exp(y) as a Taylor series at y / 1024, squared ten times: good to 1e-9 for |y| < 600.
    # Unlike a call to exp, the compiler can vectorise it.
    for i in range(len(x)):
        y = beta * x[i] / 1024
        power = 1.0
        for term in (12.0, 11.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0):
            power = 1 + power * y * (1 / term)
        for _ in range(10):
            power *= power
        weight[i] = power * seen[i]


@compiled
def _derivatives(
    x: Floats, seen: Floats, weight: Floats, start: Ints, first: Ints, stop: Ints, efron: bool
) -> tuple[float, float, float]:
    """The score and the information of the partial likelihood, and the slope of that information."""
    score = information = skew = s0 = s1 = s2 = s3 = 0.0
    position = 0
    for group in range(len(first)):
        if start[group] >= position:
            position = start[group]
            s0 = s1 = s2 = s3 = 0.0
        # Unsigned indices spare numba its check for negative ones, which lets it vectorise.
        for i in range(np.uintp(position), np.uintp(first[group])):
            s0 += weight[i]
            s1 += weight[i] * x[i]
            s2 += weight[i] * x[i] * x[i]
            s3 += weight[i] * x[i] * x[i] * x[i]
        events = e0 = e1 = e2 = e3 = 0.0
        for i in range(np.uintp(first[group]), np.uintp(stop[group])):
            events += seen[i]
            score += x[i]
            e0 += weight[i]
            e1 += weight[i] * x[i]
            e2 += weight[i] * x[i] * x[i]
            e3 += weight[i] * x[i] * x[i] * x[i]
        for remaining in range(1, int(events) + 1):
            share = remaining / events if efron else 1.0
            scale = 1 / (s0 + share * e0)
            mean = (s1 + share * e1) * scale
            score -= mean
            variance = (s2 + share * e2) * scale - mean * mean
            information += variance
            skew += (s3 + share * e3) * scale - mean * (3 * variance + mean * mean)
        s0, s1, s2, s3, position = s0 + e0, s1 + e1, s2 + e2, s3 + e3, stop[group]
    return score, information, skew


@compiled
def _orders_events(x: Floats, seen: Floats, sign: float, start: Ints, first: Ints, stop: Ints) -> bool:
    """Whether each event has the largest sign * x of its risk set: exactly when the likelihood has no maximum."""
    largest, position = -np.inf, 0
    for group in range(len(first)):
        if start[group] >= position:
            position, largest = start[group], -np.inf
        for i in range(position, stop[group]):
            if seen[i]:
                largest = max(largest, sign * x[i])
        position = stop[group]
        for i in range(first[group], position):
            if seen[i] and sign * x[i] < largest:
                return False
    return True
