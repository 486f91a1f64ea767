"""Published subtypes: a table of centroids, as those of PAM50 or the CMS are given."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, empty_rows
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, coverage_note, is_covered, model_values
from pathstrata.dataset.comparability import column_means, compare_with_reference
from pathstrata.dataset.readings import require_direction
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.stats.geometry import is_centred, mean_centred, row_medians, unit_columns
from pathstrata.subtypes.model import CENTRED_ON_COHORT, UNCLASSIFIED, UNLIKE_ALL, SubtypeGene, SubtypeModel
from pathstrata.subtypes.pattern import shows_the_pattern

LEAST_CORRELATION = 0.1
_ROUNDS = 10
_LARGEST_LOG = 30


class CentroidModel(SubtypeModel):
    """A sample gets the class whose centroid its genes follow best, by Spearman's correlation (Parker et al. 2009).

    The table says nothing of its platform, so genes are always centred on a cohort, and there is no probability.
    """

    kind: Literal["centroids"] = "centroids"  # type: ignore[assignment]

    are_levels: bool = False  # else the table was centred when it was published

    @classmethod
    def of(cls, table: pd.DataFrame, name: str) -> Self:
        """From genes x classes."""
        values = table.to_numpy(float)
        if values.min() > 0 and (values.max() > _LARGEST_LOG or abs(np.median(np.log2(values))) < 0.5):
            values = np.log2(values)  # intensities, or ratios
        if are_levels := not is_centred(values):
            values = mean_centred(values)
        rows = zip(table.index, values, strict=True)
        return cls(
            name=name,
            k=table.shape[1],
            subtype_names=tuple(table.columns),
            is_named=True,
            are_levels=are_levels,
            least_correlation=(LEAST_CORRELATION,) * table.shape[1],
            genes=tuple(SubtypeGene(gene=gene, level=0, sd=1, weight=1, centroids=tuple(row)) for gene, row in rows),
        )

    @property
    def calls(self) -> list[int] | list[str]:
        return list(self.subtype_names)

    def read(self, cohort: Cohort, reference: Cohort | None) -> tuple[Cohort, Cohort | None]:
        return self._read_like(cohort, reference, [])

    def profiles(self, cohort: Cohort, reference: Cohort | None = None) -> tuple[Floats, tuple[Note, Note]]:
        basis = reference or cohort
        if len(basis.samples) < FEWEST_TO_STANDARDISE:
            raise InputError(
                f"Published centroids need genes centred on a cohort, and {basis.name} has too few samples "
                f"({len(basis.samples)}). Give --reference with {FEWEST_TO_STANDARDISE} or more, measured alike."
            )
        own = model_values(basis.expression, self.gene_names)
        centred = model_values(cohort.expression, self.gene_names)
        centred -= column_means(own.T)[:, None] if self.are_levels else row_medians(own)
        text = f"Genes are centred on {basis.name}, which presumes a mix of classes like that of the publication."
        coverage = coverage_note(cohort.name, int(np.sum(~empty_rows(centred))), len(self.genes))
        return centred, (coverage, Note(CENTRED_ON_COHORT, text))

    def classify(self, cohort: Cohort, reference: Cohort | None = None) -> pd.DataFrame:
        values, notes = self.profiles(cohort, reference)
        require_direction(cohort, [])
        basis = values if reference is None else self.profiles(reference)[0]
        centroids = self._centred_like(basis)
        correlations, used = _spearman(values, centroids), np.sum(~np.isnan(values), axis=0)
        (second, best), covered = np.sort(correlations)[:, -2:].T, is_covered(used, len(self.genes))
        likeness = compare_with_reference(cohort.expression, (reference or cohort).expression, self.gene_names).likeness
        reasons = {
            "too few genes": ~covered,
            "unlike the reference" if reference else "unlike the other samples": ~likeness.is_alike,
            "the cohort lacks these subtypes": np.full(len(best), not shows_the_pattern(basis, centroids)),
            UNLIKE_ALL: best < LEAST_CORRELATION,
        }
        reason = pd.Series(np.select([*reasons.values()], [*reasons], ""))
        nearest = pd.Series(np.array(self.subtype_names, object)[correlations.argmax(axis=1)])
        table = pd.DataFrame(
            {
                "sample": cohort.samples,
                "subtype": nearest.where(reason == "", UNCLASSIFIED),
                "nearest": nearest.where(covered),
                "reason": reason,
                "correlation": np.where(covered, best, np.nan),
                "margin": np.where(covered, best - second, np.nan),
                "genes_used": used,
            }
        )
        table.attrs["notes"] = notes
        return table

    def _centred_like(self, basis: Floats) -> Floats:
        """Mean levels are centred on the mix of classes that the samples were, which their calls tell."""
        centroids = self.centroids()
        for _ in range(_ROUNDS if self.are_levels else 0):
            products = np.nan_to_num(basis).T @ centroids - np.sum(centroids[~empty_rows(basis)] ** 2, axis=0) / 2
            mix = np.bincount(products.argmax(axis=1), minlength=self.k) + 1
            centroids = centroids - (centroids @ mix / mix.sum())[:, None]
        return centroids


def _spearman(values: Floats, centroids: Floats) -> Floats:
    """Samples x centroids, each over the sample's measured genes."""
    patterns, pattern_of = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    found = np.zeros((values.shape[1], centroids.shape[1]))
    for number, known in enumerate(patterns.T):
        if known.any():
            alike = pattern_of.ravel() == number
            found[alike] = _unit_ranks(values[known][:, alike]).T @ _unit_ranks(centroids[known])
    return found


def _unit_ranks(values: Floats) -> Floats:
    return unit_columns(pd.DataFrame(values).rank().to_numpy() - (len(values) + 1) / 2)
