"""The contract of a kind of outcome: an `OutcomeSpec` for asking and reading, and an `Outcome` for all the rest.

A kind fills in what is abstract here. Every other member has a default that suits a number per sample.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, Values, known_quantile
from pathstrata.data.cohort import Cohort
from pathstrata.data.samples import plain_name
from pathstrata.data.stored import Record
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Calibration, Predictions, pooled_centre_and_spread, prediction_columns
from pathstrata.outcomes.exhibits import Exhibit, Surroundings
from pathstrata.outcomes.metrics import CohortMetrics, Measure, Measures, Metric, Performance, Scored, Setting
from pathstrata.stats.cox import standardise_columns
from pathstrata.stats.estimate import UNBOUNDED, Estimate
from pathstrata.stats.partial import covariate_basis, partial_correlation
from pathstrata.stats.regression import Regression, linear_regression
from pathstrata.stats.sampling import balanced_folds
from pathstrata.stats.splines import with_curves
from pathstrata.wording import count, outcome_name

FEWEST_EVENTS = 10
_CROSS_FITTING_FOLDS = 5


class OutcomeSpec(Record):
    """An outcome as the user asks for it. Its fields are keys of `summary.json`, and of `model.json`."""

    PAPER: ClassVar[Mapping[str, Any]] = {}  # where `--preset paper` differs for this kind
    DEFAULTS: ClassVar[Mapping[str, Any]] = {}  # and where the default preset does
    CALIBRATION: ClassVar[type[Calibration]] = Calibration  # what `Outcome.calibrate` gives, to read it back

    @classmethod
    @abstractmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        """From the flags, keywords or study-file keys, among which is the one that it is registered under."""

    @classmethod
    def takes(cls, keys: Mapping[str, Any]) -> bool:
        """For a variant of a flag's kind: whether these keys ask for it."""
        return False

    def settled(self, cohorts: Sequence[Cohort], training: Sequence[Cohort], outputs: Sequence[str] = ()) -> Self:
        """With what only the `training` cohorts can tell or, in validation, the `outputs` of the model."""
        return self

    @property
    @abstractmethod
    def as_keys(self) -> dict[str, Any]:
        """The reverse of `parse`, as a study file has it."""

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def read(self, cohort: Cohort) -> tuple["Outcome", ...]:
        """The primary outcome of a cohort's samples, then any further ones that a signature must also predict."""

    def reading_notes(self, cohort: Cohort) -> list[Note]:
        """What `read` mended or left out."""
        return []

    @property
    def primary(self) -> Self:
        """What a model that was made for this is validated on."""
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The clinical columns that it names, for the table of characteristics."""
        return ()

    def is_read_from(self, column: str) -> bool:
        return is_among(column, self.columns)

    def is_same_as(self, outcome: "Outcome") -> bool:
        """Whether the risks of a model that was made for this are risks of that outcome."""
        return str(self.primary).casefold() == outcome.name.casefold()

    @property
    def output_names(self) -> tuple[str, ...]:
        """The name of each column of scores, if there are several."""
        return ()

    @property
    def has_several_scores(self) -> bool:
        """Known before it is `settled`."""
        return bool(self.output_names)

    @property
    def group_names(self) -> tuple[str, ...]:
        return "low", "high"

    def table(self, found: Predictions) -> dict[str, Any]:
        """The columns of `predict`."""
        return prediction_columns(found, self.output_names, self.group_names)

    def describe(self, outcomes: Sequence["Outcome"], numbers: Sequence[str]) -> str:
        """For the methods text. `numbers` has the `frequency` of each outcome in each part of the dataset."""
        return f"The outcome was {outcomes[0].label} ({numbers[0]})."

    def check(self, cohorts: Sequence[Cohort], training: Sequence[Cohort]) -> Iterator[InputError]:
        """All that the cohorts lack. `training` are those among them to learn from; none if some could not be read."""
        for cohort in cohorts:
            try:
                self.read(cohort)
            except InputError as error:
                yield error


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """One outcome of some samples. Each field that is an array has a value per sample.

    Scores are samples x outputs, and higher means more of the outcome. Their sign is never refitted.
    """

    METRIC: ClassVar[Metric]  # what `discrimination` gives
    EFFECT: ClassVar[Metric | None] = None  # what is quoted beside it in validation
    # What must be clear for a claim beyond the covariates.
    ADDED_VALUE: ClassVar[Metric] = Metric("partial_correlation", "partial correlation", 0)
    MEASURES: ClassVar[Mapping[str, Measure]]  # all that is tabulated, in order
    IS_OF_PATIENT: ClassVar[bool]  # and not of each sample: then one tumour counts, and no normal tissue
    GUIDELINE: ClassVar[Literal["remark", "tripod"]] = "tripod"
    ALSO_QUOTED: ClassVar[tuple[str, ...]] = ()  # measures that its checklist gives beside the metric
    HIGHER_MEANS: ClassVar[str] = "more of the outcome"
    REGRESSION: ClassVar[str] = "linear model"
    WITHOUT_ONE_UNIT: ClassVar[str] = "Nothing was judged at a fixed time."  # where there is a `unit_conflict`
    COEFFICIENT: ClassVar[Metric] = Metric("difference", "difference", 0)  # of its `regression`; a ratio if chance is 1

    name: str

    # The samples

    @property
    @abstractmethod
    def response(self) -> Floats:
        """A number per sample, NaN where unknown."""

    @property
    def balanced_by(self) -> Floats:
        """What is dealt out evenly to the folds."""
        return self.response

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.response)

    @property
    def events(self) -> int:
        """What limits learning as events do for survival. Cohorts are weighted by it; with 0, one judges nothing."""
        if len(outputs := self.outputs()) > 1:
            return min(output.events for output in outputs)
        return int(self.known.sum()) if len(np.unique(self.response[self.known])) > 1 else 0

    @property
    def identifier(self) -> Floats | None:
        """A further number per sample that two patients seldom share."""
        return None

    def take(self, rows: Ints | Bools) -> Self:
        """Some of the samples, or all in another order."""
        return replace(self, **{name: values[rows] for name, values in self._arrays.items()})

    def only(self, rows: Bools) -> Self:
        """All the samples, with the outcome unknown but for these."""
        hidden: dict[str, Any] = {name: np.where(rows, own, np.nan) for name, own in self._arrays.items()}
        return replace(self, **hidden)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {name: np.concatenate([p._arrays[name] for p in parts]) for name in parts[0]._arrays}
        return replace(parts[0], **arrays)

    @property
    def _arrays(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    # Checks

    def require_learnable(self, cohorts: Sequence[Cohort]) -> None:
        """Refuse these training cohorts, before any long work, if no signature can be learnt from them."""
        if self.events < FEWEST_EVENTS:
            raise InputError(
                f"The training data have {self.information(self.events)} of {self.name}, and a signature needs at "
                f"least {FEWEST_EVENTS}. Add cohorts, or choose an outcome with more."
            )

    def can_spare(self, rows: Bools) -> bool:
        """Whether all that these samples teach can still be learnt without some, so that they can be held out."""
        return True

    @classmethod
    def are_comparable(cls, parts: Sequence[Self]) -> bool:
        """Whether cohorts state it in one unit."""
        return True

    def contradicts_unit_of(self, calibration: Any) -> bool:
        """Whether its times cannot be in the unit that it shares with a model's."""
        return False

    def unit_conflict(self, cohorts: Sequence[str]) -> str:
        """Why its values cannot be pooled over the samples' cohorts; empty if they can."""
        return ""

    # Learning. With several outputs, `outputs` has an outcome for each, and only those are asked for the rest.

    def outputs(self) -> Sequence["Outcome"]:
        return [self]

    def residuals(self, covariates: Floats) -> Floats:
        """The outcome less what a samples x covariates matrix explains; 0 where unknown. Genes are tested against it.

        It is in SDs, so that its unit does not weigh one cohort against another.
        """
        residuals = least_squares_residuals(self.response, covariates)
        return residuals / np.nanstd(self.response) if self.events else residuals

    def adjusted_for(self, covariates: pd.DataFrame, scores: Floats | None = None) -> tuple[pd.DataFrame, Floats]:
        """From complete covariates: their terms, with the curves that this outcome needs, and its residuals."""

        def residuals(terms: Floats) -> Floats:
            basis = covariate_basis(terms) * np.sqrt(len(terms))
            return np.column_stack([output.residuals(basis) for output in self.outputs()])

        terms = with_curves(covariates, self.events, residuals, scores)
        return terms, residuals(terms.to_numpy(float))

    def plain_residuals(self) -> Floats:
        """Samples x outputs, without covariates."""
        return np.column_stack([output.residuals(np.empty((len(self.response), 0))) for output in self.outputs()])

    def coefficients(self, x: Floats) -> Floats:
        """Those of a regression on a complete samples x covariates matrix."""
        return np.asarray(np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), self.response)[0][:-1])

    def regression(self, x: Floats, strata: Ints, prior_sd: Floats) -> Regression:
        """The same within strata, with its errors and likelihood, and each coefficient drawn towards 0."""
        return linear_regression(x, self.response, strata)

    def intercept(self, predictor: Floats) -> float:
        """What to add to the linear predictor of these samples."""
        return -float(predictor.mean())

    def published_test(self, values: Values, used: Bools, arrangements: Ints) -> tuple[Floats, Floats]:
        """Arrangements x rows: a score statistic, positive if high values mean more of the outcome, and its variance.

        An arrangement gives each column a sample's outcome. All give the used columns the same samples.
        """
        raise InputError(f"The published method has no test for {self.name}. Add --test residual.")

    def centre_and_spread(self, score: Floats) -> tuple[float, float]:
        """What makes one output's score relative. Both are NaN if it does not vary."""
        return pooled_centre_and_spread([score[~np.isnan(score)]])

    def horizon(self, wanted: float | None) -> float | None:
        """The time at which risk is judged, for an outcome that takes time."""
        return None

    def calibrate(self, held_out: Floats, fitted: Floats, strata: Ints, horizon: float | None) -> Calibration:
        """`held_out` are relative scores from models that did not see the sample; `fitted` those of the final model."""
        return Calibration(cut_off=float(np.nan_to_num(known_quantile(fitted[:, 0]))))

    # Evaluation. Samples are compared only within their stratum or fold.

    @abstractmethod
    def discrimination(self, score: Floats, strata: Ints | None = None) -> Estimate:
        """The `METRIC`, over the samples that have a score."""

    def discriminations(self, scores: Floats, strata: Ints | None = None) -> Floats:
        """Its value for each of many complete scores."""
        return np.array([self.discrimination(score, strata).value for score in scores])

    def prepared(self, passes: Sequence[Scored], setting: Setting) -> tuple[Sequence[Scored], list[Note]]:
        """The passes as they are to be measured, and what a reader must know of them."""
        return passes, []

    def measure(self, scored: Scored, setting: Setting) -> Measures:
        """All that is measured of one pass. `z` tests the score, and is positive the right way round.

        By default it is the sum of score times residual, over its SD under permutation.
        """
        x, residuals = scored.per_sd, self.plain_residuals()
        variance = np.sum((x.T @ x) * (residuals.T @ residuals)) / (len(x) - 1)
        z = Estimate(float(np.sum(x * residuals) / np.sqrt(variance)) if variance > 0 else np.nan, 1, UNBOUNDED)
        found = self.discrimination(scored.score, scored.fold)
        return {self.METRIC.key: found, "z": z} | self.gain_over_covariates(scored, setting)

    def gain_over_covariates(self, scored: Scored, setting: Setting) -> Measures:
        """The test of what the score adds, the metric of a cross-fitted model of the covariates, and its gain."""
        rows = setting.adjustable
        if not setting.is_evidence or (outcome := self.take(rows)).events < 2:
            return {}
        fitted, residuals = outcome.adjusted_for(setting.covariates[rows], scored.per_sd[rows])
        partial = partial_correlation(scored.per_sd[rows], residuals, fitted.to_numpy(float), scored.fold[rows])
        # Steps that were placed with all the outcomes would flatter the covariates.
        terms = with_curves(setting.covariates[rows], outcome.events).to_numpy(float)
        fold = outcome.cross_fitting_folds(setting.seed)
        alone, both = np.empty((2, *scored.score[rows].shape))
        for column, output in enumerate(outcome.outputs()):
            x = standardise_columns(np.column_stack([terms, scored.per_sd[rows, column]]))[0]
            for number in np.unique(fold):
                held, known = fold == number, output.take(fold != number)
                alone[held, column] = x[held, :-1] @ known.coefficients(x[~held, :-1])
                coefficients = known.coefficients(x[~held])
                # A score that points the wrong way is left out.
                both[held, column] = x[held] @ coefficients if coefficients[-1] > 0 else alone[held, column]
        clinical = outcome.discrimination(alone, fold)
        gain = outcome.discrimination(both, fold).minus(clinical)
        return {"partial_correlation": partial, "clinical_alone": clinical, "gain": gain}

    def risk_measures(self, scored: Scored, horizon: float | None) -> Measures:
        """Absolute risk against what happened, for a kind that has one."""
        return {}

    def risk_groups(self, scored: Scored, horizon: float | None) -> pd.DataFrame | None:
        """The same in groups of like risk."""
        return None

    def cross_fitting_folds(self, seed: int) -> Ints:
        """For small models that must be fitted in the cohort that judges them."""
        count = min(_CROSS_FITTING_FOLDS, max(self.events, 2))
        return balanced_folds(self.response, count, np.random.default_rng(seed))

    def detail(self, passes: Sequence[Scored], setting: Setting) -> Any:
        """The curves and tables of one cohort, for this kind's own exhibits."""
        return None

    def pooling_weight(self, measure: str) -> float | None:
        """This cohort's, in the mean of a measure over cohorts. None asks for inverse variance."""
        return float(np.sqrt(self.events)) if measure == "z" else self.events

    def counts(self) -> dict[str, int]:
        """The first columns of its row in the table of performance."""
        return {"samples": len(self.response)}

    def tests(self, cohorts: Sequence[CohortMetrics], measures: Measures) -> dict[str, float]:
        """The last ones, for one cohort or several pooled."""
        return {}

    # Words. `numbers` is the overall row of a `Performance`.

    @property
    def label(self) -> str:
        return outcome_name(self.name)

    def frequency(self) -> str:
        return count(int(self.known.sum()), "sample")

    def size(self, numbers: Mapping[str, float]) -> str:
        return count(int(numbers.get("samples", 0)), "sample")

    def information(self, events: int) -> str:
        return count(events, "sample")

    def lacking(self) -> str:
        """What a cohort with no `events` has."""
        return "only one value"

    def in_practice(self, value: float) -> str:
        """What a value of the metric means for a reader."""
        return ""

    def at_best(self, upper: float) -> str:
        """The same for the upper limit of a result that is not significant: "it is not ruled out that ..."."""
        return f"the {self.METRIC.name} is as high as {upper:.2f}"

    def further_findings(self, numbers: Mapping[str, float]) -> str:
        """For the conclusion on a signature that works."""
        return ""

    def caveats(self, held_out: Performance, validation: Performance) -> list[Note]:
        return []

    def describe_test(self, published: bool, covariates: str) -> str:
        """The test of each pathway and gene."""
        return "a score test of its correlation with the outcome" + (f", given {covariates}" if covariates else "")

    def describe_measures(self, evidence: Sequence[CohortMetrics], horizon: float | None, covariates: str) -> str:
        """`evidence` has every outcome in the held-out and validation cohorts."""
        return f"We report the {self.METRIC.name}, with 95% confidence intervals."

    def describe_pooling(self) -> str:
        return f"The {self.METRIC.name} was pooled over cohorts, weighted by their size."

    def at(self, horizon: float | None) -> str:
        """For the labels of `MEASURES`."""
        return ""

    # Tables and figures

    def tally(self) -> dict[str, int]:
        """Its columns in the table of cohorts."""
        return {}

    def characteristics(self) -> Iterable[dict[str, Any]]:
        """Its rows in the table of characteristics, beyond those of the spec's `columns`."""
        return ()

    def overview(self, cohorts: "pd.Categorical[Any]") -> Iterable[Exhibit]:
        """The outcome by cohort, without any score."""
        return ()

    def by_pathway(
        self, combined: Mapping[str, Floats], single: Mapping[str, Floats], labels: Mapping[str, str]
    ) -> Iterable[Exhibit]:
        """The outcome by the scores of the selected pathways, which `labels` has: combined, and the strongest alone."""
        return ()

    def exhibits(self, name: str, performance: Performance, around: Surroundings) -> Iterable[Exhibit]:
        """Of all the cohorts in one role. Their names begin with `name`."""
        return ()

    def by_arm(self, patients: pd.DataFrame, effects: pd.DataFrame, treatment: str) -> Iterable[Exhibit]:
        """Given each sample's `arm`, `group` and `stratum`, and the table of the treatment's effect in each group."""
        return ()

    def cohort_exhibits(self, name: str, title: str, metrics: CohortMetrics, around: Surroundings) -> Iterable[Exhibit]:
        return ()


def least_squares_residuals(response: Floats, covariates: Floats) -> Floats:
    """0 where the response is unknown, and throughout if it does not vary."""
    known, residuals = ~np.isnan(response), np.zeros(len(response))
    if len(np.unique(response[known])) > 1:
        design = np.column_stack([np.ones(known.sum()), covariates[known]])
        residuals[known] = response[known] - design @ np.linalg.lstsq(design, response[known])[0]
    return residuals


def is_among(column: str, names: Iterable[str]) -> bool:
    """Whether a column has one of these names, or begins with one, as os_event does with os."""
    return not {plain_name(column), plain_name(column.rpartition("_")[0])}.isdisjoint(map(plain_name, names))
