"""The answers of a signature, or of its validation, to the REMARK and TRIPOD+AI checklists."""

from typing import cast

from pathstrata.data.endpoints import Endpoint
from pathstrata.outcomes.metrics import Role, estimate_text
from pathstrata.outcomes.pooling import between_cohorts
from pathstrata.report.checklist import (
    CHARACTERISTICS,
    CHECKS,
    CONCLUSION,
    FLOW,
    Answer,
    add_checklist,
    demographics,
    not_applicable,
    patient_answers,
)
from pathstrata.report.methods import METHODS, preparation, selection_of_samples
from pathstrata.report.page import Page
from pathstrata.report.signatures import methods
from pathstrata.report.signatures.conclusions import held_out_design
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import count, joined, p_phrase, prose

_EVIDENCE = "(held_out|validation)_"
_ROLES: dict[Role, str] = {"held-out": "In held-out samples", "validation": "In validation"}


def add_signature_checklist(page: Page, result: ValidationAnalysis) -> None:
    guideline = result.outcome.GUIDELINE
    add_checklist(page, guideline, {"remark": _remark, "tripod": _tripod}[guideline](result))


def _remark(result: ValidationAnalysis) -> dict[str, Answer]:
    """REMARK is a guideline for survival, so its items are answered in those terms."""
    adjust = joined(result.options.adjust)
    parts = methods.parts_by_role(result).items()
    endpoints = [(where, cast(Endpoint, each)) for where, part in parts for each in part.outcomes]
    answers = patient_answers(result.data, _sources(result), endpoints) | {
        "1": Answer(f"{result.model.name}." if result.model.genes else "No gene was selected.", "signature"),
        "8": Answer(
            prose(_candidates(result), result.options.adjust and f"Covariates: {adjust}."), "pathways|candidate_genes"
        ),
        "10": Answer(prose("The methods text gives these.", _missing(result)), section=METHODS),
    }
    if not result.model.genes:
        return answers | dict.fromkeys(("11", "14", "15", "16", "17", "18"), not_applicable("There is no marker."))
    answers["11"] = Answer(prose(methods.score_and_groups(result), "No cut-off was searched for."), section=METHODS)
    if len(result.correlates):
        variables = joined(result.correlates["variable"].unique())
        answers["14"] = Answer(f"The score is set against {variables} in each cohort.", "score_by_covariate")
    if not methods.is_judged(result):
        return answers | dict.fromkeys(
            ("15", "16", "17", "18"), Answer(to_do="Validate in cohorts that the model has not seen.")
        )
    answers["15"] = Answer(
        prose(_by_role(result, "hazard_ratio", "the hazard ratio per SD"), _by_role(result, "c_index", "the C-index")),
        f"{_EVIDENCE}(?!.*(shuffled|random|random_effects|combined|comparison|adjusted|adjusted_forest|auc|calibration|decision)$).*",
    )
    if adjusted := _by_role(result, "hazard_ratio_adjusted", f"the hazard ratio per SD, given {adjust},"):
        models = f"{_EVIDENCE}.*_adjusted"
        in_full = any(each.detail.adjusted for e in result.evaluations if e.role != "training" for each in e.metrics)
        to_do = (
            ""
            if in_full
            else "Cross-validation gives no single model: take the covariates' effects from a validation cohort."
        )
        answers["16"] = Answer(adjusted, models, to_do=to_do)
        answers["17"] = Answer(prose(adjusted, _by_role(result, "gain", "the gain in C-index")), models)
    hazards = "; ".join(
        f"{role} {p_phrase(numbers['hazards_test_p'])}" for role in _ROLES if (numbers := result.overall(role))
    )
    answers["18"] = Answer(
        prose(f"Proportional hazards: {hazards}.", _internal_validation(result), _heterogeneity(result)),
        f"{_EVIDENCE}(shuffled|random|comparison)",
    )
    return answers


def _tripod(result: ValidationAnalysis) -> dict[str, Answer]:
    dataset, model, developed = result.dataset, result.model, isinstance(result, SignatureAnalysis)
    evaluated, outcome = bool(result.pooled), methods.outcomes_used(result)
    aim = joined(["development"] * developed + ["evaluation in other cohorts"] * evaluated or ["rescoring"])
    answers = {
        "4": Answer(f"This run is the {aim} of a model of {dataset.outcome_spec}."),
        "5a": Answer(methods.cohorts_used(result), "cohorts"),
        "6b": Answer(selection_of_samples(dataset.sources, dataset.cohorts, dataset.exclusions), "sample_flow"),
        "7": Answer(prose(preparation(dataset.sources, dataset.cohorts, model.collapse), CHECKS), section="Data"),
        "8a": Answer(outcome),
        "9a": Answer(_candidates(result), "pathways|candidate_genes"),
        "9b": Answer(f"The expression of {count(len(model.genes), 'gene')}.", "signature"),
        "10": Answer(prose(outcome, "No sample size was calculated.")),
        "11": Answer(
            prose(_missing(result), selection_of_samples(dataset.sources, dataset.cohorts, dataset.exclusions)),
            section=METHODS,
        ),
        "12a": Answer(prose(methods.cohorts_used(result), _internal_validation(result)), section=METHODS),
        "13": Answer("None: no sample was weighted or drawn again to even out the classes."),
        "18f": Answer(
            "pathstrata is open source. study.toml reruns this analysis, and summary.json has the versions.",
            section="Parameters",
        ),
        "20a": Answer(prose(_sources(result), outcome), FLOW),
        "20b": Answer(demographics(result.data), CHARACTERISTICS),
        "21": Answer(prose(*(_numbers(result, role) for role in _ROLES)) or outcome, "cohorts"),
        "25": CONCLUSION,
        "26": CONCLUSION,
    }
    if not model.genes:
        items = "9b 12b 12c 12d 12e 12f 12g 15 16 20c 22 23a 23b 24 27a 27b".split()  # noqa: SIM905
        return answers | dict.fromkeys(items, not_applicable("No gene was selected, so there is no model."))
    answers |= _tripod_model(result)
    if not developed:
        answers |= dict.fromkeys(
            ("9a", "12a", "12b", "12c", "15", "22", "27a", "27b"), not_applicable("No model was developed.")
        )
    if not evaluated:
        answers |= dict.fromkeys(
            ("12f", "12g", "16", "20c", "24"), not_applicable("No other cohort evaluated the model.")
        )
    return answers


def _tripod_model(result: ValidationAnalysis) -> dict[str, Answer]:
    notes = [note for e in result.evaluations_of("validation") for note in e.notes]
    updates = prose(*(note for note in notes if note.code in ("own_reference", "risk_refitted")))
    several = max(len(result.evaluations_of(role)) for role in _ROLES) > 1
    one_cohort = not_applicable("Each estimate rests on one cohort.")
    quoted = {result.outcome.METRIC.key: result.outcome.METRIC.name} | {key: key for key in result.outcome.ALSO_QUOTED}
    performance = prose(*(_by_role(result, key, f"the {name}") for key, name in quoted.items()))
    return {
        "12b": Answer("Log expression, standardised, entered the score linearly.", section=METHODS),
        "12c": Answer(
            prose(
                isinstance(result, SignatureAnalysis) and result.learner.MODEL,
                _internal_validation(result),
            ),
            section=METHODS,
        ),
        "12d": Answer(
            prose("Samples were compared within their cohort only.", several and result.outcome.describe_pooling())
        ),
        "12e": Answer(prose(methods.is_judged(result) and methods.measures(result)), section=METHODS),
        "12f": Answer(prose("The genes and weights were not changed.", updates)),
        "12g": Answer(methods.score_and_groups(result), section=METHODS),
        "15": Answer(methods.score_and_groups(result), section=METHODS),
        "22": Answer(
            "model.json holds the whole model, and the predict command applies it.",
            "signature|combined_.*(equation|nomogram)",
        ),
        "23a": Answer(performance, f"{_EVIDENCE}(?!.*(shuffled|random|boxes|pca)$).*"),
        "23b": Answer(prose(*(_range_of_cohorts(result, role) for role in _ROLES))) if several else one_cohort,
        "24": Answer(prose(updates, "The validation figures are those after this."))
        if updates
        else not_applicable("Nothing was updated."),
        "27a": Answer(
            "The predict command flags outlying samples, and gives no score where too few of the genes were measured."
        ),
    }


def _sources(result: ValidationAnalysis) -> str:
    return prose(
        methods.cohorts_used(result),
        selection_of_samples(result.dataset.sources, result.dataset.cohorts, result.dataset.exclusions),
    )


def _candidates(result: ValidationAnalysis) -> str:
    if not isinstance(result, SignatureAnalysis):
        return f"The {count(len(result.model.genes), 'gene')} of the signature were fixed before this run."
    if not result.learner.SELECTS:
        return f"{count(len(result.model.genes), 'gene')}, none of them chosen by the outcome."
    return (
        f"{count(result.pathways['pathway'].nunique(), 'pathway')} of {result.gene_sets.name}, then "
        f"{count(result.candidates['gene'].nunique(), 'candidate gene')}."
    )


def _missing(result: ValidationAnalysis) -> str:
    return methods.missing_values(result) if result.data.has_gaps else "No expression value was missing."


def _by_role(result: ValidationAnalysis, measure: str, words: str) -> str:
    numbers = {where: result.overall(role) for role, where in _ROLES.items()}
    return prose(
        *(f"{where}, {words} is {estimate_text(row, measure)}." for where, row in numbers.items() if measure in row)
    )


def _numbers(result: ValidationAnalysis, role: Role) -> str:
    row, where = result.overall(role), "Development" if role == "held-out" else "Evaluation"
    return f"{where}: {result.outcome.size(row)}." if row else ""


def _internal_validation(result: ValidationAnalysis) -> str:
    if not isinstance(result, SignatureAnalysis) or not result.held_out.performance.is_tested:
        return ""
    return (
        f"Internal validation: {held_out_design(result)}, {p_phrase(result.held_out.shuffled.p_value)} against "
        "shuffled outcomes."
    )


def _heterogeneity(result: ValidationAnalysis) -> str:
    found = {where: between_cohorts(result.performance_of(role)) for role, where in _ROLES.items()}
    return prose(
        *(
            f"{where}, I² between cohorts is {own['hazard_ratio']['i_squared']:.0%}."
            for where, own in found.items()
            if "hazard_ratio" in own
        )
    )


def _range_of_cohorts(result: ValidationAnalysis, role: Role) -> str:
    metric = result.outcome.METRIC
    values = [each.measures[metric.key].value for each in result.performance_of(role).cohorts]
    if len(values) < 2:
        return ""
    span = f"from {min(values):.2f} to {max(values):.2f}"
    return f"{_ROLES[role]}, the {metric.name} ranges {span} over {len(values)} cohorts."
