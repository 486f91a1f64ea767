"""A record by which a cohort's samples can be known again after rounding, rescaling or the loss of some genes."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from pathstrata.arrays import Bools, Floats
from pathstrata.data.gene_sets import locate_genes

_PAIRS = 160
_FEWEST_PAIRS = 48
_LEAST_AGREEMENT = 0.9


class Sketch(BaseModel):
    """For `pairs` of genes at about one level, which is higher in each sample: `+`, `-` or `=`.

    A sample is known if it agrees with one of these by more than `limit`, where 1 is full agreement and 0 chance.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    pairs: tuple[str, ...]
    samples: tuple[str, ...]
    limit: float

    @classmethod
    def of(cls, expression: pd.DataFrame) -> Self:
        """From a genes x samples table."""
        level = expression.mean(axis=1, skipna=False).dropna().sort_values(kind="stable")
        genes = level.index[len(level) // 2 :]  # the lower half may be mostly zeros
        starts = np.arange(0, len(genes) - 1, 2 * max(1, len(genes) // (2 * _PAIRS)))[:_PAIRS]
        pairs = tuple(f"{genes[start]}\t{genes[start + 1]}" for start in starts.tolist())
        signs = _signs(expression, pairs)
        # Where different patients agree closely, only closer agreement than theirs can tell.
        between = signs.T @ signs / max(len(pairs), 1) - 2 * np.eye(signs.shape[1])
        limit = max(_LEAST_AGREEMENT, (1 + float(np.quantile(between.max(axis=1), 0.8))) / 2)
        samples = sorted("".join(np.array(list("-=+"))[column.astype(int) + 1]) for column in signs.T)
        return cls(pairs=pairs, samples=tuple(samples), limit=limit)

    def knows(self, expression: pd.DataFrame) -> Bools:
        signs = np.nan_to_num(_signs(expression, self.pairs))
        known = np.array([["-=+".index(sign) - 1 for sign in sample] for sample in self.samples], dtype=float)
        compared = np.abs(known) @ np.abs(signs)
        return np.asarray(((compared >= _FEWEST_PAIRS) & (known @ signs > self.limit * compared)).any(axis=0))


def _signs(expression: pd.DataFrame, pairs: tuple[str, ...]) -> Floats:
    rows = locate_genes([gene for pair in pairs for gene in pair.split("\t")], expression.index)
    values = np.where(rows[:, None] >= 0, expression.to_numpy()[rows], np.nan)
    return np.asarray(np.sign(values[::2] - values[1::2]))
