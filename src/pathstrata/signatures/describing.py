"""The training cohorts, described as platforms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.signatures.blocks import Measured
from pathstrata.signatures.calibrating import centre_and_spread
from pathstrata.signatures.platforms import Platform, distances
from pathstrata.signatures.training import Trainer

_LANDMARKS = 100


@dataclass(frozen=True, eq=False)
class Description:
    """Describes the `used` samples for the signature's `genes`, given their frozen `sd` and the samples' `scores`."""

    trainer: Trainer
    used: Bools
    genes: Ints
    sd: Floats
    scores: Floats

    def platforms(self) -> list[tuple[Platform, Ints]]:
        """Each platform with its samples. Cohorts that are alike form one, or chance would pick among them."""
        groups: list[tuple[list[int], Platform]] = []
        for cohort in np.unique(self.trainer.study.cohort_of[self.used]).tolist():
            alike = next((n for n, (_, platform) in enumerate(groups) if self._is_alike(platform, cohort)), None)
            members = [cohort] if alike is None else [*groups.pop(alike)[0], cohort]
            groups.append((members, self._platform(members)))
        return [(platform, self._samples(members)) for members, platform in groups]

    def _is_alike(self, platform: Platform, cohort: int) -> bool:
        table = self._table(cohort)
        distance = platform.landmark_distance(table)
        if np.isnan(distance):
            distance = platform.distance(table, table.reindex(self.trainer.genes[self.genes]).to_numpy(), self.sd)
        return distance <= 1

    def _platform(self, cohorts: list[int]) -> Platform:
        study, samples = self.trainer.study, self._samples(cohorts)
        measured = self.trainer.cohort_genes[cohorts[0]].using(self.used[study.rows_of(cohorts[0])])
        if len(cohorts) > 1:
            measured = Measured.of(pd.concat(map(self._table, cohorts), axis=1, ignore_index=True), self.trainer.genes)
        means, steady = measured.lookup(measured.mean, self.genes), self._steady(measured)
        deviations = (
            (measured.rows(self.genes)[:, measured.used] - means[:, None]) / self.sd[:, None],
            measured.z_scores(measured.positions[steady]),
        )
        reach = np.nan_to_num([distances(z).quantile(0.95) for z in deviations])
        centre, spread = centre_and_spread(self.scores[samples], study.outcomes[0].take(samples))
        names = self.trainer.genes[measured.positions[steady]]
        return Platform(
            name=" and ".join(study.cohorts[cohort].name for cohort in cohorts),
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
        rows = np.flatnonzero(complete & ~np.isin(measured.positions, self.genes))
        if not len(rows):
            return rows
        rows = rows[measured.mean[rows] >= np.median(measured.mean[rows])]
        rows = rows[measured.sd[rows] <= np.median(measured.sd[rows])]
        return rows[:: -(-len(rows) // _LANDMARKS)]

    def _table(self, cohort: int) -> pd.DataFrame:
        table, used = self.trainer.tables[cohort], self.used[self.trainer.study.rows_of(cohort)]
        return table if used.all() else table.loc[:, used]

    def _samples(self, cohorts: list[int]) -> Ints:
        return np.flatnonzero(self.used & np.isin(self.trainer.study.cohort_of, cohorts))
