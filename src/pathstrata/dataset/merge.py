"""Several cohorts as one, with their batch effects removed."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import empty_rows
from pathstrata.data.cells import Names, as_labels, as_names
from pathstrata.data.cohort import Cohort, Cohorts, as_cohorts
from pathstrata.dataset.combat import correct_into
from pathstrata.dataset.quality import check_cohorts
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parameters import Collapse, Scale

_KEPT = "combat_covariates"


def common_genes(genes: Sequence[pd.Index], cohorts: Sequence[Cohort]) -> pd.Index:
    """Those that every cohort has, sorted."""
    common: pd.Index = reduce(pd.Index.intersection, genes).sort_values()
    if len(common) < 2:
        examples = "; ".join(f"{c.name} has {listing(own, 3)}" for c, own in zip(cohorts, genes, strict=True))
        raise InputError(
            f"Fewer than two genes are measured in every cohort: {examples}. Give each cohort a "
            "features.tsv with symbols."
        )
    return common


def pooled_ids(cohorts: Sequence[Cohort]) -> pd.Index:
    """The sample ids of all cohorts. One that several cohorts use gets the cohort's name in front."""
    ids = pd.Index([sample for cohort in cohorts for sample in cohort.samples], dtype=object, name="sample")
    named = [f"{cohort.name}:{sample}" for cohort in cohorts for sample in cohort.samples]
    unique: list[str] = np.where(ids.duplicated(keep=False), named, ids).tolist()
    return pd.Index(unique, name="sample")


def merge_cohorts(
    cohorts: Cohorts,
    *,
    batch: str | None = None,
    covariates: Names = None,
    reference_batch: str | None = None,
    parametric: bool = True,
    mean_only: bool = False,
    collapse: Collapse = "mean",
) -> Cohort:
    """Join cohorts on the genes that they share, and correct them with ComBat.

    Parameters
    ----------
    cohorts : Cohort or list of Cohort
        Each is a batch.
    batch : str, optional
        A clinical column that splits them further.
    covariates : str or list of str, optional
        Clinical columns whose effects are to be kept. An outcome that will be analysed later must not be one.
    reference_batch, parametric, mean_only
        As for `combat`.
    collapse : {"mean", "geometric"}
        The mean over the probes of a gene.

    Returns
    -------
    Cohort
        Its clinical table gains a `cohort` column, `original_sample` if ids clashed, and `combat_covariates` if there
        are any.

    Examples
    --------
    >>> import pathstrata as ps
    >>> cohort = ps.demo_cohort()
    >>> merged = ps.merge_cohorts([cohort.where("sex", "F"), cohort.where("sex", "M")])
    >>> len(merged.samples), merged.clinical["cohort"].nunique()
    (125, 2)
    """
    given = as_cohorts(cohorts)
    if len(given) == 1 and batch is None:
        raise InputError(
            "There is nothing to merge. Give two or more cohorts, or name a column of batches with --batch."
        )
    # A cohort keeps its values by gene once they are made. Copies of the cohorts let go of them.
    genes, findings = _checked_genes([cohort.annotated() for cohort in given])
    samples = pooled_ids(given)
    values, edges = np.empty((len(genes), len(samples))), np.cumsum([0, *(len(cohort.samples) for cohort in given)])
    for cohort, (start, stop) in zip(given, pairwise(edges), strict=True):
        values[:, start:stop] = cohort.annotated().gene_values(collapse).reindex(genes)

    def pooled(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(parts, ignore_index=True).set_axis(samples)

    clinical = pooled(_clinical_part(cohort, given) for cohort in given)
    if covariates:
        clinical[_KEPT] = ",".join(as_names(covariates))
    batches = pd.Series([cohort.name for cohort in given for _ in cohort.samples], samples)
    if batch is not None:
        labels = pooled(as_labels(cohort.column(batch)).to_frame(batch) for cohort in given)[batch]
        batches = labels if len(given) == 1 else (batches + ":" + labels.astype(str)).where(labels.notna())
    kept = (
        pooled(pd.DataFrame({name: cohort.column(name) for name in as_names(covariates)}) for cohort in given)
        if covariates
        else None
    )
    with progress.step("Correcting batch effects"):
        adjusted = correct_into(
            values,
            pd.DataFrame(values, genes, samples, copy=False),
            batches,
            kept,
            reference_batch,
            parametric,
            mean_only,
        )

    notes = [
        Note(
            "combat",
            f"ComBat corrected {batches.nunique()} batches, on the {len(values):,} genes that all cohorts have.",
        )
    ]
    if passed := adjusted.attrs.pop("passed_through"):
        text = f"{len(passed):,} genes do not vary in some batch and are uncorrected: {listing(passed, len(passed))}."
        notes.append(Note("uncorrected_genes", text))
    notes += findings
    scale: Scale = "log-ratio" if all(cohort.holds_ratios for cohort in given) else "log"
    merged = Cohort(adjusted, clinical, name="merged", scale=scale, keep_symbols=True, copy=False)
    return merged.annotated(notes=notes)


def refuse_kept_outcome(cohort: Cohort, outcome_spec: OutcomeSpec) -> None:
    """ComBat writes a covariate into the corrected values, so that even noise then predicts it."""
    kept = as_names(",".join(as_labels(cohort.clinical[_KEPT]).dropna().unique())) if _KEPT in cohort.clinical else ()
    for name in kept:
        if outcome_spec.is_read_from(name):
            raise InputError(
                f"{cohort.name} was merged with {name!r} as a covariate, so its values carry that outcome even if no "
                "gene does. Give the cohorts themselves, or merge them without it."
            )


def _checked_genes(cohorts: Sequence[Cohort]) -> tuple[pd.Index, list[Note]]:
    measured = [cohort.expression.index[~empty_rows(cohort.expression.to_numpy())] for cohort in cohorts]
    return common_genes(measured, cohorts), [finding.note for finding in check_cohorts(cohorts)]


def _clinical_part(cohort: Cohort, cohorts: Sequence[Cohort]) -> pd.DataFrame:
    table = cohort.clinical
    if len(cohorts) > 1:
        table = table.rename(columns={"cohort": "original_cohort"}).assign(cohort=cohort.name)
    if not pooled_ids(cohorts).isin([sample for other in cohorts for sample in other.samples]).all():
        table = table.assign(original_sample=cohort.samples)
    return table
