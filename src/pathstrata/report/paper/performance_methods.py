"""The methods of judging a signature. Each sentence is there only if its step ran."""

import numpy as np

from pathstrata.data.outcomes import Endpoint
from pathstrata.preprocess.adjustment import covariate_tables
from pathstrata.report.paper.methods import (
    ordinal_terms,
    prose,
)
from pathstrata.report.signatures.conclusions import held_out_design, metric_name
from pathstrata.report.wording import joined
from pathstrata.signatures.calibration import time_span
from pathstrata.validation.discovery import SignatureAnalysis
from pathstrata.validation.evaluation import Evaluation, Judgement
from pathstrata.validation.external import ValidationAnalysis
from pathstrata.validation.figures import judgements_of
from pathstrata.validation.held_out import WITHOUT_PATHWAYS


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
    judged, adjust = _judged(result), joined(result.scrutiny.adjust)
    roles = [judgements_of(result.evaluations_of(r), result.study.outcomes[0].name) for r in ("held-out", "validation")]
    pooled, is_class = max(map(len, roles)) > 1, bool(result.study.question.target)
    rivals = dict.fromkeys(
        str(key[1])
        for each in judged
        for key, e in each.measures.items()
        if key[0] == "rival" and not np.isnan(e.value)
    )
    covariates = covariate_tables(result.study.cohorts, result.scrutiny.adjust)
    others = ["the same selection without the pathway stage" if name == WITHOUT_PATHWAYS else name for name in rivals]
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
        rivals and f"On the same samples, we compared its {metric_name(result)} with that of {joined(others)}.",
    )


def pooling(result: ValidationAnalysis) -> str:
    if result.study.question.target:
        return "AUCs were pooled over cohorts, weighted by the size of the rarer class."
    return (
        "Over cohorts, C-indices were pooled with weights by events, and hazard ratios by fixed-effect inverse "
        "variance, with Cochran's Q and I² for heterogeneity."
    )


def _survival_measures(result: ValidationAnalysis) -> str:
    judged, primary, horizon = _judged(result), result.study.outcomes[0], result.scrutiny.horizon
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
        for each in judgements_of(result.evaluations_of("validation"), primary.name)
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


def _judged(result: ValidationAnalysis) -> list[Judgement]:
    return [each for evaluation in _evidence(result) for each in evaluation.judgements]


def _has(judged: list[Judgement], measure: str) -> bool:
    return any(measure in each.measures and not np.isnan(each.measures[measure].value) for each in judged)
