"""What the replication of stored subtypes found, in plain words and in numbers, and what to beware of."""

from typing import Any

from pathstrata.dataset.covariates import covariate_notes
from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.report.strata import strata_sentences
from pathstrata.report.subtypes.conclusions import comparisons_asked, survival_sentence, survival_summary
from pathstrata.report.subtypes.programs import recurrence_sentences
from pathstrata.report.treatment import treatment_notes, treatment_sentences, treatment_summary
from pathstrata.subtypes.replication import CohortReplication, ReplicationAnalysis
from pathstrata.wording import count, joined, strength

_VERDICTS = {
    "replicated": "The subtypes replicate in {cohort}.",
    "partly": "The subtypes replicate only in part in {cohort}, {lack}.",
    "continuum": "A like division recurs in {cohort}, but there it is no more than a cut through a continuum.",
    "not replicated": "The subtypes do not replicate in {cohort}.",
}
_MOSTLY_CLASSIFIED = _CLOSE_AGREEMENT = 0.8


def replication_conclusion(result: ReplicationAnalysis) -> list[str]:
    if not (items := result.replications):
        return ["The model holds no subtypes, so only its programs were looked for.", *recurrence_sentences(result)]
    several = len(items) > 1
    sentences = [_overall(result) if several else _verdict(items[0], result), _strength(result)]
    sentences += [f"Over all cohorts: {survival_sentence(survival, result.adjust)}" for survival in result.survival]
    for item in items:
        detail = (
            "Clustered afresh, the cohort agrees with the stored subtypes at an adjusted Rand index of "
            f"{item.ari:.2f}, and "
            f"{item.subtypes['classified'].sum():,} of its {len(item.assignments):,} samples are classified."
        )
        parts = [_verdict(item, result), detail] if several else [detail]
        if item.batches and item.verdict != "replicated":
            parts.append(f"Biology that coincides with {joined(item.batches)} is gone too; --labels spares a column.")
        if item.label_ari is not None:
            parts.append(f"Against {result.labels}, the adjusted Rand index there is {item.label_ari:.2f}.")
        parts += [survival_sentence(survival, result.adjust) for survival in item.survival]
        sentences.append(" ".join(parts + strata_sentences(item.samples.stratified)))
    return [*sentences, *treatment_sentences(result.treatment), *recurrence_sentences(result)]


def _overall(result: ReplicationAnalysis) -> str:
    verdicts = [item.verdict for item in result.replications]
    in_part = f", and in part in {verdicts.count('partly')}" if "partly" in verdicts else ""
    return f"The subtypes replicate in {verdicts.count('replicated') or 'none'} of {len(verdicts)} cohorts{in_part}."


def _verdict(item: CohortReplication, result: ReplicationAnalysis) -> str:
    lost = [label for label, found in zip(result.model.labels, item.subtypes["recovered"], strict=True) if not found]
    lack = f"which lacks a match for subtype {listing(lost, 50)}" if lost else "which would draw the borders elsewhere"
    aligned = f" (centred within each value of {joined(item.batches)})" if item.batches else ""
    return _VERDICTS[item.verdict].format(cohort=item.cohort.name + aligned, lack=lack)


def _strength(result: ReplicationAnalysis) -> str:
    """docs/report.md states the same rule."""
    verdicts = {item.verdict for item in result.replications}
    if not verdicts & {"replicated", "partly"}:
        return strength("none", "Any sample has a nearest subtype, so the assignments alone show nothing.")
    if "replicated" not in verdicts:
        return strength("weak", "No cohort shows all the subtypes.")
    found = "A fresh clustering found every subtype again"
    if not result.replicated:
        return strength("moderate", f"{found}, but not in every cohort.")
    classified = result.table["classified"].sum() / result.table["samples"].sum()
    if classified < _MOSTLY_CLASSIFIED:
        return strength("moderate", f"{found}, but {1 - classified:.0%} of the samples fit none clearly.")
    if (least := result.table["ari"].min()) < _CLOSE_AGREEMENT:
        return strength("moderate", f"{found}, but it agrees with them at an adjusted Rand index of only {least:.2f}.")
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
        if item.survival and (left := int((item.nearest < 0).sum())):
            text = f"Survival in {name} leaves out {count(left, 'sample')} that cannot be set against the centroids."
            notes.append(Note("unclassified_left_out", text, "serious"))
    return [
        *notes,
        *treatment_notes(result.treatment),
        *covariate_notes(result.cohorts, result.adjust),
        *result.data.notes,
    ]


def replication_summary(result: ReplicationAnalysis) -> dict[str, Any]:
    cohorts = [
        {
            **row,
            "batch": joined(item.batches) if item.batches else None,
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
        "survival": {survival.endpoint.name: survival_summary(survival) for survival in result.survival},
        **treatment_summary(result.treatment),
        "programs": result.programs.astype(object).where(result.programs.notna(), None).to_dict("records"),
        "parameters": comparisons_asked(result),
    }
