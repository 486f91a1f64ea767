"""The folder of a study with several analyses. Each has a subfolder that stands by itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pathstrata.analyses.paths import anchored
from pathstrata.analyses.provenance import versions
from pathstrata.analyses.results import Result
from pathstrata.analyses.studies.cohorts import cohort_table
from pathstrata.analyses.studies.entries import Analysis
from pathstrata.analyses.studies.inputs import Inputs, model_sources
from pathstrata.analyses.studies.parsing import Plan
from pathstrata.analyses.studies.recipe import write_study
from pathstrata.analyses.studies.saving import Output
from pathstrata.io.output import output_folder, write_summary


def save_several(
    plan: Plan, inputs: Inputs, results: Mapping[str, Output], notes: Sequence[str], folder: Path, force: bool
) -> None:
    cohorts = {
        name: cohort_table(e, inputs.cohorts[name]) for name, e in plan.cohorts.items() if name in inputs.cohorts
    }
    conclusions = {name: result.conclusion for name, result in results.items() if isinstance(result, Result)}
    analyses = {}
    with output_folder(folder, force) as staged:
        for name, entry in plan.analyses.items():
            if name in results:
                (staged / name).mkdir()
                analyses[name] = _linked(results[name].fill(staged / name, folder / name), entry, plan)
            else:
                analyses[name] = _as_given(entry)
        write_study(staged, folder, cohorts, analyses)
        summary = {"analysis": "study", "folders": list(results), "conclusions": conclusions, "notes": notes}
        write_summary(staged, {**summary, "versions": versions()})


def _linked(table: dict[str, Any], entry: Analysis, plan: Plan) -> dict[str, Any]:
    """The whole study makes the models of its earlier analyses anew, where a subfolder has a copy."""
    made = {role: source for role, source in model_sources(entry).items() if source in plan.analyses}
    comparators = [made.get(f"compare {number}", copy) for number, copy in enumerate(table["compare"] or [], 1)]
    checksums = {role: digest for role, digest in table["recorded"]["sha256"].items() if role not in made}
    model = made.get("model", table.get("model"))
    return {**table, "model": model, "compare": comparators or None, "recorded": {"sha256": checksums}}


def _as_given(entry: Analysis) -> dict[str, Any]:
    """For an analysis that was not run."""
    fields = type(entry).model_fields
    table = {fields[name].alias or name: value for name, value in entry if value and name != "recorded"}
    table["class"] = dict([table["class"]]) if "class" in table else None
    return dict(anchored(table.pop("parameters", {}) | table))
