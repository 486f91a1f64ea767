"""A model of the patient: clinical variables and the gene score in one equation, beside that of the clinic alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import Record
from pathstrata.dataset.clinic import Clinic
from pathstrata.dataset.clinical_variables import ClinicalVariable, Placed
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.calibration import Calibration, Predictions
from pathstrata.stats.regression import Regression
from pathstrata.wording import joined, reasons_text

if TYPE_CHECKING:
    from pathstrata.signatures.calls import Assessment

GENE_SCORE = "relative_score"
_IN_SDS = "relative gene score"
_GENE_PRIOR_SD = 5.0


class Baseline(Record):
    samples: int
    survival: tuple[float | None, ...]


class Equation(Record):
    """A log hazard ratio against the average training patient, or a log odds.

    It is the `intercept`, plus each variable's `effects` at its points, plus `gene_weight` times the relative gene
    score. `baselines` are by training platform.
    """

    intercept: float
    effects: dict[str, tuple[float, ...]]
    gene_weight: float = 0
    baselines: dict[str, Baseline]

    def scores(self, placed: Floats, relative: Floats) -> Floats:
        clinical = self.intercept + placed @ np.concatenate(list(self.effects.values()))
        return np.asarray(clinical + self.gene_weight * relative if self.gene_weight else clinical)

    def risks(self, scores: Floats, calibration: Calibration, platform: str | None, horizon: float | None) -> Floats:
        """By that training platform's baseline, or else by those of all."""
        own = [self.baselines[platform]] if platform in self.baselines else list(self.baselines.values())
        link = calibration.of_predictor()
        return link.risk(scores[:, None], [(each.samples, each.survival) for each in own], horizon)[:, 0]


class CombinedModel(Record):
    """`patients` and `events` are those that had all the variables, and so fitted it."""

    variables: tuple[ClinicalVariable, ...]
    clinic: Equation
    both: Equation
    patients: int
    events: int

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        sizes = [(variable.name, len(variable.points)) for variable in self.variables]
        for equation in (self.clinic, self.both):
            if not sizes or [(name, len(own)) for name, own in equation.effects.items()] != sizes:
                raise ValueError("a combined model needs an effect for each point of each variable")
        return self

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    def assess(
        self, placed: Floats, found: "Assessment", calibration: Calibration, horizon: float | None
    ) -> Predictions:
        """With two outputs: the clinic alone, and both. The second has a risk only where the genes give a group."""
        platform, equations = found.platform.name if found.platform else None, (self.clinic, self.both)
        scores = [equation.scores(placed, _relative(found)) for equation in equations]
        risks = [each.risks(own, calibration, platform, horizon) for each, own in zip(equations, scores, strict=True)]
        risks[1][np.isnan(found.group)] = np.nan
        return Predictions(np.column_stack(scores), found.group, np.column_stack(risks))

    def predict(
        self, cohort: Cohort, found: "Assessment", calibration: Calibration, *, with_genes: bool
    ) -> tuple[dict[str, Any], list[Note]]:
        """The columns of `predict`, and what to say of them."""
        placed = Placed.of(self.variables, cohort)
        own, reason = self.assess(placed.weights, found, calibration, None), placed.reason
        if with_genes:
            reason = np.where((reason == "") & np.isnan(found.group), "the genes give no group", reason)
        score, risk = (np.where(reason == "", x[:, int(with_genes)], np.nan) for x in (own.score, own.risk))
        relative = np.where(np.isnan(found.group), np.nan, _relative(found))
        columns = {"combined_score": score, "combined_risk": risk, "combined_note": reason, "relative_score": relative}
        return columns, list(self._notes(placed.reason, with_genes))

    def _notes(self, reason: Any, with_genes: bool) -> Iterator[Note]:
        names, lacking = joined(self.names), pd.Series(reason[reason != ""])
        if len(lacking) < len(reason):
            basis = f"the genes with {names}" if with_genes else f"{names} alone, as the genes did not beat chance"
            yield Note("combined", f"The combined score and risk are from {basis}.", "info" if with_genes else "caveat")
        if len(lacking):
            text = (
                f"No combined score for {len(lacking):,} of {len(reason):,} samples ({reasons_text(lacking)}). It "
                f"needs {names} in the clinical table."
            )
            yield Note("no_combined_score", text, "caveat")

    def table(self, equation: Equation) -> pd.DataFrame:
        """The whole equation: `variable`, `value`, and its `effect`. The gene score is in SDs from the centre."""
        rows = [
            (variable.name, point, effect)
            for variable in self.variables
            for point, effect in zip(variable.points, equation.effects[variable.name], strict=True)
        ]
        rows += [(_IN_SDS, str(sd), sd * equation.gene_weight) for sd in range(-2, 3)]
        table = pd.DataFrame(rows, columns=["variable", "value", "effect"])
        return table if equation.gene_weight else table[table["variable"] != _IN_SDS]


@dataclass(frozen=True, eq=False)
class Combiner:
    """Over a dataset's samples: their `held_out` relative gene scores, NaN for those that take no part, and `strata`.

    The scores of the samples that chose the genes would give the genes far too much weight.
    """

    clinic: Clinic
    outcome: Outcome
    held_out: Floats
    strata: Ints
    platforms: Mapping[str, Ints]  # the samples of each

    def fit(self, calibration: Calibration) -> CombinedModel | None:
        link = calibration.of_predictor()
        if not self.clinic.variables:
            return None
        rows = self.clinic.complete & self.outcome.known & ~np.isnan(self.held_out)
        if (outcome := self.outcome.take(rows)).events < 2:
            return None
        terms = self.clinic.terms(rows)
        x, prior = self.clinic.placed[rows] @ terms, np.ones(terms.shape[1])
        alone = outcome.regression(x, self.strata[rows], prior).coefficients
        *beside, weight = _with_last_positive(
            outcome.regression(
                np.column_stack([x, self.held_out[rows]]), self.strata[rows], np.append(prior, _GENE_PRIOR_SD)
            )
        )

        def equation(effects: Floats, weight: float) -> Equation:
            by_variable, start = {}, 0
            for variable in self.clinic.variables:
                own = effects[start : (start := start + len(variable.points))]
                by_variable[variable.name] = own - own[0]
            scores = self.clinic.placed @ np.concatenate(list(by_variable.values())) + weight * self.held_out
            scores += (intercept := outcome.intercept(scores[rows]))
            baselines = {
                name: Baseline(samples=len(kept), survival=link.baseline(scores[kept, None], self.outcome.take(kept)))
                for name, samples in self.platforms.items()
                if len(kept := samples[rows[samples]])
            }
            stored = {name: tuple(own) for name, own in by_variable.items()}
            return Equation(intercept=intercept, effects=stored, gene_weight=weight, baselines=baselines)

        return CombinedModel(
            variables=self.clinic.variables,
            clinic=equation(terms @ alone, 0),
            both=equation(terms @ beside, weight),
            patients=int(rows.sum()),
            events=outcome.counts().get("events", outcome.events),
        )


def _relative(found: "Assessment") -> Floats:
    return np.full(len(found.group), np.nan) if found.relative is None else found.relative[:, 0]


def _with_last_positive(fit: Regression) -> Floats:
    """The coefficients' posterior means, given that the last is not negative: the genes' direction is not refitted."""
    last = fit.estimate(-1)
    z = last.value / last.se
    shift = np.exp(-(z**2) / 2 - special.log_ndtr(z)) / np.sqrt(2 * np.pi)
    return np.asarray(fit.coefficients + fit.covariance[-1] * shift / last.se)
