"""The methods of finding subtypes, and of replicating them. Each sentence is there only if its step ran."""

from collections.abc import Sequence

import numpy as np

from pathstrata.report.methods import cohort_sizes, ordinal_terms, preparation, selection_of_samples, sets_tested
from pathstrata.report.subtypes.conclusions import group_noun
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.apartness import APART_P
from pathstrata.subtypes.compact_model import FOLDS
from pathstrata.subtypes.discovery import Discovery
from pathstrata.subtypes.model import LEAST_CONFIDENCE
from pathstrata.subtypes.number import MOST_TESTED
from pathstrata.subtypes.replication import LEAST_OVERLAP, ReplicationAnalysis
from pathstrata.subtypes.survival import GroupSurvival
from pathstrata.wording import count, joined, outcome_name, p_kind, prose

_ARI = "the adjusted Rand index (Hubert and Arabie 1985)"


def cohorts_used(result: SubtypeAnalysis | ReplicationAnalysis) -> str:
    names = [cohort.name for cohort in result.cohorts]
    return prose(
        f"We analysed {cohort_sizes(names, result.cohorts)}.",
        selection_of_samples(names, result.cohorts, result.exclusions),
    )


def data_used(result: SubtypeAnalysis | ReplicationAnalysis) -> str:
    return prose(cohorts_used(result), preparation([cohort.name for cohort in result.cohorts], result.cohorts))


def profiles(result: SubtypeAnalysis) -> str:
    several, dropped = len(result.cohorts) > 1, int((result.features["read"] - result.features["kept"]).sum())
    zero = [cohort.holds_ratios and not result.discovery for cohort in result.cohorts]
    filler = "0" if all(zero) else "the feature's median" + " (for log ratios, 0)" * any(zero)
    limit = result.parameters.max_missing
    unit = joined(["cohort"] * several + [f"value of {result.batch}"] * bool(result.batch))
    in_batches = several or bool(result.batch)
    return prose(
        dropped and f"We dropped {count(dropped, 'feature')} missing in more than {100 * limit:g}% of samples.",
        limit and result.data.has_gaps and f"Any remaining missing values were set to {filler}.",
        several and "Only the genes that all cohorts measured were used.",
        result.sex_genes
        and f"We left out {count(len(result.sex_genes), 'gene')} that tell the sexes apart (Y chromosome, XIST, TSIX).",
        result.batch
        and result.parameters.batch == "auto"
        and f"The variable {result.batch} explained much of a main axis of expression, and was treated as a batch.",
        "Each gene was centred on its "
        f"{'mean' if result.discovery else 'median'}{f' within each {unit}' * in_batches}.",
        in_batches
        and result.discovery
        and "Each such batch was scaled to the spread of the largest and, where its mix of samples differed, shifted "
        "along the leading principal components to overlap it.",
        f"The {len(result.feature_genes):,} of {result.gene_count:,} genes with the largest variance were taken as "
        "feature genes.",
    )


def enrichment(result: SubtypeAnalysis) -> str:
    p, chosen = result.parameters, int(result.pathways["selected"].sum())
    test = "the EASE score (Hosack et al. 2003)" if p.enrichment_test == "ease" else "the one-sided Fisher exact test"
    percents = joined(f"{percent:g}%" for percent in p.sensitivity_percents)
    return prose(
        sets_tested(result.gene_sets, len(result.pathways), p),
        f"Enrichment in feature genes was tested with {test}, against the measured genes that were in any set. "
        f"Signature pathways needed {p_kind(p.pathway_adjustment)} of at most "
        f"{p.pathway_p:g}{f', and up to {p.max_pathways} of the most enriched were kept' * bool(p.max_pathways)}; "
        f"this gave {count(chosen, 'pathway')}.",
        p.sensitivity_percents and f"The enrichment was repeated with the top {percents} of genes.",
    )


def clustering(result: SubtypeAnalysis) -> str:
    if result.discovery:
        return prose(_k_means(result, result.discovery), _stability(result))
    if not result.partitions.shape[1]:
        return "The samples were therefore not clustered."
    origin = "set by us" if result.parameters.k else f"the number of classes of {result.labels}"
    return (
        f"Samples were clustered on the {result.parameters.cluster_on} genes of each signature pathway (uncentred "
        f"correlation, average linkage), and each tree was cut into {result.requested_k} clusters. That number was "
        f"{origin}, and was not tested. The partitions were aligned to that of the most enriched pathway, and each "
        "sample joined the subtype that most pathways gave it, with ties broken at random."
    )


def comparisons(result: SubtypeAnalysis) -> str:
    noun, p, agreement = group_noun(result), result.parameters, result.agreement
    separation = result.separation or agreement
    targets = [f"the {noun}s"] * bool(result.separation) + [str(result.labels)] * bool(agreement)
    pools = []
    if separation and separation.null.size:
        pools.append("from annotated genes neither in nor co-expressed with a signature pathway")
    if separation and separation.matched_null.size:
        pools.append("from genes of like variance")
    return prose(
        result.description
        and f"The {noun}s were described, without testing, by the pathways and genes most correlated with membership.",
        agreement and f"Their agreement with {result.labels} was measured by {_ARI}.",
        pools
        and f"The clusters from each signature pathway alone were compared with {joined(targets)} by "
        f"{'that index' if agreement else _ARI}, against {p.null_sets:,} random gene sets of its size drawn "
        f"{', and as many '.join(pools)}.",
        agreement
        and agreement.tree
        and f"A decision tree of depth at most {p.tree_depth} predicted {result.labels} from those clusters, and its "
        "error was cross-validated.",
        len(result.associations)
        and f"Associations with {count(len(result.associations), 'clinical variable')} were tested by "
        f"{' or '.join(sorted(set(result.associations['test'])))} tests, with false discovery rates (Benjamini and "
        "Hochberg 1995).",
    )


def survival_analysis(survival: Sequence[GroupSurvival], adjust: Sequence[str], noun: str, stratified: bool) -> str:
    compared = [item for item in survival if item.by_subtype.log_rank.df]
    adjusted = f" adjusted for {joined(adjust)} in patients with complete data" * bool(adjust)
    endpoints = joined(dict.fromkeys(outcome_name(item.endpoint.name) for item in compared))
    return prose(
        compared
        and f"The {noun}s were compared in {endpoints} by Kaplan-Meier curves and the log-rank "
        f"test{', stratified by cohort' * stratified}.",
        any(item.cox for item in compared)
        and "Hazard ratios with 95% confidence intervals came from a Cox model (Efron's "
        f"ties{', the same strata' * stratified}){adjusted}, "
        f"with a likelihood-ratio test of the {noun}s and a test of proportional hazards (Grambsch and Therneau 1994).",
        ordinal_terms(term for item in compared if item.cox for term in item.cox.table.index),
    )


def compact_model(result: SubtypeAnalysis) -> str:
    p, models = result.parameters, [item.compact_model for item in result.survival if len(item.compact_model.screen)]
    repeats = max((model.repeats for model in models), default=0)
    return prose(
        models
        and f"Genes of the signature pathways with a univariable Cox P below {p.screen_p:g} were offered to a "
        f"stepwise Cox model (P to enter {p.entry_p:g}, to leave {p.removal_p:g}).",
        repeats
        and f"Its C-index (Harrell et al. 1982) was estimated by {count(repeats, 'round')} of {FOLDS}-fold "
        "cross-validation, with the screen and the search repeated in each fold.",
        models and not repeats and "Its performance was not corrected for overfitting.",
    )


def assignment(result: ReplicationAnalysis) -> str:
    model = result.model
    own = [
        item.cohort.name for item in result.replications if "and scaled on" in " ".join(item.assignments.attrs["notes"])
    ]
    return prose(
        f"Each sample was assigned to the nearest of {model.k} stored subtype centroids, on those of the model's "
        f"{len(model.genes):,} genes that it had measured.",
        own and f"Genes were first centred and scaled within {joined(own)}.",
        len(own) < len(result.cohorts)
        and f"{'Elsewhere they' if own else 'Genes'} were centred as in the training data.",
        f"A sample was left unclassified if the probability of its subtype was below {LEAST_CONFIDENCE}, or if it or "
        "its cohort correlated too weakly with the centroids.",
    )


def replication(result: ReplicationAnalysis) -> str:
    return prose(
        "To test replication, each cohort was clustered afresh by k-means on the model's genes, without the "
        f"centroids. The two groupings were compared by {_ARI} and a permutation test. A subtype counted as recovered "
        "if that test gave P ≤ 0.05, its samples overlapped a fresh cluster with a Jaccard index of at least "
        f"{LEAST_OVERLAP}, and at least half of them were classified. The subtypes replicated if all were recovered "
        "and the cohort itself held distinct groups, by its own test of the cluster index (after Liu et al. 2008), "
        f"or because the subtypes lay apart along the lines between the stored centroids (P ≤ {APART_P}).",
        any(item.fresh.space.repeats.any() for item in result.replications)
        and "Repeat samples of a patient were assigned, but took no part in these tests.",
        result.labels and f"The nearest subtypes were also compared with {result.labels}.",
    )


def _k_means(result: SubtypeAnalysis, discovery: Discovery) -> str:
    p, space, tested = result.parameters, discovery.space, discovery.evidence.index
    aside = {"outlier": np.sum(~space.core & ~space.repeats), "repeat sample": space.repeats.sum()}
    left_out = [count(int(number), noun) for noun, number in aside.items() if number]
    finer = result.stability and discovery.merged_from.get(result.stability.k)
    found = f"gave {discovery.found_k} subtypes" if discovery.found_k > 1 else "supported no subtypes"
    return prose(
        "Samples were clustered by k-means on the feature genes, each divided by the square root of its SD.",
        left_out and f"We left {joined(left_out)} out of the clustering, and assigned each to the nearest centroid.",
        space.is_subsampled
        and f"Clusters and their stability were found in a random {len(space.fitted):,} samples, and the centroids "
        "then refined on all.",
        len(tested)
        and f"For k = {tested.min()} to {tested.max()}, the cluster index (after Liu et al. 2008) on the first k - 1 "
        f"principal components was compared with {p.null_draws:,} simulations each of one Gaussian cloud and of a "
        f"continuum. A k was supported if it beat both (P ≤ {p.groups_p:g}, corrected over all k), or if every pair "
        "of its clusters lay apart. We took the supported k furthest from the cloud, or a larger one whose clusters "
        f"all lay apart; this {found}.",
        len(tested)
        and len(space.fitted) > MOST_TESTED
        and f"The comparison with simulations used a random {MOST_TESTED} samples.",
        finer and f"The groups were formed from {finer} k-means clusters, by joining those that did not lie apart.",
        p.k and f"We set k = {p.k} ourselves.",
        result.is_cut
        and f"The most stable partition, into {result.groups.max()} parts, is reported as a cut through a continuum.",
    )


def _stability(result: SubtypeAnalysis) -> str:
    return (
        "Stability was each group's mean Jaccard index with its closest match in the clusterings of "
        f"{result.parameters.resamples:,} subsamples (Hennig 2007)."
    )
