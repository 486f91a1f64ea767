"""One univariate Cox model per row of a matrix."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, Ints, Matrix, Values, as_frame, numbers
from pathstrata.parallel import map_blocks
from pathstrata.stats.p_values import normal_p
from pathstrata.stats.screen_kernels import derivatives, fill_weights, mark_disorder, standardised
from pathstrata.stats.survival_data import SurvivalData, Ties, is_efron

_MOST_ITERATIONS = 200
_TOLERANCE = 1e-3  # on the last change of any log weight; the error left is about its square over ten
_LEAST_INFORMATION = 1e-10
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
        x, seen, *_ = standardised(values[rows, :], columns)
        return np.stack([derivatives(x, seen, order, risk_sets, efron=True)[:2] for order in orders], axis=1)

    tests = np.concatenate(map_blocks(test, *_block_shape(values)), axis=2)
    score, variance = np.where(tests[1] > _LEAST_INFORMATION, tests, np.nan)
    return score, variance


def _block_shape(values: Values) -> tuple[int, int]:
    return values.shape[0], min(values.shape[1], 4096)


def _fit(rows: Floats, columns: Ints, risk_sets: tuple[Ints, Ints, Ints], efron: bool) -> Floats:
    """Per row the score, its variance, the coefficient and its error."""
    x, seen, sd, largest = standardised(rows, columns)
    order, results = np.arange(len(columns)), np.full((4, len(rows)), np.nan)
    found = derivatives(x, seen, order, risk_sets, efron)
    usable, going = found[1] > _LEAST_INFORMATION, np.zeros(len(rows), bool)
    results[:2, usable] = found[:2, usable]
    mark_disorder(x, seen, np.where(found[0] > 0, 1.0, -1.0), *risk_sets, going)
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
            fill_weights(x, seen, beta[held], weight)
            found[:, held] = derivatives(x, weight, order, risk_sets, efron)
    return results
