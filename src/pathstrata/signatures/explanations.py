"""Clinical columns that account for what a score predicts. Only the user can say whether one is biology or a batch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.data.samples import plain_name
from pathstrata.dataset.batches import ColumnTests
from pathstrata.dataset.columns import handling, other_columns
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.metrics import SIGNIFICANCE
from pathstrata.signatures.evaluation import Evaluation, EvaluationOptions

_LEFT_OF_CORRELATION = 0.5
_CLEAR_P = 0.01


@dataclass(frozen=True)
class Explanation:
    """Among samples that are alike in the column, the score has this `correlation` with the outcome's residuals.

    It is NaN if the column determines the outcome, so that no such samples differ in it.
    """

    column: str
    correlation: float
    is_handling: bool = False

    @property
    def restates(self) -> bool:
        """And is likely to be no more than another name for it."""
        return bool(np.isnan(self.correlation)) and not self.is_handling


def explanations(dataset: Dataset, evaluations: Sequence[Evaluation], options: EvaluationOptions) -> list[Explanation]:
    """The one that leaves least comes first.

    A column counts if it leaves under half of the correlation, and nothing clear. The outcome's effect on the score
    must also fall, which it does not if the column is only another measurement of that outcome.
    """
    position = {cohort.name: number for number, cohort in enumerate(dataset.cohorts)}
    parts, levels, names = list[Floats](), defaultdict[tuple[str, int], dict[int, Ints]](dict), dict[str, str]()
    records = set[str]()
    for each in (each for each in evaluations if each.metrics):
        cohort, outcome = dataset.cohorts[position[each.cohort]], dataset.outcomes_of(position[each.cohort])[0]
        score = _mean_scores(each.predictions).reindex(cohort.samples).to_numpy()
        rows = outcome.known & ~np.isnan(score).any(axis=1)
        adjusted = [own.name for name in options.adjust if (own := cohort.find_column(name)) is not None]
        tests = ColumnTests(cohort)
        for column in other_columns(cohort, [dataset.outcome_spec]):
            for number, division in enumerate(() if column.name in adjusted else tests.divisions(column)):
                name = names.setdefault(plain_name(column.name), str(column.name))
                levels[name, number][len(parts)] = division.tested[rows]
                records |= {name} if handling(column) else set()
        parts.append(np.stack([score[rows], outcome.take(rows).plain_residuals()]))
    if not parts:
        return []
    values = np.concatenate(parts, axis=1)
    cohort_of = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    found = []
    for (name, _), by_part in sorted(levels.items()):
        level = np.concatenate([by_part.get(n, np.zeros(part.shape[1], np.intp)) for n, part in enumerate(parts)])
        groups = np.unique(cohort_of * (level.max() + 1) + level, return_inverse=True)[1]
        found += _explanation(name, values, cohort_of, groups)
    distinct = {each.column: replace(each, is_handling=each.column in records) for each in found}
    return sorted(distinct.values(), key=lambda each: (each.restates, np.nan_to_num(each.correlation)))


def _explanation(column: str, values: Floats, cohort_of: Ints, groups: Ints) -> list[Explanation]:
    """`values` has the scores and the residuals, each samples x outputs."""
    coarse, fine = _squares(values, cohort_of), _squares(values, groups)
    more, free = groups.max() - cohort_of.max(), len(groups) - groups.max() - 2
    if min(more, free) < 1 or not (coarse.diagonal() > 0).all():
        return []
    without = float(coarse[0, 1] / np.sqrt(coarse.diagonal().prod()))
    if fine[1, 1] < 1e-9 * coarse[1, 1]:
        return [Explanation(column, np.nan)]
    left = float(fine[0, 1] / np.sqrt(max(float(fine.diagonal().prod()), 1e-300)))
    # Hausman's test, that the score differs less by outcome within the groups than over all.
    fall, error = coarse[0, 1] / coarse[1, 1] - fine[0, 1] / fine[1, 1], fine[0, 0] * (1 - left**2) / free
    is_followed = fall > -special.ndtri(_CLEAR_P) * np.sqrt(error * max(1 / fine[1, 1] - 1 / coarse[1, 1], 0))
    is_clear = special.ndtr(-left * np.sqrt(free)) <= SIGNIFICANCE / 2
    accounts = is_followed and not is_clear and left < _LEFT_OF_CORRELATION * without
    return [Explanation(column, left)] if accounts else []


def _squares(values: Floats, groups: Ints) -> Floats:
    """The sums of squares and products of scores and residuals, within groups."""
    centred = np.array(
        [(own - pd.DataFrame(own).groupby(groups).transform("mean").to_numpy()).ravel() for own in values]
    )
    return np.asarray(centred @ centred.T)


def _mean_scores(predictions: pd.DataFrame) -> pd.DataFrame:
    """By sample, in SDs within its fold, and over any repeats."""
    scores = predictions.filter(regex="^score")
    within = scores.groupby([predictions.get(name, pd.Series(0, scores.index)) for name in ("repeat", "fold")])
    centred = scores - within.transform("mean")
    return (centred / centred.std()).groupby(predictions["sample"]).mean()
