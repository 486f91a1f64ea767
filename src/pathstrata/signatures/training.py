"""Training data made ready for selection. Nothing here sees an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import GeneSets, Membership
from pathstrata.parameters.signatures import SignatureParameters
from pathstrata.preprocess.combat import combat
from pathstrata.preprocess.merge import shared_genes
from pathstrata.preprocess.study import Study
from pathstrata.scoring.pathways import COHORT_METHODS, score_and_match
from pathstrata.stats.moments import row_sd


@dataclass(frozen=True, eq=False)
class Block:
    """Samples whose values can be compared with each other: one cohort, or all after ComBat.

    Only the `used` columns are for training. Folds of one cohort share its matrices instead of copying them.
    """

    name: str
    rows: Ints  # each column's position in the study
    used: Bools
    genes: pd.DataFrame
    pathways: pd.DataFrame
    membership: Membership

    @cached_property
    def spread(self) -> Floats:
        """Each gene's SD over the median SD."""
        sd = row_sd(self.genes.to_numpy(), self.used)
        return sd / np.median(sd[sd > 0]) if (sd > 0).any() else sd


@dataclass(frozen=True, eq=False)
class Training:
    """Blocks, and where the rows of each stand among the genes and pathways of all."""

    blocks: tuple[Block, ...]
    membership: Membership
    gene_rows: tuple[Ints, ...]
    pathway_rows: tuple[Ints, ...]

    @cached_property
    def spread(self) -> Floats:
        """Each gene's spread, averaged over the samples of the blocks that measure it."""
        total, weight = np.zeros((2, len(self.membership.genes)))
        for block, rows in zip(self.blocks, self.gene_rows, strict=True):
            total[rows] += np.nan_to_num(block.spread) * block.used.sum()
            weight[rows] += ~np.isnan(block.spread) * block.used.sum()
        return total / np.maximum(weight, 1)


class Trainer:
    """Prepares any part of a study for training, and does once what all parts have in common."""

    def __init__(self, study: Study, gene_sets: GeneSets, parameters: SignatureParameters) -> None:
        self.study, self.gene_sets, self.parameters = study, gene_sets, parameters
        self.tables = [cohort.gene_values(parameters.collapse) for cohort in study.cohorts]
        self.merges = parameters.combine == "combat" and len(study.cohorts) > 1
        self._whole_cohorts: dict[int, Block] = {}

    def prepare(self, used: Bools) -> Training:
        """The training data of the used samples of the study. The others have no influence on it."""
        cohorts = np.unique(self.study.cohort_of[used]).tolist()
        if self.merges and len(cohorts) > 1:
            blocks = [self._merged(cohorts, used)]
        else:
            blocks = [self._cohort(cohort, used[self.study.rows_of(cohort)]) for cohort in cohorts]
        genes = _union([block.genes.index for block in blocks])
        pathways = _union([block.pathways.index for block in blocks])
        dropped = blocks[0].membership.dropped.drop(pathways, errors="ignore")
        everything = self.gene_sets.match(genes)
        membership = Membership(pathways, genes, everything.matrix[everything.sets.get_indexer(pathways)], dropped)
        return Training(
            tuple(blocks),
            membership,
            tuple(genes.get_indexer(block.genes.index) for block in blocks),
            tuple(pathways.get_indexer(block.pathways.index) for block in blocks),
        )

    def _cohort(self, cohort: int, used: Bools) -> Block:
        name, rows, table = self.study.cohorts[cohort].name, self.study.rows_of(cohort), self.tables[cohort]
        if self.parameters.method in COHORT_METHODS and not used.all():
            return self._block(name, rows[used], table.loc[:, used])
        if cohort not in self._whole_cohorts:
            self._whole_cohorts[cohort] = self._block(name, rows, table)
        whole = self._whole_cohorts[cohort]
        return whole if used.all() else Block(name, rows, used, whole.genes, whole.pathways, whole.membership)

    def _merged(self, cohorts: list[int], used: Bools) -> Block:
        rows = np.flatnonzero(np.isin(self.study.cohort_of, cohorts))
        members = [self.study.cohorts[cohort] for cohort in cohorts]
        values = shared_genes([self.tables[cohort] for cohort in cohorts], members).loc[:, used[rows]]
        adjusted = combat(values, [self.study.cohorts[cohort].name for cohort in self.study.cohort_of[used]])
        # A gene that ComBat could not correct would pass off differences between cohorts as signal.
        return self._block(
            "merged cohorts", np.flatnonzero(used), adjusted.drop(list(adjusted.attrs.pop("passed_through")))
        )

    def _block(self, name: str, rows: Ints, values: pd.DataFrame) -> Block:
        p = self.parameters
        scores, membership = score_and_match(values, self.gene_sets, p.method, p.alpha, p.min_size, p.max_size)
        return Block(name, rows, np.ones(len(rows), bool), _by_rows(values), _by_rows(scores), membership)


def _union(indexes: Sequence[pd.Index]) -> pd.Index:
    return reduce(pd.Index.union, indexes).sort_values()


def _by_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each row contiguous in memory, since rows are tested over and over."""
    return pd.DataFrame(np.ascontiguousarray(table.to_numpy()), table.index, table.columns, copy=False)
