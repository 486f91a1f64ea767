"""Complete, centred gene profiles to cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.features import collapse_features
from pathstrata.data.samples import is_normal_tissue, patient_ids
from pathstrata.errors import InputError
from pathstrata.preprocess.merge import shared_genes
from pathstrata.preprocess.quality import twin_groups
from pathstrata.stats.geometry import mean_centred, median_centred


@dataclass(frozen=True, eq=False)
class Profiles:
    """`values` is genes x samples. `features` counts, per cohort, the features `read` and `kept`."""

    values: pd.DataFrame
    features: pd.DataFrame


def prepare_profiles(cohorts: Sequence[Cohort], max_missing: float, *, ratios_get_zero: bool = False) -> Profiles:
    """Drop features with many gaps, fill the rest, average each gene's features, and subtract its median.

    Each cohort is centred by itself, which takes out shifts between cohorts.
    """
    tables, counts = [], []
    for cohort in cohorts:
        missing = cohort.measurements.isna().mean(axis=1).to_numpy()
        kept = (missing <= max_missing) & (missing < 1)
        values = cohort.measurements[kept]
        if cohort.symbols[kept].isna().all():
            raise InputError(
                f"No gene of {cohort.name} is missing in {max_missing:.0%} of samples or fewer. Raise --max-missing."
            )
        # The paper's 0 means "as in the reference", so it suits only ratios, and even there makes groups of the gaps.
        filled = (values if ratios_get_zero and cohort.holds_ratios else _centred(values)).fillna(0)
        tables.append(_centred(collapse_features(filled, cohort.symbols[kept], "mean")))
        counts.append({"cohort": cohort.name, "read": len(kept), "kept": int(kept.sum())})
    return Profiles(shared_genes(tables, cohorts), pd.DataFrame(counts))


def repeat_samples(cohorts: Sequence[Cohort]) -> Bools:
    """The samples after a patient's first, tumour and normal apart, and after the first of three or more duplicates.

    Left in, each patient would be a tight little group.
    """
    repeats = []
    for cohort in cohorts:
        kinds = pd.DataFrame({"patient": patient_ids(cohort.clinical), "normal": is_normal_tissue(cohort.clinical)})
        twins = pd.Series(twin_groups(cohort.expression), kinds.index)
        repeats.append(kinds.duplicated() | (twins.duplicated() & (twins.map(twins.value_counts()) > 2)))
    return np.concatenate(repeats)


def on_common_scale(values: Floats, cohort_of: Ints) -> Floats:
    """Each cohort's genes centred on their means, and its overall spread made that of the largest cohort.

    The median of a gene with two modes jumps between them with the mix of subtypes, which would split cohorts.
    """
    parts = [mean_centred(values[:, cohort_of == cohort]) for cohort in range(cohort_of.max() + 1)]
    spreads = [float(np.median(part.std(axis=1))) for part in parts]
    target = spreads[int(np.bincount(cohort_of).argmax())]
    return np.hstack([part * (target / spread if spread else 1) for part, spread in zip(parts, spreads, strict=True)])


def _centred(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(median_centred(table.to_numpy()), table.index, table.columns, copy=False)
