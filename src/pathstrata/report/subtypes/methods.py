"""The methods text and the REMARK checklist of subtypes, and of their replication.

Each sentence is there only if its step ran. Where the page explains a method, it shows the paragraph from here.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pathstrata.errors import listing
from pathstrata.notes import has_code
from pathstrata.parameters import SubtypeParameters
from pathstrata.report.checklist import FLOW, Answer, add_checklist, not_applicable, patient_answers
from pathstrata.report.methods import (
    METHODS,
    add_methods,
    cohort_sizes,
    preparation,
    selection_of_samples,
    sets_tested,
    software,
    subtype_covariate_coding,
)
from pathstrata.report.page import Page
from pathstrata.report.subtypes.conclusions import survival_sentence
from pathstrata.report.subtypes.programs import program_method, recurrence_method
from pathstrata.report.treatment import treatment_methods
from pathstrata.subtypes.agreement import TREE_FOLDS
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.centroids import LEAST_CORRELATION, CentroidModel
from pathstrata.subtypes.model import CENTRED_ON_COHORT, LEAST_CONFIDENCE
from pathstrata.subtypes.replication import AS_WELL, LEAST_ARI, LEAST_OVERLAP, ReplicationAnalysis
from pathstrata.subtypes.survival import COMPACT_FOLDS, CompactModel, GroupSurvival
from pathstrata.wording import count, interval, joined, outcome_name, p_kind, p_phrase, prose

_ARI = "the adjusted Rand index (Hubert and Arabie 1985)"
_NO_OUTCOME = "It is made for prognostic markers, and this run had no survival data, so it fits only in part. "
_MOST_TERMS = 7


def add_subtype_paper(page: Page, result: SubtypeAnalysis, summary: Mapping[str, Any]) -> None:
    noun, several = result.noun, len(result.cohorts) > 1
    add_methods(
        page,
        [
            prose(_data_used(result), _profiles(result), result.text.preparation),
            prose(enrichment_method(result), result.text.paragraph, stability_method(result)),
            program_method(result),
            prose(
                _description_method(result),
                random_sets_method(result),
                _comparison_methods(result),
                _survival_method(result.survival, result.adjust, noun, several),
                compact_model_method(result.parameters, [item.compact_model for item in result.survival]),
            ),
            *treatment_methods(result.treatment),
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
    if not result.replications:
        return add_methods(page, [_data_used(result), recurrence_method(result), software(summary)])
    survival = [(item.cohort.name, each) for item in result.replications for each in item.survival]
    compared = _survival_method([each for _, each in survival], result.adjust, "subtype", False)
    add_methods(
        page,
        [
            _data_used(result),
            prose(_assignment_method(result), replication_method(result), recurrence_method(result)),
            prose(
                compared,
                compared and "Every patient counted with the nearest subtype.",
                compared and result.survival and "Cohorts were analysed each alone, and together as strata.",
            ),
            *treatment_methods(result.treatment),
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
        "11": Answer(_assignment_method(result), ".*_subtypes"),
        "18": Answer(prose(f"Replication: {verdicts}.", _hazards(survival)), "replication"),
    }
    add_checklist(page, "remark", answers, "" if survival else _NO_OUTCOME)


def _cohorts_used(result: SubtypeAnalysis | ReplicationAnalysis) -> str:
    names = [cohort.name for cohort in result.cohorts]
    return prose(
        f"We analysed {cohort_sizes(names, result.cohorts)}.",
        selection_of_samples(names, result.cohorts, result.exclusions),
    )


def _data_used(result: SubtypeAnalysis | ReplicationAnalysis) -> str:
    return prose(_cohorts_used(result), preparation([cohort.name for cohort in result.cohorts], result.cohorts))


def _profiles(result: SubtypeAnalysis) -> str:
    dropped, limit = int((result.features["read"] - result.features["kept"]).sum()), result.parameters.max_missing
    return prose(
        dropped and f"We dropped {count(dropped, 'feature')} missing in more than {100 * limit:g}% of samples.",
        limit and result.data.has_gaps and f"Any remaining missing values were set to {result.clusterer.gap_filler}.",
        len(result.cohorts) > 1 and "Only the genes that all cohorts measured were used.",
        result.sex_genes
        and f"We left out {count(len(result.sex_genes), 'gene')} that tell the sexes apart (Y chromosome, XIST, TSIX).",
    )


def enrichment_method(result: SubtypeAnalysis) -> str:
    p, features, chosen = result.parameters, len(result.feature_genes), int(result.pathways["selected"].sum())
    test = "the EASE score (Hosack et al. 2003)" if p.enrichment_test == "ease" else "the one-sided Fisher exact test"
    most = f", and up to {p.max_pathways} of the most enriched were kept" if p.max_pathways else ""
    percents = joined(f"{percent:g}%" for percent in p.sensitivity_percents)
    return prose(
        f"The {features:,} of {result.gene_count:,} genes ({features / result.gene_count:.0%}) with the largest "
        "variance were taken as feature genes.",
        sets_tested(result.gene_sets, len(result.pathways), p),
        f"Enrichment in feature genes was tested with {test}, against the measured genes that were in any set. "
        f"Signature pathways needed {p_kind(p.pathway_adjustment)} of at most {p.pathway_p:g}{most}; "
        f"this gave {count(chosen, 'pathway')}.",
        p.sensitivity_percents and f"The enrichment was repeated with the top {percents} of genes.",
    )


def stability_method(result: SubtypeAnalysis) -> str:
    return prose(
        result.stability
        and "Stability was each group's mean Jaccard index with its closest match in the clusterings of "
        f"{result.parameters.resamples:,} subsamples (Hennig 2007)."
    )


def _description_method(result: SubtypeAnalysis) -> str:
    return prose(
        result.markers
        and f"The {result.noun}s were described, without testing, by the pathways and genes most correlated with "
        "membership, and named for a gene set, Gene Ontology process or chromosome band that held many of those.",
        result.agreement and f"Their agreement with {result.labels} was measured by {_ARI}.",
    )


def random_sets_method(result: SubtypeAnalysis) -> str:
    separation, pools = result.separation or result.agreement, []
    if separation and separation.null.size:
        pools.append("from annotated genes neither in nor co-expressed with a signature pathway")
    if separation and separation.matched_null.size:
        pools.append("from genes of like variance, with none barred")
    if not pools:
        return ""
    targets = [f"the {result.noun}s"] if result.separation else []
    if result.agreement:
        targets.append(str(result.labels))
    return (
        f"The clusters from each signature pathway alone were compared with {joined(targets)} by "
        f"{'the adjusted Rand index' if result.agreement else _ARI}, against {result.parameters.null_sets:,} random "
        f"gene sets of its size drawn {', and as many '.join(pools)}."
    )


def _comparison_methods(result: SubtypeAnalysis) -> str:
    return prose(
        result.agreement
        and result.agreement.tree
        and f"A decision tree of depth at most {result.parameters.tree_depth} predicted {result.labels} from those "
        f"clusters, and its error was estimated by {TREE_FOLDS}-fold cross-validation.",
        len(result.associations)
        and f"Associations with {count(len(result.associations), 'clinical variable')} were tested by "
        f"{' or '.join(sorted(set(result.associations['test'])))} tests, with false discovery rates (Benjamini and "
        "Hochberg 1995).",
    )


def _survival_method(survival: Sequence[GroupSurvival], adjust: Sequence[str], noun: str, stratified: bool) -> str:
    compared = [item for item in survival if item.by_subtype.log_rank.df]
    adjusted = f" adjusted for {joined(adjust)} in patients with complete data" if adjust else ""
    strata, same_strata = (", stratified by cohort", ", the same strata") if stratified else ("", "")
    endpoints = joined(dict.fromkeys(outcome_name(item.endpoint.name) for item in compared))
    return prose(
        compared and f"The {noun}s were compared in {endpoints} by Kaplan-Meier curves and the log-rank test{strata}.",
        any(item.cox for item in compared)
        and f"Hazard ratios with 95% confidence intervals came from a Cox model (Efron's ties{same_strata}){adjusted}, "
        f"with a likelihood-ratio test of the {noun}s and a test of proportional hazards (Grambsch and Therneau 1994).",
        subtype_covariate_coding(name for item in compared for name in item.covariate_terms),
    )


def compact_model_method(p: SubtypeParameters, models: Sequence[CompactModel]) -> str:
    screened = [model for model in models if len(model.screen)]
    if not screened:
        return ""
    selection = (
        f"Genes of the signature pathways with a univariable Cox P below {p.screen_p:g} were offered to a "
        f"stepwise Cox model (P to enter {p.entry_p:g}, to leave {p.removal_p:g})."
    )
    if not (repeats := max(model.repeats for model in screened)):
        return f"{selection} Its performance was not corrected for overfitting."
    return (
        f"{selection} Its C-index (Harrell et al. 1982) was estimated by {count(repeats, 'round')} of "
        f"{COMPACT_FOLDS}-fold cross-validation, with the screen and the search repeated in each fold."
    )


def _assignment_method(result: ReplicationAnalysis) -> str:
    model = result.model
    if isinstance(model, CentroidModel):
        return (
            f"Genes were centred on their medians in each cohort, and each sample was assigned to the one of {model.k} "
            f"published centroids ({model.name}) with which it had the highest Spearman correlation. It was left "
            f"unclassified if that was below {LEAST_CORRELATION}, or if its cohort followed the centroids no better "
            "than with their genes shuffled."
        )
    own = [item.cohort.name for item in result.replications if has_code(item.notes, CENTRED_ON_COHORT)]
    return prose(
        f"Each sample was assigned to the nearest of {model.k} stored subtype centroids, on those of the model's "
        f"{len(model.genes):,} genes that it had measured.",
        own and f"Genes were first centred and scaled within {joined(own)}.",
        len(own) < len(result.cohorts)
        and f"{'Elsewhere they' if own else 'Genes'} were centred as in the training data.",
        f"A sample was left unclassified if the probability of its subtype was below {LEAST_CONFIDENCE}, or if it or "
        "its cohort correlated too weakly with the centroids.",
    )


def replication_method(result: ReplicationAnalysis) -> str:
    return prose(
        "To test replication, each cohort was clustered afresh by k-means on the model's genes, without the "
        f"centroids. Of the partitions that explained {AS_WELL:.0%} as much variance as the best, we took the most "
        f"like the subtypes by {_ARI}, and allowed for that choice in a permutation test. A subtype counted as "
        "recovered if that test gave P ≤ 0.05, its samples overlapped a fresh cluster with a Jaccard index of at least "
        f"{LEAST_OVERLAP}, and at least half of them resembled its centroid. The subtypes replicated if all were "
        f"recovered, at an adjusted Rand index of {LEAST_ARI} or more, "
        "and were more than cuts through one cloud: by the cohort's own test of the cluster index (after Liu "
        "et al. 2008), or by gaps along the lines between the stored centroids.",
        result.model.on and "The clustering used the defining programs alone, and those had to recur.",
        any(item.samples.repeats.any() for item in result.replications)
        and "Repeat samples of a patient were assigned, but took no part in these tests.",
        result.labels and f"The nearest subtypes were also compared with {result.labels}.",
    )


def _answers(
    result: SubtypeAnalysis | ReplicationAnalysis, survival: Sequence[tuple[str, GroupSurvival]], noun: str
) -> dict[str, Answer]:
    """Those on patients and outcome. Each of `survival` comes with its cohort's name, or with none if it is of all."""
    endpoints = [(_where(cohort), item.endpoint) for cohort, item in survival]
    answers = patient_answers(result.data, _cohorts_used(result), endpoints)
    answers["10"] = Answer("The methods text gives these.", section=METHODS)
    if not survival:
        return answers | dict.fromkeys(("7", "15", "16", "17"), not_applicable("No survival was analysed."))
    alone = (prose(cohort and f"In {cohort}:", survival_sentence(item, (), noun)) for cohort, item in survival)
    answers["15"] = Answer(prose(*alone), "(.*_)?survival_(?!.*_cox(_forest)?$).*")
    ratios = prose(*(_ratios(cohort, item) for cohort, item in survival))
    if result.adjust and ratios:
        text, models = f"Adjusted for {joined(result.adjust)}. {ratios}", "(.*_)?survival_.*_cox(_forest)?"
        answers |= {"16": Answer(text, models, to_do=""), "17": Answer(text, models)}
    return answers


def _ratios(cohort: str, survival: GroupSurvival) -> str:
    if not survival.cox:
        return ""
    own = survival.cox.table[["hazard_ratio", "lower", "upper"]].head(min(len(survival.terms), _MOST_TERMS))
    each = [f"{term}, {interval(*row)}" for term, *row in own.itertuples()]
    if len(survival.terms) > _MOST_TERMS:
        each.append("and others")
    return f"Hazard ratios for {outcome_name(survival.endpoint.name)}{_where(cohort)}: {'; '.join(each)}."


def _hazards(survival: Sequence[tuple[str, GroupSurvival]]) -> str:
    tests = [
        f"{outcome_name(item.endpoint.name)}{_where(cohort)}, {p_phrase(item.proportional_hazards_p)}"
        for cohort, item in survival
        if item.cox
    ]
    return f"Proportional hazards, the lowest P of any term: {'; '.join(tests)}." if tests else ""


def _where(cohort: str) -> str:
    return f" in {cohort}" if cohort else ""
