"""The samples that are subtyped, in a fixed order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.data.cohort import Cohort
from pathstrata.data.samples import is_normal_tissue
from pathstrata.dataset.dataset import Dataset
from pathstrata.errors import InputError
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.subtypes.clinical import known_labels

FEWEST_SAMPLES = 6


@dataclass(frozen=True, eq=False)
class Samples:
    """`cohorts` are sorted by sample id. There is a `dataset` of them if survival is asked about."""

    cohorts: tuple[Cohort, ...]
    exclusions: pd.DataFrame  # cohort, sample, reason
    dataset: Dataset | None = None


def check_size(samples: int, k: int | None) -> None:
    if samples < FEWEST_SAMPLES:
        raise InputError(f"Subtyping takes {FEWEST_SAMPLES} or more samples, not {samples}. Add samples.")
    if k and k >= samples:
        raise InputError(f"{samples} samples are too few for {k} subtypes. Give a smaller --k.")


def choose_samples(
    cohorts: Sequence[Cohort],
    labels: str | None,
    outcome_spec: OutcomeSpec | None,
    adjust: Sequence[str],
    keep_normal: bool,
) -> Samples:
    """Normal tissue would be a subtype of its own. It stays only if asked for, or if there is little else."""
    if outcome_spec:
        dataset = _survival_dataset(cohorts, outcome_spec)
        return Samples(dataset.cohorts, dataset.exclusions, dataset)
    if adjust:
        raise InputError("--adjust names covariates of a survival model. Give --survival too, such as os.")
    normal = [is_normal_tissue(cohort.clinical) for cohort in cohorts]
    pooled = pd.Series(np.concatenate(normal))
    is_a_label = labels is not None and pooled.groupby(np.asarray(known_labels(cohorts, labels))).mean().max() > 0.5
    if keep_normal or is_a_label or np.sum(~pooled) < FEWEST_SAMPLES:
        normal = [np.zeros_like(own) for own in normal]
    pairs = list(zip(cohorts, normal, strict=True))
    gone = [(cohort.name, sample, "normal tissue") for cohort, own in pairs for sample in sorted(cohort.samples[own])]
    kept = (cohort.view(cohort.samples[~own].sort_values()) for cohort, own in pairs if not own.all())
    return Samples(tuple(kept), pd.DataFrame(gone, columns=["cohort", "sample", "reason"]))


def _survival_dataset(cohorts: Sequence[Cohort], outcome_spec: OutcomeSpec) -> Dataset:
    dataset = Dataset.of(cohorts, outcome_spec, for_signature=False)
    dataset.require_one_time_unit()
    for outcome in dataset.outcomes:
        if not outcome.events:
            raise InputError(
                f"No sample has an event of {outcome.name}. Leave out that --survival. {cohorts[0].column_hint()}"
            )
    return dataset
