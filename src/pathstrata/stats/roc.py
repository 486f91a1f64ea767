"""ROC curves, with DeLong's interval for the area."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats, as_flags, by_sample, numbers, sample_ids
from pathstrata.errors import InputError
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate


@dataclass(frozen=True, eq=False)
class Roc:
    """`curve` has `threshold`, `sensitivity` and `specificity`. `z` is the Mann-Whitney statistic."""

    auc: Estimate
    z: float
    curve: pd.DataFrame


def roc(in_class: Column, score: Column) -> Roc:
    """How well higher scores mark a class. The direction is never turned round to suit the data.

    The area is the chance that a member outscores a non-member, ties counting half (DeLong et al. 1988).

    Parameters
    ----------
    in_class : Series or array
        True or 1 for the class, false or 0 for the rest. Series are joined by their index.
    score : Series or array
        Samples that lack either are left out.

    Returns
    -------
    Roc
        `auc` has `value`, `se`, and DeLong's 95% `lower` and `upper`. `z` is the Mann-Whitney statistic, and `curve`
        a table of `threshold`, `sensitivity` and `specificity`.

    Examples
    --------
    >>> import pathstrata as ps
    >>> round(ps.roc([1, 1, 0, 0, 0], [0.9, 0.5, 0.6, 0.2, 0.1]).auc.value, 3)
    0.833
    """
    samples = sample_ids(in_class, score)
    member = as_flags(by_sample(in_class, samples, "in_class"), "in_class")
    scores = numbers(by_sample(score, samples, "score").to_frame("score"), "score")[:, 0]
    cases = np.sort(scores[(member == 1) & ~np.isnan(scores)])
    controls = np.sort(scores[(member == 0) & ~np.isnan(scores)])
    if not (len(cases) and len(controls)):
        raise InputError(f"A ROC curve needs both classes; there are {len(cases)} in and {len(controls)} out.")

    area = area_under_roc(cases, controls)
    pooled = np.sort(np.concatenate([cases, controls]))
    null_variance = _placement(pooled, pooled).var(ddof=1) * len(pooled) ** 3 / (len(cases) * len(controls))
    z = (area.value - 0.5) * len(pooled) / np.sqrt(null_variance) if null_variance else 0.0

    thresholds = np.concatenate([[np.inf], np.unique(pooled)[::-1]])
    curve = {
        "threshold": thresholds,
        "sensitivity": 1 - np.searchsorted(cases, thresholds) / len(cases),
        "specificity": np.searchsorted(controls, thresholds) / len(controls),
    }
    return Roc(area, float(z), pd.DataFrame(curve))


def area_under_roc(cases: Floats, controls: Floats) -> Estimate:
    """The area and DeLong's standard error, from the sorted scores of each side. NaN if one side is empty."""
    if not (len(cases) and len(controls)):
        return NOT_ESTIMABLE
    placements = _placement(cases, controls), _placement(controls, cases)
    variance = sum(p.var(ddof=1) / len(p) if len(p) > 1 else np.nan for p in placements)
    return Estimate(float(placements[0].mean()), float(np.sqrt(variance)))


def _placement(scores: Floats, sorted_others: Floats) -> Floats:
    """The share of the others that each score exceeds, ties counting half."""
    below = np.searchsorted(sorted_others, scores, "left") + np.searchsorted(sorted_others, scores, "right")
    return below / (2 * len(sorted_others))
