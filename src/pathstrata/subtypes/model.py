"""Subtypes that can be stored, and that new samples are assigned to."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort, as_cohort
from pathstrata.data.stored import (
    FEWEST_TO_STANDARDISE,
    Record,
    StoredModel,
    coverage_note,
    is_covered,
    model_values,
)
from pathstrata.errors import InputError
from pathstrata.preprocess.quality import flag_samples


class SubtypeGene(Record):
    """`median` is the gene's level in the training cohort, and `centroids` each subtype's mean distance from it."""

    gene: str
    median: float
    centroids: tuple[float, ...]


class SubtypeModel(StoredModel):
    """Assigns a sample to the subtype whose centroid it has the highest uncentred correlation with.

    `reach` is the largest root mean square distance of a training sample from the medians.
    """

    kind: Literal["subtypes"] = "subtypes"
    k: int
    pathways: tuple[str, ...] = ()
    reach: float = 0
    genes: tuple[SubtypeGene, ...] = ()

    @model_validator(mode="after")
    def _has_k_centroids(self) -> Self:
        if any(len(gene.centroids) != self.k for gene in self.genes):
            raise ValueError("each gene needs k centroids")
        return self

    def predict(self, cohort: Cohort | pd.DataFrame, reference: Cohort | pd.DataFrame | None = None) -> pd.DataFrame:
        """A row per sample: `sample`, `subtype`, `correlation` with its centroid, `margin` to the next, and checks.

        Genes are centred on the `reference` cohort if given; else on the training medians if the samples are at
        that level; else on the samples themselves. `attrs["notes"]` says which.
        """
        cohort = as_cohort(cohort)
        if self.k < 2:
            raise InputError("This model holds no subtypes, as the analysis found none. There is nothing to assign.")
        names = [gene.gene for gene in self.genes]
        values = model_values(cohort.expression, names)
        coverage_note(cohort.name, int(np.sum(~np.isnan(values).all(axis=1))), len(names))
        centre, how = self._centre(cohort, values, None if reference is None else as_cohort(reference))
        centred = values - centre[:, None]
        seen = ~np.isnan(centred)
        notes = coverage_note(cohort.name, int(seen.any(axis=1).sum()), len(names)), how

        centroids, centred = np.array([gene.centroids for gene in self.genes]), np.nan_to_num(centred)
        lengths = np.sqrt((centroids**2).T @ seen * np.sum(centred**2, axis=0))
        correlation = centroids.T @ centred / np.where(lengths > 0, lengths, 1)
        second, best = np.where(is_covered(seen.sum(axis=0), len(names)), np.sort(correlation, axis=0)[-2:], np.nan)
        table = pd.DataFrame(
            {
                "sample": cohort.samples,
                "subtype": pd.Series(correlation.argmax(axis=0) + 1, dtype="Int64").mask(np.isnan(best)),
                "correlation": best,
                "margin": best - second,
                "genes_used": seen.sum(axis=0),
                "flag": flag_samples(cohort.expression).to_numpy(),
            }
        )
        table.attrs["notes"] = notes
        return table

    def _centre(self, cohort: Cohort, values: Floats, reference: Cohort | None) -> tuple[Floats, str]:
        medians = np.array([gene.median for gene in self.genes])
        if reference is None and _distances(values, medians).median() <= 1.1 * self.reach:
            return medians, "Genes are centred on the training cohort's medians."
        basis = reference or cohort
        if len(basis.samples) < FEWEST_TO_STANDARDISE:
            raise InputError(
                f"{basis.name} is not at the level of the training data, and its {len(basis.samples)} "
                "samples are too few "
                f"to centre on. Give --reference with {FEWEST_TO_STANDARDISE} or more samples measured in the same way."
            )
        own = pd.DataFrame(model_values(basis.expression, [gene.gene for gene in self.genes])).median(axis=1)
        return (
            own.to_numpy(),
            f"Genes are centred on {basis.name}, which presumes a mix of subtypes like the training cohort's.",
        )


def freeze_subtypes(
    centred: pd.DataFrame,
    subtypes: Ints,
    pathways: tuple[str, ...],
    largest: Cohort,
    training_samples: tuple[str, ...],
) -> SubtypeModel:
    """The centroids of genes x samples profiles, with the gene levels of the largest training cohort."""
    k = int(subtypes.max()) + 1
    levels = largest.expression.loc[centred.index]
    medians = levels.median(axis=1)
    centroids = centred.T.groupby(subtypes).mean()
    return SubtypeModel(
        name=f"{k} subtypes",
        k=k,
        pathways=pathways,
        reach=_distances(levels.to_numpy(), medians.to_numpy()).max() if len(centred) else 0,
        genes=tuple(
            SubtypeGene(gene=gene, median=medians[gene], centroids=tuple(centroids[gene])) for gene in centred.index
        ),
        training_samples=training_samples,
    )


def _distances(values: Floats, medians: Floats) -> "pd.Series[float]":
    return pd.DataFrame((values - medians[:, None]) ** 2).mean() ** 0.5
