"""One univariate Cox model per row of a matrix."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Column, Floats, Ints, Matrix, Values, as_frame, numbers
from pathstrata.parallel import compiled, map_blocks
from pathstrata.stats.estimate import normal_p
from pathstrata.stats.survival_data import SurvivalData, Ties, is_efron

_MOST_ITERATIONS = 200
_TOLERANCE = 1e-3  # on the last change of any log weight; the error left is about its square over ten
_LEAST_INFORMATION = 1e-10
_LARGEST_EXPONENT = 600  # beyond this the weights overflow, and the row counts as diverged


def cox_screen(
    expression: Matrix, time: Column, event: Column, *, strata: "Column | None" = None, ties: Ties = "efron"
) -> pd.DataFrame:
    """Fit the hazard h(t) = h0(t) exp(coef * x) to each row x of a matrix, on the samples where it is measured.

    Parameters
    ----------
    expression : DataFrame or array
        Rows x samples.
    time, event : Series or array
        Follow-up, and 1 for an event or 0 for censoring. Series are joined by their index.
    strata : Series or array, optional
        Groups of samples, each with a baseline hazard of its own.
    ties : {"efron", "breslow"}, default "efron"
        How to handle events at one time.

    Returns
    -------
    DataFrame
        A row for each, with `coef`, `se`, `z` and `p_wald` from the fit, `z_score` and `p_score` from the score test
        at 0, and `diverged`. A row diverges when it orders the events perfectly: it has no finite coefficient, so only
        its score test is given. A row that does not vary among those at risk is NaN throughout.

    Examples
    --------
    >>> import pathstrata as ps
    >>> cohort = ps.demo_cohort()
    >>> fits = ps.cox_screen(cohort.expression, cohort.clinical["relapse_days"], cohort.clinical["relapse_event"])
    >>> fits.loc["MYC", ["coef", "p_wald"]].astype(float).round(2).to_dict()
    {'coef': -0.16, 'p_wald': 0.47}
    """
    table = as_frame(expression)
    data = SurvivalData.of(table.columns, time, event, strata).require_events()
    values, risk_sets, efron = numbers(table), data.risk_sets(), is_efron(ties)
    fits = map_blocks(lambda rows: _fit(values[rows], data.order, risk_sets, efron), *_block_shape(values))
    score, variance, coef, se = np.hstack(fits)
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


def cox_scores(values: Values, data: SurvivalData, columns: Ints, orders: Ints) -> tuple[Floats, Floats]:
    """Orders x rows: the Efron score statistic per SD of the row in those `columns`, and its variance.

    Both add up over cohorts. Each order says which of the columns takes each place in the sorted `data`.
    """
    risk_sets = data.risk_sets()

    def test(rows: slice) -> Floats:
        x, seen, *_ = _z_scores(values[rows, :], columns)
        return np.stack([_derivatives(x, seen, order, risk_sets, efron=True)[:2] for order in orders], axis=1)

    tests = np.concatenate(map_blocks(test, *_block_shape(values)), axis=2)
    score, variance = np.where(tests[1] > _LEAST_INFORMATION, tests, np.nan)
    return score, variance


def _block_shape(values: Values) -> tuple[int, int]:
    return values.shape[0], min(values.shape[1], 4096)


def _fit(rows: Floats, columns: Ints, risk_sets: tuple[Ints, Ints, Ints], efron: bool) -> Floats:
    """Per row the score, its variance, the coefficient and its error."""
    x, seen, sd, largest = _z_scores(rows, columns)
    order, results = np.arange(len(columns)), np.full((4, len(rows)), np.nan)
    found = _derivatives(x, seen, order, risk_sets, efron)
    usable, going = found[1] > _LEAST_INFORMATION, np.zeros(len(rows), bool)
    results[:2, usable] = found[:2, usable]
    _mark_disorder(x, seen, np.where(found[0] > 0, 1.0, -1.0), *risk_sets, going)
    going &= usable

    # Halley's method, which mostly needs two steps. The score falls as beta rises, so its sign brackets the root.
    beta, low, high = np.zeros(len(rows)), np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    held, weight = np.arange(len(rows)), np.empty(x.shape)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ITERATIONS):
            score, information, skew = found
            step = score / information
            step /= np.clip(1 + step * skew / information / 2, 0.5, 2)
            done = going & (np.abs(step) * largest < _TOLERANCE) & (information > 0)
            results[2:, done] = np.array([beta + step, 1 / np.sqrt(information + step * skew)])[:, done] / sd[done]
            low, high = np.where(score > 0, beta, low), np.where(score > 0, high, beta)
            beta = beta + np.clip(step, -1 - np.abs(beta), 1 + np.abs(beta))
            beta = np.where((low < beta) & (beta < high), beta, (low + high) / 2)
            going &= ~done & (np.abs(beta) * largest < _LARGEST_EXPONENT)
            if not going.any():
                break
            if 2 * going.sum() < len(held):
                kept = np.flatnonzero(going[held])
                held, x, seen, weight = held[kept], x.take(kept, 1), seen.take(kept, 1), np.empty((len(x), len(kept)))
            _fill_weights(x, seen, beta[held], weight)
            found[:, held] = _derivatives(x, weight, order, risk_sets, efron)
    return results


def _z_scores(rows: Floats, columns: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Those columns as samples x models z-scores, 0 where missing; 1 where not; each SD, and each largest |z|."""
    x = np.empty((len(columns), len(rows)))
    seen, sd, largest = np.empty(x.shape), np.empty(len(rows)), np.zeros(len(rows))
    _standardise(np.ascontiguousarray(rows), columns, x, seen, np.zeros((3, len(rows))), sd, largest)
    return x, seen, sd, largest


def _derivatives(x: Floats, weight: Floats, order: Ints, risk_sets: tuple[Ints, Ints, Ints], efron: bool) -> Floats:
    """Per model, the score and the information of the partial likelihood, and the slope of that information."""
    found = np.zeros((3, x.shape[1]))
    _add_derivatives(x, weight, order, *risk_sets, efron, np.empty((10, x.shape[1])), found)
    return found


@compiled
def _standardise(rows: Floats, columns: Ints, x: Floats, seen: Floats, sums: Floats, sd: Floats, top: Floats) -> None:
    count, mean, squares, models = sums[0], sums[1], sums[2], len(rows)
    for i in range(len(columns)):
        column = np.uintp(columns[i])
        for m in range(models):
            x[i, m] = rows[m, column]
        for m in range(models):
            known = x[i, m] == x[i, m]
            count[m] += 1.0 if known else 0.0
            mean[m] += x[i, m] if known else 0.0
    for m in range(models):
        mean[m] /= count[m]
    for i in range(len(columns)):
        for m in range(models):
            offset = x[i, m] - mean[m]
            squares[m] += offset * offset if offset == offset else 0.0
    scale = count
    for m in range(models):
        sd[m] = (squares[m] / count[m]) ** 0.5
        scale[m] = 1 / sd[m] if sd[m] > 1e-12 * abs(mean[m]) else 0.0
    for i in range(len(columns)):
        for m in range(models):
            z = (x[i, m] - mean[m]) * scale[m]
            seen[i, m] = 1.0 if z == z else 0.0
            x[i, m] = z = z if z == z else 0.0
            top[m] = abs(z) if abs(z) > top[m] else top[m]


@compiled
def _fill_weights(x: Floats, seen: Floats, beta: Floats, weight: Floats) -> None:
    # exp(y) as a Taylor series at y / 1024, squared ten times: good to 1e-9 for |y| < 600.
    # Unlike a call to exp, the compiler can vectorise it.
    for i in range(len(x)):
        for m in range(len(beta)):
            y = beta[m] * x[i, m] * (1 / 1024)
            y2 = y * y
            y4 = y2 * y2
            low = 1 + y + y2 * (1 / 2 + y * (1 / 6))
            middle = 1 / 24 + y * (1 / 120) + y2 * (1 / 720 + y * (1 / 5040))
            high = 1 / 40320 + y * (1 / 362880) + y2 * (1 / 3628800 + y * (1 / 39916800) + y2 * (1 / 479001600))
            power = low + y4 * (middle + y4 * high)
            for _ in range(10):
                power *= power
            weight[i, m] = power * seen[i, m]


@compiled
def _add_derivatives(
    x: Floats, weight: Floats, order: Ints, start: Ints, first: Ints, stop: Ints, efron: bool, sums: Floats, out: Floats
) -> None:
    s0, s1, s2, s3, e0, e1, e2, e3 = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]
    events, counted, score, information, skew = sums[8], sums[9], out[0], out[1], out[2]
    position, models = 0, x.shape[1]
    for group in range(len(first)):
        if start[group] >= position:
            position = start[group]
            for m in range(models):
                s0[m] = s1[m] = s2[m] = s3[m] = 0.0
        for i in range(position, stop[group]):
            row = np.uintp(order[i])
            for m in range(models):
                z, w = x[row, m], weight[row, m]
                s0[m] += w
                s1[m] += w * z
                s2[m] += w * z * z
                s3[m] += w * z * z * z
        position = stop[group]
        # Efron takes a growing share of the tied events out of the risk set.
        tied = efron and position - first[group] > 1
        for m in range(models):
            e0[m] = e1[m] = e2[m] = e3[m] = counted[m] = 0.0
            events[m] = 1e-300
        for i in range(first[group], position if tied else 0):
            row = np.uintp(order[i])
            for m in range(models):
                z, w = x[row, m], weight[row, m]
                events[m] += 1.0 if w > 0 else 0.0
                e0[m] += w
                e1[m] += w * z
                e2[m] += w * z * z
                e3[m] += w * z * z * z
        for i in range(first[group], position):
            row = np.uintp(order[i])
            for m in range(models):
                share, known = counted[m] / events[m], weight[row, m] > 0
                scale = 1 / (s0[m] - share * e0[m])
                scale = scale if known else 0.0
                mean = (s1[m] - share * e1[m]) * scale
                variance = (s2[m] - share * e2[m]) * scale - mean * mean
                score[m] += x[row, m] - mean
                information[m] += variance
                skew[m] += (s3[m] - share * e3[m]) * scale - mean * (3 * variance + mean * mean)
                counted[m] += 1.0 if known and tied else 0.0


@compiled
def _mark_disorder(x: Floats, seen: Floats, sign: Floats, start: Ints, first: Ints, stop: Ints, found: Bools) -> None:
    """Mark the models in which some event lacks the largest sign * x of its risk set. Only they have a maximum."""
    for m in range(len(sign)):
        largest, position = -np.inf, 0
        for group in range(len(first)):
            if start[group] >= position:
                position, largest = start[group], -np.inf
            for i in range(position, stop[group]):
                if seen[i, m] and sign[m] * x[i, m] > largest:
                    largest = sign[m] * x[i, m]
            position = stop[group]
            for i in range(first[group], position):
                if seen[i, m] and sign[m] * x[i, m] < largest:
                    found[m] = True
            if found[m]:
                break
