"""Several classes, as the user asks for them: all those of a clinical column."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, commonest_first
from pathstrata.data.cohort import Cohort
from pathstrata.data.conditions import is_condition
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome, OutcomeSpec
from pathstrata.outcomes.binary import BinarySpec
from pathstrata.outcomes.calibration import Calibration, Predictions
from pathstrata.outcomes.class_labels import (
    FEWEST_IN_CLASS,
    class_labels,
    find_classes,
    look_alikes,
    require_one_spelling,
)
from pathstrata.outcomes.classes import Classes
from pathstrata.outcomes.classes_calibration import UNCLASSIFIED, ClassesCalibration
from pathstrata.wording import joined, prose

_MOST_UNSETTLED = 40  # `inspect` reads a column without settling its classes


class ClassesSpec(OutcomeSpec):
    """The `classes` are those of the training data, or of the model. There are none until it is `settled`."""

    PAPER: ClassVar[Mapping[str, Any]] = BinarySpec.PAPER
    CALIBRATION: ClassVar[type[Calibration]] = ClassesCalibration

    class_column: str
    classes: tuple[str, ...] = ()

    @classmethod
    def takes(cls, keys: Mapping[str, Any]) -> bool:
        return isinstance(given := keys["class"], str) and bool(given.strip()) and not is_condition(given)

    @classmethod
    def parse(cls, keys: Mapping[str, Any]) -> Self:
        return cls(class_column=keys["class"].strip())

    @property
    def as_keys(self) -> dict[str, Any]:
        return {"class": self.class_column}

    def __str__(self) -> str:
        return self.class_column

    def settled(self, cohorts: Sequence[Cohort], training: Sequence[Cohort], outputs: Sequence[str] = ()) -> Self:
        if not (training or outputs):
            raise InputError(f"This model has one score, so give one class to judge it on: --class '{self}=VALUE'.")
        classes = tuple(outputs) or find_classes(training, self.class_column)
        require_one_spelling(cohorts, self.class_column, classes)
        return self.model_copy(update={"classes": classes})

    def read(self, cohort: Cohort) -> tuple[Classes]:
        labels = class_labels(cohort, self.class_column, self.classes)
        classes = self.classes or tuple(sorted(commonest_first(labels).index[:_MOST_UNSETTLED]))
        codes = pd.Index(classes).get_indexer(pd.Index(labels))
        numbers = np.where(labels.isna(), np.nan, np.where(codes < 0, len(classes), codes))
        return (Classes(str(self), labels.to_numpy(dtype=object), numbers, classes),)

    def reading_notes(self, cohort: Cohort) -> list[Note]:
        labels, notes = class_labels(cohort, self.class_column, self.classes), []
        if len(unknown := as_labels(cohort.column(self.class_column))[labels.isna()].dropna()):
            text = f"{listing(sorted(set(unknown)))} was read as unknown {self}: {listing(unknown.index)}."
            notes.append(Note("class_unknown", text, "serious"))
        if self.classes and len(others := commonest_first(labels[~labels.isin(self.classes)])):
            text = (
                f"The model has no class for {listing(f'{name} ({n:,})' for name, n in others.items())}: a class needs "
                f"{FEWEST_IN_CLASS} training samples. They count among the others in each AUC, and never as called "
                f"rightly. If one is a spelling of {joined(self.classes).replace(' and ', ' or ')}, mend that."
            )
            notes.append(Note("classes_not_learnt", text, "serious"))
        if pairs := [" and ".join(pair) for pair in look_alikes(labels, self.classes)]:
            text = f"These were kept apart, but may be one class in two spellings: {'; '.join(pairs)}."
            notes.append(Note("classes_alike", text, "serious"))
        return notes

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.class_column,)

    def is_same_as(self, outcome: Outcome) -> bool:
        """Classes go by their names, whatever the column is called."""
        return isinstance(outcome, Classes) and outcome.classes == self.classes

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def has_several_scores(self) -> bool:
        return True

    def table(self, found: Predictions) -> dict[str, Any]:
        called = np.nan_to_num(found.group, nan=len(self.classes)).astype(int)
        return {
            "class": pd.Categorical.from_codes(called, pd.Index([*self.classes, UNCLASSIFIED])),
            **{f"probability_{name}": own for name, own in zip(self.classes, found.risk.T, strict=True)},
            **{f"score_{name}": own for name, own in zip(self.classes, found.score.T, strict=True)},
        }

    def describe(self, outcomes: Sequence[Outcome], numbers: Sequence[str]) -> str:
        return prose(
            f"The outcome was {self}, in {len(self.classes)} classes ({numbers[0]}).",
            "Each class had a score and genes of its own, against all other samples.",
            np.any(outcomes[0].response == len(self.classes))
            and f"Classes with under {FEWEST_IN_CLASS} training samples had none, and could not be called rightly.",
        )
