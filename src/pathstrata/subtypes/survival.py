"""Survival between subtypes, alone and beside covariates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint
from pathstrata.dataset.covariates import design_matrix
from pathstrata.dataset.dataset import Dataset
from pathstrata.errors import InputError
from pathstrata.stats.cox import CoxFit, fit_cox
from pathstrata.stats.kaplan_meier import SurvivalByGroup, survival_by_group
from pathstrata.stats.p_values import chi_square_p
from pathstrata.subtypes.clinical import pooled_column


@dataclass(frozen=True, eq=False)
class GroupSurvival:
    """`cox` has the groups against the first, and any covariates. `cox_p` is the groups' likelihood-ratio test."""

    endpoint: Endpoint
    by_subtype: SurvivalByGroup
    cox: CoxFit | None
    cox_p: float

    @property
    def events(self) -> int:
        """Among the samples that are in a group."""
        return int(self.by_subtype.curves["events"].sum())


def endpoints_of(dataset: Dataset | None) -> list[Endpoint]:
    return [outcome for outcome in dataset.outcomes if isinstance(outcome, Endpoint)] if dataset else []


def pooled_covariates(cohorts: Sequence[Cohort], adjust: Sequence[str]) -> pd.DataFrame:
    """Samples x terms, by position. Every cohort must have every column."""
    samples = pd.Index([sample for cohort in cohorts for sample in cohort.samples])
    columns = pd.DataFrame({name: pooled_column(cohorts, name).to_numpy() for name in adjust}, samples)
    if len(empty := columns.columns[columns.isna().all()]):
        raise InputError(f"Column {empty[0]!r} has no value for these samples. Leave it out of --adjust.")
    return design_matrix(columns, ", ".join(cohort.name for cohort in cohorts)).reset_index(drop=True)


def group_survival(
    endpoint: Endpoint, groups: Ints, strata: Ints, covariates: pd.DataFrame, noun: str = "subtype"
) -> GroupSurvival:
    """`groups` counts from 0, with -1 for a sample in none."""
    numbers = pd.Index(np.arange(max(groups.max(), 0) + 1) + 1)
    curves = survival_by_group(endpoint.time, endpoint.event, pd.Categorical.from_codes(groups, numbers), strata)
    used = (groups >= 0) & ~np.isnan(endpoint.time) & covariates.notna().all(axis=1).to_numpy()
    present, known = np.unique(groups[used]), endpoint.take(used)
    if len(present) < 2 or not known.events:
        return GroupSurvival(endpoint, curves, None, np.nan)
    terms = pd.DataFrame({f"{noun} {g + 1} vs {present[0] + 1}": (groups == g).astype(float) for g in present[1:]})
    full, reduced = (
        fit_cox(design[used], known.time, known.event, strata=strata[used])
        for design in (pd.concat([terms, covariates], axis=1), covariates)
    )
    degrees = int(np.sum(full.table["note"] != "redundant") - np.sum(reduced.table["note"] != "redundant"))
    return GroupSurvival(
        endpoint, curves, full, chi_square_p(2 * (full.log_likelihood - reduced.log_likelihood), degrees)
    )
