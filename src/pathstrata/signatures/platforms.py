"""What a model remembers of each training cohort, to tell whether new data are like it."""

from typing import Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints
from pathstrata.data.stored import Record, model_values
from pathstrata.signatures.blocks import Measured

_LANDMARKS = 100
_FEWEST_LANDMARKS = 20
_SHARED_GENES = 0.8
_MARGIN = 1.15
_DRIFT = 0.25  # in SDs, beyond what sampling explains


class Platform(Record):
    """One training cohort.

    `means` has the level of each signature gene, and `landmarks` the mean and SD of other, steady genes. `reach` is
    how far 95% of its samples lay from each of those two. `survival` is that of a patient with its mean score, at
    each of the model's times.
    """

    name: str
    samples: int
    means: tuple[float | None, ...]
    score_sd: float
    landmarks: dict[str, tuple[float, float]]
    reach: tuple[float, float]
    survival: tuple[float | None, ...] = ()

    @classmethod
    def of(cls, name: str, genes: Measured, names: pd.Index, signature: Ints, sd: Floats, score: Floats) -> Self:
        """`signature` has the genes' positions among `names`, and `sd` their SDs. `score` is of the used samples."""
        means = genes.lookup(genes.mean, signature)
        complete = (genes.count >= 0.9 * genes.used.sum()) & (genes.sd > 0) & ~np.isin(genes.positions, signature)
        steady = np.flatnonzero(complete)
        if len(steady):
            # Well-expressed genes that vary little show a change of platform soonest.
            steady = steady[genes.mean[steady] >= np.median(genes.mean[steady])]
            steady = steady[genes.sd[steady] <= np.median(genes.sd[steady])]
            steady = steady[:: -(-len(steady) // _LANDMARKS)]
        deviations = (
            (genes.rows(signature)[:, genes.used] - means[:, None]) / sd[:, None],
            (genes.values[steady][:, genes.used] - genes.mean[steady, None]) / genes.sd[steady, None],
        )
        signature_reach, landmark_reach = np.nan_to_num([_distances(z).quantile(0.95) for z in deviations])
        return cls(
            name=name,
            samples=int(genes.used.sum()),
            means=tuple(None if np.isnan(mean) else mean for mean in means),
            score_sd=float(np.nan_to_num(pd.Series(score).std())),
            landmarks={names[genes.positions[row]]: (genes.mean[row], genes.sd[row]) for row in steady},
            reach=(signature_reach, landmark_reach),
        )

    @property
    def levels(self) -> Floats:
        return np.array(self.means, dtype=float)

    def distance(self, table: pd.DataFrame, values: Floats, sd: Floats) -> float:
        """How far a genes x samples table, with the signature's `values`, lies from this cohort: up to 1 is alike."""
        measured, known = ~np.isnan(values).all(axis=1), ~np.isnan(self.levels)
        if not (self.score_sd and self.reach[0]) or np.sum(measured & known) < _SHARED_GENES * np.sum(measured | known):
            return np.inf
        ratios = [_distances((values - self.levels[:, None]) / sd[:, None]).median() / (_MARGIN * self.reach[0])]
        mean, spread = np.array(list(self.landmarks.values())).reshape(-1, 2).T
        z = pd.DataFrame((model_values(table, list(self.landmarks)) - mean[:, None]) / spread[:, None]).dropna(
            how="all"
        )
        if len(z) >= _FEWEST_LANDMARKS:
            ratios.append(_distances(z.to_numpy()).median() / (_MARGIN * self.reach[1]))
            # A whole batch can sit off by less than any one sample shows.
            ratios.append(z.mean(axis=1).abs().median() / (_DRIFT + 1.5 * np.sqrt(1 / z.shape[1] + 1 / self.samples)))
        return float(max(ratios))


def _distances(z: Floats) -> "pd.Series[float]":
    return pd.DataFrame(z**2).mean() ** 0.5
