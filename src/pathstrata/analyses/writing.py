"""A cohort as an output folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathstrata import progress
from pathstrata.analyses.provenance import as_json, provenance
from pathstrata.analyses.studies.recipe import recipe_of
from pathstrata.analyses.studies.saving import Output, save_output
from pathstrata.data.cohort import Cohort
from pathstrata.io.cohort_files import write_cohort_files


@dataclass(frozen=True, eq=False)
class CohortOutput(Output):
    """A cohort, with the `sources` and `parameters` behind it."""

    cohort: Cohort
    sources: Sequence[Cohort]
    parameters: Mapping[str, Any]

    @property
    def notes(self) -> list[str]:
        made = self.cohort.notes[1:] if self.parameters else ()
        return [
            *(f"{source.name}: {note}" for source in self.sources for note in source.notes),
            *(note if len(note) < 300 else f"{note[:300]}... (see summary.json)" for note in made),
        ]

    def _write(self, staged: Path) -> Mapping[str, Any]:
        with progress.step("Writing the cohort"):
            write_cohort_files(self.cohort, staged)
        size = {"genes": len(self.cohort.expression), "samples": len(self.cohort.samples)}
        return dict(as_json({**size, "notes": self.cohort.notes, **provenance(self.sources, self.parameters)}))


def write_cohort(cohort: Cohort, folder: str | Path, *, force: bool = False) -> None:
    """Write a cohort folder of gene-level log values."""
    save_output(exported(cohort), folder, force)


def exported(cohort: Cohort) -> CohortOutput:
    return CohortOutput(cohort, [cohort], {}, recipe=recipe_of("export", [cohort]))


def merged(cohorts: Sequence[Cohort], parameters: Mapping[str, Any]) -> CohortOutput:
    from pathstrata.dataset.merge import merge_cohorts  # loads numba

    recipe = recipe_of("merge", cohorts, **parameters)
    return CohortOutput(merge_cohorts(cohorts, **parameters), cohorts, parameters, recipe=recipe)
