"""Whether subtypes replicate, in plain words."""

from typing import Any

from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.report.subtypes.conclusions import comparisons_asked, survival_sentence, survival_summary
from pathstrata.subtypes.replication import CohortReplication, ReplicationAnalysis
from pathstrata.wording import count, strength

_VERDICTS = {
    "replicated": "The subtypes replicate in {cohort}.",
    "partly": "The subtypes replicate only in part in {cohort}, {lack}.",
    "continuum": "The subtypes do not replicate as distinct groups in {cohort}, though it varies along like axes.",
    "not replicated": "The subtypes do not replicate in {cohort}.",
}
_MOSTLY_CLASSIFIED = 0.8


def replication_conclusion(result: ReplicationAnalysis) -> list[str]:
    items = result.replications
    replicated = sum(item.verdict == "replicated" for item in items)
    several = len(items) > 1
    overall = f"The subtypes replicate in {replicated or 'none'} of {len(items)} cohorts."
    sentences = [overall if several else _verdict(items[0]), _strength(result)]
    for item in items:
        detail = (
            "Clustered afresh, the cohort agrees with the stored subtypes at an adjusted Rand index of "
            f"{item.ari:.2f}, and "
            f"{item.subtypes['classified'].sum():,} of its {len(item.assignments):,} samples are classified."
        )
        parts = [_verdict(item), detail] if several else [detail]
        if item.label_ari is not None:
            parts.append(f"Against {result.labels}, the adjusted Rand index there is {item.label_ari:.2f}.")
        sentences.append(" ".join(parts + [survival_sentence(survival, result.adjust) for survival in item.survival]))
    return sentences


def _verdict(item: CohortReplication) -> str:
    lost = item.subtypes.index[~item.subtypes["recovered"]]
    lack = f"which lacks a match for subtype {listing(lost, 50)}" if len(lost) else "where some are not distinct"
    return _VERDICTS[item.verdict].format(cohort=item.cohort.name, lack=lack)


def _strength(result: ReplicationAnalysis) -> str:
    """docs/report.md states the same rule."""
    verdicts = {item.verdict for item in result.replications}
    if not verdicts & {"replicated", "partly"}:
        return strength("none", "Any sample has a nearest subtype, so the assignments alone show nothing.")
    if "replicated" not in verdicts:
        return strength("weak", "No cohort shows all the subtypes as distinct groups.")
    found = "A fresh clustering found every subtype again"
    if not result.replicated:
        return strength("moderate", f"{found}, but not in every cohort.")
    classified = result.table["classified"].sum() / result.table["samples"].sum()
    if classified < _MOSTLY_CLASSIFIED:
        return strength("moderate", f"{found}, but {1 - classified:.0%} of the samples fit none clearly.")
    return strength("strong", f"{found}, in samples that the model had never seen.")


def replication_notes(result: ReplicationAnalysis) -> list[Note]:
    """Every note of the run: those on each cohort, then those on the data."""
    notes = []
    for item in result.replications:
        name, (coverage, centring) = item.cohort.name, item.notes
        notes += [coverage, centring.about(name)]
        if repeats := int(item.samples.repeats.sum()):
            text = f"The verdict on {name} leaves out {count(repeats, 'repeat sample')}."
            notes.append(Note("repeats_set_aside", text, "serious"))
        if item.survival and (left := len(item.assignments) - item.subtypes["classified"].sum()):
            text = f"Survival in {name} leaves out {count(left, 'unclassified sample')}."
            notes.append(Note("unclassified_left_out", text, "serious"))
    return [*notes, *result.data.notes]


def replication_summary(result: ReplicationAnalysis) -> dict[str, Any]:
    cohorts = [
        {
            **row,
            "labels_ari": item.label_ari,
            "survival": {survival.endpoint.name: survival_summary(survival) for survival in item.survival},
        }
        for row, item in zip(result.table.to_dict("records"), result.replications, strict=True)
    ]
    return {
        "analysis": "subtype replication",
        "k": result.model.k,
        "replicated": result.replicated,
        "cohorts": cohorts,
        "parameters": comparisons_asked(result),
    }
