"""Whether stored subtypes are found again in other cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, empty_rows
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import model_values
from pathstrata.dataset.description import DataDescription, describe_data
from pathstrata.dataset.quality import check_cohorts
from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.cluster_index import apart_p
from pathstrata.stats.p_values import resampling_p
from pathstrata.stats.partitions import best_overlaps, rand_index_of_codes
from pathstrata.subtypes.apartness import APART_P
from pathstrata.subtypes.clinical import known_labels
from pathstrata.subtypes.discovery import Discovery, discover
from pathstrata.subtypes.model import SubtypeModel
from pathstrata.subtypes.number import cuts_a_group
from pathstrata.subtypes.profiles import repeat_samples
from pathstrata.subtypes.samples import check_size, choose_samples
from pathstrata.subtypes.space import SMALLEST_SUBTYPE, clustering_space
from pathstrata.subtypes.survival import GroupSurvival, endpoints_of, group_survival, pooled_covariates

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

    cohort: Cohort
    assignments: pd.DataFrame
    subtypes: pd.DataFrame
    fresh: Discovery
    ari: float
    p_value: float
    closest_pair_p: float
    label_ari: float | None
    survival: tuple[GroupSurvival, ...]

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
        real_borders = apart or not cuts_a_group(self.fresh.evidence).get(len(recovered))
        return "replicated" if recovered.all() and real_borders else "partly"


@dataclass(frozen=True, eq=False, repr=False)
class ReplicationAnalysis:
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
        findings, columns = check_cohorts(self.cohorts, self.outcome_spec), (*self.adjust, *filter(None, [self.labels]))
        return describe_data(self.cohorts, self.exclusions, findings, self.outcome_spec, columns)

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
    replications, excluded = [], []
    for given in cohorts:
        seen = model.was_trained_on(given)
        if seen.all():
            raise InputError(f"The model was trained on {given.name}, which cannot replicate it. Give another cohort.")
        excluded += [(given.name, sample, "the model was trained on it") for sample in sorted(given.samples[seen])]
        unseen = given.view(given.samples[~seen].sort_values())
        chosen = choose_samples([unseen], labels, outcome_spec, adjust, model.includes_normal)
        (cohort,), dataset = chosen.cohorts, chosen.dataset
        excluded += chosen.exclusions.itertuples(index=False)
        repeats = repeat_samples([cohort])
        assignments, subtypes, fresh, ari, p_value = _recover(model, cohort, repeats)
        nearest = _codes(assignments["nearest"])
        classified = np.where(assignments["reason"] == "", nearest, -1)
        label_ari = None
        if labels is not None:
            assignments["label"] = known = known_labels([cohort], labels)
            label_ari = rand_index_of_codes(nearest, known.codes.astype(np.intp))
        covariates = pooled_covariates([cohort], adjust)
        survival = tuple(
            group_survival(e, classified, np.zeros_like(nearest), covariates) for e in endpoints_of(dataset)
        )
        closest_p = _closest_pair_p(model, cohort, np.where(repeats, -1, nearest))
        replications.append(
            CohortReplication(cohort, assignments, subtypes, fresh, ari, p_value, closest_p, label_ari, survival)
        )
    exclusions = pd.DataFrame(excluded, columns=["cohort", "sample", "reason"])
    return ReplicationAnalysis(model, tuple(replications), labels, outcome_spec, adjust, exclusions)


def _recover(
    model: SubtypeModel, cohort: Cohort, repeats: Bools
) -> tuple[pd.DataFrame, pd.DataFrame, Discovery, float, float]:
    check_size(int(np.sum(~repeats)), None)
    assignments = model.predict(cohort)
    nearest, is_classified = _codes(assignments["nearest"]), (assignments["reason"] == "").to_numpy()

    def sizes_among(samples: Bools) -> Ints:
        return np.bincount(nearest[samples & (nearest >= 0)], minlength=model.k)

    sizes = sizes_among(~repeats)
    # A subtype that the cohort lacks must not force a split of another.
    k = max(int(np.sum(sizes >= SMALLEST_SUBTYPE)), 2)
    values = _complete(model, cohort)
    parameters = SubtypeParameters.resolve(k=k, min_features=len(values))
    fresh = discover(clustering_space(values, parameters, repeats), parameters)
    clusters, rng = fresh.partitions[k], np.random.default_rng(parameters.seed)

    stored, found = nearest[~repeats], clusters[~repeats]
    ari = rand_index_of_codes(stored, found)
    shuffled = [rand_index_of_codes(stored, rng.permutation(found)) for _ in range(_SHUFFLES)]
    p_value = resampling_p(ari, np.array(shuffled))
    overlap = pd.Series(best_overlaps(stored, found)).reindex(range(model.k)).to_numpy()
    subtypes = pd.DataFrame(
        {
            **({"name": model.subtype_names} if model.subtype_names else {}),
            "nearest": sizes_among(np.ones_like(repeats)),
            "classified": sizes_among(is_classified),
            "overlap": overlap,
            "recovered": (overlap >= LEAST_OVERLAP)
            & (sizes_among(is_classified & ~repeats) >= np.maximum(sizes / 2, SMALLEST_SUBTYPE))
            & (p_value <= 0.05),
        },
        pd.RangeIndex(1, model.k + 1, name="subtype"),
    )
    return assignments.assign(fresh_cluster=clusters + 1), subtypes, fresh, ari, p_value


def _closest_pair_p(model: SubtypeModel, cohort: Cohort, nearest: Ints) -> float:
    profiles = model.profiles(cohort)[0]
    # Products with the centroids; the difference of two is a position along the line between them.
    products = np.nan_to_num(profiles, copy=False).T @ model.centroids()
    present = np.flatnonzero(np.bincount(nearest[nearest >= 0]) >= SMALLEST_SUBTYPE)
    pairs = ((one, other, np.isin(nearest, [one, other])) for one, other in combinations(present, 2))
    tests = (apart_p((products[both, a] - products[both, b])[:, None], nearest[both] == a) for a, b, both in pairs)
    return max(tests, default=1.0)


def _codes(numbers: "pd.Series[int]") -> Ints:
    return np.asarray(numbers.fillna(0) - 1, np.intp)


def _complete(model: SubtypeModel, cohort: Cohort) -> Floats:
    values = model_values(cohort.expression, [gene.gene for gene in model.genes])
    values = values[~empty_rows(values)].astype(np.float32)
    values -= np.nanmean(values, axis=1, keepdims=True, dtype=np.float64)
    return np.nan_to_num(values, copy=False)
