"""The methods and the REMARK checklist of subtypes, or of their replication."""

from collections.abc import Mapping, Sequence
from typing import Any

from pathstrata.errors import listing
from pathstrata.report.checklist import FLOW, Answer, add_checklist, not_applicable, patient_answers
from pathstrata.report.methods import METHODS, add_methods, software
from pathstrata.report.page import Page
from pathstrata.report.subtypes import methods
from pathstrata.report.subtypes.conclusions import group_noun, survival_sentence
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.replication import ReplicationAnalysis
from pathstrata.subtypes.survival import GroupSurvival
from pathstrata.wording import count, interval, joined, outcome_name, p_phrase, prose

_NO_OUTCOME = "It is made for prognostic markers, and this run had no survival data, so it fits only in part. "
_MOST_TERMS = 7


def add_subtype_paper(page: Page, result: SubtypeAnalysis, summary: Mapping[str, Any]) -> None:
    noun, several = group_noun(result), len(result.cohorts) > 1
    add_methods(
        page,
        [
            prose(methods.data_used(result), methods.profiles(result)),
            prose(methods.enrichment(result), methods.clustering(result)),
            prose(
                methods.comparisons(result),
                methods.survival_analysis(result.survival, result.adjust, noun, several),
                methods.compact_model(result),
            ),
            software(summary, result.parameters, "Zhao et al. 2014"),
        ],
    )
    marker = f"{result.k} subtypes defined by gene expression." if result.k > 1 else "No subtypes were found."
    tested, stable = result.associations, result.stability
    survival = [("", item) for item in result.survival]
    answers = _answers(result, survival, noun) | {
        "1": Answer(marker, "subtypes|cut"),
        "8": Answer(
            prose(
                f"{count(result.gene_count, 'gene')}, and {count(len(result.pathways), 'pathway')} of "
                f"{result.gene_sets.name}.",
                result.adjust and f"Covariates: {joined(result.adjust)}.",
            ),
            "pathways",
        ),
        "11": Answer(
            f"The {noun}s are categories made from expression alone: no outcome had a part in them.", section=METHODS
        ),
        "18": Answer(
            prose(
                stable and f"Stability of the {noun}s: {joined(f'{value:.2f}' for value in stable.by_group)}.",
                len(result.sensitivity) > 1 and "The enrichment was repeated with other shares of genes.",
                _hazards(survival),
            )
            or "None was made.",
            "gaps|number_of_subtypes|consensus|sensitivity",
        ),
    }
    if len(tested):
        found = tested.loc[tested["adjusted_p"] <= 0.05, "column"]
        text = (
            f"Of {count(len(tested), 'clinical variable')} tested, these go with the {noun}s at a false discovery "
            f"rate of 0.05: {listing(found, 20)}."
        )
        answers["14"] = Answer(
            text, "associations", to_do="Check that the standard prognostic variables are among those tested."
        )
    add_checklist(page, "remark", answers, "" if survival else _NO_OUTCOME)


def add_replication_paper(page: Page, result: ReplicationAnalysis, summary: Mapping[str, Any]) -> None:
    survival = [(f" in {item.cohort.name}", each) for item in result.replications for each in item.survival]
    compared = methods.survival_analysis([each for _, each in survival], result.adjust, "subtype", False)
    add_methods(
        page,
        [
            methods.data_used(result),
            prose(methods.assignment(result), methods.replication(result)),
            prose(compared, compared and "Each cohort was analysed by itself, without its unclassified samples."),
            software(summary),
        ],
    )
    verdicts = "; ".join(f"{i.cohort.name}, {i.verdict} (adjusted Rand index {i.ari:.2f})" for i in result.replications)
    classified = joined(f"{row.classified:,} of {row.samples:,} in {row.cohort}" for row in result.table.itertuples())
    answers = _answers(result, survival, "subtype")
    answers |= {
        "12": Answer(f"{answers['12'].text} Classified: {classified}.", f"{FLOW}|replication"),
        "1": Answer(
            f"{result.model.k} subtypes, fixed before this run and defined by {count(len(result.model.genes), 'gene')}."
        ),
        "8": Answer(prose("The stored subtypes.", result.adjust and f"Covariates: {joined(result.adjust)}.")),
        "11": Answer(methods.assignment(result), ".*_subtypes"),
        "18": Answer(prose(f"Replication: {verdicts}.", _hazards(survival)), "replication"),
    }
    add_checklist(page, "remark", answers, "" if survival else _NO_OUTCOME)


def _answers(
    result: SubtypeAnalysis | ReplicationAnalysis, survival: Sequence[tuple[str, GroupSurvival]], noun: str
) -> dict[str, Answer]:
    """Those on patients and outcome. Each of `survival` comes with words for where it was measured."""
    endpoints = [(where, item.endpoint) for where, item in survival]
    answers = patient_answers(result.data, methods.cohorts_used(result), endpoints)
    answers["10"] = Answer("The methods text gives these.", section=METHODS)
    if not survival:
        return answers | dict.fromkeys(("7", "15", "16", "17"), not_applicable("No survival was analysed."))
    alone = (
        prose(where and f"In{where.removeprefix(' in')}:", survival_sentence(item, (), noun))
        for where, item in survival
    )
    answers["15"] = Answer(prose(*alone), "(.*_)?survival_(?!.*_cox(_forest)?$).*")
    ratios = prose(*(_ratios(where, item, noun) for where, item in survival))
    if result.adjust and ratios:
        text, models = f"Adjusted for {joined(result.adjust)}. {ratios}", "(.*_)?survival_.*_cox(_forest)?"
        answers |= {"16": Answer(text, models, to_do=""), "17": Answer(text, models)}
    return answers


def _ratios(where: str, survival: GroupSurvival, noun: str) -> str:
    if not survival.cox:
        return ""
    table = survival.cox.table
    own = table.loc[table.index.str.startswith(f"{noun} "), ["hazard_ratio", "lower", "upper"]]
    each = "; ".join(f"{term}, {interval(*row)}" for term, *row in own.head(_MOST_TERMS).itertuples())
    return (
        f"Hazard ratios for {outcome_name(survival.endpoint.name)}{where}: "
        f"{each}{'; and others' * (len(own) > _MOST_TERMS)}."
    )


def _hazards(survival: Sequence[tuple[str, GroupSurvival]]) -> str:
    tests = [
        f"{item.endpoint.name}{where}, {p_phrase(item.cox.proportional_hazards()['p_value'].min())}"
        for where, item in survival
        if item.cox
    ]
    return f"Proportional hazards, the lowest P of any term: {'; '.join(tests)}." if tests else ""
