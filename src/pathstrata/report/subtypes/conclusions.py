"""What a subtype analysis found, in plain words, and what to beware of."""

import math
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.samples import is_normal_tissue
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import outcome_fields
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.batches import could_be_batch
from pathstrata.subtypes.discovery import Discovery
from pathstrata.subtypes.number import cuts_a_group
from pathstrata.subtypes.space import SMALLEST_SUBTYPE
from pathstrata.subtypes.survival import GroupSurvival
from pathstrata.wording import count, joined, outcome_name, p_phrase, pathway_labels, strength, threshold

_STABLE = 0.75
_FEW_SAMPLES = 30
_NAMES_GIVEN = 8


def group_noun(result: SubtypeAnalysis) -> str:
    return "part" if result.is_cut else "subtype"


def followed_batches(result: SubtypeAnalysis) -> pd.DataFrame:
    table = result.associations
    return table[table["technical"].astype(bool) & table["follow"]]


def subtype_conclusion(result: SubtypeAnalysis) -> list[str]:
    if not result.discovery and not result.pathways["selected"].any():
        best, p = result.pathways.iloc[0], result.parameters
        return [
            f"No subtypes: no pathway is enriched in variable genes at {threshold(p.pathway_adjustment, p.pathway_p)}.",
            f"The nearest was {pathway_labels(result.pathways)[0]}, with {p_phrase(best['p_value'])} and adjusted "
            f"{p_phrase(best['adjusted_p'])}.",
        ]
    noun = group_noun(result)
    sentences = _found(result, result.discovery) if result.discovery else _voted(result)
    followed = _followed(result)
    sentences[0] += " They may be a batch effect." * (not result.is_cut and _may_be_batch(result))
    sentences.insert(1, _strength(result, followed))
    sentences += followed * result.is_cut  # after the sentence that says what the parts are
    if result.batch:
        sentences.append(
            f"The samples were first centred within each value of {result.batch}, as batches. Biology that coincides "
            "with that column is gone too; --batch none keeps it."
        )
    if agreement := result.agreement:
        sentences.append(
            f"Against {result.labels}, the {'cut has an' if result.is_cut else 'subtypes have an'} adjusted Rand index "
            f"of {agreement.ari:.2f} (1 is full agreement, 0 chance), with {agreement.misallocated:,} of "
            f"{agreement.labels.notna().sum():,} labelled samples misallocated."
        )
    return sentences + [survival_sentence(survival, result.adjust, noun) for survival in result.survival]


def survival_sentence(survival: GroupSurvival, adjust: Sequence[str], noun: str = "subtype") -> str:
    p_value, name = survival.by_subtype.log_rank.p_value, outcome_name(survival.endpoint.name)
    if math.isnan(p_value):
        return f"The {noun}s cannot be compared in {name}: fewer than two have patients at risk."
    differ = p_value <= 0.05
    sentence = (
        f"The {noun}s {'differ' if differ else 'do not clearly differ'} in {name} "
        f"(log-rank {p_phrase(p_value)}; {count(survival.events, 'event')})"
    )
    if not adjust:
        return f"{sentence}."
    if math.isnan(survival.cox_p):
        return f"{sentence}; their effect cannot be told from that of {listing(adjust, 20)}."
    if survival.cox and survival.cox.events < survival.events:
        return (
            f"{sentence}. Adjusted for {listing(adjust, 20)}, {p_phrase(survival.cox_p)}, but that is in the "
            f"{count(survival.cox.samples, 'patient')} ({count(survival.cox.events, 'event')}) with complete data only."
        )
    links = {(True, True): "and also", (True, False): "but not", (False, True): "but do", (False, False): "nor"}
    link = links[differ, survival.cox_p <= 0.05]
    return f"{sentence}, {link} once adjusted for {listing(adjust, 20)} ({p_phrase(survival.cox_p)})."


def _strength(result: SubtypeAnalysis, followed: list[str]) -> str:
    """Only another cohort can make the evidence strong. docs/report.md states the same rule."""
    if not result.discovery:
        untested = (
            "This method splits any data into as many groups as it is told to, and does not test that they are real."
        )
        return strength("not tested", " ".join([untested, *followed]))
    if result.is_cut:
        unshown = "No split is more distinct than a cut through a continuum would be. Rare subtypes can be missed."
        return strength("none", unshown)
    if not _is_supported(result.discovery, result.k):
        return strength("none", " ".join([f"The data do not bear out {result.k} groups.", *followed]))
    doubts = {
        "they may come from the processing": _may_be_batch(result),
        "not all are stable": bool(_unstable(result)),
        f"there are fewer than {_FEW_SAMPLES} samples": len(result.assignments) < _FEW_SAMPLES,
    }
    found = [doubt for doubt, applies in doubts.items() if applies]
    reasons = f"The groups are distinct, but {joined(found)}." if found else "The groups are distinct and stable."
    lacking = "They have yet to be found again in another cohort."
    return strength("weak" if found else "moderate", " ".join([reasons, *followed, lacking]))


def _may_be_batch(result: SubtypeAnalysis) -> bool:
    """Treatments and dates go with the era in which samples were collected and processed."""
    table = result.associations
    followed = table.loc[table["follow"] & (table["column"] != result.labels), "column"]
    return bool(len(followed_batches(result))) or any(map(could_be_batch, followed))


def _is_supported(discovery: Discovery, k: int) -> bool:
    return bool((discovery.evidence["supported"] & ~cuts_a_group(discovery.evidence)).get(k, False))


def _unstable(result: SubtypeAnalysis) -> list[int]:
    stability = result.stability.by_group.tolist() if result.stability and not result.is_cut else []
    return [number for number, value in enumerate(stability, 1) if value < _STABLE]


def _followed(result: SubtypeAnalysis) -> list[str]:
    """A batch can hide behind any name, such as the treatment of one era, so other columns are named too."""
    table, noun = result.associations, group_noun(result)
    batches = followed_batches(result)
    others = table[table["follow"] & (table["column"] != result.labels)].drop(batches.index, errors="ignore")
    if (table["follow"] & (table["column"] == result.labels)).any() and not _may_be_batch(result):
        return []  # the known labels explain the groups, and other columns follow from those
    warnings = (
        (batches, f"The {noun}s may be a batch effect, not biology."),
        (others, "If samples were processed by that column, this may be a batch effect."),
    )
    return [
        f"{noun.capitalize()} {row['subtype']} largely follows {row['column']}, which explains {row['explained']:.0%} "
        f"of who is in it. {warning}"
        + f" If so, --batch {shlex.quote(row['column'])} evens it out."
        * _can_even_out(result, row["column"])
        for followed, warning in warnings
        for row in followed.head(1).to_dict("records")
    ]


def _can_even_out(result: SubtypeAnalysis, column: str) -> bool:
    in_all = all(column in cohort.clinical for cohort in result.cohorts)
    return bool(result.discovery) and in_all and could_be_batch(column) and column not in (result.batch, result.labels)


def _sizes(result: SubtypeAnalysis) -> str:
    return f"(sizes {listing(result.groups.value_counts().sort_index(), 50)})"


def _voted(result: SubtypeAnalysis) -> list[str]:
    chosen = result.pathways[result.pathways["selected"]]
    return [
        f"{count(len(chosen), 'signature pathway')} split the {len(result.assignments):,} samples into "
        f"{count(result.k, 'subtype')} {_sizes(result)}.",
        f"Most enriched: {'; '.join(pathway_labels(chosen)[:3])}.",
    ]


def _found(result: SubtypeAnalysis, discovery: Discovery) -> list[str]:
    samples, evidence = f"{len(result.assignments):,} samples", discovery.evidence
    if result.is_cut:
        return [
            f"No subtypes: the {samples} do not fall into clearly distinct groups.",
            *_main_axis(result, discovery),
            f"The most stable cut has {result.groups.max()} parts {_sizes(result)}. They are not subtypes.",
        ]
    if result.k == discovery.found_k:
        row = evidence.to_dict("index")[result.k]
        ground = (
            "which all lie clearly apart"
            if row["apart"]
            else f"more distinct than cuts through one cloud ({p_phrase(row['cloud_p'])}) or a continuum "
            f"({p_phrase(row['continuum_p'])})"
        )
        first = f"The {samples} form {result.k} subtypes {_sizes(result)}, {ground}."
    else:
        own = "finds no subtypes, so these are cuts through a continuum"
        if discovery.found_k > 1:
            supported = _is_supported(discovery, result.k)
            own = f"{'supports that too, but prefers' if supported else 'does not support that, and gives'} "
            own += str(discovery.found_k)
        first = f"As asked, the {samples} were split into {result.k} subtypes {_sizes(result)}. The test {own}."
    names = result.model.subtype_names[:_NAMES_GIVEN]
    return [first, *(f"Subtype {number}: {name}." for number, name in enumerate(names, 1))]


def _main_axis(result: SubtypeAnalysis, discovery: Discovery) -> list[str]:
    if result.axes is None or (ends := result.axes[result.axes["axis"] == 1].drop_duplicates("direction")).empty:
        return []
    where = "at one end, and ".join(f"{title} is high " for title in ends["title"])
    return [
        f"The main axis holds {discovery.shares[0]:.0%} of the variable genes' variance: {where}at "
        f"{'the other' if len(ends) > 1 else 'one end'}."
    ]


def subtype_notes(result: SubtypeAnalysis) -> list[Note]:
    noun, caveats = group_noun(result), []
    if result.discovery:
        caveats += _evidence_caveats(result, result.discovery)
    elif result.partitions.shape[1]:
        if result.k != result.requested_k:
            caveats.append(f"Only {result.k} of the {result.requested_k} clusters won any sample in the vote.")
        if not (result.pathways["adjusted_p"] <= 0.05).any():
            caveats.append(
                "No pathway stays enriched after adjustment for multiple testing, so they describe these "
                "subtypes only weakly."
            )
    if len(tiny := result.groups.value_counts().loc[lambda sizes: sizes < SMALLEST_SUBTYPE]):
        caveats.append(
            f"{noun.capitalize()} {listing(sorted(tiny.index))}: fewer than {SMALLEST_SUBTYPE} samples, so more likely "
            "outliers than a subtype."
        )
    if normals := sum(is_normal_tissue(cohort.clinical).sum() for cohort in result.cohorts):
        caveats.append(f"The samples include {normals:,} of normal tissue. They may form a subtype of their own.")
    return [*(Note("caveat", text, "serious") for text in caveats), *result.data.notes]


def _evidence_caveats(result: SubtypeAnalysis, discovery: Discovery) -> list[str]:
    evidence, k, caveats = discovery.evidence, discovery.found_k, []
    if k == 1 and len(result.assignments) < _FEW_SAMPLES:
        caveats.append("With so few samples, only very distinct subtypes could have been found.")
    elif k == 1 and (evidence["cloud_p"] <= result.parameters.groups_p).any():
        caveats.append(
            "The samples have some structure, but no more than a smooth gradient would give. Subtypes that overlap "
            "widely cannot be ruled out." + " --k makes them on request." * result.is_cut
        )
    if 1 < k == result.k and not evidence["apart"][k]:
        caveats.append(
            "Not every pair of subtypes lies clearly apart, so some borders may be cuts through a continuum."
        )
    if k == result.parameters.max_k:
        caveats.append(f"{k} is the largest number tested, and there may be more. Raise --max-k.")
    if weak := _unstable(result):
        caveats.append(f"Subtype {listing(weak, 50)}: stability under {_STABLE}, so membership is uncertain.")
    if len(result.cohorts) > 1:
        caveats.append(
            "Each cohort was centred, then shifted to overlap the largest. A subtype that fills one cohort and "
            "is all but absent from the largest cannot be told from a technical difference, and is lost."
        )
    if discovery.space.is_subsampled:
        caveats.append(
            f"The number of subtypes and their stability come from a random {len(discovery.space.fitted):,} of the "
            "samples, so a subtype of under 0.25% of them is taken for outliers. All samples shaped the centroids."
        )
    if repeats := int(discovery.space.repeats.sum()):
        caveats.append(f"{count(repeats, 'repeat sample')} of patients joined the nearest group after the clustering.")
    if outliers := int(np.sum(~discovery.space.core & ~discovery.space.repeats)):
        caveats.append(
            f"{count(outliers, 'outlier')} took no part in the clustering. Each joined the nearest "
            f"{group_noun(result)} afterwards, and is flagged."
        )
    return caveats


def subtype_summary(result: SubtypeAnalysis) -> dict[str, Any]:
    survival = {
        item.endpoint.name: {
            **survival_summary(item, "cut_" if result.is_cut else ""),
            "labels_log_rank_p": item.by_label.log_rank.p_value if item.by_label else None,
            "compact_model": item.compact_model.stepwise.fit.table.index.tolist(),
            "compact_apparent_c": item.compact_model.apparent_c,
            "compact_corrected_c": item.compact_model.corrected_c,
        }
        for item in result.survival
    }
    groups = {
        "sizes": result.groups.value_counts().sort_index().tolist(),
        "names": result.description.names if result.description else (),
        "stability": result.stability.by_group.tolist() if result.stability else None,
        "ari": result.agreement.ari if result.agreement else None,
        "misallocated": result.agreement.misallocated if result.agreement else None,
    }
    if result.is_cut:  # kept apart, so that no program takes the parts for subtypes
        groups = dict.fromkeys(groups) | {"sizes": [len(result.assignments)], "names": (), "cut": groups}
    asked = {
        "labels": result.labels,
        "adjust": result.adjust,
        **(outcome_fields(result.outcome_spec) if result.outcome_spec else {}),
    }
    return {
        "analysis": "subtypes",
        "k": result.k,
        "found_k": result.discovery.found_k if result.discovery else None,
        **groups,
        "samples": len(result.assignments),
        "fitted_samples": len(result.discovery.space.fitted) if result.discovery else None,
        "batch": result.batch,
        "features_kept": result.features["kept"].sum(),
        "pathways": result.pathways.loc[result.pathways["selected"], "pathway"].tolist(),
        "follows_batch": followed_batches(result)["column"].tolist(),
        "survival": survival,
        "parameters": result.parameters.model_dump() | asked,
    }


def survival_summary(survival: GroupSurvival, prefix: str = "") -> dict[str, Any]:
    return {
        "events": survival.events,
        "log_rank_p": None,
        f"{prefix}log_rank_p": survival.by_subtype.log_rank.p_value,
        f"{prefix}cox_p": survival.cox_p,
    }
