"""One class against the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import field_validator
from scipy import optimize, special

from pathstrata.arrays import Bools, Floats, Ints, Values
from pathstrata.data.cells import as_labels, commonest_first
from pathstrata.data.cohort import Cohort
from pathstrata.data.conditions import Condition, parse_conditions
from pathstrata.data.missing_outcomes import blanks_are_a_side, is_blank, one_side_remedy
from pathstrata.data.spelling import one_spelling
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, OutcomeSpec, least_squares_residuals
from pathstrata.outcomes.binary_calibration import BinaryCalibration, ClassMix
from pathstrata.outcomes.calibration import Calibration, pooled_centre_and_spread
from pathstrata.outcomes.exhibits import Exhibit, Figure, Surroundings, Table, styled, styles, with_axes
from pathstrata.outcomes.metrics import (
    ADDED_VALUE_MEASURES,
    SHARED_TRAINING,
    CohortMetrics,
    Measure,
    Measures,
    Metric,
    Performance,
    Scored,
    Setting,
)
from pathstrata.outcomes.pooling import forest
from pathstrata.outcomes.risk import RISK_MEASURES, RiskOutcome
from pathstrata.stats.accuracy import Status, area_under_roc, roc
from pathstrata.stats.association import confounded, welch_scores, welch_t
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Estimate, mean_over_repeats
from pathstrata.stats.geometry import principal_components, standardise_rows
from pathstrata.stats.logistic import fit_logistic
from pathstrata.stats.regression import Regression, logistic_regression
from pathstrata.stats.survival_data import SurvivalData
from pathstrata.wording import count, prose

_FEWEST_IN_CLASS = 5
_RARE_REST = 0.05
_MOST_CLASSES_SHOWN = 7
_ALL_OTHERS, _RARER = "all others", "other classes"


class BinarySpec(OutcomeSpec):
    """A clinical column, and the value that marks the class. That may be a comparison, such as `>= 49`."""

    PAPER: ClassVar[Mapping[str, Any]] = {"pathway_p": 1e-45, "gene_p": 1e-45}
    CALIBRATION: ClassVar[type[Calibration]] = BinaryCalibration

    target: tuple[str, str]

    @field_validator("target")
    @classmethod
    def _as_it_was_learnt(cls, target: tuple[str, str]) -> tuple[str, str]:
        """The first release took `arm!=A` for the column `arm!` and the value A, so such a model has learnt arm=A."""
        return target[0].rstrip("<>! "), target[1]

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        given = keys["class"]
        if isinstance(given, Iterable) and not isinstance(given, str | Mapping) and len(pair := list(given)) == 2:
            given = {pair[0]: pair[1]} if np.isscalar(pair[0]) else pair
        conditions = parse_conditions(given)
        if len(conditions) != 1 or not isinstance((condition := conditions[0]).value, str):
            raise InputError(
                'Give one column with one value, such as { histology = "adenocarcinoma" } or "age>=49". '
                'Part several values with commas: "stage=III,IV".'
            )
        if condition.column.endswith(("<", ">", "!")):
            raise InputError(f"{condition.column!r} is no column. Compare with one of = != < <= > >=, as in age>=49.")
        if condition.key == condition.column:
            return cls(target=(condition.column, condition.value))
        return cls(target=(condition.column, f"{condition.operator} {condition.value}"))

    @property
    def condition(self) -> Condition:
        return Condition.of(*self.target)

    @property
    def as_keys(self) -> dict[str, Any]:
        return {"class": dict([self.target])}

    def __str__(self) -> str:
        column, value = self.target
        return f"{column}={value}" if self.condition.operator else column + value.replace(" ", "", 1)

    def _condition_in(self, cohorts: Sequence[Cohort]) -> Condition:
        return self.condition.with_operator(cohorts).with_values(cohorts)

    def read(self, cohort: Cohort) -> tuple["Binary"]:
        condition = self._condition_in([cohort])
        member = condition.holds(cohort)
        labels = one_spelling(as_labels(condition.cells(cohort)).where(member.notna()))
        if condition.operator == "!=":
            labels = labels.mask(member == 1, f"not {listing(condition.values)}")
        elif condition.operator == "=":
            if labels[member == 1].nunique() > 1:
                labels = labels.mask(member == 1, listing(condition.values))
        else:
            side = f"{condition.operator} {condition.value}"
            labels = member.map({1: side, 0: f"not {side}"})
        return (Binary(str(self), labels.where(member.notna()).to_numpy(dtype=object), member.to_numpy()),)

    def reading_notes(self, cohort: Cohort) -> list[Note]:
        condition = self._condition_in([cohort])
        member, labels = condition.holds(cohort), as_labels(condition.cells(cohort))
        notes = [Note("outcome_unusable", text, "serious")] if (text := self._blanks_as_a_side(cohort)) else []
        if len(unknown := labels[member.isna()].dropna()):
            text = f"{listing(sorted(set(unknown)))} was read as unknown {condition.column}: {listing(unknown.index)}."
            notes.append(Note("class_unknown", text, "serious"))
        return notes

    @property
    def columns(self) -> tuple[str, ...]:
        return self.target[:1]

    def describe(self, outcomes: Sequence[Outcome], numbers: Sequence[str]) -> str:
        column, value = self.target
        return (
            f"The outcome was whether {column} was {value.replace('!= ', 'not ', 1).removeprefix('= ')} ({numbers[0]})."
        )

    def check(self, cohorts: Sequence[Cohort], training: Sequence[Cohort]) -> Iterator[InputError]:
        """Every cohort must have the column in one spelling, and some training sample the value."""
        yield from (errors := list(super().check(cohorts, training)))
        if errors or not training:
            return
        try:
            condition = self._condition_in(cohorts)
            condition.require_values(training)
            condition.require_one_spelling(cohorts)
            for cohort in cohorts:  # each is read by itself, and one without `A, B` takes that for two values
                if not self._condition_in([cohort]).holds(cohort).equals(condition.holds(cohort)):
                    raise InputError(
                        f"{self.target[1]!r} is one value in some cohorts, and would be read otherwise in "
                        f"{cohort.name}. Give it a plain label with columns.{condition.column}.values in a study file."
                    )
        except InputError as error:
            yield error
        yield from (InputError(f"{c.name}: {text}") for c in cohorts if (text := self._blanks_as_a_side(c)))

    def _blanks_as_a_side(self, cohort: Cohort) -> str:
        """What to do if the column is filled in for one side only; else empty."""
        member = self._condition_in([cohort]).holds(cohort)
        blank = int((member.isna() & is_blank(self.condition.cells(cohort), cohort)).sum())
        inside, outside = int((member == 1).sum()), int((member == 0).sum())
        # A rare class beside many untested samples is usual. A rare "rest" is not.
        if (inside and outside > _RARE_REST * inside) or not blanks_are_a_side(inside, outside, blank):
            return ""
        counts = f"{inside:,} samples have {self}, {outside:,} do not, and {blank:,} have no {self.target[0]}."
        return f"{counts} {one_side_remedy(self.target[0])}"


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`contrasts` and `curves` set the class against all others, then against each other class.

    `samples` has each sample's `label` and `score`. If one model scored them all, it also has the first two principal
    components of that model's genes, with their `variance_shares`.
    """

    contrasts: pd.DataFrame
    curves: pd.DataFrame
    samples: pd.DataFrame
    variance_shares: Floats | None
    calibration: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Binary(RiskOutcome):
    """Per sample, its label, and 1 if that is the class of interest, 0 if not, NaN if it has none."""

    METRIC = Metric("auc", "AUC", 0.5)
    MEASURES: ClassVar[Mapping[str, Measure]] = {
        "samples": Measure("Samples"),
        "events": Measure("In the class"),
        "auc": Measure("AUC"),
        "sensitivity": Measure("Sensitivity of the high group"),
        "specificity": Measure("Specificity"),
        "p_value": Measure("P", needs_independence=True),
        **ADDED_VALUE_MEASURES,
        **RISK_MEASURES,
    }
    IS_OF_PATIENT = False  # a tumour and its patient's normal tissue are both wanted, to tell which is which
    ALSO_QUOTED = ("sensitivity", "specificity")
    HIGHER_MEANS = "more like the class"
    REGRESSION = "logistic model"
    COEFFICIENT = Metric("odds_ratio", "odds ratio", 1)
    PAIRS = "samples, one of the class and one not,"

    labels: NDArray[Any]
    member: Floats

    @property
    def response(self) -> Floats:
        return self.member

    @property
    def events(self) -> int:
        """The size of the smaller side."""
        return int(min(np.sum(self.member == 1), np.sum(self.member == 0)))

    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData:
        # As events at one early time, each member is compared with each non-member and with nobody else.
        return SurvivalData.sort(1 - self.member, self.member, strata, usable)

    def status(self, horizon: float | None) -> Status:
        return Status(self.member, np.ones(len(self.member)))

    # Checks

    def require_learnable(self, cohorts: Sequence[Cohort]) -> None:
        if self.events < _FEWEST_IN_CLASS:
            raise InputError(
                f"{np.sum(self.member == 1)} samples have {self.name} and {np.sum(self.member == 0)} do not. "
                f"A signature needs at least {_FEWEST_IN_CLASS} of each: add cohorts, or choose a larger class."
            )
        names = pd.Series([cohort.name for cohort in cohorts for _ in cohort.samples], name="cohort")
        if all(self.take((names == cohort.name).to_numpy()).events < 2 for cohort in cohorts):
            raise confounded(f"The class {self.name}", pd.Series(self.labels, name="label"), names)

    # Learning

    def residuals(self, covariates: Floats) -> Floats:
        return least_squares_residuals(self.member, covariates)

    def coefficients(self, x: Floats) -> Floats:
        return fit_logistic(x, self.member)[1]

    def regression(self, x: Floats, strata: Ints, prior_sd: Floats) -> Regression:
        return logistic_regression(x, self.member, strata, prior_sd)

    def intercept(self, predictor: Floats) -> float:
        """That which gives as many members as there are."""
        reach = np.abs(predictor).max() + 20
        return float(optimize.brentq(lambda x: np.mean(special.expit(x + predictor) - self.member), -reach, reach))

    def published_test(self, values: Values, used: Bools, arrangements: Ints) -> tuple[Floats, Floats]:
        """A score from Welch's test."""
        tests = [welch_scores(values, np.where(used, self.member[samples], np.nan)) for samples in arrangements]
        score, variance = np.stack(tests, axis=1)
        return score, variance

    def centre_and_spread(self, score: Floats) -> tuple[float, float]:
        return pooled_centre_and_spread([score[~np.isnan(score) & (self.member == side)] for side in (0, 1)])

    def calibrate(self, held_out: Floats, fitted: Floats, strata: Ints, horizon: float | None) -> Calibration:
        """There is one intercept for all cohorts, so the slope must go with that, and takes no strata."""
        rows = ~np.isnan(held_out[:, 0]) & self.known
        relative, known = held_out[rows, 0], self.take(rows)
        if not known.events:
            return BinaryCalibration(slope=0, cut_off=0, intercept=0)
        share, rest, members = known.member.mean(), *(relative[known.member == side].mean() for side in (0, 1))
        within = np.nan_to_num(known.centre_and_spread(relative)[1], nan=1)
        odds, mix = special.logit(share), ClassMix(means=(rest, members), sd=within, share=share)
        intercept, (slope,) = fit_logistic(relative[:, None], known.member)
        if not slope > 0:
            return BinaryCalibration(slope=0, cut_off=0, mix=mix, intercept=odds)
        # Where the chance equals the class's share, sensitivity plus specificity is greatest.
        return BinaryCalibration(slope=slope, cut_off=(odds - intercept) / slope, mix=mix, intercept=intercept)

    def risk_from(self, score: Floats, new: Floats, horizon: float | None) -> Floats:
        slope = max(self.coefficients(score[:, None])[0], 0) if self.events else 0
        return np.asarray(special.expit(fit_logistic(score[:, None] * (slope > 0), self.member)[0] + slope * new))

    # Evaluation

    def prepared(self, passes: Sequence[Scored], setting: Setting) -> tuple[Sequence[Scored], list[Note]]:
        (passes, notes), cohort = super().prepared(passes, setting), setting.cohort.name
        if not (passes[0].own_reference and setting.is_evidence):
            return passes, notes
        if np.isnan(passes[0].group).all():
            text = (
                f"{cohort} is unlike the training data, and its unlabelled scores cannot place a cut-off. So it has an "
                "AUC, but no sensitivity or specificity."
            )
            return passes, [*notes, Note("no_groups", text, "serious")]
        text = (
            f"The cut-off in {cohort} was placed by fitting two classes to its scores, without their labels. Its "
            "sensitivity, specificity and calibration include the error of that; its AUC does not."
        )
        return passes, [*notes, Note("cut_off_fitted", text, "serious")]

    def measure(self, scored: Scored, setting: Setting) -> Measures:
        """`z` is the Mann-Whitney test."""
        called = ~np.isnan(scored.group)
        measures: Measures = {
            "auc": self._auc(scored),
            "z": Estimate(roc(self.member, scored.per_sd[:, 0]).z, 1, UNBOUNDED),
            "sensitivity": share_of(scored.group[called & (self.member == 1)]),
            "specificity": share_of(1 - scored.group[called & (self.member == 0)]),
        }
        if setting.is_evidence:
            measures |= self.gain_over_covariates(scored, setting) | self.risk_measures(scored, None)
        return measures

    def _auc(self, scored: Scored) -> Estimate:
        """With DeLong's error for one fold, and the jackknife's over several."""
        if scored.has_folds:
            return self.discrimination(scored.score, scored.fold)
        return area_under_roc(*(np.sort(scored.score[self.member == side, 0]) for side in (1, 0)))

    def detail(self, passes: Sequence[Scored], setting: Setting) -> Diagnosis:
        """The AUCs are means over the passes; the rest is of the first."""
        score, labels, member = passes[0].score[:, 0], pd.Series(self.labels), self.member == 1
        others = commonest_first(labels[~member]).index
        shown = list(others if len(others) <= _MOST_CLASSES_SHOWN else others[: _MOST_CLASSES_SHOWN - 1])
        against = {_ALL_OTHERS: ~member} | {name: (labels == name).to_numpy() for name in others if len(others) > 1}
        contrasts, curves = [], []
        for name, other in against.items():
            rows = member | other
            auc = mean_over_repeats([self.take(rows)._auc(scored.take(rows)) for scored in passes])
            test = welch_t(score[rows], member[rows]).iloc[0]
            if passes[0].has_folds:
                auc, test = replace(auc, se=auc.se * SHARED_TRAINING), test * np.nan
            # The interval has no width once the classes are wholly apart, however few the samples.
            limits = (auc.lower, auc.upper) if auc.se else (np.nan, np.nan)
            contrasts.append((name, member.sum(), other.sum(), auc.value, *limits, test["t"], test["p_value"]))
            if name in (_ALL_OTHERS, *shown):
                curves.append(roc(member[rows], score[rows]).curve.assign(against=name))
        order = [*labels[member].unique(), *shown, *([_RARER] if len(shown) < len(others) else [])]
        label = pd.Categorical(labels.where(labels.isin(order), order[-1]), pd.Index(order).unique())
        samples, shares = pd.DataFrame({"label": label, "score": score}), None
        if (genes := setting.gene_values) is not None:
            samples[["pc1", "pc2"]], shares = principal_components(np.nan_to_num(standardise_rows(genes, genes)))
        table = pd.DataFrame(
            contrasts, columns=["against", "in_class", "others", "auc", "lower", "upper", "t", "t_test_p"]
        )
        return Diagnosis(
            table, pd.concat(curves, ignore_index=True), samples, shares, self.calibration_table(passes[0], setting)
        )

    def pooling_weight(self, measure: str) -> float | None:
        side = {"sensitivity": 1, "specificity": 0}.get(measure)
        return super().pooling_weight(measure) if side is None else int(np.sum(self.member == side))

    # Words

    def frequency(self) -> str:
        return f"{np.sum(self.member == 1):,} of {self.known.sum():,} samples"

    def size(self, numbers: Mapping[str, float]) -> str:
        return f"{super().size(numbers)}, {int(numbers.get('events', 0)):,} in the class"

    def information(self, events: int) -> str:
        return f"{count(events, 'sample')} of the rarer class"

    def lacking(self) -> str:
        return "only one side"

    def describe_test(self, published: bool, covariates: str) -> str:
        if published:
            return "Welch's two-sided t-test (z is the normal deviate with its P)"
        return "a score test of its correlation with the class" + (f", given {covariates}" if covariates else "")

    def describe_measures(self, evidence: Sequence[CohortMetrics], horizon: float | None, covariates: str) -> str:
        validated, errors = any(each.role == "validation" for each in evidence), "the method of DeLong et al. 1988"
        if any(each.has_folds for each in evidence):
            errors = "the jackknife in cross-validation" + (f", and {errors} in validation" if validated else "")
        return prose(
            f"We report the area under the ROC curve (AUC), with 95% confidence intervals by {errors}.",
            any(each.has("sensitivity") for each in evidence)
            and "Sensitivity and specificity are those of the high group.",
            any(each.has("brier") for each in evidence)
            and "Probabilities were assessed by the Brier score, calibration and net benefit (Vickers and Elkin 2006).",
            validated and "In validation, P is that of the Mann-Whitney test.",
        )

    def describe_pooling(self) -> str:
        return "AUCs were pooled over cohorts, weighted by the size of the rarer class."

    # Tables and figures

    def tally(self) -> dict[str, int]:
        return {"in_class": int(np.sum(self.member == 1))}

    def exhibits(self, name: str, performance: Performance, around: Surroundings) -> Iterator[Exhibit]:
        if performance.role != "training":
            yield from forest(name, performance, around, "AUC")
            yield from self.risk_figures(name, performance, around, "the class")

    def cohort_exhibits(self, name: str, title: str, metrics: CohortMetrics, around: Surroundings) -> Iterator[Exhibit]:
        found, looks = metrics.detail, _class_styles(around.every_cohort)
        caption = "The class against the others: the AUC, and Welch's t-test of the score."
        yield Table(f"{name}_contrasts", found.contrasts, caption)
        curves = found.curves.merge(found.contrasts[["against", "auc", "lower", "upper"]], "left", "against")
        caption = "ROC curves, with the AUC and its 95% interval."
        if metrics.has_folds:
            caption += (
                " The curves pool the folds of one repeat. The AUCs are within folds, so they differ from the areas."
            )
        yield Figure(
            f"{name}_roc", "plot_roc", styled(curves, {**looks, _ALL_OTHERS: "overall"}, "against"), caption, title
        )
        samples = found.samples.rename(columns={"label": "group"})
        caption = "The score in each class: median, quartiles, and whiskers of at most 1.5 box lengths."
        yield Figure(f"{name}_boxes", "plot_score_boxes", styled(samples[["group", "score"]], looks), caption, title)
        if found.variance_shares is not None:
            table = styled(
                with_axes(samples[["group"]], samples[["pc1", "pc2"]].to_numpy(), found.variance_shares), looks
            )
            yield Figure(
                f"{name}_pca", "plot_components", table, "Principal components of the signature's genes.", title
            )


def _class_styles(cohorts: Sequence[CohortMetrics]) -> dict[str, str]:
    names = [name for each in cohorts for name in each.detail.samples["label"].cat.categories]
    # Cohorts may write one class in different letter cases.
    looks = styles("class", (name.casefold() for name in names if name != _RARER))
    return {name: looks.get(name.casefold(), "other") for name in names}


def share_of(hits: Floats | Bools) -> Estimate:
    """With Agresti and Coull's error, which is not 0 when all or none are hits."""
    if not len(hits):
        return NOT_ESTIMABLE
    smoothed = (hits.sum() + 2) / (len(hits) + 4)
    return Estimate(float(hits.mean()), float(np.sqrt(smoothed * (1 - smoothed) / len(hits))))
