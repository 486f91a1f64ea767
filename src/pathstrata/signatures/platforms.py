"""What a model remembers of its training platforms, to tell whether new data are like one."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, empty_rows, known_quantile
from pathstrata.data.stored import Record, model_values

_FEWEST_LANDMARKS = 20
_SHARED_GENES = 0.8
_MARGIN = 1.15
_DRIFT = 0.25  # in SDs, beyond what sampling explains

PerOutput: TypeAlias = float | tuple[float, ...]


class Platform(Record):
    """Training cohorts that were measured alike.

    `means` has the level of each signature gene, and `landmarks` the mean and SD of other, steady genes. `reach` is
    how far 95% of the samples lay from each of those two. `score_centre`, counted from the score at `means`, and
    `score_sd` make a score relative. `survival` is the calibration's baseline there.
    """

    name: str
    samples: int
    means: tuple[float | None, ...]
    score_centre: PerOutput
    score_sd: PerOutput
    landmarks: dict[str, tuple[float, float]]
    reach: tuple[float, float]
    survival: tuple[float | None, ...] = ()

    @property
    def levels(self) -> Floats:
        return np.array(self.means, dtype=float)

    def distance(self, table: pd.DataFrame, values: Floats, sd: Floats) -> float:
        """How far a genes x samples table, with the signature's `values`, lies from this cohort: up to 1 is alike."""
        landmarks = self.landmark_distance(model_values(table, list(self.landmarks)))
        own = self.gene_distance(values, sd)
        return float(np.fmax(own, landmarks))

    def gene_distance(self, values: Floats, sd: Floats) -> float:
        measured, known = ~empty_rows(values), ~np.isnan(self.levels)
        if not (np.any(self.score_sd) and self.reach[0]) or np.sum(measured & known) < _SHARED_GENES * np.sum(
            measured | known
        ):
            return np.inf
        return known_quantile(distances((values - self.levels[:, None]) / sd[:, None])) / (_MARGIN * self.reach[0])

    def landmark_distance(self, values: Floats) -> float:
        """The same by the values of the landmarks, which another mix of patients does not move. NaN without them."""
        mean, spread = np.array(list(self.landmarks.values())).reshape(-1, 2).T
        z = ((values - mean[:, None]) / spread[:, None])[~empty_rows(values)]
        if len(z) < _FEWEST_LANDMARKS:
            return np.nan
        # A whole batch can sit off by less than any one sample shows.
        drift = known_quantile(np.abs(_means(z.T))) / (_DRIFT + 1.5 * np.sqrt(1 / z.shape[1] + 1 / self.samples))
        return float(max(known_quantile(distances(z)) / (_MARGIN * self.reach[1]), drift))


def distances(z: Floats) -> Floats:
    """Per sample, the root mean square of genes x samples deviations."""
    return np.sqrt(_means(z**2))


def _means(values: Floats) -> Floats:
    count = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count > 0, count, np.nan))


def per_output(values: Floats) -> PerOutput:
    """As a model stores them: a bare number for one output."""
    return float(values[0]) if len(values) == 1 else tuple(values.tolist())
