"""A command that writes an analysis' folder runs as a study: each flag is the key of the same name."""

from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pathstrata.cli import files, terminal

if TYPE_CHECKING:
    from pathstrata.analyses.studies.running import StudyRun


def run_flags(options: Namespace, kind: str) -> None:
    from pathstrata.analyses.studies.entries import ANALYSES, OnCohorts

    entry, flags = ANALYSES[kind], {name: value for name, value in vars(options).items() if value is not None}
    analysis = {field.alias or name: flags[name] for name, field in entry.model_fields.items() if name in flags}
    if entry.PARAMETERS:
        parameters = {name: flags[name] for name in entry.PARAMETERS.model_fields if name in flags}
        entry.PARAMETERS.resolve(**parameters)  # which words a mistake by its flag
        analysis |= parameters
    cohorts = {}
    if issubclass(entry, OnCohorts):
        cohorts = files.cohort_tables(options, flags.get("validate", ()))
        for number, table in enumerate(cohorts.values()):
            table["role"] = entry.ROLE if number < len(options.data) else "validation"
        analysis["where"] = files.filters_of(options)
    show(options, run_tables(options, cohorts, {kind: {**analysis, "type": kind}}))


def run_tables(options: Namespace, cohorts: Mapping[str, Any], analyses: Mapping[str, Any]) -> "StudyRun":
    from pathstrata.analyses.studies.parsing import parse_plan
    from pathstrata.analyses.studies.recipe import FORMAT_VERSION
    from pathstrata.analyses.studies.running import run_plan

    plan = parse_plan({"format_version": FORMAT_VERSION, "cohorts": cohorts, "analyses": analyses})
    return run_plan(plan, options.out.expanduser(), options.force, {}, getattr(options, "work_folder", None))


def show(options: Namespace, run: "StudyRun", titles: Mapping[str, str] | None = None) -> None:
    from pathstrata.analyses.results import Result

    lines = []
    for name, result in run.results.items():
        lines += [f"\n{titles[name] if titles else name}"] if len(run.results) > 1 else []
        if isinstance(result, Result):
            lines += [*result.conclusion, f"Report: {run.folders[name] / 'report.html'}"]
        else:
            lines += [*result.notes, f"Folder: {run.folders[name]}"]
    terminal.say(options, [*lines, *run.notes])
