"""Training data made ready for a learner. The outcomes are carried along, and have no say in how."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pathstrata.arrays import Bools, Floats, Ints, Values, empty_rows
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets, Membership, locate_genes
from pathstrata.dataset.clinic import NO_CLINIC, Clinic
from pathstrata.dataset.combat import ComBat, fit_moments
from pathstrata.dataset.covariates import NO_COVARIATES, Covariates
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.merge import common_genes
from pathstrata.errors import InputError
from pathstrata.outcomes.base import Outcome
from pathstrata.parameters import SignatureParameters
from pathstrata.scoring.pathways import COHORT_METHODS, score_values
from pathstrata.signatures.gene_choice import GeneChoice
from pathstrata.signatures.views import FeatureView, Joined, moments_by_part
from pathstrata.stats.splines import with_curves

Level = Literal["pathways", "genes"]


@dataclass(frozen=True, eq=False)
class Block:
    """Samples whose values can be compared with each other: one cohort, or all after ComBat."""

    name: str
    rows: Ints  # each column's position in the dataset
    covariates: Floats  # columns x terms
    genes: FeatureView
    pathways: FeatureView
    correction: ComBat | None = None  # that merged its cohorts
    # By test, level, outcome and output. A whole cohort is in many training sets, and is tested once for all of them.
    tests: dict[tuple[str, Level, int, int], Floats] = field(default_factory=dict)

    @property
    def used(self) -> Bools:
        return self.genes.used


@dataclass(frozen=True, eq=False)
class Training:
    """Blocks of samples, with what is known of each of the dataset's genes from them alone.

    `outcomes` run over the whole dataset, and are unknown outside the training samples. A block's own are at its
    `rows`, of which only the `used` ones are for training. `membership` has the genes of each pathway, and
    `choice` says which genes a learner may take.
    """

    blocks: tuple[Block, ...]
    outcomes: tuple[Outcome, ...]
    membership: Membership
    choice: GeneChoice

    def shuffled(self, order: Ints) -> Training:
        """With each sample given another's outcomes and covariates, by a permutation within the blocks."""
        blocks = (
            replace(block, covariates=block.covariates[np.searchsorted(block.rows, order[block.rows])], tests={})
            for block in self.blocks
        )
        return replace(self, blocks=tuple(blocks), outcomes=tuple(outcome.take(order) for outcome in self.outcomes))

    @cached_property
    def samples(self) -> int:
        return sum(int(block.used.sum()) for block in self.blocks)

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
        return np.nan_to_num(spread / (spread + 1) * np.sqrt(self._counts / self._counts.max(initial=1)))

    def z_scores(self, genes: Ints) -> Floats:
        """Those genes x the training samples, standardised within blocks. A missing value counts as the mean."""
        # Single precision halves the cost of the slowest step of a shuffle, and the ridge dwarfs its error.
        parts = [block.genes.z_scores(genes, dtype=np.float32) for block in self.blocks]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def correlation(self, genes: Ints) -> Floats:
        z = self.z_scores(genes)
        products = z @ z.T
        scale = products.diagonal().astype(np.float64) ** -0.5
        return np.asarray(products * scale * scale[:, None])

    @cached_property
    def _counts(self) -> Floats:
        return np.asarray(sum(block.genes.count * (block.genes.sd > 0) for block in self.blocks))

    def _pooled(self, values: Sequence[Floats]) -> Floats:
        genes = [block.genes for block in self.blocks]
        total = sum(np.where(own.sd > 0, value * own.count, 0) for own, value in zip(genes, values, strict=True))
        return np.asarray(total / np.where(self._counts > 0, self._counts, np.nan))


class Trainer:
    """Prepares any part of a dataset for training, and does once what all parts have in common.

    `genes` and `membership` span all cohorts; every other array of genes or pathways follows their order.
    Without gene sets, only genes can be tested. Of the `validation` cohorts, it knows only which genes they measure.
    """

    def __init__(
        self,
        dataset: Dataset,
        gene_sets: GeneSets | None,
        parameters: SignatureParameters,
        covariates: Covariates = NO_COVARIATES,
        validation: Sequence[Cohort] = (),
        listed: Sequence[str] | None = None,
        clinic: Clinic = NO_CLINIC,
    ) -> None:
        self.dataset, self.gene_sets, self.parameters, self.clinic = dataset, gene_sets, parameters, clinic
        self.tables = [cohort.gene_values(parameters.collapse) for cohort in dataset.cohorts]
        self.genes = reduce(pd.Index.union, (table.index for table in self.tables)).sort_values()
        self.merges = parameters.combine == "combat" and len(dataset.cohorts) > 1
        self.adjusts = bool(covariates.names) and parameters.test == "residual"
        self._covariates = [(covariates if self.adjusts else NO_COVARIATES).table(c) for c in dataset.cohorts]
        self._listed = None if listed is None else np.isin(np.arange(len(self.genes)), locate_genes(listed, self.genes))
        self._validation_lacks = [self._lacked_by(cohort.gene_values(parameters.collapse)) for cohort in validation]
        no_sets = Membership(pd.Index([]), self.genes, csr_array((0, len(self.genes))), pd.Series(list[int]()))
        self.membership = gene_sets.match(self.genes) if gene_sets else no_sets
        self.pathways = self.membership.sets
        self._in_pathways = np.bincount(self.membership.matrix.indices, minlength=len(self.genes)) > 0
        self.cohort_genes = [
            FeatureView.of(np.ascontiguousarray(t.to_numpy()), t.index, self.genes) for t in self.tables
        ]
        self._whole_cohorts: dict[int, Block] = {}

    def prepare(self, used: Bools) -> Training:
        """The training data of the used samples of the dataset. The others have no influence on it."""
        cohorts = np.unique(self.dataset.cohort_of[used]).tolist()
        if self.merges and len(cohorts) > 1:
            blocks = [self._merged(used)]
        else:
            blocks = [self.cohort_block(cohort, used[self.dataset.rows_of(cohort)]) for cohort in cohorts]
        outcomes = tuple(outcome.only(used) for outcome in self.dataset.outcomes)
        return Training(tuple(blocks), outcomes, self.membership, self._choice(cohorts))

    def _choice(self, training: Sequence[int]) -> GeneChoice:
        """Held-out cohorts go first, then those for validation, then the others; among equals, the fuller platform."""
        own = [genes.count == 0 for genes in self.cohort_genes]
        held = [lacks for number, lacks in enumerate(own) if number not in training]
        ranked = (each for role in (held, self._validation_lacks, own) for each in sorted(role, key=np.count_nonzero))
        distinct = {lacks.tobytes(): lacks for lacks in ranked if lacks.any()}
        lacks = np.array(list(distinct.values()), bool).reshape(-1, len(self.genes))
        return GeneChoice(self._listed, self._in_pathways if self._listed is None else self._listed, lacks)

    def _lacked_by(self, table: pd.DataFrame) -> Bools:
        rows = locate_genes(self.genes, table.index)
        return np.asarray((rows < 0) | empty_rows(table.to_numpy())[rows])

    def _terms(self, table: pd.DataFrame, rows: Ints) -> Floats:
        """With curves, for the covariates of these rows of the dataset."""
        return with_curves(table, self.dataset.outcomes[0].take(rows).events).to_numpy(float)

    def cohort_block(self, cohort: int, used: Bools) -> Block:
        name, rows, genes = self.dataset.cohorts[cohort].name, self.dataset.rows_of(cohort), self.cohort_genes[cohort]
        own = self._terms(self._covariates[cohort][used], rows[used])
        terms = np.zeros((len(rows), own.shape[1]))
        terms[used] = own
        if self.parameters.method in COHORT_METHODS and not used.all():
            part = self._measured(genes.values[:, :].compress(used, axis=1), genes.positions)
            return Block(name, rows[used], own, part, self._scored(part))
        if cohort not in self._whole_cohorts:
            everyone = self._terms(self._covariates[cohort], rows)
            self._whole_cohorts[cohort] = Block(name, rows, everyone, genes, self._scored(genes))
        whole = self._whole_cohorts[cohort]
        return whole if used.all() else Block(name, rows, terms, genes.using(used), whole.pathways.using(used))

    def cohort_parts(self, used: Bools) -> dict[int, FeatureView]:
        """The genes of each cohort that has used samples, as they were measured."""
        numbers = np.unique(self.dataset.cohort_of[used]).tolist()
        return {number: self.cohort_genes[number].using(used[self.dataset.rows_of(number)]) for number in numbers}

    def _merged(self, used: Bools) -> Block:
        parts = self.cohort_parts(used)
        cohorts, sizes = (
            [self.dataset.cohorts[n] for n in parts],
            np.array([part.used.sum() for part in parts.values()]),
        )
        if sizes.min() == 1:
            name = cohorts[sizes.argmin()].name
            raise InputError(f"{name} has too few samples for ComBat. Leave it out, or add --combine stratify.")
        genes = common_genes([self.genes[part.count > 0] for part in parts.values()], cohorts)
        positions = self.genes.get_indexer(genes)
        moments = moments_by_part(list(parts.values()), positions)
        fit = fit_moments(moments, sizes, moments[2].min(axis=1) > 0, genes, pd.Index(list(parts)))
        # A gene that ComBat could not correct would pass off differences between cohorts as signal.
        kept = ~genes.isin(fit.passed_through)
        gain, constant = fit.linear()
        merged = self._measured(
            Joined(list(parts.values()), positions[kept], gain[kept], constant[kept]), positions[kept]
        )
        rows = np.flatnonzero(used)
        terms = self._terms(
            pd.concat([self._covariates[n][part.used] for n, part in parts.items()], ignore_index=True), rows
        )
        return Block("merged cohorts", rows, terms, merged, self._scored(merged), fit)

    def _measured(self, values: Values, positions: Ints) -> FeatureView:
        return FeatureView.of(values, self.genes[positions], self.genes)

    def _scored(self, genes: FeatureView) -> FeatureView:
        p, names = self.parameters, self.genes[genes.positions]
        nothing = FeatureView.of(np.empty((0, genes.values.shape[1])), self.pathways[:0], self.pathways)
        if not self.gene_sets:
            return nothing
        try:
            scores, membership = score_values(
                genes.values, names, self.gene_sets, p.method, p.alpha, p.min_size, p.max_size
            )
        except InputError:
            # A small panel beside a fuller platform may hold no set, and can still test the genes that it has.
            if self.merges or len(names) == max(map(len, self.tables)):
                raise
            return nothing
        return FeatureView.of(np.ascontiguousarray(scores), membership.sets, self.pathways)


def _median(sd: Floats) -> float:
    return float(np.median(sd[sd > 0])) if (sd > 0).any() else 1.0
