"""Finished analyses: their summary, their output folder, and their look in a notebook."""

import html
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.analyses.provenance import as_json
from pathstrata.analyses.studies.saving import Output, save_output
from pathstrata.errors import InputError, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathstrata.report.page import Drawing, Page


class Result(Output):
    """What every analysis offers."""

    model: Any

    @property
    @abstractmethod
    def conclusion(self) -> list[str]:
        """What was found, in the words that open the report."""

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: headline numbers, parameters, versions and input checksums."""
        return dict(as_json(self._summary()))

    @property
    def figures(self) -> Mapping[str, "Drawing"]:
        """The figures of the report by name, each with its `table` and `caption`."""
        return MappingProxyType(self._figures)

    def plot(self, name: str, *, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the `figures`, on `ax` or on a new pyplot figure."""
        if name not in self.figures:
            raise InputError(f"This result has no figure {name!r}. Choose from: {listing(self.figures, 100)}.")
        return self.figures[name].plot(ax=ax)

    @cached_property
    def _figures(self) -> dict[str, "Drawing"]:
        return self._page(self.summary).figures

    def save(self, folder: str | Path, *, force: bool = False) -> Path:
        """Write the output folder, and return the path of its report. `force` replaces an earlier result."""
        return save_output(self, folder, force) / "report.html"

    def _write(self, staged: Path) -> Mapping[str, Any]:
        summary = self.summary
        self._page(summary).write(staged)
        self.model.save(staged / "model.json")
        return summary

    @abstractmethod
    def _summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def _page(self, summary: Mapping[str, Any]) -> "Page": ...

    @abstractmethod
    def _main_table(self) -> pd.DataFrame: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {' '.join(self.conclusion)}>"

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self.conclusion)
        return sentences + self._main_table().head(10).to_html(index=False)
