"""A cohort as an output folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pathstrata import progress
from pathstrata.data.cohort import Cohort
from pathstrata.io.cohort_files import write_cohort_files
from pathstrata.io.output import output_folder
from pathstrata.workflows.provenance import as_json, provenance


def write_cohort(
    cohort: Cohort,
    folder: str | Path,
    *,
    force: bool = False,
    sources: Sequence[Cohort] = (),
    parameters: Mapping[str, Any] | None = None,
) -> None:
    """Write a cohort folder of gene-level log values. Its summary records the `sources` and `parameters` behind it."""
    summary = {
        "genes": len(cohort.expression),
        "samples": len(cohort.samples),
        "notes": cohort.notes,
        **provenance(sources or [cohort], parameters or {}),
    }
    with (
        progress.step("Writing the cohort"),
        output_folder(Path(folder).expanduser(), as_json(summary), force) as staged,
    ):
        write_cohort_files(cohort, staged)
