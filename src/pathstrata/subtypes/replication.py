"""Whether stored subtypes are found again in other cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint
from pathstrata.data.stored import model_values
from pathstrata.dataset.columns import handling
from pathstrata.dataset.covariates import Covariates
from pathstrata.dataset.description import DataDescription
from pathstrata.dataset.duplicates import some_rows
from pathstrata.dataset.overlap import shared_patients
from pathstrata.dataset.registers import training_patients
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parameters import SubtypeParameters
from pathstrata.programs.nuisance import common_level
from pathstrata.stats.estimate import resampling_p
from pathstrata.stats.kmeans import k_means
from pathstrata.stats.partitions import best_overlaps, number_by_size, rand_index_of_codes, rand_indices
from pathstrata.stats.separation import ALONG_A_LINE, SMALLEST_GROUP, separation
from pathstrata.subtypes.batches import align_recorded_batches, batch_codes
from pathstrata.subtypes.clinical import pooled_clinical
from pathstrata.subtypes.feature_matrix import feature_matrix
from pathstrata.subtypes.k_selection import KSelection, select_k
from pathstrata.subtypes.model import BETWEEN, UNCLASSIFIED, UNLIKE_ALL, SubtypeModel
from pathstrata.subtypes.profiles import Samples, check_size, choose_samples, describe_samples
from pathstrata.subtypes.programs import program_survival
from pathstrata.subtypes.survival import GroupSurvival, group_survival
from pathstrata.treatment.interaction import Treatment

LEAST_OVERLAP = LEAST_ARI = 0.5
AS_WELL = 0.95  # of the variance that the best partition explains
_LEAST_OWN_ARI = 0.2  # of one subtype against the rest: large groups overlap well by chance
_RUNS, _SHUFFLES, _GENES_FOR_A_LEVEL = 200, 999, 2000

Verdict = Literal["replicated", "partly", "continuum", "not replicated"]


@dataclass(frozen=True, eq=False)
class CohortReplication:
    """The classifier's assignments, against a fresh clustering of the cohort on the model's genes.

    `ari` and its `p_value` compare the two. `subtypes` has each subtype's size and whether it is `recovered`.
    `separation` is that of the two least distinct, along the line between their centroids, and `nearest` counts from 0,
    with -1 for a sample that cannot be set against the centroids.
    A patient's repeat samples are assigned and counted in the sizes, but are no evidence.
    """

    samples: Samples
    batches: tuple[str, ...]  # the columns whose batches were aligned first
    assignments: pd.DataFrame
    notes: tuple[Note, Note]  # on the coverage of the model's genes, and on their centring
    subtypes: pd.DataFrame
    fresh: KSelection
    fresh_k: int
    ari: float
    p_value: float
    separation: float
    nearest: Ints
    label_ari: float | None
    survival: tuple[GroupSurvival, ...]

    @property
    def cohort(self) -> Cohort:
        return self.samples.cohorts[0]

    @property
    def verdict(self) -> Verdict:
        """Any cut along a long axis recurs in the next cohort, so that must also hold more than one cloud."""
        recovered = self.subtypes["recovered"]
        if not recovered.any():
            return "not replicated"
        # The model names the lines to look along, so that test needs fewer samples than the cohort's own search.
        fresh, apart = self.fresh, self.separation >= ALONG_A_LINE
        # And it names k, so that test needs no correction. Two groups take only one axis, and most cancers share some.
        beats_cloud = fresh.evidence["p_alone"].get(self.fresh_k, 1) <= 0.05 or (self.fresh_k > 2 and fresh.found_k > 1)
        if not apart and not beats_cloud:
            return "continuum"
        cuts_a_group = (
            not apart and fresh.verdict(fresh.found_k) == "distinct" and fresh.verdict(self.fresh_k) == "none"
        )
        return "replicated" if recovered.all() and self.ari >= LEAST_ARI and not cuts_a_group else "partly"


@dataclass(frozen=True, eq=False, repr=False)
class ReplicationAnalysis:
    """A model's subtypes and programs in each cohort. The fresh clustering is k-means, whatever found the subtypes.

    There are no `replications` of a model without subtypes. `survival` is of all cohorts together, if they are several,
    and so is `program_survival` in any case. `programs` has a row per cohort and program.
    """

    model: SubtypeModel
    parts: tuple[Samples, ...]
    replications: tuple[CohortReplication, ...]
    survival: tuple[GroupSurvival, ...]
    programs: pd.DataFrame
    program_survival: pd.DataFrame
    activities: pd.DataFrame
    labels: str | None
    outcome_spec: OutcomeSpec | None
    adjust: tuple[str, ...]
    exclusions: pd.DataFrame
    treatment: Treatment | None = field(default=None, kw_only=True)

    @property
    def cohorts(self) -> list[Cohort]:
        return [part.cohorts[0] for part in self.parts]

    @cached_property
    def data(self) -> DataDescription:
        return describe_samples(self.parts, self.exclusions, self.outcome_spec, self.adjust)

    @property
    def replicated(self) -> bool:
        return bool(self.replications) and all(item.verdict == "replicated" for item in self.replications)

    @property
    def assignments(self) -> pd.DataFrame:
        tables = [item.assignments.assign(cohort=item.cohort.name) for item in self.replications]
        return pd.concat(tables) if tables else self.activities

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
                "separation": item.separation,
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
    pooled, (programs, activities) = covariates.pooled([part.cohorts[0] for part in parts]), _programs(model, parts)
    replications = tuple(
        _replicate(model, part, covariates.pooled(part.cohorts), programs)
        for part in parts
        if model.k > 1 or not model.programs
    )
    # Each cohort is a stratum, so their units of time need not agree.
    endpoints = [Endpoint.pooled(each) for each in zip(*(part.endpoints for part in parts), strict=True)]
    again = np.where(_in_an_earlier_cohort(parts), np.nan, 0) if endpoints else 0
    endpoints = [replace(each, time=each.time + again, event=each.event + again) for each in endpoints]
    strata = pd.factorize(np.concatenate([part.strata * len(parts) + number for number, part in enumerate(parts)]))[0]
    survival: tuple[GroupSurvival, ...] = ()
    if len(replications) > 1:
        nearest = np.concatenate([item.nearest for item in replications])
        survival = tuple(group_survival(each, nearest, strata, pooled, model.labels) for each in endpoints)
    return ReplicationAnalysis(
        model=model,
        parts=tuple(parts),
        replications=replications,
        survival=survival,
        programs=programs,
        program_survival=program_survival(activities.iloc[:, 2:], endpoints, strata, pooled),
        activities=activities,
        labels=labels,
        outcome_spec=outcome_spec,
        adjust=adjust,
        exclusions=pd.DataFrame(excluded, columns=["cohort", "sample", "reason"]),
    )


def _in_an_earlier_cohort(parts: Sequence[Samples]) -> Bools:
    """Together, each patient counts once."""
    rosters = [part.rosters[0] for part in parts]
    shared = (
        [np.zeros(len(own.patients), bool), *(shared_patients(own, each) for each in rosters[:number])]
        for number, own in enumerate(rosters)
    )
    return np.concatenate([np.any(each, axis=0) for each in shared])


def _programs(model: SubtypeModel, parts: Sequence[Samples]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Which recur in each cohort, and each sample's activities, with the genes centred on its own cohort."""
    tables, activities, stored = [], [], model.programs
    for part in parts:
        (cohort,) = part.cohorts
        activities.append(pd.DataFrame({"sample": cohort.samples, "cohort": cohort.name}))
        if stored:
            if model.k == 1:
                model.program_notes(*model.read(cohort, cohort))  # for its refusals
            found = stored.recurrence(cohort, np.flatnonzero(~part.repeats), SubtypeParameters().max_programs)
            tables.append(found.reset_index().assign(cohort=cohort.name))
            activities[-1] = activities[-1].join(stored.activities(cohort, cohort))
    columns = ["cohort", "program", "name", "nuisance", "r", "recurs"]
    table = pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    return table, pd.concat(activities, ignore_index=True)


def _replicate(
    model: SubtypeModel, samples: Samples, covariates: pd.DataFrame, programs: pd.DataFrame
) -> CohortReplication:
    (cohort,), repeats = samples.cohorts, samples.repeats
    check_size(int(np.sum(~repeats)), None)
    assignments = model.classify(cohort)  # as given, since only there do Ct values and too few genes show
    cohort, batches = _evened_out(model, samples)
    if batches:
        assignments = model.classify(cohort)
    nearest = pd.Index(model.calls).get_indexer(pd.Index(assignments["nearest"].astype(object)))
    classified = np.where(assignments["reason"] == "", nearest, -1)
    resembling = np.where(assignments["reason"].isin(["", BETWEEN]), nearest, -1)

    # A subtype that the cohort lacks must not force a split of another.
    k = max(int(np.sum(_sizes(model, nearest[~repeats]) >= SMALLEST_GROUP)), 2)
    measured = _measured(model, cohort)
    # As in a search for subtypes, depth must not be what the samples are clustered by.
    if (level := common_level(_complete(_some_genes(samples.cohorts[0])))) is not None:
        measured = measured - level
    parameters = SubtypeParameters.resolve(k=k, min_features=len(measured))
    axes = pd.DataFrame(np.transpose(model.axes) if model.axes else 0.0, model.gene_names, range(len(model.axes)))
    matrix = feature_matrix(_complete(measured), parameters, repeats).along(axes.loc[measured.index].to_numpy())
    fresh = select_k(matrix, parameters)
    stored = nearest[~repeats]
    clusters, p_value = _fresh_clusters(fresh, k, nearest, np.random.default_rng(parameters.seed))
    found = clusters[~repeats]
    ari = rand_index_of_codes(stored, found)
    overlap = pd.Series(best_overlaps(stored, found)).reindex(range(model.k)).to_numpy()
    resembles = _sizes(model, resembling[~repeats]) >= np.maximum(_sizes(model, stored) / 2, SMALLEST_GROUP)
    alone = [
        max(
            rand_index_of_codes((stored == subtype).astype(np.intp), (found == own).astype(np.intp))
            for own in set(found)
        )
        for subtype in range(model.k)
    ]
    resembles &= np.array(alone) >= _LEAST_OWN_ARI
    # Along a given axis any cohort divides alike, so the axis must be one of its own.
    own = programs[(programs["cohort"] == cohort.name) & programs["program"].isin(model.on)]
    resembles &= bool(own["recurs"].fillna(False).all())
    subtypes = pd.DataFrame(
        {
            **({"name": model.subtype_names} if model.subtype_names else {}),
            "nearest": _sizes(model, nearest),
            "classified": _sizes(model, classified),
            "overlap": overlap,
            "recovered": (overlap >= LEAST_OVERLAP) & resembles & (p_value <= 0.05),
        },
        pd.RangeIndex(1, model.k + 1, name="subtype"),
    )

    assignments["flag"], assignments["fresh_cluster"], label_ari = samples.flags, clusters + 1, None
    if model.is_named and model.labels != model.calls:
        assignments["name"] = np.array([*model.labels, UNCLASSIFIED], object)[classified]
    if samples.known is not None:
        assignments["label"] = samples.known
        label_ari = rand_index_of_codes(nearest, samples.known.codes.astype(np.intp))
    # Survival takes every patient at the nearest subtype: leaving out those near a border would widen the differences.
    compared = np.where(assignments["reason"].isin(["", BETWEEN, UNLIKE_ALL]), nearest, -1)
    return CohortReplication(
        samples=samples,
        batches=batches,
        assignments=assignments,
        notes=assignments.attrs["notes"],
        subtypes=subtypes,
        fresh=fresh,
        fresh_k=k,
        ari=ari,
        p_value=p_value,
        separation=_separation(model, cohort, np.where(repeats, -1, nearest)),
        nearest=compared,
        label_ari=label_ari,
        survival=tuple(
            group_survival(each, compared, samples.strata, covariates, model.labels) for each in samples.endpoints
        ),
    )


def _fresh_clusters(fresh: KSelection, k: int, nearest: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
    """Of the cohort's own partitions that fit it about equally well, the most like the subtypes; and the P of that.

    Where groups overlap, k-means has several such, and which is the very best is a matter of a few samples. None of
    them starts from the centroids.
    """
    matrix, stored = fresh.matrix, nearest[fresh.matrix.fitted]
    runs = [k_means(matrix.gram, k, 1, rng) for _ in range(_RUNS)]
    between = matrix.gram.trace() - np.array([within for _, within in runs])
    good = [
        number_by_size(clusters)
        for (clusters, _), fit in zip(runs, between, strict=True)
        if fit >= AS_WELL * between.max()
    ]
    options = np.unique([fresh.partitions[k][matrix.fitted], *good], axis=0)
    observed = rand_indices(options, stored)
    shuffled = [rand_indices(options, rng.permutation(stored)).max() for _ in range(_SHUFFLES)]
    return matrix.extend(options[observed.argmax()]), resampling_p(float(observed.max()), np.array(shuffled))


def _sizes(model: SubtypeModel, subtypes: Ints) -> Ints:
    return np.bincount(subtypes[subtypes >= 0], minlength=model.k)


def _separation(model: SubtypeModel, cohort: Cohort, nearest: Ints) -> float:
    profiles = model.profiles(cohort)[0]
    # Products with the centroids; the difference of two is a position along the line between them.
    products = np.nan_to_num(profiles, copy=False).T @ model.centroids()
    present = np.flatnonzero(_sizes(model, nearest) >= SMALLEST_GROUP)
    lines = ((a, b, products[:, [a]] - products[:, [b]]) for a, b in combinations(present, 2))
    return min((separation(line[nearest == a], line[nearest == b]) for a, b, line in lines), default=0.0)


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
    genes = model.gene_names
    return pd.DataFrame(model_values(cohort.expression, genes), genes, cohort.samples, copy=False).dropna(how="all")


def _some_genes(cohort: Cohort) -> pd.DataFrame:
    return pd.DataFrame(some_rows(cohort.expression.to_numpy(), _GENES_FOR_A_LEVEL)).dropna(how="all")


def _complete(measured: pd.DataFrame) -> Floats:
    """Centred, with their mean for any gap."""
    values = np.array(measured, np.float32, order="C")
    values -= np.nanmean(values, axis=1, keepdims=True, dtype=np.float64)
    return np.nan_to_num(values, copy=False)
