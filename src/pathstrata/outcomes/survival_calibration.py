"""From a score to a risk group, and the chance of an event by a given time."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Baselines, Calibration, Predictions, median_split
from pathstrata.wording import joined, outcome_name, prose

if TYPE_CHECKING:
    from pathstrata.outcomes.survival import Survival


class SurvivalCalibration(Calibration):
    """`slope` is the log hazard ratio per SD in held-out samples. A baseline is the survival at each of the `times`.

    That SD is of the samples that chose the genes. `new_scores` is the mean and SD that other samples have in it.
    """

    GIVES_RISK: ClassVar[bool] = True

    slope: float
    in_years: bool = False
    median_time: float | None = None
    times: tuple[float, ...] = ()
    new_scores: tuple[float, float] = (0, 1)
    mix: None = None  # these two are in every model.json of version 1
    intercept: None = None

    def placed(self, reference: Floats) -> tuple[float, float]:
        return self.new_scores

    def groups_by_reference(self, relative: Floats, scores: Floats, reference: Floats) -> Floats:
        return median_split(scores, reference)

    def risk(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Floats:
        """By the baselines' mean over the platforms that were followed that long."""
        if self.horizon is None:
            return super().risk(relative, baselines, horizon)
        time, times = horizon or self.horizon, [0, *self.times]
        curves = np.array([(1, *curve) for _, curve in baselines], dtype=float)
        exact = times.index(time) if time in times else None
        values = np.array([np.interp(time, times, c, right=np.nan) if exact is None else c[exact] for c in curves])
        sizes = np.array([samples for samples, _ in baselines]) * ~np.isnan(values)
        baseline = np.nansum(values * sizes) / sizes.sum() if sizes.any() else np.nan
        return np.where(np.isnan(relative), np.nan, 1 - baseline ** np.exp(self.slope * relative))

    def baseline(self, held_out: Floats, outcome: "Survival") -> tuple[float | None, ...]:
        curve = outcome.baseline_survival(self.slope * np.nan_to_num(held_out[:, 0]), np.array(self.times))
        return tuple(None if np.isnan(share) else share for share in curve)

    def of_predictor(self) -> Calibration:
        return self.model_copy(update={"slope": 1})

    def describe_risk(self, at_zero: Mapping[str, float]) -> str:
        known = [f"{1 - risk:.4f} in {name}" for name, risk in at_zero.items() if not np.isnan(risk)]
        if not known:
            return "There is no absolute risk, as the training cohorts or strata have no baseline in common."
        return prose(
            "combined_risk = 1 \N{MINUS SIGN} S ^ exp(combined_score), where S, the survival at "
            f"{time_span(self.horizon, self.in_years)} with a score of 0, is {joined(known)}.",
            len(known) > 1 and "With a reference, S is their mean, weighted by patients.",
        )

    def is_baseline(self, values: Sequence[float | None]) -> bool:
        return len(values) == len(self.times)

    def applies_to(self, outcome: "Survival") -> bool:
        return outcome.is_in_unit(self.in_years, self.median_time)

    def notes(self, outcome: str, found: Predictions, reference: str | None) -> list[Note]:
        if np.isnan(found.risk).all():
            risk = Note(
                "no_risk", "There is no absolute risk, as the training cohorts or strata have no baseline in common."
            )
        else:
            span = time_span(self.horizon, self.in_years)
            risk = Note("risk", f"Risk is the chance of an event of {outcome_name(outcome)} within {span}.")
        return [*super().notes(outcome, found, reference), risk]

    def describe(self) -> str:
        return prose(
            "The high and low groups were split at the median score of the training patients on the same platform.",
            self.horizon and "Absolute risks came from a Cox model fitted to cross-validated training scores.",
            super().describe(),
        )


def time_span(time: float | None, in_years: bool) -> str:
    return f"{time or 0:g} {'year' if in_years else 'time unit'}{'' if time == 1 else 's'}"
