"""What every stored model has in common."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.record import Record
from pathstrata.data.sketch import Sketch
from pathstrata.errors import InputError
from pathstrata.parallel import map_blocks

FORMAT_VERSION = 1
FEWEST_TO_STANDARDISE = 10
_LEAST_COVERAGE = 0.2
_GOOD_COVERAGE = 0.8


class StoredModel(Record):
    """A validation knows training data by `training_samples`, exact fingerprints, and by each cohort's sketches."""

    format_version: Literal[1] = 1
    name: str
    training_samples: tuple[str, ...] = ()
    sketches: tuple[Sketch, ...] = ()

    def was_trained_on(self, cohort: Cohort) -> Bools:
        if not self.training_samples:
            return np.zeros(len(cohort.samples), bool)
        similar = [sketch.knows(cohort.expression) for sketch in self.sketches]
        return np.asarray(np.any([np.isin(fingerprints(cohort), self.training_samples), *similar], axis=0))

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `load_model`."""
        Path(path).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def training_record(cohorts: Sequence[Cohort]) -> dict[str, Any]:
    """The fields of a model that remember these cohorts."""
    return {
        "training_samples": tuple(sorted(mark for cohort in cohorts for mark in fingerprints(cohort))),
        "sketches": tuple(sketch for cohort in cohorts for sketch in Sketch.of(cohort.expression)),
    }


def fingerprints(cohort: Cohort) -> list[str]:
    """A short digest of each sample's values. It holds no id, and does not depend on the order of the rows."""

    def sums(rows: slice) -> Ints:
        thousandths = np.rint(cohort.feature_rows(rows) * 1000)
        thousandths[np.isnan(thousandths)] = 0
        whole = thousandths.astype(np.int64)
        return np.array([whole.sum(axis=0), np.einsum("gs,gs->s", whole, whole)])

    totals = np.sum(map_blocks(sums, len(cohort.symbols), len(cohort.samples)), axis=0)
    return [hashlib.sha256(f"{total} {squares}".encode()).hexdigest()[:12] for total, squares in totals.T]


def is_covered(measured: ArrayLike, total: int) -> Bools:
    return np.asarray(measured) >= max(_LEAST_COVERAGE * total, 1)


def model_values(table: pd.DataFrame, genes: Sequence[str]) -> Floats:
    """The rows of a genes x samples table for a model's genes, NaN for those it lacks."""
    rows = locate_genes(genes, table.index)
    values = np.full((len(rows), table.shape[1]), np.nan)
    values[rows >= 0] = table.to_numpy()[rows[rows >= 0]]
    return values


def coverage_note(cohort: str, measured: int, total: int) -> str:
    """Say how many of a model's genes a cohort has. Too few are refused."""
    note = f"{cohort} measures {measured:,} of the model's {total:,} genes ({measured / total:.0%})."
    if not is_covered(measured, total):
        raise InputError(
            f"{note} At least {_LEAST_COVERAGE:.0%} are needed. If its rows are probes, give their "
            "genes with --features."
        )
    return note if measured >= _GOOD_COVERAGE * total else f"Low coverage: {note} Expect it to do less well."
