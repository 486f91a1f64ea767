"""The training cohorts, described as platforms."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats, Ints, known_quantile
from pathstrata.signatures.calibrating import centre_and_spread
from pathstrata.signatures.measured import Joined, Measured
from pathstrata.signatures.platforms import Platform, distances
from pathstrata.signatures.training import Trainer

_LANDMARKS = 100


@dataclass(frozen=True, eq=False)
class Description:
    """Describes the training `cohorts` for the signature's `genes`, given their frozen `sd` and the `scores`."""

    trainer: Trainer
    cohorts: Mapping[int, Measured]
    genes: Ints
    sd: Floats
    scores: Floats

    def platforms(self) -> list[tuple[Platform, Ints]]:
        """Each platform with its samples. Cohorts that are alike form one, or chance would pick among them."""
        groups: list[tuple[list[int], Platform]] = []
        for cohort in self.cohorts:
            alike = next((n for n, (_, platform) in enumerate(groups) if self._is_alike(platform, cohort)), None)
            members = [cohort] if alike is None else [*groups.pop(alike)[0], cohort]
            groups.append((members, self._platform(members)))
        return [(platform, self._samples(members)) for members, platform in groups]

    def _is_alike(self, platform: Platform, cohort: int) -> bool:
        own = self.cohorts[cohort]
        columns, landmarks = np.flatnonzero(own.used), self.trainer.genes.get_indexer(pd.Index(platform.landmarks))
        distance = platform.landmark_distance(own.rows(landmarks, columns))
        return (platform.gene_distance(own.rows(self.genes, columns), self.sd) if np.isnan(distance) else distance) <= 1

    def _platform(self, cohorts: list[int]) -> Platform:
        dataset, samples, measured = self.trainer.dataset, self._samples(cohorts), self.cohorts[cohorts[0]]
        if len(cohorts) > 1:
            joined = Joined.unchanged([self.cohorts[cohort] for cohort in cohorts])
            measured = Measured.of(joined, self.trainer.genes, self.trainer.genes)
        means, steady = measured.mean[self.genes], self._steady(measured)
        deviations = (
            (measured.rows(self.genes, np.flatnonzero(measured.used)) - means[:, None]) / self.sd[:, None],
            measured.z_scores(steady),
        )
        reach = np.nan_to_num([known_quantile(distances(z), 0.95) for z in deviations])
        centre, spread = centre_and_spread(self.scores[samples], dataset.outcomes[0].take(samples))
        names = self.trainer.genes[steady]
        return Platform(
            name=" and ".join(dataset.cohorts[cohort].name for cohort in cohorts),
            samples=len(samples),
            means=tuple(None if np.isnan(mean) else mean for mean in means),
            score_centre=float(np.nan_to_num(centre - pd.Series(self.scores[samples]).mean())),
            score_sd=float(np.nan_to_num(spread)),
            landmarks={name: (measured.mean[row], measured.sd[row]) for name, row in zip(names, steady, strict=True)},
            reach=(reach[0], reach[1]),
        )

    def _steady(self, measured: Measured) -> Ints:
        """Well-expressed genes that vary little show a change of platform soonest."""
        complete = (measured.count >= 0.9 * measured.used.sum()) & (measured.sd > 0)
        complete[self.genes] = False
        rows = np.flatnonzero(complete)
        if not len(rows):
            return rows
        rows = rows[measured.mean[rows] >= np.median(measured.mean[rows])]
        rows = rows[measured.sd[rows] <= np.median(measured.sd[rows])]
        return rows[:: -(-len(rows) // _LANDMARKS)]

    def _samples(self, cohorts: list[int]) -> Ints:
        return np.concatenate([self.trainer.dataset.rows_of(n)[self.cohorts[n].used] for n in sorted(cohorts)])
