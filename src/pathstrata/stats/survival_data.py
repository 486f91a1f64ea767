"""Checked survival times, and their arrangement into risk sets."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Column, Floats, Ints, as_flags, by_sample, numbers
from pathstrata.errors import InputError

Ties = Literal["efron", "breslow"]


def is_efron(ties: Ties) -> bool:
    if ties not in ("efron", "breslow"):
        raise InputError(f"Unknown way to handle tied times: {ties!r}. Use 'efron' or 'breslow'.")
    return ties == "efron"


@dataclass(frozen=True)
class SurvivalData:
    """The samples with a known outcome, sorted by stratum, then from the longest time to the shortest.

    Within a time the censored come first. So the samples at risk at an event time are one run, from the start
    of the stratum to the last of the events at that time.
    """

    order: Ints  # where each sample stood in the input
    time: Floats
    event: Bools
    stratum: Ints

    @classmethod
    def of(
        cls,
        samples: pd.Index,
        time: Column,
        event: Column,
        strata: "Column | None" = None,
        usable: Bools | None = None,
    ) -> Self:
        """Join the arguments by sample and check them. Samples with anything missing are left out."""
        times = numbers(by_sample(time, samples, "time").to_frame("time"), "time")[:, 0]
        events = as_flags(by_sample(event, samples, "event"), "event")
        if (times < 0).any():
            raise InputError(f"Sample {samples[times < 0][0]} has a negative time. Correct or drop it.")
        stratum = np.zeros(len(samples), np.intp)
        if strata is not None:
            stratum = pd.factorize(by_sample(strata, samples, "strata"))[0]
        return cls.sort(times, events, stratum, usable)

    @classmethod
    def sort(cls, time: Floats, event: Floats, stratum: Ints | None = None, usable: Bools | None = None) -> Self:
        """Arrange arrays that are already checked and lined up."""
        stratum = np.zeros(len(time), np.intp) if stratum is None else stratum
        known = ~np.isnan(time) & ~np.isnan(event) & (stratum >= 0)
        rows = np.flatnonzero(known if usable is None else known & usable)
        order = rows[np.lexsort((event[rows], -time[rows], stratum[rows]))]
        return cls(order, time[order], event[order] == 1, stratum[order])

    def require_events(self) -> Self:
        if not self.event.any():
            raise InputError(
                f"There is no event among the {len(self.order)} samples with complete data. "
                "Check which value of the event column marks an event."
            )
        return self

    def strata_rows(self) -> list[Ints]:
        """The positions of each stratum's samples."""
        return [np.flatnonzero(self.stratum == stratum) for stratum in np.unique(self.stratum)]

    def risk_sets(self) -> tuple[Ints, Ints, Ints]:
        """`start`, `first`, `stop` per event time: [start, stop) are at risk, and [first, stop) have the event."""
        changes = (np.diff(self.time) != 0) | (np.diff(self.stratum) != 0) | np.diff(self.event)
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(self.time)]])
        if not len(self.time):
            edges = edges[:1]
        has_events = self.event[edges[:-1]]
        first, stop = edges[:-1][has_events], edges[1:][has_events]
        return np.searchsorted(self.stratum, self.stratum[first]), first, stop
