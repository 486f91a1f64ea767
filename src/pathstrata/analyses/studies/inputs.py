"""All that a study's analyses need, read before the first one starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pathstrata.analyses.fetching import download_of
from pathstrata.analyses.gene_sets import read_located_sets
from pathstrata.analyses.models import Model, load_model, model_file
from pathstrata.analyses.paths import Source
from pathstrata.analyses.studies.cohorts import prepare_cohort, require_unchanged
from pathstrata.analyses.studies.entries import (
    Analysis,
    CelEntry,
    FetchEntry,
    Judging,
    ListedSets,
    OnCohorts,
    SignatureEntry,
    SubtypesEntry,
    ValidateEntry,
)
from pathstrata.analyses.studies.mistakes import Mistakes
from pathstrata.analyses.studies.parsing import Plan
from pathstrata.analyses.studies.requirements import Purpose, Requirements
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import InputError, listing
from pathstrata.io.files import checksum
from pathstrata.signatures.model import SignatureModel


@dataclass(frozen=True)
class Inputs:
    cohorts: dict[str, Cohort] = field(default_factory=dict)
    selected: dict[str, list[Cohort]] = field(default_factory=dict)  # by analysis, after its own filters
    gene_sets: dict[str, GeneSets] = field(default_factory=dict)  # by analysis
    models: dict[Source, Model] = field(default_factory=dict)  # all but those that the study itself makes


def gather(plan: Plan, supplied: Mapping[str, Cohort]) -> Inputs:
    """Everything that the data lack, or that has changed, is reported together."""
    if unwanted := [name for name in supplied if name not in plan.cohorts or plan.cohorts[name].data is not None]:
        raise InputError(f"{plan.file} has no in_memory cohort {listing(unwanted)}. Supply only those.")
    mistakes, inputs = Mistakes(plan.file), Inputs()
    for name in plan.analyses:
        _read_own_inputs(plan, name, inputs, mistakes)
    entries = {name: entry for name, entry in plan.analyses.items() if isinstance(entry, OnCohorts)}
    for name in dict.fromkeys(cohort for entry in entries.values() for cohort in entry.every_cohort):
        if cohort := prepare_cohort(name, plan.cohorts[name], supplied.get(name), mistakes):
            inputs.cohorts[name] = cohort
    for name, entry in entries.items():
        purpose = _purpose(entry.model, plan, inputs) if isinstance(entry, ValidateEntry) else None
        inputs.selected[name] = Requirements(plan, name, inputs.cohorts, purpose, mistakes).selection()
    mistakes.report()
    return inputs


def model_sources(entry: Analysis) -> dict[str, Source]:
    """The models that an analysis takes, by the key of their checksum."""
    comparators = enumerate(entry.compare if isinstance(entry, Judging) else [], 1)
    own = {"model": entry.model} if isinstance(entry, ValidateEntry) else {}
    return {**own, **{f"compare {number}": source for number, source in comparators}}


def _read_own_inputs(plan: Plan, name: str, inputs: Inputs, mistakes: Mistakes) -> None:
    entry, key, before = plan.analyses[name], ("analyses", name), len(mistakes.found)
    found: dict[str, str] = {}
    if isinstance(entry, CelEntry) and entry.in_memory:
        mistakes.add(
            (*key, "in_memory"),
            f"The {listing(entry.in_memory)} table was given in memory, so no file holds it. Save it, and put "
            f'{entry.in_memory[0]} = "FILE" in place of this key.',
        )
    if isinstance(entry, FetchEntry):
        with mistakes.at(*key, "name"):
            download_of(entry.name, entry.raw, entry.release)  # which downloads nothing yet
    if isinstance(entry, SubtypesEntry | SignatureEntry) and (sets := entry.gene_sets):
        with mistakes.at(*key, "gene_sets"):
            if isinstance(sets, ListedSets):
                inputs.gene_sets[name] = GeneSets(sets.sets, sets.descriptions, name=sets.name)
            else:
                inputs.gene_sets[name] = read_located_sets(sets)
                found["gene_sets"] = inputs.gene_sets[name].checksum or ""
    for role, source in model_sources(entry).items():
        with mistakes.at(*key, role.split()[0]):
            if source not in plan.analyses:
                inputs.models[source] = load_model(source)
            if isinstance(source, Path):
                found[role] = checksum(model_file(source))
            if role != "model" and (purpose := _purpose(source, plan, inputs)) and purpose.is_subtypes:
                raise InputError(f"{source} is a model of subtypes, and only signatures are compared. Leave it out.")
    if entry.recorded and isinstance(entry, OnCohorts) and len(mistakes.found) == before:
        with mistakes.at(*key, "recorded"):
            require_unchanged(entry.recorded.sha256, found, key)


def _purpose(source: Source, plan: Plan, inputs: Inputs) -> Purpose | None:
    """None for a model that could not be read."""
    model = plan.analyses.get(source) if isinstance(source, str) else None
    match model or inputs.models.get(source):
        case SignatureEntry(survival=survival, class_=target) | SignatureModel(survival=survival, target=target):
            return Purpose(False, tuple(survival[:1]), target)
        case None:
            return None
    return Purpose(is_subtypes=True)
