"""The complete analysis that finds a signature and judges it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.arrays import rows_with_gaps
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets, locate_genes
from pathstrata.dataset.clinic import NO_CLINIC, Clinic
from pathstrata.dataset.cohort_axes import CohortAxes, combat_axes, standardised_axes
from pathstrata.dataset.combat import ComBat
from pathstrata.dataset.covariates import NO_COVARIATES, Covariates
from pathstrata.dataset.dataset import Dataset
from pathstrata.dataset.merge import pooled_ids
from pathstrata.dataset.readings import require_direction
from pathstrata.dataset.registers import remembered
from pathstrata.errors import InputError, listing
from pathstrata.parameters import SignatureParameters
from pathstrata.registry import LEARNERS, load
from pathstrata.signatures.by_pathway import PathwayScores, pathway_scores
from pathstrata.signatures.evaluation import Evaluation, EvaluationOptions, evaluate_model, require_same_outputs
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.held_out import HeldOut, hold_out
from pathstrata.signatures.learners.base import Learner, SelectionTables, selection_tables
from pathstrata.signatures.model import SignatureModel
from pathstrata.signatures.panel_sizes import size_table, smallest_panel
from pathstrata.signatures.training import Trainer
from pathstrata.signatures.treatment import treatment_by_score
from pathstrata.signatures.validation import ValidationAnalysis, against_random, evaluate_cohorts, overlap_table


@dataclass(frozen=True, eq=False, repr=False)
class SignatureAnalysis(ValidationAnalysis):
    parameters: SignatureParameters
    learner: Learner
    gene_sets: GeneSets
    training_cohorts: tuple[str, ...]
    adjusted: bool  # whether the covariates took part in selection
    listed: Mapping[str, bool] | None  # the genes to choose among, and whether a training cohort measures each
    platforms_differ: bool  # in the genes that they measure
    pathways: pd.DataFrame
    dropped_sets: "pd.Series[int]"
    candidates: pd.DataFrame
    held_out: HeldOut
    clinic: Clinic
    correction: ComBat | None  # that merged the training cohorts
    by_pathway: Sequence[PathwayScores]

    @property
    def genes(self) -> pd.DataFrame:
        """The signature: `gene`, `weight`, `pathways`, each gene's test, and the share of folds that selected it."""
        return self.candidates[self.candidates["selected"]].drop(columns="selected")

    @property
    def signal(self) -> bool:
        """Whether the pipeline, rerun without the samples that judged it, beat chance."""
        return bool(self.model.signal)

    @cached_property
    def panel_sizes(self) -> pd.DataFrame:
        """Held-out accuracy under each `max_genes`, and its `loss` against the signature's; 0 is no limit."""
        return size_table(self.held_out.performance, self.held_out.panel_genes)

    @property
    def smallest_panel(self) -> int | None:
        """The least `max_genes` that loses nothing clear; None if there is no signal to lose."""
        return smallest_panel(self.panel_sizes, self.parameters.max_genes) if self.signal else None

    @property
    def tables(self) -> SelectionTables:
        return SelectionTables(self.pathways, self.candidates, self.listed is not None)

    @cached_property
    def cohort_axes(self) -> CohortAxes | None:
        """The training cohorts before and after their differences are taken out."""
        training = [self.dataset.cohorts[number] for number in self.trained_on]
        if self.correction:
            return combat_axes(training, self.parameters.collapse, self.correction)
        return standardised_axes(training, self.parameters.collapse) if len(training) > 1 else None


@dataclass(frozen=True, eq=False)
class Trained:
    """A model from all the training samples."""

    fit: Fit
    horizon: float | None
    model: SignatureModel
    tables: SelectionTables


def analyse_signature(
    dataset: Dataset,
    training_cohorts: tuple[str, ...],
    gene_sets: GeneSets,
    parameters: SignatureParameters,
    adjust: tuple[str, ...],
    stratify: str | None,
    comparators: Sequence[SignatureModel],
    listed: Sequence[str] | None = None,
    clinical: Sequence[str] | None = None,
    treatment: str | None = None,
) -> SignatureAnalysis:
    """Train, test on held-out samples, then validate. The dataset's other cohorts only judge the finished model.

    Its genes are chosen among those `listed`, if any are, and so that every cohort measures most of them. They are
    combined with the `clinical` variables: by default the covariates, or else the usual ones.
    """
    require_same_outputs(comparators, dataset.outcome_spec)
    unsplit = dataset
    if parameters.combine != "combat":
        dataset = dataset.stratified(stratify, adjust)
    covariates = Covariates.read(dataset.cohorts, adjust, dataset.sources)
    if adjust and parameters.test == "residual":
        dataset = _with_complete_training(dataset, training_cohorts, covariates)
    training, validation = (
        dataset.part([n for n, source in enumerate(dataset.sources) if (source in training_cohorts) == wanted])
        for wanted in (True, False)
    )
    can_combine = parameters.standardise == "frozen" and dataset.outcome_spec.CALIBRATION.GIVES_RISK
    clinic = Clinic.of(training, (adjust or None) if clinical is None else clinical) if can_combine else NO_CLINIC
    trained = train(training, gene_sets, parameters, covariates, validation.cohorts, listed, clinic)
    options = EvaluationOptions(dataset.outcome_spec, covariates, trained.horizon, parameters.seed)
    held_out = hold_out(trained.fit, comparators, options)
    signal = bool(trained.model.genes and held_out.beats_chance) if held_out.performance.is_tested else None
    model = trained.model.model_copy(update={"signal": signal})

    tested, fitted = [], []
    if model.genes:
        elsewhere = replace(options, horizon=None) if dataset.time_unit_conflict() else options
        tested = evaluate_cohorts(model, validation, ["validation"] * len(validation.cohorts), elsewhere, comparators)
        fitted = _evaluate_merged(model, trained.fit, options)
        fitted += evaluate_cohorts(model, training, ["training"] * len(training.cohorts), options)
    trainer, pathways, candidates = trained.fit.trainer, trained.tables.pathways, trained.tables.candidates
    sizes = pd.Series(trainer.membership.sizes, trainer.pathways).reindex(list(gene_sets), fill_value=0)
    result = SignatureAnalysis(
        model=model,
        dataset=dataset,
        options=options,
        parameters=parameters,
        evaluations=(*held_out.evaluations, *tested, *fitted),
        random=against_random(model, validation, tested, parameters) if tested else None,
        overlap=overlap_table(model, comparators),
        learner=trained.fit.learner,
        gene_sets=gene_sets,
        training_cohorts=training_cohorts,
        adjusted=trainer.adjusts,
        listed=None if listed is None else dict(zip(listed, locate_genes(listed, trainer.genes) >= 0, strict=True)),
        platforms_differ=bool(len(trained.fit.training.choice.lacks)),
        pathways=pathways,
        dropped_sets=sizes.drop(pathways["pathway"].tolist()).rename("measured_genes").rename_axis("pathway"),
        candidates=candidates.assign(selection_frequency=candidates["gene"].map(held_out.frequency)),
        held_out=held_out,
        clinic=clinic,
        correction=trained.fit.training.blocks[0].correction,
        by_pathway=pathway_scores(model.pathways, trained.fit),
    )
    if treatment:
        result = replace(result, treatment=treatment_by_score(result, unsplit, treatment, stratify))
    alone = result.validated_alone or bool(adjust and held_out.is_clear) if signal is False else None
    return replace(result, model=model.model_copy(update={"predicts_alone": alone}))


def train(
    dataset: Dataset,
    gene_sets: GeneSets,
    parameters: SignatureParameters,
    covariates: Covariates = NO_COVARIATES,
    validation: Sequence[Cohort] = (),
    listed: Sequence[str] | None = None,
    clinic: Clinic = NO_CLINIC,
) -> Trained:
    """Select, freeze and calibrate. Nothing is judged."""
    for cohort in dataset.cohorts:
        require_direction(cohort, [])
    dataset.require_comparisons()
    for outcome in dataset.outcomes:
        outcome.require_learnable(dataset.cohorts)
    covariates.require_some(dataset.cohorts, "training cohort")
    trainer = Trainer(dataset, gene_sets, parameters, covariates, validation, listed, clinic)
    if listed is not None and (locate_genes(listed, trainer.genes) < 0).all():
        raise InputError(
            f"No training cohort measures any of the genes to choose among: {listing(listed)}. Give --genes names "
            f"like those of the data: {listing(trainer.genes, 3)}."
        )
    if trainer.merges:
        dataset.require_one_time_unit()
    fit = Fit(trainer, load(LEARNERS[parameters.weights]).of(parameters), np.ones(len(dataset.patients), bool))
    tables = selection_tables(fit.selection, fit.training, parameters, gene_sets, dataset.outcome_spec.output_names)
    horizon = dataset.horizon(parameters.horizon)
    with progress.step("Calibrating the model"):
        model = fit.model(horizon, np.random.default_rng(parameters.seed))
    # With several outputs, a model names the pathways of the first that has the gene, or the pathway.
    genes, pathways = (table[table["selected"]] for table in (tables.candidates, tables.pathways))
    traced = genes.drop_duplicates("gene").set_index("gene")["pathways"]
    details = {
        "genes": tuple(gene.model_copy(update={"pathways": traced[gene.gene]}) for gene in model.genes),
        "pathways": pathways.drop_duplicates("pathway").set_index("pathway")["weight"].to_dict(),
        **remembered(dataset.rosters, dataset.sources, model.gene_names),
    }
    return Trained(fit, horizon, model.model_copy(update=details), tables)


def _with_complete_training(dataset: Dataset, training_cohorts: Sequence[str], covariates: Covariates) -> Dataset:
    """Filling a covariate in would leave those patients unadjusted."""
    gaps = [rows_with_gaps(covariates.table(cohort).to_numpy(float)) for cohort in dataset.cohorts]
    lost = np.concatenate(gaps) & np.isin(dataset.sources, training_cohorts)[dataset.cohort_of]
    return dataset.without(lost, "a covariate is missing")


def _evaluate_merged(model: SignatureModel, fit: Fit, options: EvaluationOptions) -> list[Evaluation]:
    """The paper judges its signature on the merged training data too."""
    if not fit.trainer.merges or model.standardise == "frozen":
        return []
    block, rows, dataset = fit.training.blocks[0], fit.selection.genes, fit.trainer.dataset
    table = pd.DataFrame(block.genes.rows(rows), fit.trainer.genes[rows], pooled_ids(dataset.cohorts))
    merged = Cohort(table, name=block.name, scale="log", keep_symbols=True)
    return [
        evaluate_model(
            model, merged, dataset.outcomes, "training", replace(options, covariates=NO_COVARIATES, horizon=None)
        )
    ]
