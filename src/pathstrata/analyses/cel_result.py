"""Processed arrays, and their cohort folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.analyses.paths import PathLike
from pathstrata.analyses.studies.saving import Output, save_output
from pathstrata.data.cohort import Cohort
from pathstrata.io.tables import write_in_blocks, write_table

_CALLS = np.array(["P", "M", "A", None])


@dataclass(frozen=True, eq=False, repr=False)
class CelResult(Output):
    """Processed arrays. The tables of calls and P values have every probe set, whatever the filter kept."""

    chip: str
    expression: pd.DataFrame  # probe sets x samples, log2
    detection_p: pd.DataFrame
    quality: pd.DataFrame  # a row per array
    clinical: pd.DataFrame
    features: pd.DataFrame | None  # the gene of each probe set
    notes: tuple[str, ...]
    summary: Mapping[str, Any]
    _calls: np.ndarray[Any, np.dtype[np.int8]]

    @cached_property
    def calls(self) -> pd.DataFrame:
        """P (present), M (marginal) or A (absent), for each probe set and sample."""
        return pd.DataFrame(_CALLS[self._calls], self.detection_p.index, self.detection_p.columns, dtype=object)

    @cached_property
    def cohort(self) -> Cohort:
        """The arrays as the analyses take them."""
        cohort = Cohort(self.expression, self.clinical, self.features, name=self.chip, scale="log")
        checksums = dict(zip(self.quality["file"], self.quality["sha256"], strict=True))
        return cohort.annotated(notes=self.notes, checksums=checksums)

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write a cohort folder. `force` replaces an earlier result."""
        save_output(self, folder, force)

    def _write(self, staged: Path) -> Mapping[str, Any]:
        values, p_values, samples = self.expression.to_numpy(), self.detection_p.to_numpy(), self.expression.columns
        matrices = {
            "expression": (self.expression.index, lambda rows: values[rows].round(6)),
            "tables/detection_p": (self.detection_p.index, lambda rows: p_values[rows].astype(float).round(7)),
            "tables/detection_calls": (self.detection_p.index, lambda rows: _CALLS[self._calls[rows]]),
        }
        with progress.step("Writing the cohort", len(matrices)) as advance:
            (staged / "tables").mkdir()
            for name, (ids, block) in matrices.items():
                write_in_blocks(staged / f"{name}.tsv.gz", ids, samples, block)
                advance()
            write_table(self.clinical, staged / "clinical.tsv")
            write_table(self.quality.round(6), staged / "tables" / "quality.tsv")
            if self.features is not None:
                write_table(self.features, staged / "features.tsv")
        return self.summary

    def __repr__(self) -> str:
        return f"<CelResult: {' '.join(self.notes)}>"
