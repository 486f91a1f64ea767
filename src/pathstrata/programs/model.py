"""Programs that can be stored: their activity in new samples, and whether they recur there."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from pathstrata.arrays import Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.stored import Record, at_nearest_level, centred_on, is_covered, model_values
from pathstrata.dataset.readings import Levels
from pathstrata.programs.discovery import Programs
from pathstrata.programs.ica import MOST_SAMPLES, activities, best_matches, independent_components, scaled_genes


class Program(Record):
    """`weights` has one for each gene. `sd` is that of the activity in training, and its unit."""

    name: str
    nuisance: str
    sd: float
    weights: tuple[float, ...]


class ProgramModel(Record):
    """`levels` and `sds` are those of the `genes` in training.

    `reach` and `usual_reach` are the largest and the median distance of a training sample from those levels. If
    there were several batches, each one's levels lie a row of `shifts` above them.
    """

    genes: tuple[str, ...]
    levels: tuple[float, ...]
    sds: tuple[float, ...]
    reach: float
    usual_reach: float
    programs: tuple[Program, ...]
    shifts: tuple[tuple[float, ...], ...] = ()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        columns = [self.levels, self.sds, *self.shifts, *(each.weights for each in self.programs)]
        if set(map(len, columns)) != {len(self.genes)}:
            raise ValueError("each gene of the programs needs a level, an SD and a weight in each")
        return self

    @classmethod
    def of(cls, found: Programs, names: list[str], nuisances: list[str], batches: Floats) -> Self:
        """`batches` has the genes' levels in each, as columns."""
        scaled = found.scaled
        distances = _distances(scaled.values[:, scaled.used])
        parts = zip(names, nuisances, found.sds, found.weights.to_numpy().T.tolist(), strict=True)
        return cls(
            genes=tuple(found.weights.index),
            levels=tuple(scaled.levels.round(4)),
            sds=tuple(float(f"{sd:.5g}") for sd in scaled.scales**2),
            shifts=tuple(map(tuple, (batches.T - scaled.levels).round(3).tolist())) if batches.shape[1] > 1 else (),
            reach=distances.max(),
            usual_reach=np.median(distances),
            programs=tuple(Program(name=n, nuisance=kind, sd=sd, weights=tuple(w)) for n, kind, sd, w in parts),
        )

    @property
    def weights(self) -> Floats:
        return np.transpose([program.weights for program in self.programs])

    @property
    def training_levels(self) -> Levels:
        return Levels("the training data", self.genes, np.array(self.levels), np.array(self.sds))

    def distances(self, cohort: Cohort) -> Floats:
        """Each sample's root mean square distance from the training levels."""
        return _distances(self._scaled(cohort, None))

    def activities(self, cohort: Cohort, basis: Cohort | None) -> pd.DataFrame:
        """Samples x programs, with genes centred on the `basis`, or else as in training.

        There is none where the genes that a sample measures carry too little of the program's weight.
        """
        values, weights = self._scaled(cohort, basis), self.weights
        known = ~np.isnan(values.T)
        is_measured = (
            is_covered(known @ weights**2, len(weights)) & is_covered(known.sum(axis=1), len(weights))[:, None]
        )
        found = activities(values, weights) / [program.sd for program in self.programs]
        return activity_table(np.where(is_measured, found, np.nan))

    def recurrence(self, cohort: Cohort, used: Ints, most: int) -> pd.DataFrame:
        """Per program, `r` with the most similar component of the samples `used`, and whether it `recurs`."""
        values = pd.DataFrame(model_values(cohort.expression, self.genes)[:, used])
        values = values[(values.notna().mean(axis=1) > 0.5) & (values.std(axis=1) > 0)]
        weights, rng = self.weights[values.index], np.random.default_rng(0)
        complete = np.nan_to_num(values.sub(values.mean(axis=1), axis=0).to_numpy())
        every = np.arange(len(used))
        own = independent_components(scaled_genes(complete, every, every).sample(MOST_SAMPLES, rng), most, rng)
        partner, r = best_matches(weights, own)
        is_measured = is_covered(np.sum(weights**2, axis=0), len(self.genes))
        table = {
            "name": [program.name for program in self.programs],
            "nuisance": [program.nuisance for program in self.programs],
            "r": np.where(is_measured, np.abs(r), np.nan),
            "recurs": pd.array(partner >= 0, "boolean"),
        }
        found = pd.DataFrame(table, pd.RangeIndex(1, len(r) + 1, name="program"))
        return found.assign(recurs=found["recurs"].where(is_measured))

    def _scaled(self, cohort: Cohort, basis: Cohort | None) -> Floats:
        values, sds = model_values(cohort.expression, self.genes), np.array(self.sds)
        if basis is None:
            first, *others = np.array(self.shifts or np.zeros((1, len(sds)))) / np.sqrt(sds)
            scaled = (values - np.array(self.levels)[:, None]) / np.sqrt(sds)[:, None] - first[:, None]
            return at_nearest_level(scaled, np.array([own - first for own in others]), _distances)
        return np.asarray(centred_on(values, model_values(basis.expression, self.genes), sds) / np.sqrt(sds)[:, None])


def activity_table(activities: Floats) -> pd.DataFrame:
    return pd.DataFrame(activities, columns=[f"program_{number + 1}" for number in range(activities.shape[1])])


def _distances(values: Floats) -> Floats:
    return np.asarray(np.sqrt(np.nansum(values**2, axis=0) / np.maximum(np.sum(~np.isnan(values), axis=0), 1)), float)
