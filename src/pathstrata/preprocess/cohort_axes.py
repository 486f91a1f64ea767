"""The main axes of several cohorts together, before and after their differences are taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.parameters import Collapse
from pathstrata.preprocess.combat import combat
from pathstrata.preprocess.merge import pooled_ids, shared_genes
from pathstrata.stats.geometry import principal_components
from pathstrata.stats.thinning import evenly_by_group

_GENES = 500
_MOST_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class CohortAxes:
    """Each table has the `sample`, its cohort as `group`, `pc1`, `pc2` and their shares. Both are of the same genes."""

    before: pd.DataFrame
    after: pd.DataFrame
    genes: int


def cohort_axes(
    cohorts: Sequence[Cohort], corrected: pd.DataFrame | None = None, collapse: Collapse = "mean"
) -> CohortAxes | None:
    """On the shared genes that vary most within cohorts. None for one cohort, or without three shared genes.

    `corrected` has genes in rows, and the cohorts' samples in columns, one cohort after another. Without it, each gene
    is standardised within its cohort.
    """
    if len(cohorts) < 2:
        return None
    cohort_of = np.repeat(np.arange(len(cohorts)), [len(cohort.samples) for cohort in cohorts])
    shown = evenly_by_group(cohort_of, _MOST_SAMPLES)
    starts = np.searchsorted(cohort_of, np.arange(len(cohorts)))
    tables = [cohort.gene_values(collapse) for cohort in cohorts]
    indexes = [table.index for table in [*tables, *([] if corrected is None else [corrected])]]
    genes = reduce(pd.Index.intersection, indexes).sort_values()
    columns = [shown[cohort_of[shown] == number] - start for number, start in enumerate(starts)]
    variances = [_part(table, genes, own).var(axis=1) for table, own in zip(tables, columns, strict=True)]
    genes = sum(variances[1:], variances[0]).dropna().nlargest(_GENES).index
    if len(genes) < 3:
        return None
    parts = [_part(table, genes, own) for table, own in zip(tables, columns, strict=True)]
    after = list(map(_standardised, parts)) if corrected is None else [_part(corrected, genes, shown)]
    names = pd.Categorical.from_codes(cohort_of[shown], pd.Index([cohort.name for cohort in cohorts]))
    samples = pd.DataFrame({"sample": pooled_ids(cohorts)[shown], "group": names})
    return CohortAxes(with_axes(samples, *_axes(parts)), with_axes(samples, *_axes(after)), len(genes))


def combat_axes(cohorts: Sequence[Cohort], collapse: Collapse) -> CohortAxes | None:
    """ComBat's estimates borrow from all genes, so it runs on all of them, as it does in training."""
    values = shared_genes([cohort.gene_values(collapse) for cohort in cohorts], cohorts)
    corrected = combat(values, [cohort.name for cohort in cohorts for _ in cohort.samples])
    return cohort_axes(cohorts, corrected.drop(list(corrected.attrs.pop("passed_through"))), collapse)


def with_axes(samples: pd.DataFrame, coordinates: Floats, shares: Floats) -> pd.DataFrame:
    return samples.assign(pc1=coordinates[:, 0], pc2=coordinates[:, 1], pc1_share=shares[0], pc2_share=shares[1])


def _part(table: pd.DataFrame, genes: pd.Index, columns: Ints) -> pd.DataFrame:
    return pd.DataFrame(table.to_numpy()[np.ix_(table.index.get_indexer(genes), columns)], genes)


def _standardised(part: pd.DataFrame) -> pd.DataFrame:
    spread = part.std(axis=1)
    return part.sub(part.mean(axis=1), axis=0).div(spread.where(spread > 0, np.inf), axis=0)


def _axes(parts: Sequence[pd.DataFrame]) -> tuple[Floats, Floats]:
    """A missing value counts as its gene's mean in that part."""
    filled = [np.where(part.isna(), part.mean(axis=1).to_numpy()[:, None], part) for part in parts]
    return principal_components(np.nan_to_num(np.hstack(filled)))
