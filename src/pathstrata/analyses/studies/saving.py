"""Output folders, each with its summary and the study file that reproduces it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pathstrata.analyses.studies.recipe import Recipe, input_files
from pathstrata.io.output import output_folder, write_summary


@dataclass(frozen=True, eq=False, repr=False)
class Output(ABC):
    """Something that is saved as a folder."""

    recipe: Recipe = field(kw_only=True)

    @abstractmethod
    def _write(self, staged: Path) -> Mapping[str, Any]:
        """Write the files into an empty folder, and return the content of `summary.json`."""

    def fill(self, staged: Path, folder: Path) -> dict[str, Any]:
        """Write all that `folder` is to hold into `staged`, and return the study file's table of the analysis."""
        summary = self._write(staged)
        analysis = self.recipe.write(staged, folder)
        write_summary(staged, summary)
        return analysis


def save_output(output: Output, folder: str | Path, force: bool) -> Path:
    folder, recipe = Path(folder).expanduser(), output.recipe
    with output_folder(folder, force, input_files(recipe.cohorts.values(), [recipe.analysis])) as staged:
        output.fill(staged, folder)
    return folder
