"""The methods of building a signature and judging it. Each sentence is there only if its step ran."""

import numpy as np

from pathstrata.data.endpoints import Endpoint
from pathstrata.data.gene_sets import locate_genes
from pathstrata.dataset.covariates import covariate_tables
from pathstrata.dataset.dataset import Dataset
from pathstrata.parameters import Adjustment
from pathstrata.report.methods import cohort_sizes, ordinal_terms, preparation, selection_of_samples, sets_tested
from pathstrata.report.signatures.conclusions import held_out_design, metric_name
from pathstrata.scoring.pathways import RANK_METHODS
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.calibration import time_span
from pathstrata.signatures.evaluation import CohortMetrics, Evaluation
from pathstrata.signatures.figures import metrics_of
from pathstrata.signatures.held_out import WITHOUT_PATHWAYS
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import count, joined, outcome_name, p_kind, prose

_SCORES = {
    "faime": "FAIME (Yang et al. 2012; decay rate {alpha:g})",
    "ssgsea": "ssGSEA (Barbie et al. 2009; exponent {alpha:g})",
    "singscore": "singscore (Foroutan et al. 2018)",
    "zscore": "the combined z-score (Lee et al. 2008)",
    "gsva": "GSVA (Hänzelmann et al. 2013; Gaussian kernel)",
}
_PUBLISHED = ("lung-prognosis-43", "lung-adenocarcinoma-32")


def cohorts_used(result: ValidationAnalysis) -> str:
    training, others = (cohort_sizes(part.sources, part.cohorts) if part else "" for part in _parts(result))
    unused = [e.cohort for e in result.evaluations_of("validation") if not e.metrics]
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
    parts, target = parts_by_role(result), result.dataset.outcome_spec.target

    def numbers(position: int) -> str:
        counts = {where: part.outcomes[position].positive for where, part in parts.items()}
        counts = {where: values for where, values in counts.items() if not np.isnan(values).all()}
        pattern = "{:,} of {:,} samples{}" if target else "{:,} events in {:,} patients{}"
        return "; ".join(pattern.format(np.sum(c == 1), np.sum(~np.isnan(c)), where) for where, c in counts.items())

    if target:
        return f"The outcome was whether {target[0]} was {target[1]} ({numbers(0)})."
    primary, *further = (f"{outcome_name(o.name)} ({numbers(n)})" for n, o in enumerate(result.dataset.outcomes))
    return f"The primary endpoint was {primary}" + f"; we also analysed {joined(further)}" * bool(further) + "."


def parts_by_role(result: ValidationAnalysis) -> dict[str, Dataset]:
    """The dataset, under words that tell its parts apart if it has two."""
    training, others = _parts(result)
    return {" in training": training, " in validation": others} if training and others else {"": result.dataset}


def data_used(result: ValidationAnalysis) -> str:
    dataset = result.dataset
    strata = [
        cohort.name for cohort, source in zip(dataset.cohorts, dataset.sources, strict=True) if cohort.name != source
    ]
    return prose(
        cohorts_used(result),
        selection_of_samples(dataset.sources, dataset.cohorts, dataset.exclusions),
        dataset.found_strata and f"The outcome was associated with {dataset.strata} (P ≤ 0.05).",
        strata and f"Cohorts were split into strata, each analysed as a cohort of its own: {joined(strata)}.",
        outcomes_used(result),
        preparation(dataset.sources, dataset.cohorts, result.model.collapse),
    )


def selection(result: SignatureAnalysis) -> str:
    p, dataset = result.parameters, result.dataset
    several = sum(source in result.training_cohorts for source in dataset.sources) > 1
    alpha = RANK_METHODS.get(p.method, (None, 0))[1] if p.alpha is None else p.alpha
    endpoints = sum(name.startswith("p_value") for name in result.pathways.columns)
    chosen = int(result.pathways["selected"].sum())
    strength = "|z|" if p.rank_by == "z" else "|z|, shrunk for genes that varied little or were measured in few samples"
    return prose(
        several
        and p.combine == "combat"
        and "The training cohorts were merged on their shared genes with parametric ComBat (Johnson et al. 2007), "
        "without covariates.",
        sets_tested(result.gene_sets, len(result.pathways), p, " in a cohort" * (several and p.combine == "stratify")),
        f"Each pathway was scored in each sample with {_SCORES[p.method].format(alpha=alpha)}, and tested against the "
        f"outcome with {_test(result)}.",
        several
        and p.combine == "stratify"
        and "Tests were made within each training cohort, and their score statistics and variances summed over the "
        "cohorts that measured the pathway or gene.",
        endpoints > 1
        and "Pathways and genes needed the same direction for every endpoint; any limit on P held for each, and |z| "
        "was their mean.",
        "We selected the pathways with "
        f"{_rule(p.pathway_adjustment, p.pathway_p, p.pathway_share, 'the largest |z|')} ({chosen:,} "
        f"{'was' if chosen == 1 else 'were'} selected).",
        chosen
        and f"Their genes were tested in the same way, and the {len(result.candidates):,} whose direction agreed with "
        f"a selected pathway that held them were ranked by {strength}. We kept "
        f"{f'at most {p.max_genes:,} of ' * bool(p.max_genes)}those with "
        f"{_rule(p.gene_adjustment, p.gene_p, p.gene_share, 'the top value')}, which gave "
        f"{count(len(result.genes), 'gene')}.",
        _weights(result) if result.model.genes else "No signature was therefore built.",
    )


def scoring(result: ValidationAnalysis) -> str:
    model, dataset = result.model, result.dataset
    lacking = any(
        (locate_genes(model.weights.index, c.gene_values(model.collapse).index) < 0).any() for c in dataset.cohorts
    )
    name = f"the {model.name}" if "signature" in model.name else f"the signature {model.name}"
    origin = " of Sheng et al. 2019" * (model.name in _PUBLISHED)
    return prose(
        not isinstance(result, SignatureAnalysis)
        and f"We evaluated {name}{origin} ({count(len(model.genes), 'gene')}), without refitting its weights.",
        score_and_groups(result),
        lacking and "Genes that a cohort did not measure were left out of its scores.",
        result.data.has_gaps and missing_values(result),
    )


def score_and_groups(result: ValidationAnalysis) -> str:
    model = result.model
    if model.standardise == "cohort" or not model.calibration:
        return (
            "The score was the weighted sum of the genes, each standardised to mean 0 and SD 1 within the cohort "
            "being scored. The high and low groups were split at that cohort's median."
        )
    if model.target:
        groups = (
            "A logistic model, fitted to cross-validated training scores, turned it into a probability. The high "
            "group had a probability above the share of the class in the training data."
        )
    else:
        groups = prose(
            "The high and low groups were split at the median training score of the same platform.",
            model.calibration.horizon
            and "Absolute risks came from a Cox model fitted to cross-validated training scores.",
        )
    return prose(
        "The score was the weighted mean of the genes, each standardised with its training mean and SD.",
        groups,
        "Any cohort measured unlike the training data served as its own reference for groups and risks.",
        model.target and "There, the cut-off was placed by fitting a mixture of two classes to its unlabelled scores.",
    )


def missing_values(result: ValidationAnalysis) -> str:
    tests = "were left out of pathway scores and tests, and " * isinstance(result, SignatureAnalysis)
    if result.model.standardise == "frozen":
        return (
            f"Missing expression values {tests}were imputed in the score from the training levels and the sample's "
            "other signature genes."
        )
    return f"Missing expression values {tests}were left out of the score, which was rescaled to the genes present."


def _parts(result: ValidationAnalysis) -> list[Dataset | None]:
    """The cohorts that trained the model, and the others."""
    dataset = result.dataset
    if isinstance(result, SignatureAnalysis):
        trained = [source in result.training_cohorts for source in dataset.sources]
    else:
        trained = [evaluation.role == "training" for evaluation in result.evaluations]
    numbers = ([n for n, own in enumerate(trained) if own == wanted] for wanted in (True, False))
    return [dataset.part(own) if own else None for own in numbers]


def _test(result: SignatureAnalysis) -> str:
    is_class, adjust = bool(result.dataset.outcome_spec.target), joined(result.options.adjust)
    if result.parameters.test == "published":
        return "Welch's two-sided t-test" if is_class else "the score test of a univariable Cox model (Efron's ties)"
    if is_class:
        return "a score test of its correlation with the class" + f", given {adjust}" * result.adjusted
    return (
        "a score test on the martingale residuals of a Cox model "
        f"{f'of {adjust}' if result.adjusted else 'without covariates'}"
    )


def _rule(adjustment: Adjustment, limit: float, share: float, of: str) -> str:
    rules = [f"{p_kind(adjustment)} below {limit:g}"] * (limit < 1) + [f"at least {100 * share:g}% of {of}"] * (
        share > 0
    )
    return (" and ".join(rules) or "any association") + ", with no limit on P" * (limit == 1)


def _weights(result: SignatureAnalysis) -> str:
    if result.parameters.weights == "sign":
        return "Each gene had a weight of +1 or -1, by its direction."
    return (
        "Genes were chosen and weighted by equal parts of that value and of its ridge solution on their correlation "
        f"matrix (penalty {result.parameters.ridge:g}), so that correlated genes shared their weight."
    )


def held_out_testing(result: SignatureAnalysis) -> str:
    held, metric = result.held_out, metric_name(result)
    return prose(
        f"Performance was estimated by {held_out_design(result)}, with the selection of pathways and genes and the "
        "fitting of the model repeated without the samples to be scored. Scores were ranked only within their cohort "
        "and fold, and standard errors that span folds were multiplied by √2, since folds share training data.",
        f"The held-out {metric}{' of the score, with the covariates regressed out,' * result.adjusted} was tested "
        f"against {len(held.shuffled.null):,} reruns on outcomes permuted within cohort and fold.",
    )


def measures(result: ValidationAnalysis) -> str:
    judged, adjust = _judged(result), joined(result.options.adjust)
    roles = [metrics_of(result.evaluations_of(r), result.dataset.outcomes[0].name) for r in ("held-out", "validation")]
    pooled, is_class = max(map(len, roles)) > 1, bool(result.dataset.outcome_spec.target)
    comparators = dict.fromkeys(
        str(key[1])
        for each in judged
        for key, e in each.measures.items()
        if key[0] == "rival" and not np.isnan(e.value)
    )
    covariates = covariate_tables(result.dataset.cohorts, result.options.adjust)
    others = [
        "the same selection without the pathway stage" if name == WITHOUT_PATHWAYS else name for name in comparators
    ]
    return prose(
        _class_measures(result) if is_class else _survival_measures(result),
        any("fitted there by cross-validation" in note for e in _evidence(result) for note in e.notes)
        and "Where the model gave no absolute risk, one was fitted to the score by cross-validation within the "
        "cohort, so calibration there does not measure how the model transfers.",
        _has(judged, "hazard_ratio_adjusted")
        and f"Multivariable Cox models adjusted the score for {adjust}, in patients with complete data.",
        _has(judged, "gain")
        and f"The gain in {metric_name(result)} from adding the score to a model of {adjust} was estimated by "
        "cross-validation within each cohort.",
        _has(judged, "gain") and ordinal_terms(term for table in covariates for term in table.columns),
        _has(judged, "hazard_ratio_beyond_proliferation")
        and "The hazard ratio was also adjusted for proliferation, the mean z-score of the Hallmark E2F target and "
        "G2/M checkpoint genes (Liberzon et al. 2015).",
        pooled and pooling(result),
        _random_signatures(result),
        comparators and f"On the same samples, we compared its {metric_name(result)} with that of {joined(others)}.",
    )


def pooling(result: ValidationAnalysis) -> str:
    if result.dataset.outcome_spec.target:
        return "AUCs were pooled over cohorts, weighted by the size of the rarer class."
    return (
        "Over cohorts, C-indices were pooled with weights by events, and hazard ratios by fixed-effect inverse "
        "variance, with Cochran's Q and I² for heterogeneity."
    )


def _survival_measures(result: ValidationAnalysis) -> str:
    judged, primary, horizon = _judged(result), result.dataset.outcomes[0], result.options.horizon
    assert isinstance(primary, Endpoint)
    timed = {
        "uno_c": "Uno's C (Uno et al. 2011)",
        "auc_at_horizon": "the time-dependent AUC",
        "brier": "the Brier score",
    }
    found = [words for name, words in timed.items() if _has(judged, name)]
    found += ["calibration", "net benefit (Vickers and Elkin 2006)"] * _has(judged, "brier")
    tested = any(
        each.groups and each.groups.log_rank.df
        for each in metrics_of(result.evaluations_of("validation"), primary.name)
    )
    return prose(
        "We report Harrell's C-index (Harrell et al. 1982) and the hazard ratio per SD of the score from a Cox model "
        "(Efron's ties), with 95% confidence intervals and a test of proportional hazards (Grambsch and Therneau "
        "1994).",
        any(each.groups for each in judged)
        and "The groups were shown as Kaplan-Meier "
        f"curves{', and in validation compared by the log-rank test' * tested}.",
        found
        and horizon
        and f"At {time_span(horizon, primary.in_years)}, we estimated {joined(found)}, weighting by the inverse "
        "probability of censoring.",
    )


def _class_measures(result: ValidationAnalysis) -> str:
    in_folds = isinstance(result, SignatureAnalysis) and not result.held_out.folds.by_cohort
    whole = "the method of DeLong et al. 1988"
    errors = (
        "the jackknife in cross-validation" + f", and {whole} in validation" * bool(result.pooled)
        if in_folds
        else whole
    )
    return prose(
        f"We report the area under the ROC curve (AUC), with 95% confidence intervals by {errors}.",
        _has(_judged(result), "sensitivity") and "Sensitivity and specificity are those of the high group.",
        _has(_judged(result), "brier")
        and "Probabilities were assessed by the Brier score, calibration and net benefit (Vickers and Elkin 2006).",
        result.pooled and "In validation, P is that of the Mann-Whitney test.",
    )


def _random_signatures(result: ValidationAnalysis) -> str:
    held = result.held_out.random if isinstance(result, SignatureAnalysis) else None
    if not (test := held or result.random):
        return ""
    return (
        f"The signature was compared with {len(test.null):,} random signatures of the same size and expression level "
        "(Venet et al. 2011), whose genes' directions were learnt without the samples that they scored."
    )


def _evidence(result: ValidationAnalysis) -> list[Evaluation]:
    return [evaluation for evaluation in result.evaluations if evaluation.role != "training"]


def _judged(result: ValidationAnalysis) -> list[CohortMetrics]:
    return [each for evaluation in _evidence(result) for each in evaluation.metrics]


def _has(judged: list[CohortMetrics], measure: str) -> bool:
    return any(measure in each.measures and not np.isnan(each.measures[measure].value) for each in judged)
