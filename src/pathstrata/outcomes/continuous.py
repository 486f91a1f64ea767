"""A number, such as a response to a drug. It is learnt and tested by its ranks, and predicted in its own unit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, least_squares_residuals
from pathstrata.outcomes.calibration import Calibration
from pathstrata.outcomes.continuous_calibration import ContinuousCalibration, are_other_units, spread_of
from pathstrata.outcomes.exhibits import Exhibit, Figure, Surroundings
from pathstrata.outcomes.metrics import (
    ADDED_VALUE_MEASURES,
    CohortMetrics,
    Measure,
    Measures,
    Metric,
    Performance,
    Scored,
    Setting,
)
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Estimate, from_influence, mean_of
from pathstrata.stats.ranks import correlation, correlations, normal_scores
from pathstrata.wording import prose

_MOST_WITHOUT_VALUE = 0.2
_BANDS = 5  # of values, each of which is dealt out evenly to the folds
_NOTABLE_BIAS = 0.25  # of the SD of the values
_NO_VALUES = "no values"
_IN_ITS_UNIT = {
    "rmse": "Root mean squared error (RMSE)",
    "rmse_null": "RMSE of giving everyone the mean",
    "mae": "Mean absolute error (MAE)",
    "mae_null": "MAE of giving everyone the mean",
    "bias": "Mean of predicted less observed",
}
_ERRORS = {
    **{key: Measure(label, 3, blank=_NO_VALUES, notation="g") for key, label in _IN_ITS_UNIT.items()},
    "r_squared": Measure("Share of variance explained (R²)", blank=_NO_VALUES),
}


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    """`has_one_unit` is false once cohorts that seem to differ in it have been pooled."""

    METRIC = Metric("correlation", "rank correlation", 0)
    MEASURES: ClassVar[Mapping[str, Measure]] = {
        "samples": Measure("Samples"),
        "correlation": Measure("Rank correlation (Spearman)"),
        "p_value": Measure("P", needs_independence=True),
        "pearson": Measure("Pearson's correlation"),
        **_ERRORS,
        **ADDED_VALUE_MEASURES,
    }
    IS_OF_PATIENT = True
    HIGHER_MEANS = "a higher value"
    WITHOUT_ONE_UNIT = "Errors are not given, and the correlations do not depend on the unit."

    values: Floats
    has_one_unit: bool = True

    @property
    def response(self) -> Floats:
        return self.values

    @property
    def balanced_by(self) -> Floats:
        """Dealt out by the values themselves, every repeat would have the same folds."""
        return np.asarray(np.ceil(pd.Series(self.values).rank(pct=True) * _BANDS))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        return replace(super().pooled(parts), has_one_unit=parts[0].has_one_unit and cls.are_comparable(parts))

    @classmethod
    def are_comparable(cls, parts: Sequence[Self]) -> bool:
        return not are_other_units([spread_of(part.values) for part in parts])

    def unit_conflict(self, cohorts: Sequence[str]) -> str:
        if self.has_one_unit:
            return ""
        ranges = pd.Series(self.values).groupby(np.array(cohorts), sort=False).agg(["min", "max"]).dropna()
        each = listing(f"{low:g} to {high:g} in {name}" for name, low, high in ranges.itertuples())
        return f"The cohorts seem to give {self.name} in different units: {each}. Convert them to one."

    # Learning

    def residuals(self, covariates: Floats) -> Floats:
        return least_squares_residuals(self._normal, covariates)

    def coefficients(self, x: Floats) -> Floats:
        return np.asarray(np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), self._normal)[0][:-1])

    @property
    def _normal(self) -> Floats:
        scores = normal_scores(self.values)
        return scores / np.nanstd(scores) if self.events else scores

    def calibrate(self, held_out: Floats, fitted: Floats, strata: Ints, horizon: float | None) -> Calibration:
        return ContinuousCalibration(spread=np.nan_to_num(spread_of(self.values)) if self.has_one_unit else None)

    # Evaluation

    def discrimination(self, score: Floats, strata: Ints | None = None) -> Estimate:
        return correlation(score[:, 0], self.values, strata)

    def discriminations(self, scores: Floats, strata: Ints | None = None) -> Floats:
        known = self.known
        return correlations(scores[:, known, 0], self.values[known], None if strata is None else strata[known])

    def prepared(self, passes: Sequence[Scored], setting: Setting) -> tuple[Sequence[Scored], list[Note]]:
        """Errors over some of the samples, or some of the repeats, would not be those of the cohort."""
        if self.has_one_unit and all(np.isnan(scored.risk).mean() <= _MOST_WITHOUT_VALUE for scored in passes):
            return passes, []
        text = (
            f"The model gives no values of {self.name} in {setting.cohort.name}, so there are correlations but no "
            "errors. Values need the platform, the column and the unit of the training data."
        )
        notes = [Note("no_values", text, "serious")] if setting.is_evidence else []
        return [replace(scored, risk=scored.risk * np.nan) for scored in passes], notes

    def measure(self, scored: Scored, setting: Setting) -> Measures:
        pearson = correlation(scored.score[:, 0], self.values, scored.fold, ranked=False)
        return super().measure(scored, setting) | {"pearson": pearson} | self._errors(scored.risk[:, 0])

    def _errors(self, predicted: Floats) -> Measures:
        rows = ~np.isnan(predicted)
        if not self.take(rows).events:
            return dict.fromkeys(_ERRORS, NOT_ESTIMABLE)
        errors, null = predicted[rows] - self.values[rows], self.values[rows].mean() - self.values[rows]
        left = np.mean(errors**2) / np.mean(null**2)
        return {
            "rmse": _root_mean_square(errors),
            "rmse_null": _root_mean_square(null),
            "mae": mean_of(np.abs(errors), (0, np.inf)),
            "mae_null": mean_of(np.abs(null), (0, np.inf)),
            "bias": mean_of(errors, UNBOUNDED),
            "r_squared": from_influence(1 - left, (left * null**2 - errors**2) / np.sum(null**2), (-np.inf, 1)),
        }

    def detail(self, passes: Sequence[Scored], setting: Setting) -> pd.DataFrame:
        """Of the first pass: the predicted values or, without those, the scores."""
        has_values = not np.isnan(passes[0].risk).all()
        predicted = passes[0].risk if has_values else passes[0].per_sd
        table = pd.DataFrame({"predicted": predicted[:, 0], "observed": self.values}).dropna()
        return table.assign(measure=self.label, is_score=not has_values)

    # Words

    def frequency(self) -> str:
        if not self.known.any():
            return super().frequency()
        low, median, high = np.nanquantile(self.values, [0, 0.5, 1])
        return f"{super().frequency()}, median {median:.3g}, range {low:.3g} to {high:.3g}"

    def further_findings(self, numbers: Mapping[str, float]) -> str:
        if np.isnan(numbers.get("mae", np.nan)):
            return ""
        return (
            f"Its predicted {self.label} is off by {_digits(numbers['mae'])} on average, against "
            f"{_digits(numbers['mae_null'])} for giving everyone the mean (R² {numbers['r_squared']:z.2f})."
        )

    def caveats(self, held_out: Performance, validation: Performance) -> list[Note]:
        """Cohort by cohort, since errors in opposite directions cancel when pooled."""
        off = []
        for each in (each for each in (*held_out.cohorts, *validation.cohorts) if each.has("bias")):
            bias, explained = each.measures["bias"], each.measures["r_squared"]
            is_notable = abs(bias.value) > _NOTABLE_BIAS * each.measures["rmse_null"].value
            if (is_notable and bias.lower * bias.upper > 0) or explained.upper < 0:
                side = "high" if bias.value > 0 else "low"
                off.append(f"{each.cohort} (too {side} by {_digits(abs(bias.value))}, R² {explained.value:z.2f})")
        text = f"The predicted values are off in {listing(off)}. The patients may differ, or the unit of {self.name}."
        return [Note("miscalibrated", text, "serious")] if off else []

    def describe_test(self, published: bool, covariates: str) -> str:
        given = f", given {covariates}" if covariates else ""
        return f"a score test of its correlation with the normal scores of the outcome's ranks{given}"

    def describe_measures(self, evidence: Sequence[CohortMetrics], horizon: float | None, covariates: str) -> str:
        return prose(
            "We report Spearman's and Pearson's correlation of the score with the outcome, with 95% confidence "
            "intervals.",
            any(each.has("rmse") for each in evidence)
            and "The root mean squared and mean absolute errors of the predicted values were set against those of the "
            "cohort's own mean, and R² was one minus the ratio of their squared errors.",
            any(each.role == "validation" for each in evidence)
            and "In validation, P is that of a score test against the normal scores of the outcome.",
        )

    def describe_pooling(self) -> str:
        return "Correlations and errors were averaged over cohorts, weighted by their size."

    def cohort_exhibits(self, name: str, title: str, metrics: CohortMetrics, around: Surroundings) -> Iterator[Exhibit]:
        if metrics.detail["is_score"].any():
            caption = f"Each sample's {self.label} against its score, in SDs. The model gives no values here."
        else:
            caption = f"Each sample's observed {self.label} against the predicted. On the dashed line they agree."
        yield Figure(f"{name}_observed", "plot_observed", metrics.detail, caption, title)


def _root_mean_square(errors: Floats) -> Estimate:
    mean = mean_of(errors**2, (0, np.inf))
    return Estimate(float(np.sqrt(mean.value)), mean.se / (2 * np.sqrt(mean.value) or 1), (0, np.inf))


def _digits(value: float) -> str:
    """Three that are significant, without an exponent."""
    return str(np.format_float_positional(value, 3, fractional=False, trim="-"))
