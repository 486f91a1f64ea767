"""What a conclusion says of the strata that patients were compared within."""

from pathstrata.dataset.dataset import Dataset
from pathstrata.wording import joined


def strata_sentences(dataset: Dataset | None, remedy: str = "") -> list[str]:
    """On those that nobody asked for."""
    if dataset is None or not dataset.confounders:
        return []
    several = len(set(dataset.sources)) > 1
    columns = joined(
        f"{joined(own)}{f' in {source}' if several else ''}" for source, own in dataset.confounders.items()
    )
    return [
        f"Patients were compared only with others of the same {columns}: that goes with both expression and "
        f"{dataset.outcomes[0].label}, and would otherwise pass for signal.{f' {remedy}' if remedy else ''}"
    ]
