"""What is measured of a score against an outcome, in each cohort and over several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, empty_rows, rows_with_gaps
from pathstrata.data import EMBEDDED
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import model_values
from pathstrata.io.gene_lists import read_gmt
from pathstrata.outcomes.calibration import Predictions
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, heterogeneity, mean_over_repeats, normal_p, weighted_mean
from pathstrata.stats.geometry import standardise_rows
from pathstrata.wording import capitalised, interval

if TYPE_CHECKING:
    from pathstrata.outcomes.base import Outcome

Role = Literal["held-out", "validation", "training"]
# A key is a name or, for a curve or a comparator, a name with a position. Ratios are held as their logs.
type Measures = dict[str | tuple[str, object], Estimate]

POOLED = "pooled"
SIGNIFICANCE = 0.05
NOTABLE_GAP = 0.05  # between two values of a metric
SHARED_TRAINING = np.sqrt(2)
_FEWEST_PROLIFERATION_GENES = 10


class Metric(NamedTuple):
    """A measure that verdicts rest on: its key, its name in a sentence, and its value for a useless score."""

    key: str
    name: str
    chance: float
    unit: str = ""


class Measure(NamedTuple):
    """A row of the table of performance. The label may hold {metric}, {covariates} and {at}, for the horizon."""

    label: str
    digits: int = 2
    is_ratio: bool = False
    blank: str = "not estimable"
    needs_independence: bool = False  # of the samples, which held-out ones lack
    notation: Literal["f", "g"] = "f"  # "g" counts significant digits, for a measure in the user's unit


ADDED_VALUE_MEASURES = {
    "partial_correlation": Measure("Correlation with the outcome given {covariates}"),
    "clinical_alone": Measure("{metric} of {covariates} alone, refitted in the cohort"),
    "gain": Measure("Gain in {metric} from adding the score to that", digits=3),
}


@dataclass(frozen=True, eq=False)
class Scored(Predictions):
    """One pass over a cohort. Samples of one `fold` were scored by one model, and are compared with each other only."""

    fold: Ints
    comparators: Mapping[str, Floats] = field(default_factory=dict)  # other signatures' scores, by name
    own_reference: bool = False  # whether the groups and risks come from the cohort's own distribution
    combined: Predictions | None = None  # with two outputs: the clinic alone, and the genes with it
    panels: Mapping[int, Floats] = field(default_factory=dict)  # the scores under other limits on the genes

    def take(self, rows: Bools | Ints) -> Scored:
        comparators = {name: score[rows] for name, score in self.comparators.items()}
        combined = self.combined and self.combined.part(rows)
        panels = {size: score[rows] for size, score in self.panels.items()}
        parts = vars(self.part(rows))
        return replace(self, **parts, fold=self.fold[rows], comparators=comparators, combined=combined, panels=panels)

    @property
    def has_folds(self) -> bool:
        return len(set(self.fold)) > 1

    @cached_property
    def per_sd(self) -> Floats:
        """The scores centred in each fold, over their SD within folds."""
        centred = self.score - pd.DataFrame(self.score).groupby(self.fold).transform("mean").to_numpy()
        sd = np.sqrt(np.vecdot(centred.T, centred.T) / max(len(centred) - len(set(self.fold)), 1))
        return np.asarray(centred / np.where(sd > 1e-12, sd, np.inf))


@dataclass(frozen=True, eq=False)
class Setting:
    """Where a score is evaluated: the `rows` of a cohort that have both score and outcome. The tables are of those.

    `covariates` has the terms of those that the cohort has, and `gene_values` the genes of the one model, if one
    scored all the samples.
    """

    cohort: Cohort
    rows: Bools
    role: Role
    covariates: pd.DataFrame
    is_adjustable: bool  # whether covariates were asked for, and the cohort has them all
    gene_values: Floats | None
    horizon: float | None
    seed: int

    @property
    def is_evidence(self) -> bool:
        """Training data get the basic measures only."""
        return self.role != "training"

    @cached_property
    def adjustable(self) -> Bools:
        """The samples that can show what a score adds to the covariates."""
        return ~rows_with_gaps(self.covariates.to_numpy(float)) & self.is_adjustable

    @cached_property
    def proliferation(self) -> Floats | None:
        """The mean z-score of the Hallmark E2F target and G2/M checkpoint genes; None if too few were measured.

        In many cancers nearly any signature predicts survival through it (Venet et al. 2011).
        """
        values = model_values(self.cohort.expression, _proliferation_genes())
        z = standardise_rows(values, values)
        z = z[~empty_rows(z)]
        return np.nan_to_num(z).mean(axis=0)[self.rows] if len(z) >= _FEWEST_PROLIFERATION_GENES else None


@dataclass(frozen=True, eq=False)
class CohortMetrics:
    """One outcome in one cohort. `measures` are means over the passes; `detail` is the outcome's own."""

    cohort: str
    role: Role
    outcome: "Outcome"
    measures: Measures
    has_folds: bool
    detail: Any
    is_fair_test: bool = True  # and not short of the covariates, or of most of the signature
    adjustable: "Outcome | None" = None  # of the samples that have the covariates, if it is adjusted

    def has(self, measure: str | tuple[str, object]) -> bool:
        return not np.isnan(self.measures.get(measure, NOT_ESTIMABLE).value)


@dataclass(frozen=True, eq=False)
class Performance:
    """One outcome in the cohorts of one role that could judge it. There may be none.

    If some of them are fair tests, only those are pooled.
    """

    outcome: "Outcome"  # of the whole dataset
    role: Role
    cohorts: Sequence[CohortMetrics]
    sources: Mapping[str, str] = field(default_factory=dict)  # the cohort, as it was given, that a stratum is part of

    @property
    def is_tested(self) -> bool:
        return any(each.is_fair_test for each in self.cohorts)

    @property
    def counted(self) -> Sequence[CohortMetrics]:
        return [each for each in self.cohorts if each.is_fair_test] or self.cohorts

    def by_source(self) -> dict[str, Performance]:
        """Each cohort that counts, with its strata together."""
        strata: dict[str, list[CohortMetrics]] = {}
        for each in self.counted:
            strata.setdefault(self.sources.get(each.cohort, each.cohort), []).append(each)
        return {source: replace(self, cohorts=own) for source, own in strata.items()}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row per cohort and, if there are several, a pooled one. Each measure has `_lower` and `_upper` limits."""
        rows, described = [], self.outcome.MEASURES
        for name, parts, measures in self._parts:
            row: dict[str, Any] = {"cohort": name, "outcome": self.outcome.name}
            row |= self.outcome.pooled([part.outcome for part in parts]).counts()
            for key, estimate in measures.items():
                if isinstance(key, str) and key in described:
                    limits = _limits(estimate, described[key].is_ratio)
                    row |= dict(zip((key, f"{key}_lower", f"{key}_upper"), limits, strict=True))
            z = measures["z"].value / measures["z"].se
            rows.append(row | {"z": z, "p_value": float(normal_p(z))} | self.outcome.tests(parts, measures))
        return rows

    @property
    def overall(self) -> dict[str, float]:
        """The numbers over the cohorts that count; empty if there are none."""
        row = self.rows[-1] if self.cohorts else {}
        return {name: value for name, value in row.items() if name not in ("cohort", "outcome")}

    @property
    def events(self) -> int:
        return sum(each.outcome.events for each in self.counted)

    @property
    def events_tested(self) -> int:
        """With covariates, those of the samples that have them."""
        return sum((each.outcome if each.adjustable is None else each.adjustable).events for each in self.counted)

    def estimate(self, measure: str) -> Estimate:
        """Over the cohorts that count. A ratio is given as its log."""
        return self._parts[-1][2].get(measure, NOT_ESTIMABLE)

    def limits(self, measure: str) -> list[float]:
        """That estimate and its limits, as a table has them."""
        described = self.outcome.MEASURES.get(measure)
        return _limits(self.estimate(measure), bool(described and described.is_ratio))

    def curve(self, name: str, position: str) -> pd.DataFrame:
        """The points of a curve, or the comparators, by cohort and pooled: `estimate`, `lower`, `upper`."""
        rows = [
            (cohort, key[1], *_limits(estimate, is_ratio=False))
            for cohort, _, measures in self._parts
            for key, estimate in measures.items()
            if isinstance(key, tuple) and key[0] == name
        ]
        return pd.DataFrame(rows, columns=["cohort", position, "estimate", "lower", "upper"])

    @cached_property
    def _parts(self) -> list[tuple[str, Sequence[CohortMetrics], Measures]]:
        parts = [(each.cohort, [each], each.measures) for each in self.cohorts]
        return [*parts, (POOLED, self.counted, self._pooled())] if len(parts) > 1 else list(parts)

    def _pooled(self) -> Measures:
        pooled: Measures = {}
        for key in _keys([each.measures for each in self.counted]):
            name = key if isinstance(key, str) else key[0]
            weights = [each.outcome.pooling_weight(name) for each in self.counted]
            estimates = [each.measures.get(key, NOT_ESTIMABLE) for each in self.counted]
            pooled[key] = weighted_mean(estimates, None if None in weights else cast(list[float], weights))
        return widened(pooled) if self.cohorts_are_folds else pooled

    @property
    def cohorts_are_folds(self) -> bool:
        """A cohort that was left out whole is one fold, and trained the others."""
        return self.role == "held-out" and len(self.counted) > 1 and not all(each.has_folds for each in self.counted)


def over_repeats(passes: Sequence[Measures]) -> Measures:
    return {key: mean_over_repeats([each[key] for each in passes if key in each]) for key in _keys(passes)}


def widened(measures: Measures, factor: float = SHARED_TRAINING) -> Measures:
    """By default, for a sum over folds. Each is training data for the others, which can double the variance."""
    return {key: replace(estimate, se=estimate.se * factor) for key, estimate in measures.items()}


def disagree(estimates: Iterable[Estimate]) -> bool:
    """Whether values of a metric differ beyond chance, by Cochran's Q, and by enough to matter."""
    # Classes that are wholly apart have an error of 0.
    value, se = np.array([(each.value, np.fmax(each.se, 0.01)) for each in estimates]).reshape(-1, 2).T[..., None]
    return bool(heterogeneity(value / se**2, 1 / se**2)[1][0] <= SIGNIFICANCE and np.ptp(value) >= NOTABLE_GAP)


def estimate_text(numbers: Mapping[str, float], name: str) -> str:
    """A measure in a row of `Performance`, with its interval."""
    return interval(*(numbers.get(key, np.nan) for key in (name, f"{name}_lower", f"{name}_upper")))


def _keys(many: Sequence[Measures]) -> list[str | tuple[str, object]]:
    return list(dict.fromkeys(key for each in many for key in each))


def _limits(estimate: Estimate, is_ratio: bool) -> list[float]:
    """An error of 0 means that the classes are wholly apart, not that the value is certain."""
    values = [estimate.value, *((estimate.lower, estimate.upper) if estimate.se > 0 else (np.nan, np.nan))]
    return np.exp(np.minimum(values, 700)).tolist() if is_ratio else values


@cache
def _proliferation_genes() -> list[str]:
    hallmark = read_gmt(EMBEDDED / "hallmark.gmt.gz")
    return sorted({*hallmark["HALLMARK_E2F_TARGETS"], *hallmark["HALLMARK_G2M_CHECKPOINT"]})


def usual_measures(metric: Metric) -> dict[str, Measure]:
    """The `MEASURES` of a kind that keeps the default `measure`."""
    return {
        "samples": Measure("Samples"),
        metric.key: Measure(capitalised(metric.name)),
        "p_value": Measure("P", needs_independence=True),
        **ADDED_VALUE_MEASURES,
    }
