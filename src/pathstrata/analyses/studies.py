"""Running a study, from its file or from the flags of a command: check all, run each, then write all or nothing."""

import filecmp
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pathstrata.analyses.checks import prepare
from pathstrata.analyses.cohorts import Inputs, read_cohorts
from pathstrata.analyses.fetching import run_fetch
from pathstrata.analyses.mistakes import Mistakes
from pathstrata.analyses.models import Model
from pathstrata.analyses.reading import PathLike
from pathstrata.analyses.results import Output, Result, fill_folder, save_output, versions
from pathstrata.analyses.specification import (
    CelSpec,
    ExportSpec,
    FetchSpec,
    MergeSpec,
    SignatureSpec,
    Specification,
    SubtypesSpec,
    ValidateSpec,
)
from pathstrata.analyses.study_file import Study, read_study, release, write_study
from pathstrata.analyses.values import Recorded
from pathstrata.analyses.writing import run_export, run_merge
from pathstrata.data.cohort import Cohort
from pathstrata.errors import InputError, listing
from pathstrata.io.output import STUDY_FILE, SUMMARY, check_folder, earlier_files, output_folder, recover, write_summary
from pathstrata.notes import Note, note_records
from pathstrata.parallel import use_jobs
from pathstrata.signatures.model import SignatureModel


@dataclass(frozen=True)
class StudyRun:
    """The result of `run_study`.

    Attributes
    ----------
    folder : Path
        The folder that was written.
    results : mapping
        By the name of each analysis, what its function returns, such as a `Signature`. That of a `merge` or an
        `export` has the `cohort`.
    folders : mapping of Path
        By the same names, the folder of each analysis.
    notes : tuple of Note
        About the study as a whole, such as whether a rerun gave the same tables. Each result has its own.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.write_cohort(ps.demo_cohort().where("lineage", "T"), "t-cell")
    >>> run = ps.run_study("t-cell")
    >>> run.folders["export"].name, run.notes[-1].code
    ('t-cell-rerun', 'rerun_identical')
    """

    folder: Path
    results: Mapping[str, Any]
    folders: Mapping[str, Path]
    notes: tuple[Note, ...]


def run_study(
    file: PathLike,
    out: PathLike | None = None,
    *,
    force: bool = False,
    cohorts: Mapping[str, Cohort] | None = None,
    jobs: int | None = None,
) -> StudyRun:
    """Run a study file, or make a result again from the one in its folder.

    Parameters
    ----------
    file : str or Path
        A study file, or an output folder.
    out : str or Path, optional
        The folder to write. By default `NAME-results` beside `NAME.toml`, and `FOLDER-rerun` for an output folder.
    force : bool, default False
        Replace an earlier result there.
    cohorts : mapping of Cohort, optional
        By name, the cohorts that the file marks as `in_memory`.
    jobs : int, optional
        Cores to use. By default, all.

    Returns
    -------
    StudyRun

    Examples
    --------
    >>> import pathstrata as ps
    >>> from pathlib import Path
    >>> _ = Path("study.toml").write_text('''
    ... format_version = 1
    ... cohorts.leukaemia = { data = "demo:leukaemia", where = { lineage = "T" } }
    ... analyses.copy = { type = "export" }
    ... ''')
    >>> run = ps.run_study("study.toml")
    >>> run.folder.name, len(run.results["copy"].cohort.samples)
    ('study-results', 33)
    """
    path = Path(file).expanduser()
    path = path / STUDY_FILE if path.is_dir() else path
    recover(path.parent)
    study = read_study(path)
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
        run = run_analyses(study, folder, force, cohorts or {})
    if is_rerun and not folder.samefile(path.parent):
        return replace(run, notes=(*run.notes, _comparison(path.parent, original, folder)))
    return run


def run_analyses(
    study: Study, folder: Path, force: bool, supplied: Mapping[str, Cohort], work_folder: Path | None = None
) -> StudyRun:
    """`supplied` are the cohorts that no file holds. `work_folder` takes temporary files."""
    several = len(study.analyses) > 1
    folders = {name: folder / name if several else folder for name in study.analyses}
    needed = study.input_files
    for destination in dict.fromkeys([folder, *folders.values()]):
        check_folder(destination, force, needed)
    # The system's temporary folder is often small, or held in memory.
    work_folder = work_folder or (folder if folder.is_dir() else folder.parent)

    inputs, prepared = _prepare_all(study, supplied)
    unused = [name for name in study.cohorts if name not in inputs.cohorts]
    notes = [Note("cohort_unused", f"No analysis uses the cohort {name}.") for name in unused]
    results: dict[str, Any] = {}
    for name, (spec, own_inputs) in prepared.items():
        made = {role: results[source].model for role, source in _made_earlier(spec, study).items()}
        # Finding nothing is a result, which must not be lost over an analysis that came after it.
        if "model" in made and _is_empty(made["model"]):
            text = f"{name} was not run: {spec.models['model']} found nothing to validate."
            notes.append(Note("analysis_skipped", text))
            continue
        try:
            results[name] = _run(name, spec.with_models(made), own_inputs, work_folder)
        except InputError as error:
            raise InputError(f"{study.file}, analyses.{name}: {error}") if study.file else error from None
    if study.written_by not in (None, release()):
        text = f"{study.written_by} wrote this study file, and {release()} ran it. Its methods may differ."
        notes.append(Note("other_release", text, "serious"))

    if several:
        _save_several(study, inputs, results, notes, folder, force)
    else:
        save_output(next(iter(results.values())), folder, force, notes)
    return StudyRun(folder, results, {name: folders[name] for name in results}, tuple(notes))


def _prepare_all(
    study: Study, supplied: Mapping[str, Cohort]
) -> tuple[Inputs, dict[str, tuple[Specification, Inputs]]]:
    """The cohorts, and each analysis with its own. Whatever the data lack, or has changed, is reported at once."""
    if unwanted := [name for name in supplied if name not in study.cohorts or study.cohorts[name].data is not None]:
        raise InputError(f"{study.file} has no in_memory cohort {listing(unwanted)}. Supply only those.")
    mistakes, prepared = Mistakes(study.file), {}
    used = {name for spec in study.analyses.values() for name in spec.every_cohort}
    inputs = read_cohorts({name: spec for name, spec in study.cohorts.items() if name in used}, supplied, mistakes)
    for name, spec in study.analyses.items():
        own = mistakes.under("analyses", name)
        prepared[name] = prepare(spec, inputs, study.analyses, own)
        if isinstance(spec, FetchSpec):
            with own.at("name"):
                run_fetch(spec)  # which knows the names, and downloads nothing until it is saved
    mistakes.report()
    return inputs, prepared


def _run(name: str, spec: Specification, inputs: Inputs, work_folder: Path) -> Output:
    """The function that the public one calls too. Some imports are slow, and a study seldom needs them all."""
    match spec:
        case SignatureSpec():
            from pathstrata.analyses.signatures import run_signature

            return run_signature(spec, inputs)
        case ValidateSpec():
            from pathstrata.analyses.signatures import run_validation

            return run_validation(spec, inputs)
        case SubtypesSpec():
            from pathstrata.analyses.subtypes import run_subtypes

            return run_subtypes(spec, inputs)
        case CelSpec():
            from pathstrata.analyses.cel import run_cel

            return run_cel(spec, work_folder, name)
        case FetchSpec():
            return run_fetch(spec, name)
        case MergeSpec():
            return run_merge(spec, inputs)
    assert isinstance(spec, ExportSpec)
    return run_export(spec, inputs)


def _made_earlier(spec: Specification, study: Study) -> dict[str, str]:
    """Those of its models that are named after an analysis."""
    return {role: name for role, name in spec.models.items() if isinstance(name, str) and name in study.analyses}


def _is_empty(model: Model) -> bool:
    return not model.genes if isinstance(model, SignatureModel) else model.k < 2


def _save_several(
    study: Study, inputs: Inputs, results: Mapping[str, Output], notes: Sequence[Note], folder: Path, force: bool
) -> None:
    """Each analysis has a subfolder that stands by itself."""
    saved = {name: spec.anchored() for name, spec in study.analyses.items()}
    with output_folder(folder, force) as staged:
        for name, result in results.items():
            (staged / name).mkdir()
            alone = fill_folder(result, staged / name, folder / name)
            # The whole study makes the models of its earlier analyses anew, where a subfolder has a copy.
            made = _made_earlier(study.analyses[name], study)
            assert alone.recorded is not None
            checksums = {role: digest for role, digest in alone.recorded.sha256.items() if role not in made}
            saved[name] = alone.with_models(made).changed(recorded=Recorded(sha256=checksums))
        write_study(Study(inputs.specs, saved), staged, folder)
        of_analyses = [note.about(name) for name, result in results.items() for note in result.notes]
        summary = {
            "analysis": "study",
            "folders": list(results),
            "conclusions": {name: each.conclusion for name, each in results.items() if isinstance(each, Result)},
            "notes": note_records([*notes, *of_analyses]),
            "versions": versions(),
        }
        write_summary(staged, summary)


def _comparison(original: Path, files: list[str], rerun: Path) -> Note:
    tables = sorted(name for name in {*files, *earlier_files(rerun)} if ".tsv" in name or name.endswith(".gmt"))
    same = filecmp.cmpfiles(original, rerun, tables, shallow=False)[0]
    if differing := [name for name in tables if name not in same]:
        text = (
            f"{len(differing):,} of {len(tables):,} tables differ from those in {original}: {listing(differing)}. "
            f"Compare the two study files, and the versions in each {SUMMARY}."
        )
        return Note("rerun_differs", text, "serious")
    return Note("rerun_identical", f"All {len(tables):,} tables are identical to those in {original}.")
