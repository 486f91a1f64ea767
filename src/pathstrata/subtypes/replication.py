"""Whether stored subtypes are found again in other cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import model_values
from pathstrata.dataset.columns import handling
from pathstrata.dataset.covariates import Covariates
from pathstrata.dataset.description import DataDescription
from pathstrata.dataset.registers import training_patients
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.cluster_index import apart_p
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.partitions import best_overlaps, rand_index_of_codes
from pathstrata.subtypes.batches import align_recorded_batches, batch_codes
from pathstrata.subtypes.clinical import pooled_clinical
from pathstrata.subtypes.feature_matrix import SMALLEST_SUBTYPE, feature_matrix
from pathstrata.subtypes.k_selection import APART_P, KSelection, select_k
from pathstrata.subtypes.model import SubtypeModel
from pathstrata.subtypes.profiles import Samples, check_size, choose_samples, describe_samples
from pathstrata.subtypes.survival import GroupSurvival, group_survival

LEAST_OVERLAP = 0.6
_SHUFFLES = 999

Verdict = Literal["replicated", "partly", "continuum", "not replicated"]


@dataclass(frozen=True, eq=False)
class CohortReplication:
    """The classifier's assignments, against a fresh clustering of the cohort on the model's genes.

    `ari` and its `p_value` compare the two. `subtypes` has each subtype's size and whether it is `recovered`.
    `closest_pair_p` is the P that the two least distinct are one continuum, along the line between their centroids.
    A patient's repeat samples are assigned and counted in the sizes, but are no evidence.
    """

    samples: Samples
    batches: tuple[str, ...]  # the columns whose batches were aligned first
    assignments: pd.DataFrame
    notes: tuple[Note, Note]  # on the coverage of the model's genes, and on their centring
    subtypes: pd.DataFrame
    fresh: KSelection
    ari: float
    p_value: float
    closest_pair_p: float
    label_ari: float | None
    survival: tuple[GroupSurvival, ...]

    @property
    def cohort(self) -> Cohort:
        return self.samples.cohorts[0]

    @property
    def verdict(self) -> Verdict:
        """Any cut through a continuum recurs in the next cohort, so agreement counts only where there are groups."""
        recovered = self.subtypes["recovered"]
        if not recovered.any():
            return "not replicated"
        # The model names the lines to look along, so that test needs fewer samples than the cohort's own search.
        apart = self.closest_pair_p <= APART_P
        if self.fresh.found_k == 1 and not apart:
            return "continuum"
        real_borders = apart or not self.fresh.cuts_a_group(len(recovered))
        return "replicated" if recovered.all() and real_borders else "partly"


@dataclass(frozen=True, eq=False, repr=False)
class ReplicationAnalysis:
    """A model's subtypes in each cohort. The fresh clustering is k-means, whatever found them."""

    model: SubtypeModel
    replications: tuple[CohortReplication, ...]
    labels: str | None
    outcome_spec: OutcomeSpec | None
    adjust: tuple[str, ...]
    exclusions: pd.DataFrame

    @property
    def cohorts(self) -> list[Cohort]:
        return [item.cohort for item in self.replications]

    @cached_property
    def data(self) -> DataDescription:
        parts = [item.samples for item in self.replications]
        return describe_samples(parts, self.exclusions, self.outcome_spec, self.adjust)

    @property
    def replicated(self) -> bool:
        return all(item.verdict == "replicated" for item in self.replications)

    @property
    def assignments(self) -> pd.DataFrame:
        return pd.concat([item.assignments.assign(cohort=item.cohort.name) for item in self.replications])

    @property
    def table(self) -> pd.DataFrame:
        """A row per cohort. `own_k` is the number of subtypes that it gives by itself, on the model's genes."""
        return pd.DataFrame(
            {
                "cohort": item.cohort.name,
                "verdict": item.verdict,
                "samples": len(item.assignments),
                "classified": item.subtypes["classified"].sum(),
                "subtypes_recovered": item.subtypes["recovered"].sum(),
                "ari": item.ari,
                "p_value": item.p_value,
                "closest_pair_p": item.closest_pair_p,
                "own_k": item.fresh.found_k,
            }
            for item in self.replications
        )


def analyse_replication(
    model: SubtypeModel,
    cohorts: Sequence[Cohort],
    labels: str | None,
    outcome_spec: OutcomeSpec | None,
    adjust: tuple[str, ...],
) -> ReplicationAnalysis:
    """Each cohort by itself, without the samples that the model was trained on."""
    parts, excluded = [], []
    for given in cohorts:
        seen = training_patients(model, given)
        if seen.all():
            raise InputError(
                f"The model was trained on the patients of {given.name}, so that is no replication. Give another."
            )
        excluded += [(given.name, sample, "the model was trained on it") for sample in sorted(given.samples[seen])]
        unseen = given.view(given.samples[~seen].sort_values())
        samples = choose_samples([unseen], labels, outcome_spec, model.includes_normal, adjust)
        excluded += samples.exclusions.itertuples(index=False)
        parts.append(samples)
    covariates = Covariates.read([part.cohorts[0] for part in parts], adjust)
    replications = tuple(_replicate(model, part, covariates.pooled(part.cohorts)) for part in parts)
    exclusions = pd.DataFrame(excluded, columns=["cohort", "sample", "reason"])
    return ReplicationAnalysis(model, replications, labels, outcome_spec, adjust, exclusions)


def _replicate(model: SubtypeModel, samples: Samples, covariates: pd.DataFrame) -> CohortReplication:
    (cohort,), repeats = samples.cohorts, samples.repeats
    check_size(int(np.sum(~repeats)), None)
    assignments = model.classify(cohort)  # as given, since only there do Ct values and too few genes show
    cohort, batches = _evened_out(model, samples)
    if batches:
        assignments = model.classify(cohort)
    nearest = np.asarray(assignments["nearest"].fillna(0) - 1, np.intp)
    classified = np.where(assignments["reason"] == "", nearest, -1)

    # A subtype that the cohort lacks must not force a split of another.
    k = max(int(np.sum(_sizes(model, nearest[~repeats]) >= SMALLEST_SUBTYPE)), 2)
    values = _complete(_measured(model, cohort))
    parameters = SubtypeParameters.resolve(k=k, min_features=len(values))
    fresh = select_k(feature_matrix(values, parameters, repeats), parameters)
    clusters, rng = fresh.partitions[k], np.random.default_rng(parameters.seed)

    stored, found = nearest[~repeats], clusters[~repeats]
    ari = rand_index_of_codes(stored, found)
    shuffled = [rand_index_of_codes(stored, rng.permutation(found)) for _ in range(_SHUFFLES)]
    p_value = resampling_p(ari, np.array(shuffled))
    overlap = pd.Series(best_overlaps(stored, found)).reindex(range(model.k)).to_numpy()
    mostly_classified = _sizes(model, classified[~repeats]) >= np.maximum(_sizes(model, stored) / 2, SMALLEST_SUBTYPE)
    subtypes = pd.DataFrame(
        {
            **({"name": model.subtype_names} if model.subtype_names else {}),
            "nearest": _sizes(model, nearest),
            "classified": _sizes(model, classified),
            "overlap": overlap,
            "recovered": (overlap >= LEAST_OVERLAP) & mostly_classified & (p_value <= 0.05),
        },
        pd.RangeIndex(1, model.k + 1, name="subtype"),
    )

    assignments["flag"], assignments["fresh_cluster"], label_ari = samples.flags, clusters + 1, None
    if samples.known is not None:
        assignments["label"] = samples.known
        label_ari = rand_index_of_codes(nearest, samples.known.codes.astype(np.intp))
    return CohortReplication(
        samples=samples,
        batches=batches,
        assignments=assignments,
        notes=assignments.attrs["notes"],
        subtypes=subtypes,
        fresh=fresh,
        ari=ari,
        p_value=p_value,
        closest_pair_p=_closest_pair_p(model, cohort, np.where(repeats, -1, nearest)),
        label_ari=label_ari,
        survival=tuple(group_survival(each, classified, samples.strata, covariates) for each in samples.endpoints),
    )


def _sizes(model: SubtypeModel, subtypes: Ints) -> Ints:
    return np.bincount(subtypes[subtypes >= 0], minlength=model.k)


def _closest_pair_p(model: SubtypeModel, cohort: Cohort, nearest: Ints) -> float:
    profiles = model.profiles(cohort)[0]
    # Products with the centroids; the difference of two is a position along the line between them.
    products = np.nan_to_num(profiles, copy=False).T @ model.centroids()
    present = np.flatnonzero(_sizes(model, nearest) >= SMALLEST_SUBTYPE)
    pairs = ((one, other, np.isin(nearest, [one, other])) for one, other in combinations(present, 2))
    tests = (apart_p((products[both, a] - products[both, b])[:, None], nearest[both] == a) for a, b, both in pairs)
    return max(tests, default=1.0)


def _evened_out(model: SubtypeModel, samples: Samples) -> tuple[Cohort, tuple[str, ...]]:
    """The cohort with its batches aligned as in a search for subtypes, and the columns that record those."""
    (cohort,), clinical = samples.cohorts, pooled_clinical(samples.cohorts)
    if not any(handling(column) for _, column in clinical.items()):
        return cohort, ()
    measured, one = _measured(model, cohort), np.zeros(len(samples), np.intp)
    values, parameters = _complete(measured), SubtypeParameters.resolve(min_features=len(measured))
    matrix, rng = feature_matrix(values, parameters, samples.repeats), np.random.default_rng(parameters.seed)
    batches = align_recorded_batches(values, clinical, samples.label_columns, one, matrix, parameters, rng)[1]
    if not batches:
        return cohort, ()
    batch_of = batch_codes(next(iter(batches.values())), one)
    level = (measured - values).loc[:, batch_of == np.bincount(batch_of).argmax()].mean(axis=1)
    aligned = (0 * measured + values).add(level, axis=0)
    return Cohort(aligned, cohort.clinical, name=cohort.name, scale="log", keep_symbols=True), tuple(batches)


def _measured(model: SubtypeModel, cohort: Cohort) -> pd.DataFrame:
    """Those of the model's genes that the cohort measures."""
    genes = [gene.gene for gene in model.genes]
    return pd.DataFrame(model_values(cohort.expression, genes), genes, cohort.samples, copy=False).dropna(how="all")


def _complete(measured: pd.DataFrame) -> Floats:
    """Centred, with their mean for any gap."""
    values = np.array(measured, np.float32, order="C")
    values -= np.nanmean(values, axis=1, keepdims=True, dtype=np.float64)
    return np.nan_to_num(values, copy=False)
