"""A record by which a cohort's samples can be known again after rounding, rescaling or the loss of some genes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from pathstrata.arrays import Bools, Floats
from pathstrata.data.gene_sets import locate_genes

_SIGNS = b"-=+"
_SAMPLES_AT_ONCE = 500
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
        level = pd.Series(expression.to_numpy().mean(axis=1), expression.index).dropna().sort_values(kind="stable")
        genes = level.index[len(level) // 2 :]  # the lower half may be mostly zeros
        starts = np.arange(0, len(genes) - 1, 2 * max(1, len(genes) // (2 * _PAIRS)))[:_PAIRS]
        pairs = tuple(f"{genes[start]}\t{genes[start + 1]}" for start in starts.tolist())
        rows = (_signs(expression, pairs).T + 1).astype(np.intp)
        samples = sorted(row.tobytes().decode() for row in np.frombuffer(_SIGNS, np.uint8)[rows])
        # Where different patients agree closely, only closer agreement than theirs can tell.
        signs, step = _decoded(samples), -(-len(samples) // _SAMPLES_AT_ONCE)
        between = (signs[::step] @ signs.T).astype(float) / max(len(pairs), 1)
        np.fill_diagonal(between[:, ::step], -1)
        limit = max(_LEAST_AGREEMENT, (1 + float(np.quantile(between.max(axis=1), 0.8))) / 2)
        return cls(pairs=pairs, samples=tuple(samples), limit=limit)

    def knows(self, expression: pd.DataFrame) -> Bools:
        signs, known = np.nan_to_num(_signs(expression, self.pairs)).astype(np.float32), _decoded(self.samples)
        found = np.zeros(signs.shape[1], bool)
        for start in range(0, len(known), _SAMPLES_AT_ONCE):
            some = known[start : start + _SAMPLES_AT_ONCE]
            compared = np.abs(some) @ np.abs(signs)
            found |= ((compared >= _FEWEST_PAIRS) & (some @ signs > self.limit * compared)).any(axis=0)
        return found


def _decoded(samples: Sequence[str]) -> Floats:
    codes = np.frombuffer("".join(samples).encode(), np.uint8).reshape(len(samples), len(samples[0]))
    return np.asarray((codes == ord("+")).astype(np.float32) - (codes == ord("-")))


def _signs(expression: pd.DataFrame, pairs: tuple[str, ...]) -> Floats:
    rows = locate_genes([gene for pair in pairs for gene in pair.split("\t")], expression.index)
    values = np.where(rows[:, None] >= 0, expression.to_numpy()[rows], np.nan)
    return np.asarray(np.sign(values[::2] - values[1::2]))
