"""How a score goes with the usual prognostic variables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.dataset.description import MOST_LEVELS, usual_columns
from pathstrata.stats.association import rank_association
from pathstrata.stats.p_values import normal_p

_COLUMNS = ["cohort", "variable", "level", "samples", "median_score", "spearman", "p_value"]


def score_by_covariate(cohort: Cohort, score: "pd.Series[float]", adjust: Sequence[str]) -> pd.DataFrame:
    """A number has Spearman's correlation. A category has the median score of each level, and the Kruskal-Wallis P."""
    rows = [
        {"cohort": cohort.name, "variable": name, **row}
        for name, found in usual_columns([cohort], adjust).items()
        for row in _compared(score.dropna(), found[cohort.name][score.dropna().index])
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _compared(score: "pd.Series[float]", column: "pd.Series[Any]") -> Iterator[dict[str, Any]]:
    (numbers, text), labels = parse_numbers(column), as_labels(column).dropna()
    if labels.nunique() < 2 or score[labels.index].nunique() < 2:
        return
    if text.empty and numbers.nunique() > MOST_LEVELS:
        known = numbers.dropna()
        spearman = known.rank().corr(score[known.index].rank())
        p_value = float(normal_p(spearman * np.sqrt(len(known) - 1)))
        yield {"level": "", "samples": len(known), "spearman": spearman, "p_value": p_value}
    elif labels.nunique() <= min(2 * MOST_LEVELS, len(labels) / 2):
        p_value = rank_association(pd.factorize(labels)[0], score[labels.index].to_numpy())[0]
        for level, own in score[labels.index].groupby(labels):
            yield {"level": level, "samples": len(own), "median_score": own.median(), "p_value": p_value}
