"""Survival by the score of each selected pathway, and of the pathways combined."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.data.outcomes import Endpoint
from pathstrata.preprocess.study import Study
from pathstrata.signatures.score import cohort_score
from pathstrata.signatures.training import Training
from pathstrata.stats.survival_groups import SurvivalByGroup
from pathstrata.validation.prognosis import split_at_median


@dataclass(frozen=True, eq=False)
class PathwayCurves:
    """Splits at the median, on training samples: by the `positive`, `negative` and `all` pathways, and by each."""

    cohort: str
    endpoint: Endpoint
    combined: dict[str, SurvivalByGroup]
    single: dict[str, SurvivalByGroup]


def pathway_curves(signs: Mapping[str, float], training: Training, study: Study) -> tuple[PathwayCurves, ...]:
    """For each endpoint, in the block with most of its events."""
    results = []
    for outcome in study.outcomes:
        if not signs or not isinstance(outcome, Endpoint):
            continue
        block = training.blocks[np.argmax([outcome.take(block.rows).events for block in training.blocks])]
        endpoint = outcome.take(block.rows)
        weights = pd.Series({name: sign for name, sign in signs.items() if name in block.pathways.index}, dtype=float)
        groups = {"positive": weights[weights > 0], "negative": weights[weights < 0], "all": weights}
        combined = {}
        for name, group in groups.items():
            if len(group):
                scores = block.pathways.loc[group.index].to_numpy()
                combined[f"{name} pathways ({len(group)})"] = split_at_median(
                    cohort_score(scores, scores, group.to_numpy()), endpoint
                )
        single = {name: split_at_median(block.pathways.loc[name].to_numpy(), endpoint) for name in weights.index}
        if single:
            results.append(PathwayCurves(block.name, endpoint, combined, single))
    return tuple(results)
