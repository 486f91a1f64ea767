"""A figure that is yet to be drawn, and its files."""

import base64
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from pathstrata.plots.style import STYLE


@dataclass(frozen=True)
class Drawing:
    draw: Callable[[Any], object]
    size: tuple[float, float]
    grid: tuple[int, int] | None


def render(drawing: Drawing, stem: Path) -> str:
    """Save a figure as PNG and SVG, and return the SVG as an address that holds it."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # The page shows the SVG, whose text the browser sets in a font that has these characters.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        figure = Figure(drawing.size, dpi=150, layout="constrained")
        axes = figure.subplots(*drawing.grid, squeeze=False).ravel() if drawing.grid else figure.subplots()
        drawing.draw(axes)
        figure.savefig(stem.with_suffix(".png"), pil_kwargs={"compress_level": 3})
        figure.set_layout_engine(None)  # laying out is the slow part, and is done
        figure.savefig(stem.with_suffix(".svg"), metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(stem.with_suffix(".svg").read_bytes()).decode()
