"""Several classes, each with a score against all the other samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from pathstrata.arrays import Bools, Floats, Ints, rows_with_gaps
from pathstrata.data.cohort import Cohort
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note
from pathstrata.outcomes import classes_exhibits
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.binary import Binary, share_of
from pathstrata.outcomes.calibration import Calibration, pooled_centre_and_spread
from pathstrata.outcomes.classes_calibration import UNCLASSIFIED, ClassesCalibration
from pathstrata.outcomes.exhibits import Exhibit, Surroundings
from pathstrata.outcomes.metrics import (
    ADDED_VALUE_MEASURES,
    CohortMetrics,
    Measure,
    Measures,
    Metric,
    Performance,
    Scored,
    Setting,
    estimate_text,
)
from pathstrata.stats.accuracy import Status
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, from_influence, mean_of
from pathstrata.wording import count, prose

FEWEST_TO_JUDGE = 3  # samples of a class, for its AUC to count in the mean
_MOST_UNPLACED = 0.5  # the share of a cohort without probabilities, above which its calls are not judged
_NO_CALLS = "no calls"
_OF_CALLS = ("accuracy", "accuracy_null", "unclassified", "accuracy_when_called", "brier", "brier_null")


@dataclass(frozen=True, eq=False)
class OneClass(Binary):
    """One of several against the rest. `codes` has each sample's class, and NaN if it is none of the model's."""

    codes: Floats

    def centre_and_spread(self, score: Floats) -> tuple[float, float]:
        groups = [score[(self.codes == code) & ~np.isnan(score)] for code in np.unique(self.codes)]
        groups = [own for own in groups if len(own)]
        return pooled_centre_and_spread(groups) if len(groups) > 1 else (np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """Per sample, its label, and its place among the `classes`; one past the last for any other class."""

    METRIC = Metric("mean_auc", "mean AUC", 0.5)
    MEASURES: ClassVar[Mapping[str, Measure]] = {
        "samples": Measure("Samples"),
        "classes": Measure("Classes in the mean"),
        "mean_auc": Measure("Mean AUC, of each class against the rest"),
        "p_value": Measure("P", needs_independence=True),
        "accuracy": Measure("Called rightly, of all samples", blank=_NO_CALLS),
        "accuracy_null": Measure("Right if all were called the commonest class", blank=_NO_CALLS),
        "unclassified": Measure("Unclassified", blank=_NO_CALLS),
        "accuracy_when_called": Measure("Called rightly, of those called", blank=_NO_CALLS),
        "brier": Measure("Brier score, summed over the classes", digits=3, blank=_NO_CALLS),
        "brier_null": Measure("Brier score of the classes' shares", digits=3, blank=_NO_CALLS),
        **ADDED_VALUE_MEASURES,
    }
    IS_OF_PATIENT = False
    HIGHER_MEANS = "more like the class under output"

    labels: NDArray[Any]
    codes: Floats
    classes: tuple[str, ...]

    @property
    def response(self) -> Floats:
        return self.codes

    @cached_property
    def sizes(self) -> Ints:
        """Of each class, and then of all others together."""
        return np.bincount(self.codes[self.known].astype(np.intp), minlength=len(self.classes) + 1)

    @property
    def events(self) -> int:
        """The samples outside the largest class. A cohort that lacks some classes can judge the others."""
        return int(self.sizes.sum() - self.sizes.max())

    def outputs(self) -> Sequence[OneClass]:
        return self._outputs

    @cached_property
    def _outputs(self) -> list[OneClass]:
        own = np.where(self.codes < len(self.classes), self.codes, np.nan)
        return [
            OneClass(f"{self.name}={name}", self.labels, np.where(self.known, self.codes == code, np.nan), own)
            for code, name in enumerate(self.classes)
        ]

    def require_learnable(self, cohorts: Sequence[Cohort]) -> None:
        """Classes are compared only within a cohort or batch, so a chain of those must lead from each to each."""
        if few := [name for name, size in zip(self.classes, self.sizes, strict=False) if size < FEWEST_TO_JUDGE]:
            raise InputError(
                f"Under {FEWEST_TO_JUDGE} samples of {listing(few)} are left, once repeats and those without a "
                f"covariate are left out. Go without that class: --where '{self.name}!={','.join(few)}'."
            )
        names = pd.Series([cohort.name for cohort in cohorts for _ in cohort.samples], name="cohort or batch")
        table = pd.crosstab(names, pd.Series(self.labels, name=self.name))
        has = (table[list(self.classes)] >= 2).to_numpy(int)
        number, part = connected_components(has.T @ has)
        if number > 1:
            apart = np.array(self.classes)[part != np.bincount(part).argmax()].tolist()
            raise InputError(
                f"{listing(apart)} shares no cohort or batch with the other classes, so it cannot be told from a batch "
                f"effect:\n\n{table.to_string(max_cols=12, max_rows=30)}\n\nGo without it: --where "
                f"'{self.name}!={','.join(apart)}'. If a batch named here is biology, add --stratify none."
            )

    def can_spare(self, rows: Bools) -> bool:
        """A cohort that alone holds a class cannot be left out whole."""
        return bool(np.all(self.take(~rows).sizes[:-1] >= np.minimum(self.sizes[:-1], FEWEST_TO_JUDGE)))

    def calibrate(self, held_out: Floats, fitted: Floats, strata: Ints, horizon: float | None) -> Calibration:
        rows, sizes = ~rows_with_gaps(held_out) & (self.codes < len(self.classes)), self.sizes[:-1]
        shares = sizes / max(int(sizes.sum()), 1)
        return ClassesCalibration.fit(held_out[rows], self.codes[rows].astype(np.intp), strata[rows], shares)

    # Evaluation

    @property
    def judged(self) -> list[int]:
        """The classes whose AUCs make the mean. That of one or two samples would be mostly noise."""
        events = [output.events for output in self.outputs()]
        return [code for code, own in enumerate(events) if own >= max(1, min(FEWEST_TO_JUDGE, max(events)))]

    def discrimination(self, score: Floats, strata: Ints | None = None) -> Estimate:
        aucs = [self.outputs()[code].discrimination(score[:, [code]], strata) for code in self.judged]
        if not (influences := [auc.influence for auc in aucs if auc.influence is not None]):
            return NOT_ESTIMABLE
        return from_influence(float(np.nanmean([auc.value for auc in aucs])), np.mean(influences, axis=0))

    def discriminations(self, scores: Floats, strata: Ints | None = None) -> Floats:
        aucs = [self.outputs()[code].discriminations(scores[..., [code]], strata) for code in self.judged]
        aucs = [own for own in aucs if not np.isnan(own).all()]
        return np.mean(aucs, axis=0) if aucs else np.full(len(scores), np.nan)

    def prepared(self, passes: Sequence[Scored], setting: Setting) -> tuple[Sequence[Scored], list[Note]]:
        cohort, notes = setting.cohort.name, []
        if not setting.is_evidence:
            return passes, []
        if absent := [name for code, name in enumerate(self.classes) if code not in self.judged]:
            text = f"{cohort} has too few samples to judge {listing(absent)}. Its mean AUC is of the other classes."
            notes.append(Note("classes_absent", text, "serious"))
        if not _has_calls(passes[0]):
            text = prose(
                f"The model calls too few samples of {cohort}, so there are AUCs but no accuracy or confusion matrix.",
                passes[0].own_reference
                and "Its scores alone do not place its classes. With a labelled --reference, predict may call them.",
            )
            notes.append(Note("no_groups", text, "serious"))
        elif passes[0].own_reference:
            text = (
                f"The classes of {cohort} were placed by fitting a mixture to its scores, without their labels. Its "
                "accuracy and calibration include the error of that; its AUCs do not."
            )
            notes.append(Note("cut_off_fitted", text, "serious"))
        return passes, notes

    def measure(self, scored: Scored, setting: Setting) -> Measures:
        measures = super().measure(scored, setting)
        for code, name in enumerate(self.classes):
            measures["auc", name] = self.outputs()[code].discrimination(scored.score[:, [code]], scored.fold)
        for first, second in combinations(np.flatnonzero(self.sizes[:-1]).tolist(), 2) if setting.is_evidence else ():
            rows, lead = np.isin(self.codes, (first, second)), scored.per_sd[:, [first]] - scored.per_sd[:, [second]]
            pair = self.outputs()[first].take(rows).discrimination(lead[rows], scored.fold[rows])
            measures["pair", (self.classes[first], self.classes[second])] = pair
        return measures | (self._of_calls(scored) if _has_calls(scored) else dict.fromkeys(_OF_CALLS, NOT_ESTIMABLE))

    def _of_calls(self, scored: Scored) -> Measures:
        is_called, has_risk = scored.group < len(self.classes), ~rows_with_gaps(scored.risk)
        is_right = is_called & (scored.group == self.codes)
        truth = self.codes[has_risk, None] == np.arange(len(self.classes))
        measures: Measures = {
            "accuracy": share_of(is_right),
            "accuracy_null": share_of(self.codes == self.sizes[:-1].argmax()),
            "unclassified": share_of(~is_called),
            "accuracy_when_called": share_of(is_right[is_called]),
            "brier": mean_of(np.sum((truth - scored.risk[has_risk]) ** 2, axis=1), (0, 2)),
            "brier_null": mean_of(np.sum((truth - truth.mean(axis=0)) ** 2, axis=1), (0, 2)),
        }
        for code, name in enumerate(self.classes):
            measures["sensitivity", name] = share_of(is_right[self.codes == code])
            measures["specificity", name] = share_of(scored.group[self.codes != code] != code)
        return measures

    def detail(self, passes: Sequence[Scored], setting: Setting) -> classes_exhibits.Detail:
        """Of the first pass."""
        scored, calibration = passes[0], None
        names = np.array([*self.classes, UNCLASSIFIED])
        called = names[np.nan_to_num(scored.group, nan=len(self.classes)).astype(int)] if _has_calls(scored) else None
        if called is not None and setting.is_evidence:
            rows = ~rows_with_gaps(scored.risk)
            is_right = scored.risk[rows].argmax(axis=1) == self.codes[rows]
            status = Status(is_right.astype(float), np.ones(len(is_right)))
            calibration = status.calibration(scored.risk[rows].max(axis=1), int(np.clip(rows.sum() // 25, 2, 5)))
        return classes_exhibits.Detail.of(self.classes, self.labels, called, scored.score, calibration)

    def pooling_weight(self, measure: str) -> float | None:
        return len(self.codes) if measure in _OF_CALLS else super().pooling_weight(measure)

    def counts(self) -> dict[str, int]:
        return super().counts() | {"classes": len(self.judged)}

    # Words

    def frequency(self) -> str:
        sizes = zip([*self.classes, "of other classes"], self.sizes, strict=True)
        return ", ".join(f"{size:,} {name}" for name, size in sizes if size)

    def size(self, numbers: Mapping[str, float]) -> str:
        judged = int(numbers.get("classes", 0))
        some = f"{judged} of the " if judged < len(self.classes) else ""
        return f"{super().size(numbers)}, {some}{len(self.classes)} classes"

    def information(self, events: int) -> str:
        return f"{count(events, 'sample')} outside the largest class"

    def lacking(self) -> str:
        return "only one class"

    def in_practice(self, value: float) -> str:
        return (
            f"On average over the classes, it puts a sample of the class above one of another in {value:.0%} of pairs; "
            "a coin toss gets 50%."
        )

    def further_findings(self, numbers: Mapping[str, float]) -> str:
        if np.isnan(numbers.get("accuracy", np.nan)):
            return ""
        return (
            f"The share of samples called rightly is {estimate_text(numbers, 'accuracy')}, against "
            f"{numbers['accuracy_null']:.2f} for always calling the commonest class; {numbers['unclassified']:.0%} are "
            f"{UNCLASSIFIED}."
        )

    def caveats(self, held_out: Performance, validation: Performance) -> list[Note]:
        return [note for found in (held_out, validation) for note in classes_exhibits.weak_points(self.classes, found)]

    def describe_test(self, published: bool, covariates: str) -> str:
        return f"{self.outputs()[0].describe_test(published, covariates)}, for each class in turn"

    def describe_measures(self, evidence: Sequence[CohortMetrics], horizon: float | None, covariates: str) -> str:
        return prose(
            "We report the area under the ROC curve (AUC) of each class's score against all other samples, and its "
            f"unweighted mean over the classes with {FEWEST_TO_JUDGE} or more samples, with 95% confidence intervals "
            "by the jackknife.",
            any(each.has("accuracy") for each in evidence)
            and "Unclassified samples counted as not called rightly. Probabilities were assessed by the Brier score "
            "and by calibration.",
            any(each.role == "validation" for each in evidence)
            and "In validation, P is that of a score test over all classes.",
        )

    def describe_pooling(self) -> str:
        return (
            "Mean AUCs were pooled over cohorts, weighted by the samples outside the largest class, and the figures "
            "of a class by its own samples."
        )

    # Tables and figures

    def tally(self) -> dict[str, int]:
        return {"classes": int(np.count_nonzero(self.sizes[:-1]))}

    def exhibits(self, name: str, performance: Performance, around: Surroundings) -> Iterator[Exhibit]:
        return classes_exhibits.over_cohorts(name, self.classes, performance, around)

    def cohort_exhibits(self, name: str, title: str, metrics: CohortMetrics, around: Surroundings) -> Iterator[Exhibit]:
        return classes_exhibits.of_cohort(name, title, self.classes, metrics)


def _has_calls(scored: Scored) -> bool:
    return bool(rows_with_gaps(scored.risk).mean() <= _MOST_UNPLACED)
