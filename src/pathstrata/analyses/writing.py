"""A cohort as an output folder: as it is, or merged from several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pathstrata import progress
from pathstrata.analyses.checks import prepare_call
from pathstrata.analyses.cohorts import Inputs
from pathstrata.analyses.reading import PathLike
from pathstrata.analyses.results import Output, as_json, provenance, save_output
from pathstrata.analyses.specification import ExportSpec, MergeSpec
from pathstrata.data.cohort import Cohort
from pathstrata.io.cohort_files import write_cohort_files
from pathstrata.notes import Note

_LONGEST_PRINTED = 300  # a note of merging may list thousands of genes


@dataclass(frozen=True, eq=False)
class CohortOutput(Output):
    """A cohort, with the `sources` and `parameters` behind it, and the notes of making it from those."""

    cohort: Cohort
    sources: Sequence[Cohort]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    own_notes: Sequence[Note] = ()

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*(note.about(source.name) for source in self.sources for note in source.notes), *self.own_notes)

    def outline(self, folder: Path) -> list[str]:
        return [*map(_shortened, self.notes), f"Folder: {folder}"]

    def _write(self, staged: Path) -> Mapping[str, Any]:
        with progress.step("Writing the cohort"):
            write_cohort_files(self.cohort, staged)
        size = {"genes": len(self.cohort.expression), "samples": len(self.cohort.samples)}
        return dict(as_json(size | provenance(self.sources, self.parameters)))


def _shortened(note: Note) -> Note:
    if len(note) < _LONGEST_PRINTED:
        return note
    return Note(note.code, f"{note[:_LONGEST_PRINTED]}... (see summary.json)", note.severity)


def write_cohort(cohort: Cohort, folder: PathLike, *, force: bool = False) -> None:
    """Write a cohort folder of gene-level log values, to 6 decimals.

    Parameters
    ----------
    cohort : Cohort
    folder : str or Path
    force : bool, default False
        Replace an earlier result there.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.write_cohort(ps.demo_cohort().where("lineage", "T"), "t-cell")
    >>> len(ps.read_cohort("t-cell").samples)
    33
    """
    save_output(run_export(*prepare_call(ExportSpec, {}, [cohort])), folder, force)


def run_export(spec: ExportSpec, inputs: Inputs) -> CohortOutput:
    [cohort] = inputs.cohorts.values()
    return CohortOutput(cohort, [cohort], specification=spec, cohort_specs=inputs.specs)


def run_merge(spec: MergeSpec, inputs: Inputs) -> CohortOutput:
    from pathstrata.dataset.merge import merge_cohorts  # loads numba

    cohorts = list(inputs.cohorts.values())
    parameters = spec.options("batch", "covariates", "reference_batch", "parametric", "mean_only", "collapse")
    merged = merge_cohorts(cohorts, **parameters)
    notes = [note for note in merged.notes if note.code != "scale"]  # nobody stated that of the merged values
    return CohortOutput(merged, cohorts, parameters, notes, specification=spec, cohort_specs=inputs.specs)
