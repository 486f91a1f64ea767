"""The loops of the Cox screen. Arrays are samples x models, so that one instruction serves several models."""

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parallel import compiled


def standardised(rows: Floats, columns: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Those columns as samples x models z-scores, 0 where missing; 1 where not; each SD, and each largest |z|."""
    x = np.empty((len(columns), len(rows)))
    seen, sd, largest = np.empty(x.shape), np.empty(len(rows)), np.zeros(len(rows))
    _standardise(np.ascontiguousarray(rows), columns, x, seen, np.zeros((3, len(rows))), sd, largest)
    return x, seen, sd, largest


def derivatives(x: Floats, weight: Floats, order: Ints, risk_sets: tuple[Ints, Ints, Ints], efron: bool) -> Floats:
    """Per model, the score and the information of the partial likelihood, and the slope of that information."""
    found = np.zeros((3, x.shape[1]))
    _derivatives(x, weight, order, *risk_sets, efron, np.empty((10, x.shape[1])), found)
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
def fill_weights(x: Floats, seen: Floats, beta: Floats, weight: Floats) -> None:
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
def _derivatives(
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
def mark_disorder(x: Floats, seen: Floats, sign: Floats, start: Ints, first: Ints, stop: Ints, found: Bools) -> None:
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
