"""The two complete analyses of a signature: finding one, and checking a given one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets
from pathstrata.data.outcomes import Classes, Endpoint
from pathstrata.data.question import Question
from pathstrata.data.stored import fingerprints
from pathstrata.errors import InputError, listing
from pathstrata.parameters.signatures import SignatureParameters
from pathstrata.preprocess.batch_design import confounded
from pathstrata.preprocess.study import Study
from pathstrata.signatures.evidence import Evidence
from pathstrata.signatures.model import SignatureGene, SignatureModel
from pathstrata.signatures.selection import select
from pathstrata.signatures.tables import gene_table, pathway_table
from pathstrata.signatures.training import Trainer, Training
from pathstrata.validation.comparison import Comparison, compare_signatures
from pathstrata.validation.evaluation import (
    Evaluation,
    check_covariates,
    evaluate,
    evaluate_study,
    figure_table,
    pool,
)
from pathstrata.validation.held_out import HeldOut, hold_out
from pathstrata.validation.pathway_curves import PathwayCurves, pathway_curves

FEWEST_EVENTS = 10
FEWEST_IN_CLASS = 5
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class ValidationAnalysis:
    """`pooled` sums up the validation cohorts, and is empty if there are none."""

    model: SignatureModel
    study: Study
    adjust: tuple[str, ...]
    evaluations: tuple[Evaluation, ...]
    pooled: dict[str, float]
    comparison: Comparison | None

    @property
    def performance(self) -> pd.DataFrame:
        return figure_table(self.evaluations)

    @property
    def validated(self) -> bool:
        """Whether the score goes with the outcome in the validation cohorts, the right way round."""
        return self.pooled.get("z", 0) > 0 and self.pooled.get("p_score", self.pooled["p_value"]) <= SIGNIFICANCE

    @property
    def signal(self) -> bool:
        return self.validated


@dataclass(frozen=True, eq=False, repr=False)
class SignatureAnalysis(ValidationAnalysis):
    """`pathways` has every pathway tested, and `candidates` every gene tested."""

    parameters: SignatureParameters
    gene_sets: GeneSets
    training_cohorts: int
    pathways: pd.DataFrame
    dropped_sets: "pd.Series[int]"
    candidates: pd.DataFrame
    held_out: HeldOut
    pathway_curves: tuple[PathwayCurves, ...]

    @property
    def genes(self) -> pd.DataFrame:
        """The signature: `gene`, `weight`, `pathways`, and each gene's test."""
        chosen = self.candidates[self.candidates["selected"]].drop(columns="selected")
        return chosen[["gene", "weight", *chosen.columns.drop(["gene", "weight"])]]

    @property
    def signal(self) -> bool:
        """Whether the selection, rerun without the samples that judged it, beat chance."""
        return bool(self.model.signal)


def analyse_signature(
    study: Study,
    training_cohorts: int,
    gene_sets: GeneSets,
    parameters: SignatureParameters,
    adjust: tuple[str, ...],
    others: Sequence[SignatureModel],
) -> SignatureAnalysis:
    """The first cohorts of the study are for training; the rest only judge the finished model."""
    discovery, validation = study.split(training_cohorts)
    _check_learnable(discovery)
    _check_adjustable(study, adjust)
    trainer = Trainer(discovery, gene_sets, parameters)
    if trainer.merges:
        discovery.require_one_time_unit()
    training = trainer.prepare(np.ones(len(discovery.patients), bool))
    selection = select(training, Evidence(discovery.outcomes), parameters)
    names = [outcome.name for outcome in discovery.outcomes]
    pathways, candidates = (
        pathway_table(selection, training, gene_sets, names),
        gene_table(selection, training, names),
    )
    held_out = hold_out(trainer)

    chosen, genes = pathways[pathways["selected"]], candidates[candidates["selected"]]
    model = SignatureModel(
        name=f"{len(genes)}-gene signature for {study.question}",
        survival=study.question.survival,
        target=study.question.target,
        signal=bool(len(genes) and held_out.estimate.value > 0.5 and held_out.p_value <= SIGNIFICANCE),
        collapse=parameters.collapse,
        genes=tuple(
            SignatureGene.model_validate(row) for row in genes[["gene", "weight", "pathways"]].to_dict("records")
        ),
        pathways=dict(zip(chosen["pathway"], chosen["weight"], strict=True)),
        training_samples=tuple(sorted(mark for cohort in discovery.cohorts for mark in fingerprints(cohort))),
    )
    with progress.step("Evaluating the signature"):
        fitted = evaluate_study(model, discovery, "training", adjust) if model.genes else []
        tested = evaluate_study(model, validation, "validation", adjust) if model.genes else []
        merged = [_evaluate_merged(model, training, discovery)] if model.genes and trainer.merges else []
        return SignatureAnalysis(
            model=model,
            study=study,
            adjust=adjust,
            evaluations=(*tested, *merged, *fitted),
            pooled=pool(tested),
            comparison=compare_signatures(model, [*tested, *fitted], others, study) if others else None,
            parameters=parameters,
            gene_sets=gene_sets,
            training_cohorts=training_cohorts,
            pathways=pathways,
            dropped_sets=training.membership.dropped,
            candidates=candidates,
            held_out=held_out,
            pathway_curves=pathway_curves(model.pathways, training, discovery),
        )


def analyse_validation(
    model: SignatureModel,
    cohorts: Sequence[Cohort],
    question: Question,
    adjust: tuple[str, ...],
    others: Sequence[SignatureModel],
) -> ValidationAnalysis:
    """Samples that the model was trained on are left out. A cohort of nothing else is shown as training data."""
    study = Study.of([_without_training_samples(model, cohort, question) for cohort in cohorts], question)
    _check_adjustable(study, adjust)
    evaluations = []
    for number, cohort in enumerate(study.cohorts):
        outcomes = tuple(outcome.take(study.rows_of(number)) for outcome in study.outcomes)
        seen = model.was_trained_on(cohort).any()
        evaluations.append(evaluate(model, cohort, outcomes, "training" if seen else "validation", adjust))
    if figure_table(evaluations).empty:
        _check_class_occurs(study)
        raise InputError(" ".join(note for evaluation in evaluations for note in evaluation.notes))
    pooled = pool([evaluation for evaluation in evaluations if evaluation.role == "validation"])
    comparison = compare_signatures(model, evaluations, others, study) if others else None
    return ValidationAnalysis(model, study, adjust, tuple(evaluations), pooled, comparison)


def _without_training_samples(model: SignatureModel, cohort: Cohort, question: Question) -> Cohort:
    seen = model.was_trained_on(cohort)
    if not seen.any() or not question.read(cohort)[0].take(~seen).events:
        return cohort
    note = f"{seen.sum():,} samples that the model was trained on were left out: {listing(cohort.samples[seen])}."
    return cohort.subset(~seen).annotated(notes=[note])


def _evaluate_merged(model: SignatureModel, training: Training, study: Study) -> Evaluation:
    block = training.blocks[0]
    merged = Cohort(block.genes.loc[model.weights.index], name=block.name, scale="log", keep_symbols=True)
    return evaluate(model, merged, study.outcomes, "training")


def _check_adjustable(study: Study, adjust: Sequence[str]) -> None:
    if adjust and study.question.target:
        raise InputError("--adjust adds covariates to a Cox model, so it needs --survival. Leave it out with --class.")
    check_covariates(study.cohorts, adjust)


def _check_class_occurs(study: Study) -> None:
    classes = study.outcomes[0]
    if isinstance(classes, Classes) and not np.any(classes.positive == 1):
        raise InputError(f"No sample has {classes.name}. Choose from: {listing(sorted(set(classes.labels)), 20)}.")


def _check_learnable(study: Study) -> None:
    _check_class_occurs(study)
    for outcome in study.outcomes:
        if isinstance(outcome, Endpoint):
            if np.isnan(outcome.time).all():
                raise InputError(
                    f"No training cohort has the endpoint {outcome.name!r}. {study.cohorts[0].column_hint()}"
                )
            if outcome.events < FEWEST_EVENTS:
                raise InputError(
                    f"The training data have {outcome.events} events of {outcome.name}, and a signature needs at least "
                    f"{FEWEST_EVENTS}. Add cohorts, or choose an endpoint with more events."
                )
        elif outcome.events < FEWEST_IN_CLASS:
            raise InputError(
                f"{np.sum(outcome.positive == 1)} samples have {outcome.name} and "
                f"{np.sum(outcome.positive == 0)} do not. "
                f"A signature needs at least {FEWEST_IN_CLASS} of each: add cohorts, or choose a larger class."
            )
        elif all(outcome.take(study.rows_of(cohort)).events < 2 for cohort in range(len(study.cohorts))):
            cohorts = pd.Series([study.cohorts[cohort].name for cohort in study.cohort_of], name="cohort")
            raise confounded(f"The class {outcome.name}", pd.Series(outcome.labels, name="label"), cohorts)
