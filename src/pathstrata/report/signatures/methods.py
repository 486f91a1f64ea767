"""The methods of building a signature and judging it, for the page and `methods.txt` alike.

Each sentence is there only if its step ran.
"""

from pathstrata.dataset.dataset import Dataset
from pathstrata.notes import has_code
from pathstrata.report.methods import cohort_sizes, covariate_coding, preparation, selection_of_samples, sets_tested
from pathstrata.report.signatures.combined import combined_methods
from pathstrata.report.signatures.conclusions import held_out_design
from pathstrata.report.signatures.pooling import random_effects_methods
from pathstrata.report.treatment import treatment_methods
from pathstrata.scoring.pathways import RANK_METHODS
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.held_out import WITHOUT_PATHWAYS
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import count, joined, prose

_SCORES = {
    "faime": "FAIME (Yang et al. 2012; decay rate {alpha:g})",
    "ssgsea": "ssGSEA (Barbie et al. 2009; exponent {alpha:g})",
    "singscore": "singscore (Foroutan et al. 2018)",
    "zscore": "the combined z-score (Lee et al. 2008)",
    "gsva": "GSVA (Hänzelmann et al. 2013; Gaussian kernel)",
}
_PUBLISHED = ("lung-prognosis-43", "lung-adenocarcinoma-32")


def paragraphs(result: ValidationAnalysis) -> list[str]:
    found, has_genes = result if isinstance(result, SignatureAnalysis) else None, bool(result.model.genes)
    return [
        _data_used(result),
        prose(
            found and screening(found),
            found and found.learner.describe(found.tables),
            found
            and has_genes
            and found.platforms_differ
            and "Where enough genes were shared, they were chosen so that each cohort, held-out and validation "
            "cohorts first, measured at least 80% of them. This used no outcome of those cohorts.",
            has_genes and _scoring(result),
        ),
        prose(found and has_genes and held_out_testing(found), is_judged(result) and measures(result)),
        *filter(None, [combined_methods(result)]),
        *treatment_methods(result.treatment),
    ]


def is_judged(result: ValidationAnalysis) -> bool:
    return bool(result.model.genes and (result.overall("held-out") or result.pooled))


def cohorts_used(result: ValidationAnalysis) -> str:
    training, others = (cohort_sizes(part.sources, part.cohorts) if part else "" for part in _parts(result))
    unused = [*result.untested("held-out"), *result.untested("validation")] if result.model.genes else []
    caveat = unused and f"The signature could not be evaluated in {joined(unused)}."
    if isinstance(result, SignatureAnalysis):
        return prose(
            f"The training data were {training}.", others and f"We kept {others} apart for validation.", caveat
        )
    return prose(
        others and f"The validation data were {others}.",
        training and f"The model had been trained on {training}, so results there are no validation.",
        caveat,
    )


def outcomes_used(result: ValidationAnalysis) -> str:
    parts, outcomes = parts_by_role(result), result.dataset.outcomes
    numbers = [
        "; ".join(
            f"{part.outcomes[n].frequency()}{where}" for where, part in parts.items() if part.outcomes[n].known.any()
        )
        for n in range(len(outcomes))
    ]
    return result.dataset.outcome_spec.describe(outcomes, numbers)


def parts_by_role(result: ValidationAnalysis) -> dict[str, Dataset]:
    """The dataset, under words that tell its parts apart if it has two."""
    training, others = _parts(result)
    return {" in training": training, " in validation": others} if training and others else {"": result.dataset}


def _parts(result: ValidationAnalysis) -> list[Dataset | None]:
    """The cohorts that trained the model, and the others."""
    others = [number for number in range(len(result.dataset.cohorts)) if number not in result.trained_on]
    return [result.dataset.part(own) if own else None for own in (result.trained_on, others)]


def _data_used(result: ValidationAnalysis) -> str:
    dataset = result.dataset
    strata = [
        cohort.name for cohort, source in zip(dataset.cohorts, dataset.sources, strict=True) if cohort.name != source
    ]
    return prose(
        cohorts_used(result),
        selection_of_samples(dataset.sources, dataset.cohorts, dataset.exclusions),
        dataset.found_strata
        and f"Batches by {joined(dataset.found_strata)} were associated with the outcome (F test of its residuals, "
        "P ≤ 0.1) and with expression (permutation test, P ≤ 0.2).",
        strata and f"Cohorts were split into strata, each analysed as a cohort of its own: {joined(strata)}.",
        outcomes_used(result),
        preparation(dataset.sources, dataset.cohorts, result.model.collapse),
    )


def screening(result: SignatureAnalysis) -> str:
    """How each pathway was scored and tested. The learner says what was made of that."""
    p, several = result.parameters, len(result.trained_on) > 1
    alpha = RANK_METHODS.get(p.method, (None, 0))[1] if p.alpha is None else p.alpha
    test = result.outcome.describe_test(p.test == "published", joined(result.options.adjust) if result.adjusted else "")
    is_summed = several and p.combine == "stratify"
    return prose(
        several
        and p.combine == "combat"
        and "The training cohorts were merged on their shared genes with parametric ComBat (Johnson et al. 2007), "
        "without covariates.",
        sets_tested(result.gene_sets, result.pathways["pathway"].nunique(), p, " in a cohort" if is_summed else ""),
        f"Each pathway was scored in each sample with {_SCORES[p.method].format(alpha=alpha)}, and tested against the "
        f"outcome with {test}.",
        is_summed
        and "Tests were made within each training cohort, and their score statistics and variances summed over the "
        "cohorts that measured the pathway or gene.",
    )


def _scoring(result: ValidationAnalysis) -> str:
    model = result.model
    name = f"the {model.name}" if "signature" in model.name else f"the signature {model.name}"
    origin = " of Sheng et al. 2019" if model.name in _PUBLISHED else ""
    return prose(
        not isinstance(result, SignatureAnalysis)
        and f"We evaluated {name}{origin} ({count(len(model.genes), 'gene')}), without refitting its weights.",
        score_and_groups(result),
        result.lacks_genes and "Genes that a cohort did not measure were left out of its scores.",
        result.data.has_gaps and missing_values(result),
    )


def score_and_groups(result: ValidationAnalysis) -> str:
    model = result.model
    if model.standardise == "cohort" or not model.calibration:
        return prose(
            "The score was the weighted sum of the genes, each standardised to mean 0 and SD 1 within the cohort "
            "being scored.",
            not model.output_names and "The high and low groups were split at that cohort's median.",
        )
    return prose(
        "The score was the weighted mean of the genes, each standardised with its training mean and SD.",
        model.calibration.describe(),
    )


def missing_values(result: ValidationAnalysis) -> str:
    tests = "were left out of pathway scores and tests, and " if isinstance(result, SignatureAnalysis) else ""
    if result.model.standardise == "frozen":
        return (
            f"Missing expression values {tests}were imputed in the score from the training levels and the sample's "
            "other signature genes."
        )
    return f"Missing expression values {tests}were left out of the score, which was rescaled to the genes present."


def held_out_testing(result: SignatureAnalysis) -> str:
    tested = f"The held-out {result.outcome.METRIC.name}"
    if result.options.adjust:
        tested = (
            f"The partial correlation of the held-out score with the outcome's residuals, given "
            f"{joined(result.options.adjust)} and over its robust standard error,"
        )
    return prose(
        f"Performance was estimated by {held_out_design(result)}, with "
        f"{'the selection of pathways and genes and ' * result.learner.SELECTS}the fitting of the model "
        "repeated without the samples to be scored. Scores were ranked only within their cohort "
        "and fold, and standard errors that span folds were multiplied by √2, since folds share training data.",
        result.held_out.performance.is_tested
        and f"{tested} was tested against {len(result.held_out.shuffled.null):,} reruns on outcomes permuted within "
        f"cohort and fold{', together with the covariates' if result.options.adjust else ''}.",
        len(result.panel_sizes) > 0
        and "In the same folds, the selection was repeated under other limits on the number of genes; these had no "
        "say in the signature.",
    )


def measures(result: ValidationAnalysis) -> str:
    evaluations = [evaluation for evaluation in result.evaluations if evaluation.role != "training"]
    evidence = [each for evaluation in evaluations for each in evaluation.metrics]
    adjust, metric = joined(result.options.adjust), result.outcome.METRIC.name
    has_gain = any(each.has("gain") for each in evidence)
    is_pooled = any(len(result.performance_of(role).cohorts) > 1 for role in ("held-out", "validation"))
    compared = dict.fromkeys(
        key[1] for each in evidence for key in each.measures if key[0] == "comparator" and each.has(key)
    )
    others = ["the same selection without the pathway stage" if name == WITHOUT_PATHWAYS else name for name in compared]
    random = (result.held_out.random if isinstance(result, SignatureAnalysis) else None) or result.random
    return prose(
        result.outcome.describe_measures(evidence, result.options.horizon, adjust),
        any(has_code(evaluation.notes, "risk_refitted") for evaluation in evaluations)
        and "Where the model gave no absolute risk, one was fitted to the score by cross-validation within the "
        "cohort, so calibration there does not measure how the model transfers.",
        has_gain
        and f"The gain in {metric} from adding the score to a model of {adjust} was estimated by cross-validation "
        "within each cohort.",
        has_gain
        and result.pooled
        and result.outcome.ADDED_VALUE.key == "partial_correlation"
        and "In validation, what the score adds was tested by its partial correlation with the outcome, with a robust "
        "standard error.",
        has_gain and covariate_coding(result.covariate_terms),
        is_pooled and result.outcome.describe_pooling(),
        random_effects_methods(result),
        random
        and f"The signature was compared with {len(random.null):,} random signatures of the same size and expression "
        "level (Venet et al. 2011), whose genes' directions were learnt without the samples that they scored.",
        others and f"On the same samples, we compared its {metric} with that of {joined(others)}.",
    )
