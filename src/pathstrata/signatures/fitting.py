"""A complete model from any part of a dataset: selected, frozen, and calibrated on samples held out within that part."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.endpoints import Endpoint
from pathstrata.data.stored import FEWEST_TO_STANDARDISE
from pathstrata.parallel import computed_once
from pathstrata.signatures.calibrating import baseline_survival, calibrate, centre_and_spread
from pathstrata.signatures.calibration import Calibration
from pathstrata.signatures.describing import Description
from pathstrata.signatures.evidence import Evidence, Shuffled
from pathstrata.signatures.folds import make_folds
from pathstrata.signatures.measured import Measured
from pathstrata.signatures.model import SignatureGene, SignatureModel
from pathstrata.signatures.platforms import Platform
from pathstrata.signatures.score import cohort_score, frozen_score
from pathstrata.signatures.selection import Stage, select, select_genes
from pathstrata.signatures.training import Trainer

_ORDERS_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class Fit:
    """Selection on the `used` samples of a dataset."""

    trainer: Trainer
    used: Bools

    @computed_once
    def evidence(self) -> Evidence:
        return Evidence(self.trainer.prepare(self.used), self.trainer.dataset.outcomes, self.trainer.parameters.test)

    @computed_once
    def stages(self) -> tuple[Stage, Stage]:
        assert self.trainer.membership is not None
        return select(self.evidence.z, self.evidence.training, self.trainer.membership, self.trainer.parameters)

    def shuffled_genes(self, orders: Ints) -> Iterator[Stage]:
        """The genes that are selected with the outcomes in each of these orders."""
        membership, training = self.trainer.membership, self.evidence.training
        assert membership is not None
        in_a_set = np.flatnonzero(np.bincount(membership.matrix.indices))
        for start in range(0, len(orders), _ORDERS_AT_ONCE):
            shuffled = Shuffled(self.evidence, orders[start : start + _ORDERS_AT_ONCE], in_a_set)
            for order in range(len(shuffled.orders)):
                yield select(partial(shuffled.z, order), training, membership, self.trainer.parameters)[1]

    def without_pathways(self) -> Stage:
        """The same selection from all genes."""
        z = self.evidence.z("genes")
        return select_genes(z, ~np.isnan(z[0]), self.evidence.training, self.trainer.parameters)

    def signs(self) -> Floats:
        """The direction of every gene; 0 for one that could not be tested."""
        return np.asarray(np.sign(np.nan_to_num(self.evidence.z("genes")[0])))

    def scores(self, genes: Stage, wanted: Bools) -> Floats:
        """For the wanted samples of the dataset, the score that `predict` would give with these genes; NaN elsewhere."""
        rows, weights = genes.chosen
        training, scores = self.evidence.training, np.full(len(wanted), np.nan)
        if not len(rows):
            return scores
        levels = np.array([cohort.mean[rows] for cohort in self._cohorts.values()])
        for number in np.flatnonzero(np.bincount(self.trainer.dataset.cohort_of[wanted])).tolist():
            samples, cohort = self.trainer.dataset.rows_of(number), self.trainer.cohort_genes[number]
            values, inside = cohort.rows(rows), wanted[samples]
            if self.trainer.parameters.standardise == "frozen":
                present = cohort.row_of[rows] >= 0
                found = frozen_score(
                    values[:, inside], present, weights, training.mean[rows], training.sd[rows], levels
                )
                scores[samples[inside]] = found
            elif (reference := self.reference(number)).sum() >= FEWEST_TO_STANDARDISE:
                scores[samples[inside]] = cohort_score(values[:, inside], values[:, reference], weights)
        return scores

    def reference(self, cohort: int) -> Bools:
        """Which of a cohort's samples stand as its reference: those used in training or, if none was, all."""
        used = self.used[self.trainer.dataset.rows_of(cohort)]
        return used if used.any() else ~used

    def relative_scores(self, wanted: Bools) -> Floats:
        """`scores` of the signature, each cohort's made relative to its reference."""
        dataset = self.trainer.dataset
        scores = self.scores(self.stages[1], np.isin(dataset.cohort_of, dataset.cohort_of[wanted]))
        for cohort in np.unique(dataset.cohort_of[wanted]):
            rows = dataset.rows_of(cohort)
            reference = rows[self.reference(cohort)]
            centre, spread = centre_and_spread(scores[reference], dataset.outcomes[0].take(reference))
            scores[rows] = (scores[rows] - centre) / spread
        return np.where(wanted, scores, np.nan)

    def model(self, horizon: float | None, rng: np.random.Generator) -> SignatureModel:
        trainer, training, outcome_spec = self.trainer, self.evidence.training, self.trainer.dataset.outcome_spec
        rows, weights = self.stages[1].chosen
        frozen = trainer.parameters.standardise == "frozen"
        genes = [
            SignatureGene(gene=name, weight=weight, mean=mean if frozen else None, sd=sd if frozen else None)
            for name, weight, mean, sd in zip(
                trainer.genes[rows], weights, training.mean[rows], training.sd[rows], strict=True
            )
        ]
        calibration, platforms = self._calibrated(horizon, rng) if frozen and genes else (None, ())
        return SignatureModel(
            name=f"{len(genes)}-gene signature for {outcome_spec}",
            survival=outcome_spec.survival,
            target=outcome_spec.target,
            standardise=trainer.parameters.standardise,
            collapse=trainer.parameters.collapse,
            genes=tuple(genes),
            calibration=calibration,
            platforms=platforms,
        )

    def _calibrated(self, horizon: float | None, rng: np.random.Generator) -> tuple[Calibration, tuple[Platform, ...]]:
        dataset, rows = self.trainer.dataset, self.stages[1].chosen[0]
        folds = make_folds(dataset, self.trainer.parameters.folds, 1, rng, self.used)
        held_out = np.full(len(self.used), np.nan)
        for number in range(len(folds.names)):
            held = folds.fold[0] == number
            held_out[held] = Fit(self.trainer, self.used & ~held).relative_scores(held)[held]
        # A baseline belongs to one stratum, and the model does not know a new patient's.
        primary, horizon = dataset.outcomes[0], None if len(set(dataset.sources)) < len(dataset.sources) else horizon
        calibration = calibrate(held_out, self.relative_scores(self.used), primary, dataset.cohort_of, horizon)

        sd, scores, platforms = self.evidence.training.sd[rows], self.scores(self.stages[1], self.used), []
        for platform, samples in Description(self.trainer, self._cohorts, rows, sd, scores).platforms():
            if isinstance(primary, Endpoint):
                predictor = calibration.slope * np.nan_to_num(held_out[samples])
                curve = baseline_survival(predictor, primary.take(samples), np.array(calibration.times))
                platform = platform.model_copy(update={"survival": tuple(None if np.isnan(s) else s for s in curve)})
            platforms.append(platform)
        return calibration, tuple(platforms)

    @computed_once
    def _cohorts(self) -> dict[int, Measured]:
        """Each training cohort's genes as measured, before any ComBat."""
        parts, blocks = self.trainer.cohort_parts(self.used), self.evidence.training.blocks
        # A block that holds the same columns knows its moments already.
        same = {block.genes.values is part.values for block, part in zip(blocks, parts.values(), strict=False)}
        return dict(zip(parts, (block.genes for block in blocks), strict=True)) if same == {True} else parts
