"""Subtypes that can be stored, and that new samples are assigned to."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from pathstrata.arrays import Bools, Floats, Ints, empty_rows
from pathstrata.data.cohort import Cohort, as_cohort
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, Record, StoredModel, coverage_note, is_covered, model_values
from pathstrata.dataset.quality import flag_samples
from pathstrata.errors import InputError

UNCLASSIFIED = "unclassified"
LEAST_CONFIDENCE = 0.8
_AS_IN_TRAINING = "Genes are centred as in the training cohort."
_LEAST_RESEMBLANCE = 0.35
_SAMPLES_AT_ONCE = 256


class SubtypeGene(Record):
    """`level` and `sd` are the gene's in training, and `centroids` each subtype's mean distance from that level."""

    gene: str
    level: float
    sd: float
    weight: float
    centroids: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Assignment:
    """`probabilities` is samples x subtypes. `nearest` counts from 0. `reason` is empty for a classified sample."""

    probabilities: Floats
    nearest: Ints
    correlation: Floats
    reason: "pd.Series[str]"

    @property
    def subtypes(self) -> Ints:
        return np.where(self.reason == "", self.nearest, -1)


class SubtypeModel(StoredModel):
    """Assigns a sample to the nearest centroid, with each gene times its weight.

    A subtype's probability is proportional to exp(-distance² / (2 `variance`)), with the variance of the training
    samples along the lines between centroids. `least_correlation` is, per subtype, how far a sample must resemble its
    centroid, and `usual_correlation` how far the median training sample did. `reach` is the largest root mean square
    distance of a training sample from its own, and `usual_reach` the median in the most diffuse subtype.
    """

    kind: Literal["subtypes"] = "subtypes"
    k: int
    subtype_names: tuple[str, ...] = ()
    pathways: tuple[str, ...] = ()
    includes_normal: bool = False  # whether normal tissue was among the training samples
    variance: float = Field(1, gt=0)
    reach: float = 0
    usual_reach: float = 0
    usual_correlation: float = 0
    least_correlation: tuple[float, ...] = ()
    genes: tuple[SubtypeGene, ...] = ()

    @model_validator(mode="after")
    def _has_k_centroids(self) -> Self:
        counts = {len(self.least_correlation), *(len(gene.centroids) for gene in self.genes)}
        if self.k > 1 and (counts != {self.k} or not self.genes):
            raise ValueError("each gene needs k centroids, and least_correlation k values")
        return self

    def predict(self, cohort: Cohort | pd.DataFrame, reference: Cohort | pd.DataFrame | None = None) -> pd.DataFrame:
        """A row per sample: `sample`, `subtype` or "unclassified" with its `reason`, `confidence`, and checks.

        Genes are centred and scaled on the `reference` cohort if given; else as in training if the samples are at
        that level; else on the samples themselves. `attrs["notes"]` says which.
        """
        cohort = as_cohort(cohort)
        reference = None if reference is None else as_cohort(reference)
        values, notes = self.profiles(cohort, reference)
        found = self.assign(values)
        if _AS_IN_TRAINING not in notes and self._lacks_the_pattern(found, reference):
            found = replace(
                found, reason=found.reason.mask(found.reason != "too few genes", "the cohort lacks these subtypes")
            )
        used = np.sum(~np.isnan(values), axis=0)
        covered = is_covered(used, len(self.genes))
        table = pd.DataFrame(
            {
                "sample": cohort.samples,
                "subtype": pd.Series(found.nearest + 1, dtype=object).where(found.reason == "", UNCLASSIFIED),
                "confidence": np.where(covered, found.probabilities.max(axis=1), np.nan),
                "nearest": pd.Series(found.nearest + 1, dtype="Int64").where(covered),
                "reason": found.reason,
                "correlation": np.where(covered, found.correlation, np.nan),
                "genes_used": used,
                "flag": flag_samples(cohort.expression).to_numpy(),
            }
        )
        table.attrs["notes"] = notes
        return table

    def profiles(self, cohort: Cohort, reference: Cohort | None = None) -> tuple[Floats, tuple[str, ...]]:
        """The model's genes x samples, centred and weighted for `assign`, and notes on how."""
        if self.k < 2:
            raise InputError("This model holds no subtypes, as the analysis found none. There is nothing to assign.")
        values = self._values(cohort)
        centred, how = self.as_in_training(values), _AS_IN_TRAINING
        if reference is not None or not self._is_at_training_level(centred):
            basis = reference or cohort
            if len(basis.samples) < FEWEST_TO_STANDARDISE:
                problem = "" if reference else "is not at the level of the training data, and "
                raise InputError(
                    f"{basis.name} {problem}has too few samples ({len(basis.samples)}) to centre on. Give --reference "
                    f"with {FEWEST_TO_STANDARDISE} or more samples measured in the same way."
                )
            own = pd.DataFrame(values if reference is None else self._values(reference), copy=False)
            spread = (own.std(axis=1, ddof=0) / pd.Series(self._column("sd")).where(lambda sd: sd > 0)).median()
            centred = (values - own.mean(axis=1).to_numpy()[:, None]) * self._column("weight")[:, None] / (spread or 1)
            how = f"Genes are centred and scaled on {basis.name}, which presumes a mix of subtypes as in training."
        return centred, (coverage_note(cohort.name, int(np.sum(~empty_rows(centred))), len(self.genes)), how)

    def centroids(self) -> Floats:
        """Genes x subtypes, centred and weighted as the `profiles` are."""
        return self._column("centroids") * self._column("weight")[:, None]

    def as_in_training(self, values: Floats) -> Floats:
        return np.asarray((values - self._column("level")[:, None]) * self._column("weight")[:, None])

    def assign(self, profiles: Floats) -> Assignment:
        """Each sample is judged by itself, on the genes that it has."""
        distance, correlation = compare_with_centroids(profiles, self.centroids())
        nearest = distance.argmin(axis=1)
        odds = np.exp((distance.min(axis=1, keepdims=True) - distance) / (2 * self.variance))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        own = correlation[np.arange(len(nearest)), nearest]
        reasons: dict[str, Bools] = {
            "too few genes": ~is_covered(np.sum(~np.isnan(profiles), axis=0), len(self.genes)),
            "between subtypes": probabilities.max(axis=1) < LEAST_CONFIDENCE,
            "unlike every subtype": own < np.array(self.least_correlation)[nearest],
        }
        return Assignment(probabilities, nearest, own, pd.Series(np.select([*reasons.values()], [*reasons], "")))

    def _lacks_the_pattern(self, found: Assignment, reference: Cohort | None) -> bool:
        """Centring a cohort on itself puts any disease among the centroids, but does not make it resemble them."""
        basis = found if reference is None else self.assign(self.profiles(reference, reference)[0])
        return bool(np.median(basis.correlation) < _LEAST_RESEMBLANCE * self.usual_correlation)

    def _values(self, cohort: Cohort) -> Floats:
        values = model_values(cohort.expression, [gene.gene for gene in self.genes])
        coverage_note(cohort.name, int(np.sum(~empty_rows(values))), len(self.genes))
        return values

    def _column(self, field: str) -> Floats:
        return np.array([getattr(gene, field) for gene in self.genes])

    def _is_at_training_level(self, profiles: Floats) -> bool:
        centres = np.column_stack([self.centroids(), np.zeros(len(profiles))])
        squared = compare_with_centroids(profiles, centres)[0].min(axis=1)
        distance = np.sqrt(np.maximum(squared, 0) / np.maximum(np.sum(~np.isnan(profiles), axis=0), 1))
        # One sample may be an unusual one; if most of a cohort are, it was measured differently.
        limit = self.reach if len(distance) < FEWEST_TO_STANDARDISE else self.usual_reach
        return bool(np.median(distance) <= 1.1 * limit)


def compare_with_centroids(profiles: Floats, centroids: Floats) -> tuple[Floats, Floats]:
    """Samples x centroids squared distances and uncentred correlations, each over the sample's measured genes."""
    products, own, theirs = np.empty((3, profiles.shape[1], centroids.shape[1]))
    for start in range(0, profiles.shape[1], _SAMPLES_AT_ONCE):
        part = slice(start, start + _SAMPLES_AT_ONCE)
        known = ~np.isnan(block := profiles[:, part].T)
        filled = np.where(known, block, 0)
        products[part], own[part] = filled @ centroids, np.sum(filled**2, axis=1, keepdims=True)
        theirs[part] = known @ centroids**2
    return own + theirs - 2 * products, products / np.sqrt(np.where(own * theirs > 0, own * theirs, 1))
