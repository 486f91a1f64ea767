"""What a subtype analysis found, in plain words and in numbers, and what to beware of."""

import math
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.dataset.columns import is_named_as_biology
from pathstrata.dataset.covariates import covariate_notes
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.kinds import outcome_fields
from pathstrata.report.strata import strata_sentences
from pathstrata.report.subtypes.programs import program_sentences, program_summary
from pathstrata.report.treatment import treatment_notes, treatment_sentences, treatment_summary
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.clusterers.base import group_sizes
from pathstrata.subtypes.feature_matrix import SMALLEST_SUBTYPE
from pathstrata.subtypes.k_selection import FEW_SAMPLES
from pathstrata.subtypes.replication import ReplicationAnalysis
from pathstrata.subtypes.survival import GroupSurvival
from pathstrata.wording import count, joined, outcome_name, p_phrase, prose, strength


def subtype_conclusion(result: SubtypeAnalysis) -> list[str]:
    """It opens with the clusterer's own sentences, between which comes the strength of the evidence."""
    first, *details = result.text.conclusion
    if not result.was_clustered:
        return [first, *details]
    if not result.is_cut and not _followed_batches(result).empty:
        first += " They may be a batch effect."
    followed = _followed(result)
    sentences = [first, _strength(result, followed), *details, *_other_levels(result)]
    if result.is_cut:
        sizes = group_sizes(np.asarray(result.groups) - 1)
        cut = f"The cut that recurs best has {result.groups.max()} parts {sizes}. They are not subtypes."
        sentences += [*_main_axis(result), cut, *followed]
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
    survival = [survival_sentence(survival, result.adjust, result.noun) for survival in result.survival]
    survival += treatment_sentences(result.treatment)
    return [*sentences, *survival, *strata_sentences(result.samples.stratified), *program_sentences(result)]


def _strength(result: SubtypeAnalysis, followed: list[str]) -> str:
    """Only another cohort can make the evidence strong. docs/report.md states the same rule."""
    if not result.k_selection:
        return strength("not tested", prose(result.clusterer.untested, *followed))
    if result.is_cut:
        unshown = "No split both beats a cut through a continuum and recurs. Rare subtypes can be missed."
        return strength("none", unshown)
    if result.verdict == "none":
        return strength("none", prose(f"The data do not bear out {result.k} groups.", *followed))
    doubts = {
        "they may come from the processing": not _followed_batches(result).empty,
        "they still follow a program of nuisance": result.programs and result.programs.shapes_the_groups,
        "not all are stable": result.stability and result.stability.unstable,
        f"there are fewer than {FEW_SAMPLES} samples": len(result.assignments) < FEW_SAMPLES,
    }
    found = [doubt for doubt, applies in doubts.items() if applies]
    reasons = f"The groups are distinct{' and stable' if result.stability else ''}."
    if result.verdict == "overlapping":
        reasons = f"{joined(['The groups overlap', *found])}."
    elif found:
        reasons = f"The groups are distinct, but {joined(found)}."
    lacking = "They have yet to be found again in another cohort."
    return strength(
        "moderate" if result.verdict == "distinct" and not found else "weak", prose(reasons, *followed, lacking)
    )


def _other_levels(result: SubtypeAnalysis) -> list[str]:
    """The finer ones are told by their clearest group that is only a part of a subtype."""
    if (levels := result.levels).empty:
        return []
    ks = levels.drop_duplicates("k").groupby("verdict")["k"]
    text = f"Also supported: {'; '.join(f'k = {joined(own)} ({verdict})' for verdict, own in ks)}."
    parts = levels[
        (levels["k"] > result.k) & (levels["samples"] < levels["within"].map(result.groups.value_counts()) / 2)
    ]
    if parts.empty:
        return [text]
    row = parts.nlargest(1, "separation").to_dict("records")[0]
    return [
        f"{text} The clearest finer group, at k = {row['k']}, has {count(row['samples'], 'sample')}, "
        f"{'all' if row['share'] == 1 else 'mostly'} of subtype {row['within']}: {row['name']}."
    ]


def _followed_batches(result: SubtypeAnalysis) -> pd.DataFrame:
    table = result.associations
    return table[table["technical"].astype(bool) & table["follow"] & (table["column"] != result.label_column)]


def _followed(result: SubtypeAnalysis) -> list[str]:
    """A batch can hide behind any name, such as the treatment of one era, so other columns are named too."""
    table, noun = result.associations, result.noun
    batches = _followed_batches(result)
    others = table[table["follow"] & (table["column"] != result.label_column)].drop(batches.index, errors="ignore")
    if (table["follow"] & (table["column"] == result.label_column)).any() and batches.empty:
        return []  # the known labels explain the groups, and other columns follow from those
    sentences = []
    for row in pd.concat([batches.head(1), others.head(1)]).to_dict("records"):
        text = (
            f"{noun.capitalize()} {row['subtype']} largely follows {row['column']}, which explains "
            f"{row['explained']:.0%} of who is in it."
        )
        doubt = prose(
            f"The {noun}s may be a batch effect, not biology."
            if row["technical"]
            else "If samples were processed by that column, this may be a batch effect.",
            _can_align(result, row["column"]) and f"If so, --batch {shlex.quote(row['column'])} evens it out.",
        )
        sentences.append(prose(text, (row["technical"] or not is_named_as_biology(row["column"])) and doubt))
    return sentences


def _can_align(result: SubtypeAnalysis, column: str) -> bool:
    in_all = all(column in cohort.clinical for cohort in result.cohorts)
    is_free = column not in (result.batch, result.label_column)
    return result.clusterer.aligns_batches and in_all and is_free


def _main_axis(result: SubtypeAnalysis) -> list[str]:
    if not result.k_selection or result.axes is None:
        return []
    ends = result.axes[result.axes["axis"] == 1].drop_duplicates("direction")
    if ends.empty:
        return []
    where = "at one end, and ".join(f"{title} is high " for title in ends["title"])
    return [
        f"The main axis holds {result.k_selection.shares[0]:.0%} of the variable genes' variance: {where}at "
        f"{'the other' if len(ends) > 1 else 'one end'}."
    ]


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
    if survival.cox is None:
        return f"{sentence}; that could not be tested beyond {listing(adjust, 20)}, which too few patients have."
    if math.isnan(survival.cox_p):
        return f"{sentence}; their effect cannot be told from that of {listing(adjust, 20)}."
    if survival.cox.events < survival.events:
        return (
            f"{sentence}. Adjusted for {listing(adjust, 20)}, {p_phrase(survival.cox_p)}, but that is in the "
            f"{count(survival.cox.samples, 'patient')} ({count(survival.cox.events, 'event')}) with complete data only."
        )
    links = {(True, True): "and also", (True, False): "but not", (False, True): "but do", (False, False): "nor"}
    link = links[differ, survival.cox_p <= 0.05]
    return f"{sentence}, {link} once adjusted for {listing(adjust, 20)} ({p_phrase(survival.cox_p)})."


def subtype_notes(result: SubtypeAnalysis) -> list[Note]:
    """Every note of the run: the clusterer's, those on the groups, and those on the data."""
    notes = list(result.text.notes)
    if len(tiny := result.groups.value_counts().loc[lambda sizes: sizes < SMALLEST_SUBTYPE]):
        text = (
            f"{result.noun.capitalize()} {listing(sorted(tiny.index))}: fewer than {SMALLEST_SUBTYPE} samples, so more "
            "likely outliers than a subtype."
        )
        notes.append(Note("tiny_groups", text, "serious"))
    if normals := result.samples.normal_count:
        text = f"The samples include {normals:,} of normal tissue. They may form a subtype of their own."
        notes.append(Note("normal_tissue_kept", text, "serious"))
    return [
        *notes,
        *treatment_notes(result.treatment),
        *covariate_notes(result.cohorts, result.adjust),
        *result.data.notes,
    ]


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
        "names": result.model.subtype_names or (result.markers.names if result.markers else ()),
        "stability": result.stability.by_group.tolist() if result.stability else None,
        "ari": result.agreement.ari if result.agreement else None,
        "misallocated": result.agreement.misallocated if result.agreement else None,
    }
    if result.is_cut:  # kept apart, so that no program takes the parts for subtypes
        groups = dict.fromkeys(groups) | {"sizes": [len(result.assignments)], "names": (), "cut": groups}
    return {
        "analysis": "subtypes",
        "verdict": result.verdict,
        "k": result.k,
        "found_k": result.k_selection.found_k if result.k_selection else None,
        "supported_k": result.k_selection.supported if result.k_selection else None,
        **groups,
        "samples": len(result.assignments),
        "fitted_samples": len(result.k_selection.matrix.fitted) if result.k_selection else None,
        "batch": result.batch,
        "features_kept": result.features["kept"].sum(),
        "pathways": result.pathways.loc[result.pathways["selected"], "pathway"].tolist(),
        "programs": program_summary(result.programs),
        "follows_batch": _followed_batches(result)["column"].tolist(),
        "survival": survival,
        **treatment_summary(result.treatment),
        "parameters": result.parameters.model_dump() | comparisons_asked(result),
    }


def survival_summary(survival: GroupSurvival, prefix: str = "") -> dict[str, Any]:
    return {
        "events": survival.events,
        "log_rank_p": None,
        f"{prefix}log_rank_p": survival.by_subtype.log_rank.p_value,
        f"{prefix}cox_p": survival.cox_p,
    }


def comparisons_asked(result: SubtypeAnalysis | ReplicationAnalysis) -> dict[str, Any]:
    """Their keys among the `parameters` of a summary."""
    outcome = outcome_fields(result.outcome_spec) if result.outcome_spec else {}
    return {"labels": result.labels, "adjust": result.adjust, **outcome}
