"""The complete analysis that finds a signature and judges it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import rows_with_gaps
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets
from pathstrata.data.stored import training_record
from pathstrata.dataset.covariates import covariate_tables
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.merge import pooled_ids
from pathstrata.errors import InputError, listing
from pathstrata.parameters import NO_STRATA
from pathstrata.parameters.signatures import SignatureParameters
from pathstrata.signatures.checks import require_learnable
from pathstrata.signatures.evaluation import Evaluation, EvaluationOptions
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.held_out import HeldOut, hold_out
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.pathway_curves import PathwayCurves, pathway_curves
from pathstrata.signatures.tables import gene_table, pathway_table
from pathstrata.signatures.training import Trainer
from pathstrata.signatures.validation import (
    SIGNIFICANCE,
    ValidationAnalysis,
    against_random,
    choose_horizon,
    evaluate_cohort,
    evaluate_model,
    overlap_table,
)


@dataclass(frozen=True, eq=False)
class Discovery:
    """A model from all the training samples. `pathways` has every pathway tested, and `candidates` every gene."""

    fit: Fit
    horizon: float | None
    model: SignatureModel
    pathways: pd.DataFrame
    candidates: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class SignatureAnalysis(ValidationAnalysis):
    parameters: SignatureParameters
    gene_sets: GeneSets
    training_cohorts: tuple[str, ...]
    adjusted: bool  # whether the covariates took part in selection
    pathways: pd.DataFrame
    dropped_sets: "pd.Series[int]"
    candidates: pd.DataFrame
    held_out: HeldOut
    pathway_curves: tuple[PathwayCurves, ...]

    @property
    def genes(self) -> pd.DataFrame:
        """The signature: `gene`, `weight`, `pathways`, each gene's test, and the share of folds that selected it."""
        return self.candidates[self.candidates["selected"]].drop(columns="selected")

    @property
    def signal(self) -> bool:
        """Whether the pipeline, rerun without the samples that judged it, beat chance."""
        return bool(self.model.signal)


def discover(
    dataset: Dataset, gene_sets: GeneSets, parameters: SignatureParameters, adjust: Sequence[str] = ()
) -> Discovery:
    """Select, freeze and calibrate. Nothing is judged."""
    require_learnable(dataset)
    trainer = Trainer(dataset, gene_sets, parameters, adjust)
    if not trainer.fully_adjusted:
        raise InputError(
            f"No training cohort has all of {listing(adjust)}. Adjust for covariates that one has together."
        )
    if trainer.merges:
        dataset.require_one_time_unit()
    assert trainer.membership is not None
    fit, horizon = Fit(trainer, np.ones(len(dataset.patients), bool)), choose_horizon(dataset, parameters.horizon)
    pathways = pathway_table(*fit.stages, fit.evidence, trainer.membership, gene_sets)
    candidates = gene_table(*fit.stages, fit.evidence, trainer.membership)
    with progress.step("Calibrating the model"):
        model = fit.model(horizon, np.random.default_rng(parameters.seed))
    traced, chosen = candidates.set_index("gene")["pathways"], pathways[pathways["selected"]]
    details = {
        "genes": tuple(gene.model_copy(update={"pathways": traced[gene.gene]}) for gene in model.genes),
        "pathways": dict(zip(chosen["pathway"], chosen["weight"], strict=True)),
        **training_record(dataset.cohorts),
    }
    return Discovery(fit, horizon, model.model_copy(update=details), pathways, candidates)


def analyse_signature(
    dataset: Dataset,
    training_cohorts: tuple[str, ...],
    gene_sets: GeneSets,
    parameters: SignatureParameters,
    adjust: tuple[str, ...],
    stratify: str | None,
    comparators: Sequence[SignatureModel],
) -> SignatureAnalysis:
    """The dataset's other cohorts only judge the finished model."""
    if parameters.combine == "combat" and stratify not in (None, NO_STRATA):
        raise InputError(
            "--stratify keeps groups apart, and ComBat pools them. Add --combine stratify, or leave it out."
        )
    dataset = dataset if parameters.combine == "combat" else dataset.stratified(stratify)
    gaps = np.concatenate(
        [rows_with_gaps(terms.to_numpy(float)) for terms in covariate_tables(dataset.cohorts, adjust)]
    )
    if parameters.test == "residual":  # filling a covariate in would leave those patients unadjusted
        dataset = dataset.without(
            gaps & np.isin(dataset.sources, training_cohorts)[dataset.cohort_of], "a covariate is missing"
        )
    training, validation = (
        dataset.part([n for n, source in enumerate(dataset.sources) if (source in training_cohorts) == wanted])
        for wanted in (True, False)
    )
    found = discover(training, gene_sets, parameters, adjust)
    trainer, options = found.fit.trainer, EvaluationOptions(adjust, found.horizon, parameters.seed)
    held_out = hold_out(trainer, found.fit.stages[1], comparators, options)
    beats_chance = held_out.shuffled.observed > 0.5 and held_out.shuffled.p_value <= SIGNIFICANCE
    model = found.model.model_copy(
        update={"signal": bool(found.model.genes and beats_chance and not held_out.lacks_own_evidence)}
    )

    tested, fitted = [], []
    if model.genes:
        elsewhere = EvaluationOptions(adjust, None if dataset.time_unit_conflict() else found.horizon, parameters.seed)
        tested = evaluate_model(model, validation, ["validation"] * len(validation.cohorts), elsewhere, comparators)
        fitted = _evaluate_merged(model, found.fit, options) + evaluate_model(
            model, training, ["training"] * len(training.cohorts), options
        )
    assert trainer.membership is not None
    sizes = pd.Series(trainer.membership.sizes, trainer.membership.sets).reindex(list(gene_sets), fill_value=0)
    return SignatureAnalysis(
        model=model,
        dataset=dataset,
        options=options,
        parameters=parameters,
        evaluations=(*held_out.evaluations, *tested, *fitted),
        random=against_random(model, validation, tested, parameters) if tested else None,
        overlap=overlap_table(model, comparators),
        gene_sets=gene_sets,
        training_cohorts=training_cohorts,
        adjusted=trainer.adjusts,
        pathways=found.pathways,
        dropped_sets=sizes.drop(found.pathways["pathway"].tolist()).rename("measured_genes").rename_axis("pathway"),
        candidates=found.candidates.assign(selection_frequency=found.candidates["gene"].map(held_out.frequency)),
        held_out=held_out,
        pathway_curves=pathway_curves(model.pathways, found.fit),
    )


def _evaluate_merged(model: SignatureModel, fit: Fit, options: EvaluationOptions) -> list[Evaluation]:
    """The paper judges its signature on the merged training data too."""
    if not fit.trainer.merges or model.standardise == "frozen":
        return []
    block, rows = fit.evidence.training.blocks[0], fit.stages[1].chosen[0]
    table = pd.DataFrame(block.genes.rows(rows), fit.trainer.genes[rows], pooled_ids(fit.trainer.dataset.cohorts))
    merged = Cohort(table, name=block.name, scale="log", keep_symbols=True)
    return [
        evaluate_cohort(
            model, merged, fit.trainer.dataset.outcomes, "training", EvaluationOptions((), None, options.seed)
        )
    ]
