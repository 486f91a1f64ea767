"""The complete subtype analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets
from pathstrata.data.samples import is_normal_tissue
from pathstrata.data.stored import training_record
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.description import DataDescription, describe_data
from pathstrata.dataset.quality import check_cohorts, flag_samples
from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parallel import map_blocks
from pathstrata.parameters.subtypes import SubtypeParameters
from pathstrata.stats.kaplan_meier import SurvivalByGroup, survival_by_group
from pathstrata.subtypes.agreement import Agreement, compare_with_labels
from pathstrata.subtypes.clinical import clinical_associations, known_labels
from pathstrata.subtypes.compact_model import CompactModel, fit_compact_model
from pathstrata.subtypes.description import Description, correlate_genes, describe_contrasts, describe_groups
from pathstrata.subtypes.discovery import Discovery, Stability
from pathstrata.subtypes.freezing import freeze_subtypes
from pathstrata.subtypes.grouping import Grouping, group_by_k_means, group_by_vote
from pathstrata.subtypes.model import SubtypeModel
from pathstrata.subtypes.profiles import Profiles, prepare_profiles
from pathstrata.subtypes.random_sets import null_pool
from pathstrata.subtypes.samples import check_size, choose_samples
from pathstrata.subtypes.separation import Separation, measure_separation
from pathstrata.subtypes.survival import GroupSurvival, endpoints_of, group_survival, pooled_covariates
from pathstrata.subtypes.vote import MOST_VOTED

_AXES = 3


@dataclass(frozen=True, eq=False)
class SubtypeSurvival(GroupSurvival):
    by_label: SurvivalByGroup | None
    compact_model: CompactModel


@dataclass(frozen=True, eq=False, repr=False)
class SubtypeAnalysis:
    """`assignments` has a row per sample; `partitions` and the columns of `profiles` are in the same order.

    `k` is 1 if there are no subtypes. k-means then still has a `cut` in `assignments`, and sets `is_cut`: stability,
    description, agreement, associations and survival are those of its parts. The vote can give less than `requested_k`.
    `batch` is the clinical column whose batches were evened out, and `sex_genes` were left out.
    """

    k: int
    requested_k: int | None
    is_cut: bool
    assignments: pd.DataFrame
    pathways: pd.DataFrame
    model: SubtypeModel
    parameters: SubtypeParameters
    cohorts: tuple[Cohort, ...]
    gene_sets: GeneSets
    labels: str | None
    outcome_spec: OutcomeSpec | None
    adjust: tuple[str, ...]
    exclusions: pd.DataFrame
    features: pd.DataFrame
    batch: str | None
    sex_genes: tuple[str, ...]
    gene_count: int
    feature_genes: pd.Index
    dropped_sets: "pd.Series[int]"
    sensitivity: pd.DataFrame
    partitions: pd.DataFrame  # samples x signature pathways, clusters numbered from 1
    profiles: pd.DataFrame  # the genes that were clustered
    discovery: Discovery | None
    stability: Stability | None
    axes: pd.DataFrame | None  # the pathways along the first principal components
    description: Description | None
    separation: Separation | None
    associations: pd.DataFrame
    agreement: Agreement | None
    survival: tuple[SubtypeSurvival, ...]

    @cached_property
    def data(self) -> DataDescription:
        findings, columns = check_cohorts(self.cohorts, self.outcome_spec), (*self.adjust, *filter(None, [self.labels]))
        return describe_data(self.cohorts, self.exclusions, findings, self.outcome_spec, columns)

    @property
    def groups(self) -> "pd.Series[int]":
        """Each sample's subtype, or its part of the cut."""
        return self.assignments["cut" if self.is_cut else "subtype"]


def analyse_subtypes(
    cohorts: Sequence[Cohort],
    gene_sets: GeneSets,
    labels: str | None,
    outcome_spec: OutcomeSpec | None,
    adjust: tuple[str, ...],
    parameters: SubtypeParameters,
) -> SubtypeAnalysis:
    """Labels and survival are compared with the finished groups. Labels are never a batch, and give the vote its k."""
    chosen = choose_samples(cohorts, labels, outcome_spec, adjust, parameters.keep_normal)
    cohorts, dataset = chosen.cohorts, chosen.dataset
    samples = sum(len(cohort.samples) for cohort in cohorts)
    known = None if labels is None else known_labels(cohorts, labels)
    covariates = pooled_covariates(cohorts, adjust)
    vote_k = _vote_k(parameters, known, samples) if parameters.clustering == "vote" else None
    check_size(samples, vote_k or parameters.k)
    group_rng, null_rng, fold_rng = np.random.default_rng(parameters.seed).spawn(3)

    with progress.step("Preparing profiles"):
        profiles = prepare_profiles(cohorts, parameters.max_missing, as_published=bool(vote_k))
    if vote_k:
        grouping = group_by_vote(profiles, vote_k, gene_sets, parameters, group_rng)
    else:
        grouping = group_by_k_means(profiles, cohorts, labels, gene_sets, parameters, group_rng)
    groups, signature = grouping.groups, grouping.signature
    partitions = pd.DataFrame(dict(zip(signature.clustered, grouping.partitions, strict=True)), profiles.samples) + 1

    description, axes = _describe(grouping, profiles, gene_sets)
    separation, agreement = _compare(grouping, profiles, partitions, known, parameters, null_rng)
    survival = _survival(dataset, grouping, profiles, known, covariates, parameters, fold_rng) if dataset else ()
    clustered = profiles.table(grouping.genes)
    with progress.step("Building the model"):
        model = _freeze(grouping, clustered, cohorts, profiles.cohort_of, description)
    return SubtypeAnalysis(
        k=model.k,
        requested_k=vote_k or parameters.k,
        is_cut=grouping.is_cut,
        assignments=_assignments(grouping, cohorts, known),
        pathways=signature.table,
        model=model,
        parameters=parameters,
        cohorts=tuple(cohorts),
        gene_sets=gene_sets,
        labels=labels,
        outcome_spec=outcome_spec,
        adjust=adjust,
        exclusions=chosen.exclusions,
        features=profiles.features,
        batch=grouping.batch,
        sex_genes=profiles.sex_genes,
        gene_count=len(profiles.genes),
        feature_genes=profiles.genes[signature.features],
        dropped_sets=signature.membership.dropped,
        sensitivity=signature.sensitivity,
        partitions=partitions,
        profiles=clustered,
        discovery=grouping.discovery,
        stability=grouping.stability,
        axes=axes,
        description=description,
        separation=separation,
        associations=clinical_associations(cohorts, groups, parameters.seed),
        agreement=agreement,
        survival=survival,
    )


def _vote_k(parameters: SubtypeParameters, known: "pd.Categorical[Any] | None", samples: int) -> int:
    if samples > MOST_VOTED:
        raise InputError(
            f"The published method takes at most {MOST_VOTED:,} samples, not {samples:,}: each of its trees compares "
            "every pair. Leave out --preset paper, as the default has no limit, or narrow the samples with --where."
        )
    if parameters.batch not in ("auto", "none"):
        raise InputError("The published method corrects no batches. Leave out --batch, or run pathstrata merge first.")
    if parameters.k:
        return parameters.k
    if known is None:
        raise InputError(
            "The method has no rule for the number of subtypes. Give --k N, or known classes with --labels COLUMN."
        )
    return len(known.categories)


def _assignments(grouping: Grouping, cohorts: Sequence[Cohort], known: "pd.Categorical[Any] | None") -> pd.DataFrame:
    flags = np.concatenate([flag_samples(cohort.expression) for cohort in cohorts])
    repeats = grouping.discovery.space.repeats if grouping.discovery else False
    return pd.DataFrame(
        {
            "sample": [sample for cohort in cohorts for sample in cohort.samples],
            "subtype": grouping.subtypes + 1,
            **({"cut": grouping.groups + 1} if grouping.is_cut else {}),
            "confidence" if grouping.stability else "vote_share": grouping.support,
            "cohort": [cohort.name for cohort in cohorts for _ in cohort.samples],
            **({} if known is None else {"label": known}),
            "flag": np.where(
                ~grouping.core & (flags == ""), np.where(repeats, "repeat of a patient", "outlier"), flags
            ),
        }
    )


def _describe(
    grouping: Grouping, profiles: Profiles, gene_sets: GeneSets
) -> tuple[Description | None, pd.DataFrame | None]:
    """The groups, and the main axes, by their pathways."""
    values, variance, membership = profiles.values, grouping.signature.variance, grouping.signature.membership
    description = axes = None
    if grouping.groups.any():
        groups = np.where(grouping.core, grouping.groups, -1)
        description = describe_groups(values, variance, groups, membership, gene_sets.descriptions)
    if grouping.discovery:
        correlation = correlate_genes(values, variance, grouping.core, grouping.discovery.components[:, :_AXES])
        axes = describe_contrasts(correlation, membership, gene_sets.descriptions).rename(columns={"contrast": "axis"})
    return description, axes


def _compare(
    grouping: Grouping,
    profiles: Profiles,
    partitions: pd.DataFrame,
    known: "pd.Categorical[Any] | None",
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> tuple[Separation | None, Agreement | None]:
    """Each pathway against the groups that k-means found, and both against the labels."""
    signature, targets = grouping.signature, {}
    if grouping.discovery and signature.members:
        targets["groups"] = np.where(grouping.core, grouping.groups, -1)
    if known is not None and (grouping.discovery or signature.members):
        targets["labels"] = known.codes.astype(np.intp)
    if not targets:
        return None, None
    pool = null_pool(profiles.values, signature.annotated, signature.genes_of(signature.members), parameters, rng)
    found = measure_separation(
        targets, partitions, signature.clustered, grouping.cluster, pool, signature.variance, parameters, rng
    )
    if known is None:
        return found["groups"], None
    agreement = compare_with_labels(known, grouping.groups, partitions, found["labels"], parameters.tree_depth, rng)
    return found.get("groups"), agreement


def _survival(
    dataset: Dataset,
    grouping: Grouping,
    profiles: Profiles,
    known: "pd.Categorical[Any] | None",
    covariates: pd.DataFrame,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> tuple[SubtypeSurvival, ...]:
    strata, noun = dataset.cohort_of, "part" if grouping.is_cut else "subtype"
    signature_genes = profiles.table(grouping.signature.genes_of(grouping.signature.members))
    return tuple(
        SubtypeSurvival(
            **vars(group_survival(endpoint, grouping.groups, strata, covariates, noun)),
            by_label=None if known is None else survival_by_group(endpoint.time, endpoint.event, known, strata),
            compact_model=fit_compact_model(signature_genes, endpoint, dataset, parameters, rng),
        )
        for endpoint in endpoints_of(dataset)
    )


def _freeze(
    grouping: Grouping,
    centred: pd.DataFrame,
    cohorts: Sequence[Cohort],
    cohort_of: Ints,
    description: Description | None,
) -> SubtypeModel:
    """New samples are expected at the level of the largest batch."""
    largest = grouping.batch_of == np.bincount(grouping.batch_of).argmax()
    number = cohort_of[largest][0]
    expression, inside, values = cohorts[number].expression, largest[cohort_of == number], centred.to_numpy()
    measured, rows = expression.to_numpy(), expression.index.get_indexer(centred.index)

    def offsets(genes: slice) -> Floats:
        differences = measured[rows[genes]][:, inside] - values[genes][:, largest]
        return np.asarray(pd.DataFrame(differences, copy=False).mean(axis=1).fillna(0))

    return freeze_subtypes(
        centred if grouping.core.all() else centred.loc[:, grouping.core],
        np.concatenate(map_blocks(offsets, *values.shape)),
        grouping.weights[grouping.genes],
        grouping.subtypes[grouping.core],
        subtype_names=description.names if description and not grouping.is_cut else (),
        pathways=tuple(grouping.signature.members),
        includes_normal=any(is_normal_tissue(cohort.clinical).any() for cohort in cohorts),
        **training_record(cohorts),
    )
