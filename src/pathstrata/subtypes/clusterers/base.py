"""The contract of a clusterer: `fit`, and the paragraph that `describe` gives. All else has a default.

Only expression is clustered. Clinical columns, the labels among them, bear only on the batches and on repeat samples.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cells import as_labels
from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.parameters import SubtypeParameters
from pathstrata.subtypes.agreement import PathwayClusters
from pathstrata.subtypes.batches import align_batches, align_recorded_batches, batch_codes
from pathstrata.subtypes.chosen_axes import chosen_matrix, chosen_pathways
from pathstrata.subtypes.clinical import pooled_clinical, pooled_column
from pathstrata.subtypes.feature_matrix import FeatureMatrix, feature_matrix
from pathstrata.subtypes.k_selection import KSelection
from pathstrata.subtypes.pathways import SignaturePathways, signature_pathways
from pathstrata.subtypes.profiles import Profiles, Samples, check_size, prepare_profiles
from pathstrata.subtypes.programs import MarkedPrograms, Nuisance, find_marked_programs, take_out_nuisance
from pathstrata.subtypes.stability import Stability
from pathstrata.wording import count, joined, prose

_MOST_NAMES = 8


@dataclass(frozen=True, eq=False)
class Prepared:
    """What is clustered: the centred `profiles` of all genes, the `matrix` of feature genes, and their `pathways`.

    `batches` has each sample's batch under the name of each clinical column that was taken out. `nuisance` is what
    the `programs` that are kept out had added to the profiles.
    """

    profiles: Profiles
    matrix: FeatureMatrix
    pathways: SignaturePathways
    batches: pd.DataFrame = field(default_factory=pd.DataFrame)
    programs: MarkedPrograms | None = None
    nuisance: Nuisance | None = None

    @property
    def batch(self) -> str | None:
        """Those columns, in words."""
        return joined(map(str, self.batches.columns)) if len(self.batches.columns) else None

    @property
    def batch_names(self) -> "pd.Series[Any]":
        """Each sample's batch by all of them together; NaN where one is unknown."""
        return _joint_batches(self.batches)

    @property
    def batch_of(self) -> Ints:
        """It numbers the samples that were centred together: cohorts, split by those batches."""
        return batch_codes(self.batch_names, self.profiles.cohort_of) if self.batch else self.profiles.cohort_of


@dataclass(frozen=True, eq=False)
class Support:
    """How firmly each sample is in its group. It is a `column` of the assignments, and `meaning` is a sentence."""

    column: str
    values: Floats
    meaning: str


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each sample's group, numbered from 0 by size. The report has a part for each optional field that is given."""

    data: Prepared
    groups: Ints
    genes: Bools | None = None  # the rows of the profiles that made the groups, if not the feature genes
    support: Support | None = None
    k_selection: KSelection | None = None  # without this test, the evidence is "not tested"
    stability: Stability | None = None
    pathway_clusters: PathwayClusters | None = None
    is_cut: bool = False  # there are no subtypes, and the groups are only the parts of a continuum
    was_clustered: bool = True  # else the method had nothing to work on, and all samples are in group 0

    def __post_init__(self) -> None:
        if self.groups.min() != 0 or not np.bincount(self.groups).all():
            raise ValueError("A clusterer must number its groups from 0 without gaps, as `FeatureMatrix.extend` does.")

    @property
    def subtypes(self) -> Ints:
        return np.zeros_like(self.groups) if self.is_cut else self.groups

    @property
    def k(self) -> int:
        return int(self.subtypes.max()) + 1

    @property
    def core_groups(self) -> Ints:
        """With -1 for the outliers and the repeat samples."""
        return np.where(self.data.matrix.core, self.groups, -1)


@dataclass(frozen=True, eq=False)
class Clusterer(ABC):
    """One run of a method on these samples.

    A method that overrides `prepare` also overrides what describes it: `aligns_batches`, `gap_filler`, `preparation`
    and `notes`. `untested` is the reason that the report gives for a clustering without a `k_selection`.
    """

    aligns_batches: ClassVar[bool] = True
    untested: ClassVar[str] = "This method does not test that the groups are real."

    samples: Samples
    gene_sets: GeneSets
    parameters: SubtypeParameters

    @abstractmethod
    def fit(self, data: Prepared, rng: np.random.Generator) -> Clustering:
        """Cluster `data.matrix.fitted_points`. `data.matrix.extend` then gives every other sample a group."""

    @abstractmethod
    def describe(self, clustering: Clustering) -> str:
        """What `fit` did, for the page and for `methods.txt`."""

    def check(self) -> None:
        """Refuse what the method cannot do, before any work."""
        check_size(len(self.samples), self.parameters.k)
        chosen_pathways(self.gene_sets, self.parameters)

    def prepare(self, rng: np.random.Generator) -> Prepared:
        """Profiles without batches, sex genes or other nuisance. Outliers and repeat samples are set aside."""
        samples, p = self.samples, self.parameters
        profiles = prepare_profiles(samples.cohorts, p.max_missing)
        values, cohort_of, batches = profiles.values, profiles.cohort_of, dict[str, "pd.Series[Any]"]()
        programs = find_marked_programs(profiles, samples, p)
        if p.names_a_batch:
            batches[p.batch] = pooled_column(samples.cohorts, p.batch)
        with progress.step("Choosing genes and samples"):
            # Data that do not vary at all are refused for that, further on.
            repeats = samples.repeats & np.ptp(values, axis=1).any()
            check_size(int(np.sum(~repeats)), p.k)
            matrix = align_batches(
                values, batch_codes(batches[p.batch], cohort_of) if batches else cohort_of, repeats, p, rng
            )
            if p.batch == "auto":
                clinical, labels = pooled_clinical(samples.cohorts), samples.label_columns
                matrix, batches = align_recorded_batches(values, clinical, labels, cohort_of, matrix, p, rng)
            table = pd.DataFrame(batches)
            batch_of = batch_codes(_joint_batches(table), cohort_of) if batches else cohort_of
            nuisance = None if p.batch == "none" else take_out_nuisance(programs, profiles, batch_of, table.columns)
            if nuisance:
                matrix = feature_matrix(values, p, repeats)
        pathways = signature_pathways(profiles.genes, matrix, self.gene_sets, p)
        if p.on:
            matrix = chosen_matrix(profiles, matrix, programs.found, self.gene_sets, p)
        return Prepared(profiles, matrix, pathways, table, programs, nuisance)

    @property
    def gap_filler(self) -> str:
        """What `prepare` puts in the place of a missing value."""
        return "the feature's median"

    def preparation(self, clustering: Clustering) -> str:
        """What `prepare` did to the complete profiles."""
        batch, matrix = clustering.data.batch, clustering.data.matrix
        units = ["cohort"] if len(self.samples.cohorts) > 1 else []
        if batch:
            units.append(f"value of {batch}")
        aside = {"outlier": matrix.outliers, "repeat sample": matrix.repeats}
        left_out = [count(int(own.sum()), noun) for noun, own in aside.items() if own.any()]
        return prose(
            batch
            and self.parameters.batch == "auto"
            and f"Batches by {batch} explained much of a main axis of expression.",
            f"Each gene was centred on its mean{f' within each {joined(units)}' if units else ''}.",
            units
            and "Each such batch was scaled to the spread of the largest and, where its mix of samples differed, "
            "shifted along the leading principal components to overlap it.",
            clustering.data.nuisance
            and "The part of each gene that came from nuisance (depth, batches or other tissue) was regressed out.",
            "For clustering, each gene was divided by the square root of its SD.",
            self.parameters.on
            and f"Only {joined(self.parameters.on)} had a say in the subtypes, and the feature genes had none.",
            left_out
            and f"We left {joined(left_out)} out of the clustering, and assigned each to the nearest centroid.",
            matrix.is_subsampled
            and f"Clusters{' and their stability' if clustering.stability else ''} were found in a random "
            f"{len(matrix.fitted):,} samples, and the centroids then refined on all.",
        )

    def conclusion(self, clustering: Clustering, names: Sequence[str]) -> list[str]:
        """The sentences that open the report. `names` has one for each subtype."""
        samples = f"{len(self.samples):,} samples"
        if clustering.k == 1:
            return [f"No subtypes: the {samples} were left as one group."]
        first = f"The {samples} were split into {clustering.k} subtypes {group_sizes(clustering.groups)}."
        return [first, *name_sentences(names)]

    def notes(self, clustering: Clustering) -> Iterator[Note]:
        """By default, the limits that come with `prepare`."""
        matrix = clustering.data.matrix
        if len(self.samples.cohorts) > 1:
            yield Note(
                "cohorts_aligned",
                "Each cohort was centred, then shifted to overlap the largest. A subtype that fills one cohort and "
                "is all but absent from the largest cannot be told from a technical difference, and is lost.",
                "caveat",
            )
        if clustering.data.nuisance and clustering.data.nuisance.has_level:
            yield Note(
                "level_taken_out",
                "Nearly all genes are high in some samples and low in others, as when sequencing depth was not evened "
                "out. That was kept out of the subtypes. It is better to give normalised values, or the raw counts.",
                "serious",
            )
        if matrix.is_subsampled:
            found = "number of subtypes and their stability" if clustering.stability else "first clusters"
            yield Note(
                "subsampled",
                f"The {found} come from a random {len(matrix.fitted):,} of the samples, so a subtype of under 0.25% "
                "of them is taken for outliers. All samples shaped the centroids.",
                "caveat",
            )
        if repeats := int(matrix.repeats.sum()):
            text = f"{count(repeats, 'repeat sample')} of patients joined the nearest group after the clustering."
            yield Note("repeats_set_aside", text, "serious")
        if outliers := int(matrix.outliers.sum()):
            yield Note(
                "outliers_set_aside",
                f"{count(outliers, 'outlier')} took no part in the clustering. Each joined the nearest "
                f"{group_noun(clustering.is_cut)} afterwards, and is flagged.",
                "serious",
            )


def _joint_batches(batches: pd.DataFrame) -> "pd.Series[Any]":
    labels = batches.apply(as_labels)
    return labels.astype(str).agg("; ".join, axis=1).where(labels.notna().all(axis=1))


def group_noun(is_cut: bool) -> str:
    return "part" if is_cut else "subtype"


def group_sizes(groups: Ints) -> str:
    return f"(sizes {listing(np.bincount(groups), 50)})"


def name_sentences(names: Sequence[str]) -> list[str]:
    return [f"Subtype {number}: {name}." for number, name in enumerate(names[:_MOST_NAMES], 1)]
