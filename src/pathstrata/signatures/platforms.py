"""What a model remembers of its training platforms, to tell whether new data are like one."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.stored import Record, model_values

_FEWEST_LANDMARKS = 20
_SHARED_GENES = 0.8
_MARGIN = 1.15
_DRIFT = 0.25  # in SDs, beyond what sampling explains


class Platform(Record):
    """Training cohorts that were measured alike.

    `means` has the level of each signature gene, and `landmarks` the mean and SD of other, steady genes. `reach` is
    how far 95% of the samples lay from each of those two. `score_centre`, counted from the score at `means`, and
    `score_sd` make a score relative. `survival` is that of a relative score of 0, at each of the model's times.
    """

    name: str
    samples: int
    means: tuple[float | None, ...]
    score_centre: float
    score_sd: float
    landmarks: dict[str, tuple[float, float]]
    reach: tuple[float, float]
    survival: tuple[float | None, ...] = ()

    @property
    def levels(self) -> Floats:
        return np.array(self.means, dtype=float)

    def distance(self, table: pd.DataFrame, values: Floats, sd: Floats) -> float:
        """How far a genes x samples table, with the signature's `values`, lies from this cohort: up to 1 is alike."""
        measured, known = ~np.isnan(values).all(axis=1), ~np.isnan(self.levels)
        if not (self.score_sd and self.reach[0]) or np.sum(measured & known) < _SHARED_GENES * np.sum(measured | known):
            return np.inf
        own = distances((values - self.levels[:, None]) / sd[:, None]).median() / (_MARGIN * self.reach[0])
        return float(np.fmax(own, self.landmark_distance(table)))

    def landmark_distance(self, table: pd.DataFrame) -> float:
        """The same by the landmarks alone, which another mix of patients does not move. NaN without them."""
        mean, spread = np.array(list(self.landmarks.values())).reshape(-1, 2).T
        z = pd.DataFrame((model_values(table, list(self.landmarks)) - mean[:, None]) / spread[:, None]).dropna(
            how="all"
        )
        if len(z) < _FEWEST_LANDMARKS:
            return np.nan
        # A whole batch can sit off by less than any one sample shows.
        drift = z.mean(axis=1).abs().median() / (_DRIFT + 1.5 * np.sqrt(1 / z.shape[1] + 1 / self.samples))
        return float(max(distances(z.to_numpy()).median() / (_MARGIN * self.reach[1]), drift))


def distances(z: Floats) -> "pd.Series[float]":
    """Per sample, the root mean square of genes x samples deviations."""
    return pd.DataFrame(z**2).mean() ** 0.5
