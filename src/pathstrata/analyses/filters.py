"""Keeping the samples that have certain clinical values, or certain ids."""

from collections.abc import Sequence

from pathstrata.data.cohort import Cohort, require_values, value_occurs
from pathstrata.errors import InputError, listing


def filtered(cohorts: Sequence[Cohort], column: str, wanted: str | list[str], whole: Sequence[Cohort]) -> list[Cohort]:
    """Each value must occur in the `whole` cohorts, as they were before any filter. Commas may part the values."""
    if isinstance(wanted, str):
        wanted = [wanted] if value_occurs(whole, column, wanted) else [value.strip() for value in wanted.split(",")]
    require_values(whole, column, wanted)
    return [cohort.where(column, wanted) for cohort in cohorts]


def listed_samples(cohort: Cohort, samples: list[str]) -> Cohort:
    if absent := [sample for sample in samples if sample not in cohort.samples]:
        raise InputError(
            f"{cohort.name}, as filtered, has no sample {listing(absent)}. Choose from: {listing(cohort.samples)}."
        )
    kept = cohort.subset(list(dict.fromkeys(samples)))
    if len(kept.samples) == len(cohort.samples):
        return kept
    return kept.annotated(
        notes=[f"Kept the {len(kept.samples):,} listed of {len(cohort.samples):,} samples."],
        left_out=[("not among the listed samples", len(cohort.samples) - len(kept.samples))],
    )
