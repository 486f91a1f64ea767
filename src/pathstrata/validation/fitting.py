"""A complete model from any part of a study: selected, frozen, and calibrated on samples held out within that part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.outcomes import Endpoint
from pathstrata.data.stored import FEWEST_TO_STANDARDISE
from pathstrata.signatures.blocks import Measured
from pathstrata.signatures.calibrating import baseline_survival, calibrate, centre_and_spread
from pathstrata.signatures.calibration import Calibration
from pathstrata.signatures.describing import Description
from pathstrata.signatures.evidence import Evidence
from pathstrata.signatures.model import SignatureGene, SignatureModel
from pathstrata.signatures.platforms import Platform
from pathstrata.signatures.score import cohort_score, frozen_score
from pathstrata.signatures.selection import Stage, select, select_genes
from pathstrata.signatures.training import Trainer
from pathstrata.validation.folds import make_folds


@dataclass(frozen=True, eq=False)
class Fit:
    """Selection on the `used` samples of a study. The first of the `orders` is the real outcome."""

    trainer: Trainer
    used: Bools
    orders: Sequence[Ints] = ()

    @cached_property
    def evidence(self) -> Evidence:
        training, orders = self.trainer.prepare(self.used), self.orders or [np.arange(len(self.used))]
        return Evidence(training, self.trainer.study.outcomes, orders, self.trainer.parameters.test)

    @cached_property
    def stages(self) -> tuple[Stage, Stage]:
        return self.select(0)

    def select(self, order: int) -> tuple[Stage, Stage]:
        assert self.trainer.membership is not None
        return select(self.evidence, self.trainer.membership, self.trainer.parameters, order)

    def without_pathways(self) -> Stage:
        """The same selection from all genes."""
        z = self.evidence.z("genes")
        return select_genes(z, ~np.isnan(z[0]), self.evidence.training, self.trainer.parameters)

    def signs(self) -> Floats:
        """The direction of every gene; 0 for one that could not be tested."""
        return np.asarray(np.sign(np.nan_to_num(self.evidence.z("genes")[0])))

    def scores(self, genes: Stage, wanted: Bools) -> Floats:
        """For the wanted samples of the study, the score that `predict` would give with these genes; NaN elsewhere."""
        rows, weights = genes.chosen
        training, scores = self.evidence.training, np.full(len(wanted), np.nan)
        levels = np.array([cohort.lookup(cohort.mean, rows) for cohort in self._training_cohorts])
        for number in np.unique(self.trainer.study.cohort_of[wanted]):
            samples, cohort = self.trainer.study.rows_of(number), self.trainer.cohort_genes[number]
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
        used = self.used[self.trainer.study.rows_of(cohort)]
        return used if used.any() else ~used

    def relative_scores(self, wanted: Bools) -> Floats:
        """`scores` of the signature, each cohort's made relative to its reference."""
        study = self.trainer.study
        scores = self.scores(self.stages[1], np.isin(study.cohort_of, study.cohort_of[wanted]))
        for cohort in np.unique(study.cohort_of[wanted]):
            rows = study.rows_of(cohort)
            reference = rows[self.reference(cohort)]
            centre, spread = centre_and_spread(scores[reference], study.outcomes[0].take(reference))
            scores[rows] = (scores[rows] - centre) / spread
        return np.where(wanted, scores, np.nan)

    def model(self, horizon: float | None, rng: np.random.Generator) -> SignatureModel:
        trainer, training, question = self.trainer, self.evidence.training, self.trainer.study.question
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
            name=f"{len(genes)}-gene signature for {question}",
            survival=question.survival,
            target=question.target,
            standardise=trainer.parameters.standardise,
            collapse=trainer.parameters.collapse,
            genes=tuple(genes),
            calibration=calibration,
            platforms=platforms,
        )

    def _calibrated(self, horizon: float | None, rng: np.random.Generator) -> tuple[Calibration, tuple[Platform, ...]]:
        study, rows = self.trainer.study, self.stages[1].chosen[0]
        folds = make_folds(study, self.trainer.parameters.folds, 1, rng, self.used)
        held_out = np.full(len(self.used), np.nan)
        for number in range(len(folds.names)):
            held = folds.fold[0] == number
            held_out[held] = Fit(self.trainer, self.used & ~held).relative_scores(held)[held]
        # A baseline belongs to one stratum, and the model does not know a new patient's.
        primary, horizon = study.outcomes[0], None if len(set(study.sources)) < len(study.sources) else horizon
        calibration = calibrate(held_out, self.relative_scores(self.used), primary, study.cohort_of, horizon)

        sd, scores, platforms = self.evidence.training.sd[rows], self.scores(self.stages[1], self.used), []
        for platform, samples in Description(self.trainer, self.used, rows, sd, scores).platforms():
            if isinstance(primary, Endpoint):
                predictor = calibration.slope * np.nan_to_num(held_out[samples])
                curve = baseline_survival(predictor, primary.take(samples), np.array(calibration.times))
                platform = platform.model_copy(update={"survival": tuple(None if np.isnan(s) else s for s in curve)})
            platforms.append(platform)
        return calibration, tuple(platforms)

    @cached_property
    def _training_cohorts(self) -> list[Measured]:
        """Each training cohort's genes as measured, before any ComBat."""
        if not self.trainer.merges:
            return [block.genes for block in self.evidence.training.blocks]
        numbers = np.unique(self.trainer.study.cohort_of[self.used])
        return [self.trainer.cohort_genes[number].using(self.reference(number)) for number in numbers]
