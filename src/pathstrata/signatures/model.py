"""A signature that can be stored, and that scores new samples."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from pathstrata.arrays import Bools, Floats, empty_rows, known_quantile
from pathstrata.data.cohort import Cohort, as_cohort
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, Record, StoredModel, coverage_note, model_values
from pathstrata.dataset.quality import flag_samples
from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec, parse_outcome
from pathstrata.parameters import Collapse
from pathstrata.signatures.calibration import Calibration, time_span
from pathstrata.signatures.platforms import Platform, distances
from pathstrata.signatures.score import cohort_score, frozen_score

UNLIKE = "unlike the training data: give --reference for a group and a risk"
ONE_CLASS = "the scores of the reference do not fall into two classes: give one that has both"
_OWN_REFERENCE = (
    f"The reference may be these same samples, if they are {FEWEST_TO_STANDARDISE} or more typical patients."
)
_FAR_OUT = 2.5  # times the distance at which a sample is still alike


class SignatureGene(Record):
    gene: str
    weight: float
    mean: float | None = None
    sd: float | None = Field(None, gt=0)
    pathways: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Assessment:
    """Per sample: the `score`, 1 if it is in the `high` group, and its `risk`. The last two are NaN where not valid."""

    score: Floats
    high: Floats
    risk: Floats
    platform: Platform | None = None


class SignatureModel(StoredModel):
    """A weighted sum of standardised genes. Higher is worse, or more like the class.

    A `frozen` model uses each gene's training mean and SD. Otherwise they come from the cohort being scored.
    `survival` or `target` is what it was made to predict, and `signal` whether it beat chance on held-out samples.
    """

    kind: Literal["signature"] = "signature"
    survival: tuple[str, ...] = ()
    target: tuple[str, str] | None = None
    signal: bool | None = None
    standardise: Literal["frozen", "cohort"] = "cohort"
    collapse: Collapse = "mean"
    genes: tuple[SignatureGene, ...]
    pathways: dict[str, float] = Field(default_factory=dict)
    calibration: Calibration | None = None
    platforms: tuple[Platform, ...] = ()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.standardise == "frozen" and self.genes:
            if not self.platforms or not self.calibration or any(None in (gene.mean, gene.sd) for gene in self.genes):
                raise ValueError("a frozen model needs a calibration, platforms, and each gene's mean and sd")
            sizes = len(self.genes), len(self.calibration.times)
            if any((len(platform.means), len(platform.survival)) != sizes for platform in self.platforms):
                raise ValueError("each platform needs a mean per gene and a survival per time")
        return self

    @property
    def outcome_spec(self) -> OutcomeSpec | None:
        """What it was made to predict, if that is known."""
        return parse_outcome({"survival": self.survival, "class": self.target})

    @property
    def weights(self) -> "pd.Series[float]":
        return pd.Series([gene.weight for gene in self.genes], [gene.gene for gene in self.genes], float, "weight")

    def predict(self, cohort: Cohort | pd.DataFrame, reference: Cohort | pd.DataFrame | None = None) -> pd.DataFrame:
        """A row per sample: `sample`, `score`, `group`, `risk`, a `note` where those are empty, and checks.

        A frozen model's score is the same alone as in a batch. Its group and risk need data like the training data,
        or a `reference` cohort measured like the samples. Any other model is relative to the reference or, without
        one, to the samples themselves, and gives no risk. `attrs["notes"]` has the caveats.
        """
        cohort, basis = as_cohort(cohort), None if reference is None else as_cohort(reference)
        if not self.genes:
            raise InputError(
                "This model has no genes, as none passed the thresholds. Its report shows how near they came."
            )
        table = cohort.gene_values(self.collapse)
        values = model_values(table, self.weights.index.tolist())
        notes = list(dict.fromkeys(self.coverage(each) for each in (cohort, basis) if each))
        if basis or self.standardise == "cohort":
            _require_enough(basis or cohort)
        found = self.assess(table, basis.gene_values(self.collapse) if basis else None)
        notes += self._explanation(found, cohort, basis)
        no_group = ONE_CLASS if basis and self.target else UNLIKE
        reasons = [np.isnan(found.score), np.isnan(found.high)], ["too few of the model's genes are measured", no_group]
        predictions = pd.DataFrame(
            {
                "sample": cohort.samples,
                "score": found.score,
                "group": as_groups(found.high),
                "risk": found.risk,
                "note": np.select(*reasons, ""),
                "genes_used": np.sum(~np.isnan(values), axis=0),
                "flag": flag_samples(cohort.expression).to_numpy(),
            }
        )
        predictions.attrs["notes"] = tuple(notes)
        return predictions

    def coverage(self, cohort: Cohort) -> str:
        """Say how many of the genes a cohort has. Too few are refused."""
        values = model_values(cohort.gene_values(self.collapse), self.weights.index.tolist())
        return coverage_note(cohort.name, int(np.sum(~empty_rows(values))), len(self.genes))

    def assess(
        self,
        table: pd.DataFrame,
        reference: pd.DataFrame | None = None,
        horizon: float | None = None,
        *,
        trust: bool = False,
    ) -> Assessment:
        """The numbers behind `predict`, for genes x samples tables. `trust` takes them to be like training data."""
        names, weights = self.weights.index.tolist(), self.weights.to_numpy()
        values = model_values(table, names)
        known = values if reference is None else model_values(reference, names)
        nothing = np.full(table.shape[1], np.nan)
        if self.standardise == "cohort" or self.calibration is None:
            # The reference must be scored on the same genes, or its median would not be comparable.
            known = np.where(empty_rows(values)[:, None], np.nan, known)
            score = cohort_score(values, known, weights)
            return Assessment(score, above(score, known_quantile(cohort_score(known, known, weights))), nothing)

        mean, sd = np.array([(gene.mean, gene.sd) for gene in self.genes], dtype=float).T
        levels = np.array([platform.levels for platform in self.platforms])
        present = locate_genes(names, table.index) >= 0

        def score_of(columns: Floats, genes: Bools = present) -> Floats:
            return frozen_score(columns, genes, weights, mean, sd, levels)

        score, cut_off, nearest = score_of(values), self.calibration.cut_off, None
        if reference is not None:
            shared = present & ~empty_rows(known)
            own, scores = score_of(np.where(shared[:, None], values, np.nan), shared), score_of(known, shared)
            relative = self.calibration.relative(own, scores)
            high = above(relative, cut_off) if self.target else above(own, known_quantile(scores))
        else:
            apart = [platform.distance(table, values, sd) for platform in self.platforms]
            if not (trust or min(apart) <= 1):
                return Assessment(score, nothing, nothing)
            nearest = self.platforms[int(np.argmin(apart))]
            relative = (score - score_of(nearest.levels[:, None]) - nearest.score_centre) / (nearest.score_sd or np.nan)
            far_out = distances((values - nearest.levels[:, None]) / sd[:, None]) > _FAR_OUT * nearest.reach[0]
            relative[far_out & (not trust)] = np.nan
            high = above(relative, cut_off)
        risk = self.calibration.risk(relative, self._baseline([nearest] if nearest else list(self.platforms), horizon))
        return Assessment(score, high, risk, nearest)

    def _baseline(self, platforms: list[Platform], horizon: float | None) -> float:
        """Survival at a relative score of 0, averaged over the cohorts that were followed that long."""
        if self.calibration is None or self.calibration.horizon is None:
            return np.nan
        time, times = horizon or self.calibration.horizon, [0, *self.calibration.times]
        curves = np.array([(1, *platform.survival) for platform in platforms], dtype=float)
        exact = times.index(time) if time in times else None
        values = np.array([np.interp(time, times, c, right=np.nan) if exact is None else c[exact] for c in curves])
        sizes = np.array([platform.samples for platform in platforms]) * ~np.isnan(values)
        return float(np.nansum(values * sizes) / sizes.sum()) if sizes.any() else np.nan

    def _explanation(self, found: Assessment, cohort: Cohort, reference: Cohort | None) -> list[str]:
        notes = ["This model did not beat chance on held-out samples."] * (self.signal is False)
        if self.calibration is None:
            basis = reference or cohort
            relative = f"Scores and groups are relative to the {len(basis.samples):,} samples of {basis.name}"
            return [
                f"{relative}: this model standardises each gene within a cohort, and gives no absolute risk.",
                *notes,
            ]
        if reference and self.target:
            if np.isnan(found.high).all():
                return [*notes, f"There are no groups or risks, as {ONE_CLASS}."]
            notes.append(
                f"The cut-off was placed by fitting two classes to the scores of {reference.name}. That needs both to "
                "be there: if all its samples are of one class, many are called wrongly."
            )
        elif reference:
            notes.append(
                f"Groups and risks presume that {reference.name} has a mix of patients like the training data's."
            )
        elif found.platform:
            notes.append(
                f"The data are like those of {found.platform.name} in training, which set the groups and risks."
            )
        else:
            return [
                *notes,
                f"Scores can be compared within one platform only. These data are {UNLIKE}. {_OWN_REFERENCE}",
            ]
        if self.target:
            return [*notes, f"Risk is the chance of {'='.join(self.target)}, and the high group is called that class."]
        if np.isnan(found.risk).all():
            return [*notes, "There is no absolute risk, as the training cohorts or strata have no baseline in common."]
        span = time_span(self.calibration.horizon or 0, self.calibration.in_years)
        return [
            *notes,
            f"Risk is the chance of an event of {self.survival[0]} within {span}.",
        ]


def above(values: Floats, limit: float) -> Floats:
    return np.where(np.isnan(values + limit), np.nan, values > limit)


def as_groups(high: Floats) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(np.nan_to_num(high, nan=-1).astype(int), pd.Index(["low", "high"]))


def _require_enough(cohort: Cohort) -> None:
    if len(cohort.samples) < FEWEST_TO_STANDARDISE:
        raise InputError(
            f"The {len(cohort.samples)} samples of {cohort.name} are too few to standardise with. Give --reference "
            f"with {FEWEST_TO_STANDARDISE} or more samples measured in the same way."
        )
