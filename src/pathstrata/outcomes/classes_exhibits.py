"""What a report shows of several classes: each one's figures, the confusion matrix, and where the model is weak."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathstrata.arrays import Floats
from pathstrata.data.cells import commonest_first
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.classes_calibration import UNCLASSIFIED
from pathstrata.outcomes.exhibits import Exhibit, Figure, Surroundings, Table, styled, styles
from pathstrata.outcomes.metrics import SHARED_TRAINING, CohortMetrics, Performance
from pathstrata.stats.accuracy import roc
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, weighted_mean

_MOST_OTHERS = 4  # rows of the confusion matrix for classes that the model lacks
_WHERE = {"held-out": "In the held-out samples", "validation": "In validation"}


@dataclass(frozen=True, eq=False)
class Detail:
    """One cohort's `sizes` by class, ROC `curves`, and if it has calls, their `confusion` and `calibration`."""

    sizes: "pd.Series[int]"
    curves: pd.DataFrame
    confusion: pd.DataFrame | None
    calibration: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        labels: NDArray[Any],
        called: NDArray[Any] | None,
        scores: Floats,
        calibration: pd.DataFrame | None,
    ) -> Self:
        given, confusion = pd.Series(labels), None
        sizes = given.value_counts().reindex(list(classes), fill_value=0)
        curves = [
            roc(labels == name, own).curve.assign(against=name)
            for name, own in zip(classes, scores.T, strict=True)
            if sizes[name]
        ]
        if called is not None:
            rows = [*sizes.index[sizes > 0], *commonest_first(given[~given.isin(classes)]).index[:_MOST_OTHERS]]
            actual = given.where(given.isin(rows), "all others")
            confusion = pd.crosstab(actual, called).reindex(
                index=list(dict.fromkeys([*rows, *actual])), columns=[*classes, UNCLASSIFIED], fill_value=0
            )
        return cls(sizes, pd.concat(curves, ignore_index=True), confusion, calibration)


def over_cohorts(name: str, classes: Sequence[str], found: Performance, around: Surroundings) -> Iterator[Exhibit]:
    if found.role == "training":
        return
    rows = []
    for each in classes:
        row: dict[str, Any] = {"class": each, "samples": sum(own.detail.sizes[each] for own in found.counted)}
        for measure in ("auc", "sensitivity", "specificity"):
            row |= _with_limits(measure, _pooled(found, measure, each))
        rows.append(row)
    caption = "Each class against all other samples, with 95% limits. An unclassified sample is called no class."
    yield Table(f"{name}_classes", pd.DataFrame(rows).dropna(axis=1, how="all"), caption)
    pairs = [
        {"class": pair[0], "against": pair[1]} | _with_limits("auc", _pooled(found, "pair", pair))
        for pair in combinations(classes, 2)
    ]
    caption = "Each pair of classes, the least distinct first: the AUC of the difference between their two scores."
    yield Table(f"{name}_pairs", pd.DataFrame(pairs).sort_values("auc", kind="stable"), caption)
    if tables := {own.cohort: own.detail.calibration for own in found.cohorts if own.detail.calibration is not None}:
        points = pd.concat(tables, names=["cohort", None]).droplevel(1).reset_index()
        caption = (
            "The probability of each sample's likeliest class against how often that is right, with 95% intervals."
        )
        table = styled(points, around.cohort_styles, "cohort", measure="probability")
        yield Figure(f"{name}_calibration", "plot_calibration", table, caption)


def of_cohort(name: str, title: str, classes: Sequence[str], metrics: CohortMetrics) -> Iterator[Exhibit]:
    detail: Detail = metrics.detail
    if detail.confusion is not None:
        counts = detail.confusion.rename_axis(index="", columns=None)
        caption = "Samples by their class (rows) and their call (columns)."
        yield Table(f"{name}_confusion_matrix", counts.reset_index(), caption)
        cells = (
            counts.rename_axis(index="actual", columns="called")
            .melt(value_name="samples", ignore_index=False)
            .reset_index()
        )
        caption = "The confusion matrix. Shading is the share of the row."
        yield Figure(f"{name}_confusion", "plot_confusion", cells, caption, title)
    if metrics.role == "training":
        return
    aucs = [{"against": each} | _with_limits("auc", metrics.measures["auc", each]) for each in classes]
    limits = pd.DataFrame(aucs).rename(columns=lambda column: column.removeprefix("auc_"))
    curves = styled(detail.curves.merge(limits, "left", "against"), styles("class", classes), "against")
    caption = "ROC curves of each class against all other samples, with the AUC and its 95% interval."
    if metrics.has_folds:
        caption += " The curves pool the folds of one repeat. The AUCs are within folds, so they differ from the areas."
    yield Figure(f"{name}_roc", "plot_roc", curves.assign(grouping="Class"), caption, title)


def weak_points(classes: Sequence[str], found: Performance) -> Iterator[Note]:
    """One distinct class is enough to lift the mean AUC, and that of every other class against the rest."""
    if not (found.cohorts and found.estimate("mean_auc").lower > 0.5):
        return
    where, pairs = _WHERE[found.role], {pair: _pooled(found, "pair", pair) for pair in combinations(classes, 2)}
    if unclear := [f"{a} from {b} (AUC {auc.value:.2f})" for (a, b), auc in pairs.items() if auc.lower <= 0.5]:
        yield Note("classes_not_told_apart", f"{where}, it is not shown to tell {listing(unclear, 6)}.", "serious")
    untested = [f"{a} from {b}" for (a, b), auc in pairs.items() if np.isnan(auc.value)]
    if untested and found.role == "held-out":
        text = f"Whether it tells {listing(untested, 6)} is untested, as they share no cohort or batch."
        yield Note("classes_not_compared", text, "serious")
    tables = [each.detail.confusion for each in found.counted if each.detail.confusion is not None]
    others = sum(
        (own.drop(index=list(classes), errors="ignore").sum() for own in tables), pd.Series(0, [*classes, UNCLASSIFIED])
    )
    if mistaken := int(others.drop(UNCLASSIFIED).sum()):
        text = f"{where}, {mistaken:,} of {others.sum():,} samples of other classes were taken for one of the model's."
        yield Note("other_classes_called", text, "serious")
    found_by_class = {name: _pooled(found, "sensitivity", name).value for name in classes}
    if missed := [f"{name} ({share:.0%})" for name, share in found_by_class.items() if share < 0.5]:
        yield Note("classes_missed", f"{where}, under half are called rightly of {listing(missed, 8)}.", "serious")


def _pooled(found: Performance, measure: str, key: str | tuple[str, str]) -> Estimate:
    """Over the cohorts, by the samples that it rests on: a cohort may be large and have few of one class."""

    def weight(each: CohortMetrics) -> float:
        sizes = each.detail.sizes
        if isinstance(key, tuple):
            return float(sizes[list(key)].min())
        inside, outside = sizes[key], len(each.outcome.response) - sizes[key]
        return float({"sensitivity": inside, "specificity": outside}.get(measure, min(inside, outside)))

    estimates = [each.measures.get((measure, key), NOT_ESTIMABLE) for each in found.counted]
    pooled = weighted_mean(estimates, list(map(weight, found.counted)))
    # A cohort that was left out whole is one fold, and trained the others.
    are_folds = found.role == "held-out" and len(estimates) > 1 and not all(each.has_folds for each in found.counted)
    return replace(pooled, se=pooled.se * SHARED_TRAINING) if are_folds else pooled


def _with_limits(name: str, estimate: Estimate) -> dict[str, float]:
    """An error of 0 means that the classes are wholly apart, not that the value is certain."""
    lower, upper = (estimate.lower, estimate.upper) if estimate.se > 0 else (np.nan, np.nan)
    return {name: estimate.value, f"{name}_lower": lower, f"{name}_upper": upper}
