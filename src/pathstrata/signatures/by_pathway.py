"""The training outcomes beside the scores of the selected pathways."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, empty_rows
from pathstrata.data.gene_sets import GeneSets
from pathstrata.outcomes.base import Outcome
from pathstrata.outcomes.exhibits import Exhibit
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.scores import cohort_score
from pathstrata.wording import capitalised, pathway_label

_MOST_SINGLE_PATHWAYS = 16


@dataclass(frozen=True, eq=False)
class PathwayScores:
    """One outcome, with the scores of pathways `combined` by their sign and of the strongest `single` ones."""

    heading: str
    outcome: Outcome
    selected: Sequence[str]
    combined: Mapping[str, Floats]
    single: Mapping[str, Floats]

    def exhibits(self, gene_sets: GeneSets) -> list[Exhibit]:
        labels = {name: pathway_label(name, gene_sets.descriptions.get(name)) for name in self.selected}
        return list(self.outcome.by_pathway(self.combined, self.single, labels))


def pathway_scores(signs: Mapping[str, float], fit: Fit) -> tuple[PathwayScores, ...]:
    """For each outcome, in the block with most of its events. `signs` has the strongest pathway first."""
    names, found = list(signs), []
    for outcome in fit.trainer.dataset.outcomes if names else ():
        block = max(fit.training.blocks, key=lambda block: outcome.take(block.rows).events)
        scores = block.pathways.rows(fit.trainer.pathways.get_indexer(pd.Index(names)))
        weights = np.array(list(signs.values())) * ~empty_rows(scores)
        combined = {
            f"{side} pathways ({rows.sum()})": cohort_score(scores[rows], scores[rows], weights[rows])
            for side, rows in {"positive": weights > 0, "negative": weights < 0, "all": weights != 0}.items()
            if rows.any()
        }
        if single := {names[row]: scores[row] for row in np.flatnonzero(weights)[:_MOST_SINGLE_PATHWAYS].tolist()}:
            heading = f"{capitalised(outcome.label)} in {block.name} (training)"
            found.append(PathwayScores(heading, outcome.take(block.rows), names, combined, single))
    return tuple(found)
