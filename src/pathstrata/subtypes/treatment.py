"""A treatment set against finished subtypes."""

from collections.abc import Sequence

import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.data.cohort import Cohort
from pathstrata.dataset.dataset import Dataset
from pathstrata.treatment.interaction import Treatment, analyse_treatment

_MARKER = "the subtype"


def treatment_by_subtype(
    dataset: Dataset,
    cohorts: Sequence[Cohort],
    subtypes: Ints,
    labels: Sequence[object],
    column: str,
    adjust: Sequence[str],
) -> Treatment:
    """`subtypes` run over the samples of the `cohorts`, and count from 0, with -1 for none."""
    if len(labels) < 2:
        return Treatment(column, _MARKER, dataset.outcomes[0], {}, "there are no subtypes")
    samples = pd.MultiIndex.from_tuples([(cohort.name, sample) for cohort in cohorts for sample in cohort.samples])
    values = pd.Series(pd.Categorical.from_codes(subtypes, pd.Index(map(str, labels))), samples)
    return analyse_treatment(dataset, column, _MARKER, values, adjust, None)
