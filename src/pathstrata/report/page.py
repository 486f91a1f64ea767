"""A report under construction, and its rendering to a folder."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from pathstrata import progress
from pathstrata.io.tables import write_table
from pathstrata.report.drawing import Drawing, render
from pathstrata.report.wording import format_table


@dataclass
class Page:
    """Sections of text, tables and figures, in the order they are added. All text is escaped."""

    title: str
    conclusion: list[str]
    caveats: list[str]
    _sections: list[tuple[str, list[dict[str, Any]]]] = field(default_factory=list)
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    _drawings: dict[str, Drawing] = field(default_factory=dict)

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
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:80]
        unique = next(
            n for n in [stem, *(f"{stem}_{i}" for i in range(2, len(self._tables) + 3))] if n not in self._tables
        )
        self._tables[unique] = table
        return unique

    def table(
        self, name: str, table: pd.DataFrame, caption: str, shown: pd.DataFrame | None = None, *, whole: bool = False
    ) -> None:
        """Write a table and show it, or show the given excerpt or, if `whole`, rearrangement of it."""
        excerpt = table if shown is None else shown
        if len(excerpt) < len(table) and not whole:
            caption += f" {len(excerpt):,} of {len(table):,} rows."
        name = self.file(name, table)
        if len(excerpt):
            self._add(kind="table", name=name, caption=caption, **format_table(excerpt))

    def figure(
        self,
        name: str,
        numbers: pd.DataFrame,
        caption: str,
        draw: Callable[[Any], object],
        size: tuple[float, float] = (5.2, 3.6),
        grid: tuple[int, int] | None = None,
    ) -> None:
        """`draw` gets the axes, or with a `grid` a flat array of them. `numbers` are written under the same name."""
        name = self.file(name, numbers)
        self._drawings[name] = Drawing(draw, size, grid)
        self._add(kind="figure", name=name, caption=caption, width=round(size[0] * 90))

    def write(self, folder: Path) -> None:
        (folder / "tables").mkdir()
        (folder / "figures").mkdir()
        for name, table in self._tables.items():
            write_table(table, folder / "tables" / f"{name}.tsv")
        images = {}
        with progress.step("Drawing figures", len(self._drawings)) as advance:
            for name, drawing in self._drawings.items():
                images[name] = render(drawing, folder / "figures" / name)
                advance()
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
        )
        html = templates.get_template("report.html").render(page=self, sections=self._sections, images=images)
        (folder / "report.html").write_text(html, encoding="utf-8")

    def _add(self, **block: Any) -> None:
        self._sections[-1][1].append(block)
