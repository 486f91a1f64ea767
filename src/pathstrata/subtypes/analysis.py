"""The complete subtype analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.data.cells import as_labels
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets
from pathstrata.data.outcomes import Endpoint
from pathstrata.data.question import Question
from pathstrata.data.stored import fingerprints
from pathstrata.errors import InputError
from pathstrata.parallel import parallel_map
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.preprocess.quality import flag_samples
from pathstrata.preprocess.study import Study
from pathstrata.stats.survival_groups import SurvivalByGroup, survival_by_group
from pathstrata.subtypes.agreement import Agreement, compare_with_labels
from pathstrata.subtypes.compact_model import CompactModel, fit_compact_model
from pathstrata.subtypes.model import SubtypeModel, freeze_subtypes
from pathstrata.subtypes.pathways import annotated_genes, enrich, feature_genes, sensitivity
from pathstrata.subtypes.profiles import prepare_profiles
from pathstrata.subtypes.vote import cluster_samples, majority_vote

_FEWEST_SAMPLES = 6
_MOST_SAMPLES = 10_000  # each tree needs the distance of every pair
_MOST_LABELS = 50


@dataclass(frozen=True, eq=False)
class SubtypeSurvival:
    endpoint: Endpoint
    by_subtype: SurvivalByGroup
    by_label: SurvivalByGroup | None
    compact_model: CompactModel


@dataclass(frozen=True, eq=False, repr=False)
class SubtypeAnalysis:
    """`assignments` has a row per sample; `partitions` and the columns of `profiles` are in the same order.

    `k` is 1 if no pathway is enriched, and can be less than `requested_k` after the vote.
    """

    k: int
    requested_k: int
    assignments: pd.DataFrame
    pathways: pd.DataFrame
    model: SubtypeModel
    parameters: SubtypeParameters
    cohorts: tuple[Cohort, ...]
    gene_sets: GeneSets
    labels: str | None
    question: Question | None
    exclusions: pd.DataFrame
    features: pd.DataFrame
    gene_count: int
    feature_genes: pd.Index
    dropped_sets: "pd.Series[int]"
    sensitivity: pd.DataFrame
    partitions: pd.DataFrame  # samples x signature pathways, clusters numbered from 1
    profiles: pd.DataFrame  # the genes that were clustered
    agreement: Agreement | None
    survival: tuple[SubtypeSurvival, ...]


def analyse_subtypes(
    cohorts: Sequence[Cohort],
    gene_sets: GeneSets,
    labels: str | None,
    question: Question | None,
    parameters: SubtypeParameters,
) -> SubtypeAnalysis:
    """Labels and survival are only compared with the finished subtypes; at most, the number of labels sets k."""
    study = _study(cohorts, question)
    cohorts = study.cohorts if study else [cohort.subset(cohort.samples.sort_values()) for cohort in cohorts]
    known = None if labels is None else _known_labels(cohorts, labels)
    k = _requested_k(parameters, known, sum(len(cohort.samples) for cohort in cohorts))
    vote_rng, null_rng = np.random.default_rng(parameters.seed).spawn(2)

    with progress.step("Finding signature pathways"):
        prepared = prepare_profiles(cohorts, parameters.max_missing)
        genes, values = prepared.values.index, prepared.values.to_numpy()
        variance = values.var(axis=1)
        features = feature_genes(variance, parameters.top_percent)
        membership = gene_sets.match(genes, parameters.min_size, parameters.max_size)
        annotated = annotated_genes(gene_sets, genes)
        pathways = enrich(features, annotated, membership, parameters)
        pathways.insert(1, "description", [gene_sets.descriptions.get(name, "") for name in pathways["pathway"]])

    members = {name: membership.rows_of(name) for name in pathways.loc[pathways["selected"], "pathway"]}
    clustered = {
        name: rows[features[rows]] if parameters.cluster_on == "feature" else rows for name, rows in members.items()
    }
    clusters = parallel_map(lambda rows: cluster_samples(values[rows], k), list(clustered.values()), "Clustering")
    subtypes, vote_share = majority_vote(clusters or [np.zeros(values.shape[1], np.intp)], vote_rng)
    partitions = pd.DataFrame(dict(zip(clustered, clusters, strict=True)), prepared.values.columns) + 1
    in_signature, in_profiles = (
        np.isin(np.arange(len(genes)), [row for rows in group.values() for row in rows])
        for group in (members, clustered)
    )

    assignments = pd.DataFrame(
        {
            "sample": [sample for cohort in cohorts for sample in cohort.samples],
            "subtype": subtypes + 1,
            "vote_share": vote_share if clusters else np.nan,
            "cohort": [cohort.name for cohort in cohorts for _ in cohort.samples],
            **({} if known is None else {"label": known}),
            "flag": np.concatenate([flag_samples(cohort.expression) for cohort in cohorts]),
        }
    )
    agreement = None
    if known is not None and clusters:
        agreement = compare_with_labels(
            known, subtypes, partitions, values, clustered, annotated, in_signature, parameters, null_rng
        )
    survival = _survival(study, assignments, prepared.values[in_signature], parameters) if study else ()
    largest = max(cohorts, key=lambda cohort: len(cohort.samples))
    marks = tuple(sorted(mark for cohort in cohorts for mark in fingerprints(cohort)))
    model = freeze_subtypes(prepared.values[in_profiles], subtypes, tuple(members), largest, marks)
    return SubtypeAnalysis(
        k=model.k,
        requested_k=k,
        assignments=assignments,
        pathways=pathways,
        model=model,
        parameters=parameters,
        cohorts=tuple(cohorts),
        gene_sets=gene_sets,
        labels=labels,
        question=question,
        exclusions=study.exclusions if study else pd.DataFrame(columns=["cohort", "sample", "reason"]),
        features=prepared.features,
        gene_count=len(genes),
        feature_genes=genes[features],
        dropped_sets=membership.dropped,
        sensitivity=sensitivity(variance, annotated, membership, parameters),
        partitions=partitions,
        profiles=prepared.values[in_profiles],
        agreement=agreement,
        survival=survival,
    )


def _study(cohorts: Sequence[Cohort], question: Question | None) -> Study | None:
    if question is None:
        return None
    study = Study.of(cohorts, question, for_signature=False)
    study.require_one_time_unit()
    for outcome in study.outcomes:
        if not outcome.events:
            raise InputError(
                f"No sample has an event of {outcome.name}. Leave out that --survival. {cohorts[0].column_hint()}"
            )
    return study


def _known_labels(cohorts: Sequence[Cohort], column: str) -> "pd.Categorical[Any]":
    labels = pd.Categorical(
        as_labels(pd.concat([cohort.column(column).astype(object) for cohort in cohorts], ignore_index=True))
    )
    if not 2 <= len(labels.categories) <= _MOST_LABELS:
        raise InputError(
            f"Column {column!r} has {len(labels.categories)} different values. Give --labels a column with 2 to "
            f"{_MOST_LABELS} classes."
        )
    return labels


def _requested_k(parameters: SubtypeParameters, known: "pd.Categorical[Any] | None", samples: int) -> int:
    if parameters.k is None and known is None:
        raise InputError(
            "The method has no rule for the number of subtypes. Give --k N, or known classes with --labels COLUMN."
        )
    k = parameters.k or (0 if known is None else len(known.categories))
    if not _FEWEST_SAMPLES <= samples <= _MOST_SAMPLES:
        raise InputError(
            f"Subtyping takes {_FEWEST_SAMPLES} to {_MOST_SAMPLES:,} samples, not {samples:,}. Add samples, or narrow "
            "them with --where."
        )
    if k >= samples:
        raise InputError(f"{samples} samples are too few for {k} subtypes. Give a smaller --k.")
    return k


def _survival(
    study: Study, assignments: pd.DataFrame, signature_genes: pd.DataFrame, parameters: SubtypeParameters
) -> tuple[SubtypeSurvival, ...]:
    def by(column: str, endpoint: Endpoint) -> SurvivalByGroup:
        return survival_by_group(endpoint.time, endpoint.event, pd.Categorical(assignments[column]), study.cohort_of)

    return tuple(
        SubtypeSurvival(
            endpoint,
            by("subtype", endpoint),
            by("label", endpoint) if "label" in assignments else None,
            fit_compact_model(signature_genes, endpoint, study.cohort_of, parameters),
        )
        for endpoint in study.outcomes
        if isinstance(endpoint, Endpoint)
    )
