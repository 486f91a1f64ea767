"""Running a study: from its file, or from the flags of a command."""

import filecmp
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathstrata.analyses.models import Model
from pathstrata.analyses.paths import PathLike
from pathstrata.analyses.results import Result
from pathstrata.analyses.studies.entries import ValidateEntry
from pathstrata.analyses.studies.inputs import gather
from pathstrata.analyses.studies.parsing import Plan, read_plan
from pathstrata.analyses.studies.recipe import input_files, release
from pathstrata.analyses.studies.saving import save_output
from pathstrata.analyses.studies.several import save_several
from pathstrata.analyses.studies.steps import run_step
from pathstrata.data.cohort import Cohort
from pathstrata.errors import InputError, listing
from pathstrata.io.output import STUDY_FILE, SUMMARY, check_folder, earlier_files, recover
from pathstrata.parallel import use_jobs
from pathstrata.signatures.model import SignatureModel


@dataclass(frozen=True)
class StudyRun:
    """The folder that was written and, by the name of each analysis, its result and its own folder."""

    folder: Path
    results: Mapping[str, Any]
    folders: Mapping[str, Path]
    notes: tuple[str, ...]


def run_study(
    file: PathLike,
    out: PathLike | None = None,
    *,
    force: bool = False,
    cohorts: Mapping[str, Cohort] | None = None,
    jobs: int | None = None,
) -> StudyRun:
    """Run a study file, or the one in an output folder, and write the results to `out`.

    By default those of `NAME.toml` go to `NAME-results` beside it, and those of an output folder's own study file to
    `FOLDER-rerun`. `force` replaces an earlier result. `cohorts` supplies, by name, those that are `in_memory`.
    """
    path = Path(file).expanduser()
    path = path / STUDY_FILE if path.is_dir() else path
    recover(path.parent)
    plan = read_plan(path)
    original = earlier_files(path.parent)
    is_rerun = path.name == STUDY_FILE and STUDY_FILE in original
    if out is not None:
        folder = Path(out).expanduser()
    elif is_rerun:
        own = path.parent if path.parent.name not in ("", "..") else path.parent.resolve()
        folder = own.with_name(f"{own.name}-rerun")
    else:
        folder = path.with_name(f"{path.stem}-results")
    with use_jobs(jobs):
        run = run_plan(plan, folder, force, cohorts or {})
    if is_rerun and not folder.samefile(path.parent):
        return StudyRun(folder, run.results, run.folders, (*run.notes, _comparison(path.parent, original, folder)))
    return run


def run_plan(
    plan: Plan, folder: Path, force: bool, supplied: Mapping[str, Cohort], work_folder: Path | None = None
) -> StudyRun:
    """Nothing is written until every analysis is done, and then all of it or none."""
    several = len(plan.analyses) > 1
    folders = {name: folder / name if several else folder for name in plan.analyses}
    needed = input_files(map(dict, plan.cohorts.values()), map(dict, plan.analyses.values()))
    for destination in dict.fromkeys([folder, *folders.values()]):
        check_folder(destination, force, needed)
    inputs = gather(plan, supplied)
    # The system's temporary folder is often small, or held in memory.
    work_folder = work_folder or (folder if folder.is_dir() else folder.parent)
    models, results = dict(inputs.models), {}
    notes = [f"No analysis uses the cohort {name}." for name in plan.cohorts if name not in inputs.cohorts]
    for name, entry in plan.analyses.items():
        # Finding nothing is a result, which must not be lost over an analysis that came after it.
        if isinstance(entry, ValidateEntry) and entry.model in results and _is_empty(models[entry.model]):
            notes.append(f"{name} was not run: {entry.model} found nothing to validate.")
            continue
        try:
            results[name] = result = run_step(plan, name, inputs, models, work_folder)
        except InputError as error:
            raise InputError(f"{plan.file}, analyses.{name}: {error}") if plan.file else error from None
        if isinstance(result, Result):
            models[name] = result.model
    if several:
        save_several(plan, inputs, results, notes, folder, force)
    else:
        save_output(next(iter(results.values())), folder, force)
    if plan.written_by not in (None, release()):
        notes.append(f"{plan.written_by} wrote this study file, and {release()} ran it. Its methods may differ.")
    return StudyRun(folder, results, {name: folders[name] for name in results}, tuple(notes))


def _is_empty(model: Model) -> bool:
    return not model.genes if isinstance(model, SignatureModel) else model.k < 2


def _comparison(original: Path, files: list[str], rerun: Path) -> str:
    tables = sorted(name for name in {*files, *earlier_files(rerun)} if ".tsv" in name or name.endswith(".gmt"))
    same = filecmp.cmpfiles(original, rerun, tables, shallow=False)[0]
    if differing := [name for name in tables if name not in same]:
        return (
            f"{len(differing):,} of {len(tables):,} tables differ from those in {original}: {listing(differing)}. "
            f"Compare the two study files, and the versions in each {SUMMARY}."
        )
    return f"All {len(tables):,} tables are identical to those in {original}."
