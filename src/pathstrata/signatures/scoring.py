"""A model's scores in the cohort that is to judge it, got as `predict` gets them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import FEWEST_TO_STANDARDISE
from pathstrata.signatures.model import Assessment, SignatureModel


def assess(model: SignatureModel, table: pd.DataFrame, reference: pd.DataFrame, horizon: float | None) -> Assessment:
    """The reference is used only if the model needs one: to standardise, or for data unlike its training data."""
    nothing = np.full(table.shape[1], np.nan)
    found = model.assess(table, None, horizon) if model.calibration else Assessment(nothing, nothing, nothing)
    if model.genes and np.isnan(found.high).any() and reference.shape[1] >= FEWEST_TO_STANDARDISE:
        relative = model.assess(table, reference, horizon)
        unlike = np.isnan(found.high)
        return Assessment(
            relative.score,
            np.where(unlike, relative.high, found.high),
            np.where(unlike, relative.risk, found.risk),
            found.platform,
        )
    return found


def comparator_scores(comparators: Sequence[SignatureModel], cohort: Cohort) -> Mapping[str, Floats]:
    """Each rival's scores, with none for the samples that it was trained on."""
    scores = {}
    for comparator in comparators:
        table = cohort.gene_values(comparator.collapse)
        scores[comparator.name] = np.where(
            comparator.was_trained_on(cohort), np.nan, assess(comparator, table, table, None).score
        )
    return scores


def completed(scores: Floats, groups: Ints) -> Floats:
    """Scores x samples with each gap at its group's mean. A group with no score is all ties, which counts as chance."""
    scores = np.array(scores, ndmin=2)
    for group in np.unique(groups[np.isnan(scores).any(axis=0)]):
        part = scores[:, groups == group]
        seen = ~np.isnan(part)
        scores[:, groups == group] = np.where(
            seen, part, np.nansum(part, axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
        )
    return scores
