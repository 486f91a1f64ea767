"""Survival by the score of each selected pathway, and of the pathways combined."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, empty_rows, known_quantile
from pathstrata.data.endpoints import Endpoint
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.model import above, as_groups
from pathstrata.signatures.score import cohort_score
from pathstrata.stats.kaplan_meier import SurvivalByGroup, survival_by_group

_MOST_SINGLE = 16


@dataclass(frozen=True, eq=False)
class PathwayCurves:
    """Median splits of training samples: by the positive, negative and all pathways, and by the strongest alone."""

    cohort: str
    endpoint: Endpoint
    combined: dict[str, SurvivalByGroup]
    single: dict[str, SurvivalByGroup]


def pathway_curves(signs: Mapping[str, float], fit: Fit) -> tuple[PathwayCurves, ...]:
    """For each endpoint, in the block with most of its events. `signs` has the strongest pathway first."""
    results = []
    for outcome in fit.trainer.dataset.outcomes:
        if not signs or not isinstance(outcome, Endpoint):
            continue
        block = max(fit.evidence.training.blocks, key=lambda block: outcome.take(block.rows).events)
        endpoint = outcome.take(block.rows)
        scores = block.pathways.rows(fit.trainer.pathways.get_indexer(pd.Index(list(signs))))
        weights = np.array(list(signs.values())) * ~empty_rows(scores)
        combined = {
            f"{name} pathways ({rows.sum()})": _halves(
                cohort_score(scores[rows], scores[rows], weights[rows]), endpoint
            )
            for name, rows in {"positive": weights > 0, "negative": weights < 0, "all": weights != 0}.items()
            if rows.any()
        }
        single = {
            list(signs)[row]: _halves(scores[row], endpoint) for row in np.flatnonzero(weights)[:_MOST_SINGLE].tolist()
        }
        if single:
            results.append(PathwayCurves(block.name, endpoint, combined, single))
    return tuple(results)


def _halves(score: Floats, endpoint: Endpoint) -> SurvivalByGroup:
    median = known_quantile(score[~np.isnan(endpoint.time)])
    return survival_by_group(endpoint.time, endpoint.event, as_groups(above(score, median)))
