"""What a subtype analysis found, in plain words, and what to beware of."""

from pathstrata.data.samples import is_normal_tissue
from pathstrata.errors import listing
from pathstrata.plots.style import p_phrase
from pathstrata.report.wording import count, exclusion_caveats, pathway_labels, threshold
from pathstrata.stats.partitions import adjusted_rand_index
from pathstrata.subtypes.analysis import SubtypeAnalysis

_TINY_SUBTYPE = 3
_FOLLOWS_COHORT = 0.3


def subtype_conclusion(result: SubtypeAnalysis) -> list[str]:
    chosen = result.pathways[result.pathways["selected"]]
    if chosen.empty:
        best, p = result.pathways.iloc[0], result.parameters
        return [
            f"No subtypes: no pathway is enriched in variable genes at {threshold(p.pathway_adjustment, p.pathway_p)}.",
            f"The nearest was {pathway_labels(result.pathways)[0]}, with {p_phrase(best['p_value'])} and adjusted "
            f"{p_phrase(best['adjusted_p'])}.",
        ]
    sizes = listing(result.assignments["subtype"].value_counts().sort_index(), 50)
    sentences = [
        f"{count(len(chosen), 'signature pathway')} split the {len(result.assignments):,} samples into "
        f"{count(result.k, 'subtype')} (sizes {sizes}).",
        f"Most enriched: {'; '.join(pathway_labels(chosen)[:3])}.",
    ]
    if agreement := result.agreement:
        sentences.append(
            f"Against {result.labels}, the adjusted Rand index is {agreement.ari:.2f} (1 is full agreement, 0 chance), "
            f"with {agreement.misallocated:,} of {agreement.labels.notna().sum():,} labelled samples misallocated."
        )
    for survival in result.survival:
        p_value = survival.by_subtype.log_rank.p_value
        verdict = "differ" if p_value <= 0.05 else "do not clearly differ"
        sentences.append(
            f"The subtypes {verdict} in {survival.endpoint.name} (log-rank {p_phrase(p_value)}; "
            f"{count(survival.endpoint.events, 'event')})."
        )
    return sentences


def subtype_caveats(result: SubtypeAnalysis) -> list[str]:
    table, caveats = result.assignments, []
    if result.partitions.shape[1]:
        if (
            len(result.cohorts) > 1
            and (ari := adjusted_rand_index(table["subtype"], table["cohort"])) > _FOLLOWS_COHORT
        ):
            caveats.append(
                f"The subtypes follow the cohorts (adjusted Rand index {ari:.2f}), so they may be batch effects."
            )
        caveats.append(
            f"k = {result.requested_k} was given, not found. The method splits any data, and does not test that "
            "the groups are real."
        )
        if result.k < result.requested_k:
            caveats.append(f"Only {result.k} of the {result.requested_k} clusters won any sample in the vote.")
        if len(tiny := table["subtype"].value_counts().loc[lambda sizes: sizes < _TINY_SUBTYPE]):
            caveats.append(
                f"Subtype {listing(sorted(tiny.index))}: fewer than {_TINY_SUBTYPE} samples, so more likely "
                "outliers than a subtype."
            )
        if not (result.pathways["adjusted_p"] <= 0.05).any():
            caveats.append(
                "No pathway stays enriched after adjustment for multiple testing, so they describe these "
                "subtypes only weakly."
            )
    if normals := sum(is_normal_tissue(cohort.clinical).sum() for cohort in result.cohorts):
        caveats.append(f"The samples include {normals:,} of normal tissue. To cluster tumours alone, use --where.")
    return caveats + exclusion_caveats(result.exclusions)
