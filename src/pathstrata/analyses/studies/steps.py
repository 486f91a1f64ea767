"""Each type of analysis in a study, as a call of the library."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pathstrata.analyses.fetching import download_of
from pathstrata.analyses.models import Model
from pathstrata.analyses.paths import Source
from pathstrata.analyses.studies.cohorts import cohort_table, require_unchanged
from pathstrata.analyses.studies.entries import (
    CelEntry,
    FetchEntry,
    MergeEntry,
    OnCohorts,
    SignatureEntry,
    SubtypesEntry,
    ValidateEntry,
)
from pathstrata.analyses.studies.inputs import Inputs
from pathstrata.analyses.studies.parsing import Plan
from pathstrata.analyses.studies.saving import Output

_OUTCOME = ("survival", "event_value", "adjust")


def run_step(plan: Plan, name: str, inputs: Inputs, models: Mapping[Source, Model], work_folder: Path) -> Output:
    """`models` are those that were read, and those of the earlier analyses."""
    entry = plan.analyses[name]
    if isinstance(entry, OnCohorts):
        output = _on_cohorts(entry, name, inputs, models)
        # The library saw only prepared cohorts. The study knows how they were made.
        cohorts = {key: cohort_table(plan.cohorts[key], inputs.cohorts[key]) for key in entry.every_cohort}
        analysis = {**output.recipe.analysis, "where": entry.where}
        return replace(output, recipe=replace(output.recipe, analysis=analysis, cohorts=cohorts))

    def check(found: Mapping[str, str]) -> None:
        if entry.recorded:
            require_unchanged(entry.recorded.sha256, found, ("analyses", name))

    if isinstance(entry, FetchEntry):
        return download_of(entry.name, entry.raw, entry.release, check)
    from pathstrata.analyses.cel import read_cel

    assert isinstance(entry, CelEntry)
    options = entry.options("files", "chip", "cdf", "probes", "features", "clinical", "studies")
    arrays = read_cel(**options, work_folder=work_folder, **entry.parameters)
    check(arrays.recipe.checksums)
    return arrays


def _on_cohorts(entry: OnCohorts, name: str, inputs: Inputs, models: Mapping[Source, Model]) -> Output:
    # Each import is slow, and a study seldom needs them all.
    cohorts = inputs.selected[name]
    if isinstance(entry, SubtypesEntry):
        from pathstrata.analyses.subtypes import find_subtypes

        return find_subtypes(cohorts, inputs.gene_sets[name], **entry.options(*_OUTCOME, "labels"), **entry.parameters)
    if isinstance(entry, SignatureEntry | ValidateEntry):
        from pathstrata.analyses.signatures import find_signature, validate

        options = entry.options(*_OUTCOME, "class_", "stratify") | entry.parameters
        options["compare"] = [models[source] for source in entry.compare]
        if isinstance(entry, ValidateEntry):
            return validate(models[entry.model], cohorts, labels=entry.labels, **options)
        count = len(entry.cohorts or [])
        return find_signature(cohorts[:count], inputs.gene_sets[name], validate=cohorts[count:], **options)
    from pathstrata.analyses.writing import exported, merged

    if isinstance(entry, MergeEntry):
        return merged(cohorts, entry.model_dump(exclude=set(OnCohorts.model_fields)))
    return exported(cohorts[0])
