"""A report under construction, and its rendering to a folder."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import jinja2
import pandas as pd
from matplotlib.axes import Axes

import pathstrata
from pathstrata import progress
from pathstrata.io.tables import write_table
from pathstrata.notes import Note, with_severity
from pathstrata.outcomes.exhibits import Exhibit, Figure
from pathstrata.plots.figure import Plot
from pathstrata.plots.saving import save_figure
from pathstrata.report.glossary import terms_in
from pathstrata.report.table_view import table_view

_PIXELS_PER_INCH = 125  # on the page, where print sizes would be small


@dataclass(frozen=True)
class Image:
    address: str  # holds the SVG
    width: int


@dataclass(frozen=True, eq=False)
class Drawing:
    """One of a result's `figures`.

    Attributes
    ----------
    function : callable
        The `plot_*` function that draws it.
    table : DataFrame
        All that it is drawn from.
    caption, title : str
        As in the report. The title may be empty.
    """

    function: Plot = field(repr=False)
    table: pd.DataFrame = field(repr=False)
    caption: str
    title: str = ""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw it on this axes, or on a new pyplot figure, and return the axes."""
        return self.function(self.table, ax=ax, title=self.title)


def render(drawing: Drawing, stem: Path) -> Image:
    """Save a figure as PNG and SVG."""
    svg, inches = save_figure(drawing.function, drawing.table, drawing.title, stem)
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return Image(address, round(inches * _PIXELS_PER_INCH))


@dataclass
class Page:
    """Sections of text, tables and figures, in the order they are added. All text is escaped."""

    title: str
    conclusion: list[str]
    run_notes: Sequence[Note]
    figures: dict[str, Drawing] = field(default_factory=dict)
    _sections: list[tuple[str, list[dict[str, Any]]]] = field(default_factory=list)
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)

    @property
    def caveats(self) -> list[Note]:
        """Those of this run come before those that hold for every run of its kind."""
        return with_severity(self.run_notes, "serious", "caveat")

    def section(self, title: str) -> None:
        self._sections.append((title, []))

    def heading(self, text: str) -> None:
        self._add(kind="heading", text=text)

    def text(self, text: str) -> None:
        self._add(kind="text", text=text)

    def notes(self, items: Sequence[str]) -> None:
        if items:
            self._add(kind="notes", notes=items)

    def file(self, name: str, table: pd.DataFrame) -> str:
        """Write a table to `tables/` without showing it. Returns its name, made safe and unique."""
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
        stem = stem if len(stem) <= 80 else f"{stem[:40]}_{stem[-39:]}"  # the end says which figure it is
        unique, number = stem, 1
        while unique in self._tables:
            number += 1
            unique = f"{stem}_{number}"
        self._tables[unique] = table
        return unique

    def table(
        self, name: str, table: pd.DataFrame, caption: str, shown: pd.DataFrame | None = None, *, whole: bool = False
    ) -> None:
        """Write a table and show it, or show the given excerpt or, if `whole`, rearrangement of it.

        A long table opens at its first rows, and the others can be searched. Numbers sort by their unrounded values.
        """
        excerpt = table if shown is None else shown
        if len(excerpt) < len(table) and not whole:
            caption += f" {len(excerpt):,} of {len(table):,} rows."
        name = self.file(name, table)
        if len(excerpt):
            self._add(kind="table", name=name, caption=caption, prose=False, **table_view(excerpt))

    def checklist(self, name: str, table: pd.DataFrame, caption: str, open_rows: Sequence[int]) -> None:
        """A table of prose, shown in full, in which the open rows stand out."""
        self._add(
            kind="table", name=self.file(name, table), caption=caption, prose=True, **table_view(table, open_rows)
        )

    def document(self, name: str, paragraphs: Sequence[str]) -> None:
        """Text to be copied elsewhere. It is also written beside the page, as `name`."""
        self.documents[name] = "\n\n".join(paragraphs) + "\n"
        self._add(kind="document", name=name, paragraphs=paragraphs)

    def labels(self, pattern: str) -> list[str]:
        """How the page numbers the tables and figures so far whose names match, such as "Figure 2"."""
        return [label for name, label in self._labels().items() if re.fullmatch(pattern, name)]

    def figure(self, name: str, plot: Plot, table: pd.DataFrame, caption: str, title: str = "") -> None:
        """The table that `plot` draws is written under the figure's name."""
        name = self.file(name, table)
        self.figures[name] = Drawing(plot, table, caption, title)
        self._add(kind="figure", name=name, caption=caption)

    def show(self, *exhibits: Exhibit) -> None:
        for each in exhibits:
            if isinstance(each, Figure):
                plot = getattr(pathstrata, each.plot) if isinstance(each.plot, str) else each.plot
                self.figure(each.name, cast(Plot, plot), each.table, each.caption, each.title)
            elif each.caption:
                self.table(each.name, each.table, each.caption)
            else:
                self.file(each.name, each.table)

    def write(self, folder: Path) -> None:
        (folder / "tables").mkdir()
        (folder / "figures").mkdir()
        for name, table in self._tables.items():
            write_table(table, folder / "tables" / f"{name}.tsv")
        images = {}
        with progress.step("Drawing figures", len(self.figures)) as advance:
            for name, drawing in self.figures.items():
                images[name] = render(drawing, folder / "figures" / name)
                advance()
        for name, text in {**self.documents, "report.html": self._html(images)}.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")

    def _html(self, images: dict[str, Image]) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
        )
        script = files(__package__).joinpath("report.js").read_text(encoding="utf-8")
        return templates.get_template("report.html").render(
            page=self,
            sections=self._sections,
            labels=self._labels(),
            terms=terms_in(" ".join([*self.conclusion, *self.caveats])),
            images=images,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def _labels(self) -> dict[str, str]:
        blocks = [block for _, section in self._sections for block in section]
        return {
            name: f"{kind.capitalize()} {number}"
            for kind in ("table", "figure")
            for number, name in enumerate((block["name"] for block in blocks if block["kind"] == kind), 1)
        }

    def _add(self, **block: Any) -> None:
        self._sections[-1][1].append(block)
