"""A figure that goes straight to files. Nobody will change it, so it can do without most of matplotlib's layout."""

import io
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, ScaledTranslation

from pathstrata.plots.panel import LABEL_PAD, RULE, TICK, TICK_PAD, Entry, Panel, round_ticks, tick_labels
from pathstrata.plots.quick_text import QuickText
from pathstrata.plots.text import FONT, SMALL, height, width

_DPI = 300
_MOST_PIXELS = 25e6  # a tree of hundreds of leaves gets a coarser PNG
_SVG_FONTS = f"Arial, Helvetica, 'Liberation Sans', '{FONT}', sans-serif"
_KEY, _KEY_GAP = 12, 4


def new_sheet() -> Figure:
    return FigureCanvasAgg(Figure(dpi=72)).figure


def save_sheet(sheet: Figure, stem: Path) -> str:
    """Write the PNG and the SVG, and return the SVG."""
    sheet.set_dpi(min(_DPI, (_MOST_PIXELS / sheet.get_figwidth() / sheet.get_figheight()) ** 0.5))
    stem.with_suffix(".png").write_bytes(_png(sheet))
    stream, metadata = io.StringIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
    FigureCanvasSVG(sheet).print_svg(stream, metadata=metadata)  # type: ignore[no-untyped-call]
    svg = stream.getvalue().replace(f"font-family: '{FONT}'", f"font-family: {_SVG_FONTS}")
    stem.with_suffix(".svg").write_text(svg, encoding="utf-8", newline="")
    return svg


class SheetPanel(Panel):
    """Its ticks, title and legend are plain lines and text."""

    text_type = QuickText

    def __init__(self, ax: Axes) -> None:
        super().__init__(ax)
        ax.set_axis_off()

    def _title(self, text: str) -> None:
        self.text(text, 0.5, 1, self.at("axes", 0, self.headroom + 4), va="bottom", bold=True)

    def _legend(self, entries: Sequence[Entry], columns: int) -> None:
        points = Affine2D().scale(1 / 72) + self.ax.figure.dpi_scale_trans
        left, corner = 8.0, points + ScaledTranslation(1, 1, self.ax.transAxes)  # type: ignore[arg-type]
        for rows in np.array_split(np.arange(len(entries)), columns):
            top, widest = -2.0, 0.0
            for text, key in (entries[row] for row in rows):
                top -= 3 if key is None and top < -2 else 0
                middle, indent = top - height(text, SMALL) / 2, _KEY + _KEY_GAP if key else 0
                if key:
                    x = left + np.linspace(0, _KEY, 3)
                    self.line(x, [middle] * 3, transform=corner, markevery=[1], clip_on=False, **key)
                self.text(text, left + indent, middle, corner, ha="left", size=SMALL, bold=not key)
                top, widest = top - height(text, SMALL) - 2.5, max(widest, indent + width(text, SMALL, not key))
            left += widest + 10

    def _axis(self, axis: Axis, label: str, ticks: Sequence[float] | None) -> None:
        ticks = round_ticks(*axis.get_view_interval()) if ticks is None else ticks
        names, zeros, gap = tick_labels(ticks), np.zeros(len(ticks)), TICK + TICK_PAD
        rule = {"clip_on": False, "color": "black", "linewidth": RULE, "markersize": TICK, "markeredgewidth": RULE}
        along, marked = [*axis.get_view_interval(), *ticks], slice(2, None)
        if axis is self.ax.xaxis:
            self.line(along, [0, 0, *zeros], transform=self.at("x"), marker=3, markevery=marked, **rule)
            for tick, name in zip(ticks, names, strict=True):
                self.text(name, tick, 0, self.at("x", 0, -gap), va="top", size=SMALL)
            self.text(label, 0.5, 0, self.at("axes", 0, -gap - height("", SMALL) - LABEL_PAD), va="top")
        else:
            self.line([0, 0, *zeros], along, transform=self.at("y"), marker=0, markevery=marked, **rule)
            for tick, name in zip(ticks, names, strict=True):
                self.text(name, 0, tick, self.at("y", -gap), ha="right", size=SMALL)
            gap += width("\n".join(names), SMALL) + LABEL_PAD
            self.text(label, 0, 0.5, self.at("axes", -gap), va="bottom", upright=True)


def _png(sheet: Figure) -> bytes:
    """Unfiltered RGB. Pillow tries every filter on every row, which takes three times as long for a file as large."""
    buffer, (across, down) = FigureCanvasAgg(sheet).print_to_buffer()  # type: ignore[no-untyped-call]
    pixels = np.frombuffer(buffer, np.uint8)
    rows = np.zeros((down, 1 + 3 * across), np.uint8)
    for channel in range(3):
        rows[:, 1 + channel :: 3] = pixels[channel::4].reshape(down, across)
    per_metre = round(sheet.dpi / 0.0254)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", across, down, 8, 2, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
