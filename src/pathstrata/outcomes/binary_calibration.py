"""From a score to the call of a class, and its probability."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
from scipy import special

from pathstrata.arrays import Floats
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Baselines, Calibration, Predictions
from pathstrata.outcomes.class_mix import ClassMix
from pathstrata.wording import prose

__all__ = ["BinaryCalibration", "ClassMix"]


class BinaryCalibration(Calibration):
    """A logistic model of the held-out scores.

    Those are in SDs within the classes, from the point midway between them, which does not move with their mix.
    """

    HAS_CLASSES: ClassVar[bool] = True
    READS_LABELS: ClassVar[bool] = True
    GIVES_RISK: ClassVar[bool] = True

    slope: float
    intercept: float
    mix: ClassMix | None = None
    in_years: Literal[False] = False  # these three are in every model.json of version 1
    median_time: None = None
    times: tuple[()] = ()

    @property
    def classes(self) -> ClassMix | None:
        return self.mix

    def placed(self, reference: Floats) -> tuple[float, float]:
        return self.mix.placed(reference[:, 0]) if self.mix else super().placed(reference)

    def risk(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Floats:
        return np.asarray(special.expit(self.intercept + self.slope * relative))

    def of_predictor(self) -> Calibration:
        return self.model_copy(update={"slope": 1, "intercept": 0})

    def describe_risk(self, at_zero: Mapping[str, float]) -> str:
        return "combined_risk = 1 / (1 + exp(\N{MINUS SIGN}combined_score))."

    def notes(self, outcome: str, found: Predictions, reference: str | None) -> list[Note]:
        return [Note("risk", f"Risk is the chance of {outcome}, and the high group is called that class.")]

    def describe(self) -> str:
        return prose(
            "A logistic model, fitted to cross-validated training scores, turned it into a probability. The high "
            "group had a probability above the share of the class in the training data.",
            super().describe(),
            "There, the cut-off was placed by fitting a mixture of two classes to its unlabelled scores, if those "
            "showed both.",
        )
