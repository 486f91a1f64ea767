"""A signature that can be stored, and that scores new samples."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from pathstrata.arrays import Floats
from pathstrata.data.cohort import Cohort, as_cohort
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, Record, StoredModel, coverage_note, model_values
from pathstrata.errors import InputError
from pathstrata.parameters import Collapse
from pathstrata.preprocess.quality import flag_samples
from pathstrata.signatures.score import cohort_score, varies


class SignatureGene(Record):
    gene: str
    weight: float
    pathways: tuple[str, ...] = ()


class SignatureModel(StoredModel):
    """score = sum of weight * (x - mean) / SD, with each gene's mean and SD taken from the cohort being scored.

    `survival` or `target` is what it was made to predict, and `signal` whether it beat chance on held-out samples.
    """

    kind: Literal["signature"] = "signature"
    survival: tuple[str, ...] = ()
    target: tuple[str, str] | None = None
    signal: bool | None = None
    standardise: Literal["cohort"] = "cohort"
    collapse: Collapse = "mean"
    genes: tuple[SignatureGene, ...]
    pathways: dict[str, float] = Field(default_factory=dict)

    @property
    def weights(self) -> "pd.Series[float]":
        return pd.Series({gene.gene: gene.weight for gene in self.genes}, dtype=float, name="weight")

    def predict(self, cohort: Cohort | pd.DataFrame, reference: Cohort | pd.DataFrame | None = None) -> pd.DataFrame:
        """A row per sample: `sample`, `score` (higher is worse, or more like the class), `group`, and checks.

        Scores are relative to the `reference` cohort, which must be measured in the same way; without one, to
        the samples themselves. `group` is `high` above that cohort's median. `attrs["notes"]` has the caveats.
        """
        cohort = as_cohort(cohort)
        basis = cohort if reference is None else as_cohort(reference)
        if not self.genes:
            raise InputError(
                "This model has no genes, as none passed the thresholds. Its report shows how near they came."
            )
        if len(basis.samples) < FEWEST_TO_STANDARDISE:
            raise InputError(
                f"This model standardises each gene within a cohort, and the {len(basis.samples)} "
                f"samples of {basis.name} "
                f"are too few. Give --reference with {FEWEST_TO_STANDARDISE} or more samples measured in the same way."
            )
        values = self.gene_values(cohort)
        known = values if reference is None else self.gene_values(basis)
        # The reference must be scored on the same genes, or its median would not be comparable.
        known = np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, known)
        usable = varies(known)
        notes = [
            coverage_note(cohort.name, int(usable.sum()), len(self.genes)),
            f"Scores and groups are relative to the {len(basis.samples):,} samples of {basis.name}.",
        ]
        if self.signal is False:
            notes.append("This model did not beat chance on held-out samples.")
        weights = self.weights.to_numpy()
        score = cohort_score(values, known, weights)
        table = pd.DataFrame(
            {
                "sample": cohort.samples,
                "score": score,
                "group": median_groups(score, cohort_score(known, known, weights)),
                "genes_used": np.sum(~np.isnan(values[usable]), axis=0),
                "flag": flag_samples(cohort.expression).to_numpy(),
            }
        )
        table.attrs["notes"] = tuple(notes)
        return table

    def gene_values(self, cohort: Cohort) -> Floats:
        return model_values(cohort.gene_values(self.collapse), [gene.gene for gene in self.genes])


def median_groups(score: Floats, reference: Floats) -> "pd.Categorical[str]":
    """`high` above the reference's median, else `low`."""
    median = np.median(reference[~np.isnan(reference)]) if not np.isnan(reference).all() else np.nan
    return pd.Categorical.from_codes(np.where(np.isnan(score), -1, score > median), pd.Index(["low", "high"]))
