"""Complete, centred gene profiles to cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pathstrata.data.cohort import Cohort
from pathstrata.data.features import collapse_features
from pathstrata.errors import InputError
from pathstrata.preprocess.merge import shared_genes
from pathstrata.stats.geometry import median_centred


@dataclass(frozen=True, eq=False)
class Profiles:
    """`values` is genes x samples. `features` counts, per cohort, the features `read` and `kept`."""

    values: pd.DataFrame
    features: pd.DataFrame


def prepare_profiles(cohorts: Sequence[Cohort], max_missing: float) -> Profiles:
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
        # 0 means "as in the reference" only for ratios; other values are centred before their gaps get it.
        filled = (values if cohort.holds_ratios else _centred(values)).fillna(0)
        tables.append(_centred(collapse_features(filled, cohort.symbols[kept], "mean")))
        counts.append({"cohort": cohort.name, "read": len(kept), "kept": int(kept.sum())})
    return Profiles(shared_genes(tables, cohorts), pd.DataFrame(counts))


def _centred(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(median_centred(table.to_numpy()), table.index, table.columns, copy=False)
