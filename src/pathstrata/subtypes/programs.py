"""The programs of a subtype analysis: which are kept out of the subtypes, and what each goes with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.endpoints import Endpoint
from pathstrata.parallel import map_blocks
from pathstrata.parameters import SubtypeParameters
from pathstrata.programs.description import describe_programs
from pathstrata.programs.discovery import OWN_WEIGHT, Programs, find_programs
from pathstrata.programs.model import activity_table
from pathstrata.programs.naming import Terms
from pathstrata.programs.nuisance import common_level, nuisance_of
from pathstrata.stats.association import explained_by
from pathstrata.stats.estimate import adjust_p
from pathstrata.stats.geometry import product
from pathstrata.subtypes.batches import LEAST_SHARE, batch_codes, find_batch
from pathstrata.subtypes.clinical import activity_associations, pooled_clinical, pooled_column
from pathstrata.subtypes.profiles import Profiles, Samples
from pathstrata.subtypes.survival import cox_beside

_SEX_COLUMN = re.compile(r"(patient[ _]?)?(sex|gender)", re.IGNORECASE)
_BY_SEX, _SHOWN = 0.7, 0.25  # of an activity's variance


@dataclass(frozen=True, eq=False)
class MarkedPrograms:
    """`marks` has a row per program: its kind of `nuisance` or none, the `grounds`, and whether it is `kept_out`."""

    found: Programs
    marks: pd.DataFrame


def find_marked_programs(profiles: Profiles, samples: Samples, parameters: SubtypeParameters) -> MarkedPrograms:
    """In the profiles as they were measured, with the sex genes, so that batches and sex show as what they are."""
    values, genes = profiles.with_sex_genes, profiles.genes.append(pd.Index(list(profiles.sex_genes), dtype=object))
    cohorts = [np.flatnonzero(profiles.cohort_of == number) for number in range(len(samples.cohorts))]
    used = np.flatnonzero(~samples.repeats)
    found = find_programs(values, genes, cohorts, parameters.max_programs, parameters.seed, used)
    is_sex_gene = np.arange(len(genes)) >= len(profiles.genes)
    kinds = nuisance_of(found, values[:, found.fitted], is_sex_gene) if len(found) else []

    clinical, rng = pooled_clinical(samples.cohorts), np.random.default_rng([parameters.seed, 4])
    sexes = [name for name in clinical if _SEX_COLUMN.fullmatch(str(name))]
    named = pooled_column(samples.cohorts, parameters.batch) if parameters.names_a_batch else None

    def explains(column: "pd.Series[Any]", activity: Floats) -> float:
        return explained_by(batch_codes(column, profiles.cohort_of)[used], activity[used])

    def by_the_clinic(activity: Floats) -> tuple[str, str] | None:
        if by_sex := [str(name) for name in sexes if explains(clinical[name], activity) >= _BY_SEX]:
            return "sex", by_sex[0]
        if named is not None and explains(named, activity) >= LEAST_SHARE:
            return "batch", parameters.batch
        batch = find_batch(clinical, samples.label_columns, profiles.cohort_of, lambda: activity[:, None], used, rng)
        return ("batch", batch.column) if batch else None

    kinds = [by_the_clinic(activity) or kind for activity, kind in zip(found.activities.T, kinds, strict=True)]
    marks = pd.DataFrame(kinds, found.weights.columns, ["nuisance", "grounds"], object)
    is_wanted = marks.index.isin(parameters.on_programs) | (parameters.batch == "none")
    return MarkedPrograms(found, marks.assign(kept_out=(marks["nuisance"] != "") & ~is_wanted))


@dataclass(frozen=True, eq=False)
class Nuisance:
    """What the programs that are kept out add to centred profiles: genes x programs `slopes` on their `scores`.

    Another tissue's genes, at the rows `foreign`, do not rise in step on the log scale. All their `values` count.
    """

    slopes: Floats
    scores: Floats
    foreign: Ints
    values: Floats
    has_level: bool  # whether the last score is no program, but the level of all of a sample's genes

    def of_genes(self, rows: Ints) -> Floats:
        """The rows must be in order."""
        part = self.slopes[rows] @ self.scores.T
        part[np.isin(rows, self.foreign)] = self.values[np.isin(self.foreign, rows)]
        return np.asarray(part)


def take_out_nuisance(
    programs: MarkedPrograms, profiles: Profiles, batch_of: Ints, aligned: pd.Index
) -> Nuisance | None:
    """Subtract it in place, if there is any beyond the `aligned` batches and the sex genes, which are gone already.

    Slopes are taken beside all other programs, so biology that goes with a nuisance stays.
    """
    found, marks, values = programs.found, programs.marks, profiles.values
    is_gone = marks["grounds"].isin(aligned) | ((marks["nuisance"] == "sex") & bool(profiles.sex_genes))
    out, level = (marks["kept_out"] & ~is_gone).to_numpy(), common_level(values)
    if not out.any() and level is None:
        return None
    tissues = found.weights.loc[:, out & (marks["nuisance"] == "contamination")]
    foreign = np.flatnonzero(profiles.genes.isin(tissues.index[(tissues >= OWN_WEIGHT).any(axis=1)]))
    table = pd.DataFrame(found.activities)
    if level is not None:
        table["level"], out = level, np.append(out, True)
    scores = (table - table.groupby(batch_of).transform("mean")).to_numpy()
    slopes = product(values, np.linalg.pinv(scores)[out].T)
    nuisance = Nuisance(
        slopes.astype(values.dtype), scores[:, out].astype(values.dtype), foreign, values[foreign], level is not None
    )

    def subtract(rows: slice) -> None:
        values[rows] -= nuisance.of_genes(np.arange(len(values))[rows])

    map_blocks(subtract, *values.shape)
    return nuisance


def program_survival(
    activities: pd.DataFrame, endpoints: Sequence[Endpoint], strata: Ints, covariates: pd.DataFrame
) -> pd.DataFrame:
    """A row per endpoint and program: the hazard ratio per unit of activity, beside any covariates.

    `holm_p` is corrected over the programs.
    """
    rows = []
    for endpoint in endpoints:
        for number, (name, activity) in enumerate(activities.items(), 1):
            if fit := cox_beside(activity.to_frame(), endpoint, strata, covariates):
                ratio = fit.full.table.loc[[name], ["hazard_ratio", "lower", "upper"]].iloc[0]
                rows.append((endpoint.name, number, fit.full.events, *ratio, fit.p_value))
    table = pd.DataFrame(rows, columns=["endpoint", "program", "events", "hazard_ratio", "lower", "upper", "p_value"])
    return table.assign(holm_p=table.groupby("endpoint")["p_value"].transform(adjust_p).astype(float))


@dataclass(frozen=True, eq=False)
class ProgramReport:
    """`table` has a row per program, and the others a row per gene, sample, pathway, clinical column or endpoint.

    `between_groups` in the table is the share of the activity's variance that the subtypes account for.
    """

    table: pd.DataFrame
    genes: pd.DataFrame
    activities: pd.DataFrame
    pathways: pd.DataFrame
    associations: pd.DataFrame
    survival: pd.DataFrame
    between_cohorts: bool

    @property
    def shapes_the_groups(self) -> bool:
        """Whether some nuisance does, although it may have been taken out."""
        return bool(np.any(self.table.loc[self.table["nuisance"] != "", "between_groups"] >= 2 * _SHOWN))

    @property
    def missed(self) -> pd.DataFrame:
        """The programs of biology that the subtypes hardly show.

        Those linked to survival lead; then groups, those linked to the clinic, and those that a term names.
        """
        table = self.table[(self.table["nuisance"] == "") & (self.table["between_groups"] < _SHOWN)]
        linked = table.index.isin(self.survival.loc[self.survival["holm_p"] <= 0.05, "program"])
        lacks = [~table["name"].str.endswith(")"), table["link"] == "", table["shape"] == "gradient", ~linked]
        return table.iloc[np.lexsort(np.array([-table["own_genes"], *lacks]))]


def report_programs(
    programs: MarkedPrograms,
    samples: Samples,
    groups: Ints,
    batch_of: Ints,
    covariates: pd.DataFrame,
    terms: Terms,
    pathways: pd.DataFrame,
) -> ProgramReport:
    """Activities are centred within the batches that were aligned, but for those of the batches' own programs."""
    found, counted = programs.found, ~samples.repeats
    means = pd.DataFrame(found.activities).groupby(batch_of).transform("mean").to_numpy()
    is_centred = (programs.marks["nuisance"] != "batch").to_numpy() & (batch_of.max() >= len(samples.cohorts))
    found = replace(found, activities=found.activities - means * is_centred)
    activities = activity_table(found.activities)
    table = describe_programs(found.weights, found.activities[counted], terms).join(programs.marks)
    table = table.assign(share_of_variance=found.shares, recurrence=found.recurrence)
    if between_cohorts := bool(np.any(found.found_in > 1)):
        table["cohorts"] = found.found_in
    table["between_groups"] = [explained_by(groups[counted], own[counted]) for own in found.activities.T]
    associations = activity_associations(samples.cohorts, found.activities, counted)
    clear = associations[associations["adjusted_p"] <= 0.05].sort_values("explained", kind="stable")
    table["link"] = clear.groupby("program")["link"].last().reindex(table.index, fill_value="")
    survival = program_survival(activities, samples.endpoints, samples.strata, covariates)
    for endpoint, own in survival.set_index("program").groupby("endpoint", sort=False):
        table[[f"{endpoint}_hazard_ratio", f"{endpoint}_holm_p"]] = own[["hazard_ratio", "holm_p"]]
    genes = found.weights.set_axis(activities.columns, axis=1).rename_axis("gene")
    ids = [sample for cohort in samples.cohorts for sample in cohort.samples]
    activities.insert(0, "sample", ids)
    return ProgramReport(table, genes, activities, pathways, associations, survival, between_cohorts)
