"""The main axes of several cohorts or batches together, before and after their differences are taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.dataset.combat import ComBat
from pathstrata.dataset.merge import pooled_ids
from pathstrata.outcomes.exhibits import with_axes
from pathstrata.parameters import Collapse
from pathstrata.stats.geometry import principal_components
from pathstrata.stats.moments import group_moments, pooled_moments
from pathstrata.stats.sampling import evenly_by_group

_GENES = 500
_FEWEST_GENES = 3
_MOST_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class CohortAxes:
    """Each table has the `sample`, its batch as `group`, `pc1`, `pc2` and their shares.

    Both are of the same samples, and of the shared genes that vary most before correction, which show batches best.
    """

    before: pd.DataFrame
    after: pd.DataFrame
    genes: int


def cohort_names(cohorts: Sequence[Cohort]) -> "pd.Categorical[Any]":
    """Each sample's cohort."""
    numbers = np.repeat(np.arange(len(cohorts)), [len(cohort.samples) for cohort in cohorts])
    return pd.Categorical.from_codes(numbers, pd.Index([cohort.name for cohort in cohorts]))


def standardised_axes(cohorts: Sequence[Cohort], collapse: Collapse) -> CohortAxes | None:
    """With each gene standardised within its cohort. None if the cohorts share hardly a gene."""
    excerpt = _Excerpt(cohorts, [cohort.gene_values(collapse) for cohort in cohorts], cohort_names(cohorts))
    spreads = [part.std(axis=1).where(lambda sd: sd > 0, np.inf) for part in excerpt.parts]
    centred = [part.sub(part.mean(axis=1), axis=0) for part in excerpt.parts]
    return excerpt.against([part.div(sd, axis=0) for part, sd in zip(centred, spreads, strict=True)])


def combat_axes(cohorts: Sequence[Cohort], collapse: Collapse, fit: ComBat) -> CohortAxes | None:
    """With a correction in which each of these cohorts was a batch."""
    tables, genes = [cohort.gene_values(collapse) for cohort in cohorts], fit.mean.index
    excerpt = _Excerpt(cohorts, tables, cohort_names(cohorts), genes[~genes.isin(fit.passed_through)])
    gain, constant = (each[genes.get_indexer(excerpt.genes)] for each in fit.linear())
    return excerpt.against([part * gain[:, [n]] + constant[:, [n]] for n, part in enumerate(excerpt.parts)])


def corrected_axes(
    cohorts: Sequence[Cohort], batches: "pd.Categorical[Any]", corrected: pd.DataFrame
) -> CohortAxes | None:
    """`batches` and the columns of `corrected` run over the samples of one cohort after another."""
    tables = [cohort.expression for cohort in cohorts]
    excerpt = _Excerpt(cohorts, tables, batches, _shared([*tables, corrected]))
    return excerpt.against([_part(corrected, excerpt.genes, excerpt.shown)])


class _Excerpt:
    """The `genes` and the `shown` samples, with each cohort's uncorrected values of them in `parts`."""

    def __init__(
        self,
        cohorts: Sequence[Cohort],
        tables: Sequence[pd.DataFrame],
        batches: "pd.Categorical[Any]",
        candidates: pd.Index | None = None,
    ) -> None:
        cohort_of = np.asarray(cohort_names(cohorts).codes, np.intp)
        genes = _shared(tables) if candidates is None else candidates
        moments = _moments(tables, genes)
        count, _, squares = pooled_moments(*moments.transpose(1, 0, 2))
        variance = pd.Series(squares / np.maximum(count - 1, 1), genes)
        self.genes = variance[moments[:, 0].min(axis=1) > 0].nlargest(_GENES).index
        self.shown = evenly_by_group(cohort_of * (len(batches.categories) + 1) + batches.codes, _MOST_SAMPLES)
        self.parts = _parts(tables, self.genes, self.shown)
        self._samples = pd.DataFrame({"sample": pooled_ids(cohorts)[self.shown], "group": batches[self.shown]})

    def against(self, corrected: Sequence[pd.DataFrame]) -> CohortAxes | None:
        if len(self.genes) < _FEWEST_GENES:
            return None
        before, after = (with_axes(self._samples, *_axes(parts)) for parts in (self.parts, corrected))
        return CohortAxes(before, after, len(self.genes))


def _moments(tables: Sequence[pd.DataFrame], genes: pd.Index) -> Floats:
    """Genes x (count, mean, squares) x cohorts."""
    own = [np.hstack(group_moments(table.to_numpy(), np.zeros(table.shape[1], np.intp), 1)) for table in tables]
    return np.stack([each[table.index.get_indexer(genes)] for each, table in zip(own, tables, strict=True)], axis=2)


def _shared(tables: Sequence[pd.DataFrame]) -> pd.Index:
    genes: pd.Index = reduce(pd.Index.intersection, (table.index for table in tables))
    return genes.sort_values()


def _parts(tables: Sequence[pd.DataFrame], genes: pd.Index, samples: Ints) -> list[pd.DataFrame]:
    starts = np.cumsum([0, *(table.shape[1] for table in tables)])
    own = np.split(samples, np.searchsorted(samples, starts[1:-1]))
    return [_part(table, genes, each - start) for table, each, start in zip(tables, own, starts, strict=False)]


def _part(table: pd.DataFrame, genes: pd.Index, columns: Ints) -> pd.DataFrame:
    return pd.DataFrame(table.to_numpy()[np.ix_(table.index.get_indexer(genes), columns)], genes, dtype=float)


def _axes(parts: Sequence[pd.DataFrame]) -> tuple[Floats, Floats]:
    """A missing value counts as its gene's mean in that part, or else in all."""
    values = pd.DataFrame(np.hstack([_filled(part) for part in parts]))
    return principal_components(np.nan_to_num(_filled(values)))


def _filled(part: pd.DataFrame) -> Floats:
    return np.where(part.isna(), part.mean(axis=1).to_numpy()[:, None], part)
