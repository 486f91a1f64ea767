"""Whether subtypes replicate, in plain words."""

from pathstrata.errors import listing
from pathstrata.report.subtype_conclusions import survival_sentence
from pathstrata.subtypes.replication import ReplicationAnalysis

_VERDICTS = {
    "replicated": "The subtypes replicate in {cohort}",
    "partly": "The subtypes replicate only in part in {cohort}, which lacks a match for subtype {lost}",
    "continuum": "The subtypes do not replicate as distinct groups in {cohort}, though it varies along like axes",
    "not replicated": "The subtypes do not replicate in {cohort}",
}


def replication_conclusion(result: ReplicationAnalysis) -> list[str]:
    sentences = []
    for item in result.replications:
        lost = listing(item.subtypes.index[~item.subtypes["recovered"]], 50)
        sentences.append(
            f"{_VERDICTS[item.verdict].format(cohort=item.cohort.name, lost=lost)}: clustered afresh, it agrees with "
            f"the classifier at an adjusted Rand index of {item.ari:.2f}, and {item.subtypes['classified'].sum():,} of "
            f"its {len(item.assignments):,} samples are classified."
        )
        if item.label_ari is not None:
            sentences.append(f"Against {result.labels}, the adjusted Rand index there is {item.label_ari:.2f}.")
        sentences += [survival_sentence(survival, result.adjust) for survival in item.survival]
    return sentences
