"""Training data made ready for selection. Nothing here sees an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import InputError
from pathstrata.parameters.signatures import SignatureParameters
from pathstrata.preprocess.adjustment import absent_covariates, covariate_tables
from pathstrata.preprocess.combat import combat
from pathstrata.preprocess.merge import shared_genes
from pathstrata.preprocess.study import Study
from pathstrata.scoring.pathways import COHORT_METHODS, score_and_match
from pathstrata.signatures.blocks import Block, Measured


@dataclass(frozen=True, eq=False)
class Training:
    """Blocks of samples, with what is known of each of the study's genes from them alone."""

    blocks: tuple[Block, ...]
    gene_count: int
    pathway_count: int

    @cached_property
    def mean(self) -> Floats:
        return self._pooled([block.genes.mean for block in self.blocks])

    @cached_property
    def sd(self) -> Floats:
        """Within blocks, so that differences between platforms do not count."""
        return np.sqrt(self._pooled([block.genes.sd**2 for block in self.blocks]))

    @cached_property
    def shrinkage(self) -> Floats:
        """s / (s + 1) times the root of the share of samples that have the gene; s is its SD over the median SD."""
        spread = self._pooled([block.genes.sd / _median(block.genes.sd) for block in self.blocks])
        return np.nan_to_num(spread / (spread + 1) * np.sqrt(self._counts / max(self._counts.max(), 1)))

    def correlation(self, genes: Ints) -> Floats:
        """Between the given genes, within blocks. A missing value counts as the mean."""
        z = np.hstack([block.genes.z_scores(genes) for block in self.blocks])
        z /= np.linalg.norm(z, axis=1, keepdims=True)
        return np.asarray(z @ z.T)

    @cached_property
    def _counts(self) -> Floats:
        counts = np.zeros(self.gene_count)
        for block in self.blocks:
            counts[block.genes.positions] += block.genes.count * (block.genes.sd > 0)
        return counts

    def _pooled(self, values: Sequence[Floats]) -> Floats:
        total = np.zeros(self.gene_count)
        for block, value in zip(self.blocks, values, strict=True):
            total[block.genes.positions] += np.where(block.genes.sd > 0, value * block.genes.count, 0)
        return total / np.where(self._counts > 0, self._counts, np.nan)


class Trainer:
    """Prepares any part of a study for training, and does once what all parts have in common.

    `genes` and `membership` span all cohorts; every other array of genes or pathways follows their order.
    Without gene sets, only genes can be tested.
    """

    def __init__(
        self, study: Study, gene_sets: GeneSets | None, parameters: SignatureParameters, adjust: Sequence[str] = ()
    ) -> None:
        self.study, self.gene_sets, self.parameters = study, gene_sets, parameters
        self.tables = [cohort.gene_values(parameters.collapse) for cohort in study.cohorts]
        self.genes = reduce(pd.Index.union, (table.index for table in self.tables)).sort_values()
        self.merges = parameters.combine == "combat" and len(study.cohorts) > 1
        self.adjusts = bool(adjust) and parameters.test == "residual"
        # Only these can show that a score adds to the covariates.
        self.fully_adjusted = [
            n for n, c in enumerate(study.cohorts) if not absent_covariates(c, adjust if self.adjusts else ())
        ]
        self.covariates = covariate_tables(study.cohorts, adjust if self.adjusts else ())
        self.membership = gene_sets.match(self.genes) if gene_sets else None
        self.pathways = self.membership.sets if self.membership else pd.Index([])
        self.cohort_genes = [Measured.of(table, self.genes) for table in self.tables]
        self._whole_cohorts: dict[int, Block] = {}

    def prepare(self, used: Bools) -> Training:
        """The training data of the used samples of the study. The others have no influence on it."""
        cohorts = np.unique(self.study.cohort_of[used]).tolist()
        if self.merges and len(cohorts) > 1:
            blocks = [self._merged(cohorts, used)]
        else:
            blocks = [self.cohort_block(cohort, used[self.study.rows_of(cohort)]) for cohort in cohorts]
        return Training(tuple(blocks), len(self.genes), len(self.pathways))

    def cohort_block(self, cohort: int, used: Bools) -> Block:
        name, rows, table = self.study.cohorts[cohort].name, self.study.rows_of(cohort), self.tables[cohort]
        terms = self.covariates[cohort].to_numpy(float)
        if self.parameters.method in COHORT_METHODS and not used.all():
            part = table.loc[:, used]
            return Block(name, rows[used], terms[used], Measured.of(part, self.genes), self._scored(part))
        if cohort not in self._whole_cohorts:
            self._whole_cohorts[cohort] = Block(name, rows, terms, self.cohort_genes[cohort], self._scored(table))
        whole = self._whole_cohorts[cohort]
        return whole if used.all() else Block(name, rows, terms, whole.genes.using(used), whole.pathways.using(used))

    def _merged(self, cohorts: list[int], used: Bools) -> Block:
        inside = used[np.isin(self.study.cohort_of, cohorts)]
        if len(single := np.flatnonzero(np.bincount(self.study.cohort_of[used]) == 1)):
            name = self.study.cohorts[single[0]].name
            raise InputError(f"{name} has too few samples for ComBat. Leave it out, or add --combine stratify.")
        members = [self.study.cohorts[cohort] for cohort in cohorts]
        values = shared_genes([self.tables[cohort] for cohort in cohorts], members).loc[:, inside]
        adjusted = combat(values, [self.study.cohorts[cohort].name for cohort in self.study.cohort_of[used]])
        # A gene that ComBat could not correct would pass off differences between cohorts as signal.
        adjusted = adjusted.drop(list(adjusted.attrs.pop("passed_through")))
        terms = pd.concat([self.covariates[cohort] for cohort in cohorts]).to_numpy(float)[inside]
        genes = Measured.of(adjusted, self.genes)
        return Block("merged cohorts", np.flatnonzero(used), terms, genes, self._scored(adjusted))

    def _scored(self, values: pd.DataFrame) -> Measured:
        p, scores = self.parameters, values.iloc[:0]
        if self.gene_sets:
            scores, _ = score_and_match(values, self.gene_sets, p.method, p.alpha, p.min_size, p.max_size)
        return Measured.of(scores, self.pathways)


def _median(sd: Floats) -> float:
    return float(np.median(sd[sd > 0])) if (sd > 0).any() else 1.0
