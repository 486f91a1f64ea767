"""What a conclusion says of the strata that patients were compared within."""

from pathstrata.dataset.dataset import Dataset
from pathstrata.wording import joined


def strata_sentences(dataset: Dataset | None) -> list[str]:
    """On those that nobody asked for."""
    if dataset is None or not dataset.confounders:
        return []
    several = len(set(dataset.sources)) > 1
    columns = "; ".join(joined(own) + (f" in {name}" if several else "") for name, own in dataset.confounders.items())
    return [
        f"Patients were compared only with others of the same {columns}. That goes with both expression and "
        f"{dataset.outcomes[0].label}, and could otherwise pass for signal."
    ]
