"""What a result was made from, and the study file that says so."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.analyses.filters import listed_samples
from pathstrata.analyses.reading import source_files
from pathstrata.data.cohort import Cohort, Cohorts, as_cohorts
from pathstrata.data.gene_sets import GeneSets
from pathstrata.data.origin import Origin
from pathstrata.data.stored import StoredModel
from pathstrata.io.files import checksum, file_of
from pathstrata.io.output import STUDY_FILE
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parameters import Parameters

FORMAT_VERSION = 1
AUTOMATIC = "auto"  # for a parameter that is None, which TOML cannot write

_HEADER = """\
# The study that made this folder. `pathstrata run study.toml` makes its tables again, in a new folder.
# Paths start from this file. The `recorded` tables hold the checksums of the inputs.

"""


@dataclass(frozen=True, eq=False)
class Recipe:
    """One analysis and its cohorts, as tables of a study file. Its `comparators` are stored beside that file."""

    analysis: Mapping[str, Any]
    cohorts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)  # of the analysis' own inputs
    comparators: Sequence[StoredModel] = ()

    def write(self, staged: Path, folder: Path) -> dict[str, Any]:
        """Write the study file of a folder that is in `staged` for now, and return its table of the analysis."""
        # Models are copied, since they often come from memory, or from a result that may be replaced.
        copies = {f"compare {n}": f"inputs/compare_{n}.json" for n in range(1, len(self.comparators) + 1)}
        for name, comparator in zip(copies.values(), self.comparators, strict=True):
            (staged / "inputs").mkdir(exist_ok=True)
            comparator.save(staged / name)
        analysis = {**self.analysis, "compare": [folder / name for name in copies.values()] or None}
        if analysis["type"] == "validate":
            copies["model"], analysis["model"] = "model.json", folder / "model.json"
        analysis["recorded"] = {"sha256": {**self.checksums, **{k: checksum(staged / f) for k, f in copies.items()}}}
        write_study(staged, folder, self.cohorts, {analysis["type"]: analysis})
        return analysis


def as_recorded(cohorts: Cohorts) -> list[Cohort]:
    """`as_cohorts`, with the samples that `where` and `subset` took out accounted for as the study file has it."""
    given = as_cohorts(cohorts)
    for number, cohort in enumerate(given):
        origin = cohort.origin
        if origin and (origin.filters or len(cohort.samples) < len(origin.clinical)) and cohort.is_as_read():
            again = listed_samples(_filtered_again(origin), list(cohort.samples))
            given[number] = cohort.with_left_out(again.left_out)
    return given


def recipe_of(
    kind: str,
    cohorts: Sequence[Cohort],
    *,
    outcome_spec: OutcomeSpec | None = None,
    gene_sets: GeneSets | None = None,
    parameters: Parameters | None = None,
    validation: Sequence[Cohort] = (),
    comparators: Sequence[StoredModel] = (),
    **options: Any,
) -> Recipe:
    """Call it with the analysis, and not when saving, so that it sees the cohorts as they were analysed."""
    analysis: dict[str, Any] = {"type": kind, "cohorts": [cohort.name for cohort in cohorts]}
    if kind == "signature":
        analysis["validate"] = [cohort.name for cohort in validation]
    if outcome_spec:
        analysis |= outcome_spec.as_keys
    analysis |= options
    checksums = {}
    if gene_sets is not None and gene_sets.origin:
        analysis["gene_sets"], checksums["gene_sets"] = gene_sets.origin, gene_sets.checksum or ""
    elif gene_sets is not None:
        analysis["gene_sets"] = {
            "name": gene_sets.name,
            "sets": {**gene_sets},
            "descriptions": {**gene_sets.descriptions},
        }
    analysis |= parameter_table(parameters) if parameters else {}
    role = "validation" if kind == "validate" else "training"
    tables = {cohort.name: {"role": role, **_cohort_table(cohort)} for cohort in cohorts}
    tables |= {cohort.name: {"role": "validation", **_cohort_table(cohort)} for cohort in validation}
    return Recipe(analysis, tables, checksums, comparators)


def parameter_table(parameters: Parameters) -> dict[str, Any]:
    """Every value, so that a later change of a default or a preset changes nothing."""
    return {name: AUTOMATIC if value is None else value for name, value in parameters}


def recorded(cohort: Cohort) -> dict[str, Any]:
    return {"scale": cohort.scale, "sha256": dict(cohort.checksums)}


def input_files(cohorts: Iterable[Mapping[str, Any]], analyses: Iterable[Mapping[str, Any]]) -> list[Path]:
    """The user's files that a rerun of these tables needs. Models are not among them, being copied."""
    values = [value for table in analyses for key, value in table.items() if key not in ("model", "compare")]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    files = [file for item in items if isinstance(item, Path) for file in (item, *item.glob("*"))]
    for cohort in cohorts:
        if isinstance(data := cohort.get("data"), str) or (data and file_of(data).exists()):
            files += source_files(data, cohort["clinical"], cohort["features"])
    return files


def write_study(staged: Path, folder: Path, cohorts: Mapping[str, Any], analyses: Mapping[str, Any]) -> None:
    import tomli_w

    study = {"format_version": FORMAT_VERSION, "written_by": release(), "cohorts": cohorts, "analyses": analyses}
    (staged / STUDY_FILE).write_text(_HEADER + tomli_w.dumps(_plain(study, folder)), encoding="utf-8", newline="\n")


def release() -> str:
    return f"pathstrata {version('pathstrata')}"


def _cohort_table(cohort: Cohort) -> dict[str, Any]:
    if cohort.origin is None or not cohort.is_as_read():
        return {"in_memory": cohort.fingerprint()}
    samples = None if _filtered_again(cohort.origin).samples.equals(cohort.samples) else list(cohort.samples)
    return {**cohort.origin.options, "where": cohort.origin.filters, "samples": samples, "recorded": recorded(cohort)}


def _filtered_again(origin: Origin) -> Cohort:
    """A stand-in without measurements for the cohort as a rerun will filter it."""
    cohort = Cohort(pd.DataFrame(0.0, ["none"], origin.clinical.index), scale="log").with_clinical(origin.clinical)
    for column, values in origin.filters.items():
        cohort = cohort.where(column, values)
    return cohort


def _plain(value: Any, folder: Path) -> Any:
    """What TOML can hold: paths as text that starts from `folder`, and no key without a value."""
    if isinstance(value, Mapping):
        items = {key: _plain(item, folder) for key, item in value.items() if item is not None}
        return {key: item for key, item in items.items() if item != {}}
    if isinstance(value, list | tuple):
        return [_plain(item, folder) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return _relative(value, folder) if isinstance(value, Path) else value


def _relative(path: Path, folder: Path) -> str:
    # The system follows links before it takes `..`, so the start must be free of them. The rest may keep its links.
    start = folder.resolve()
    if path.is_relative_to(folder):
        path = start / path.relative_to(folder)
    while ".." in path.parts:
        up = path.parts.index("..") + 1
        path = Path(*path.parts[:up]).resolve().joinpath(*path.parts[up:])
    try:
        text = Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()
    return text if text.startswith(".") else f"./{text}"  # never to be taken for a name
