"""A report's figures, written as PNG and SVG.

Nobody changes these figures afterwards, so they do without matplotlib's ticks, legend and layout of text, which would
make a whole command up to a quarter slower. docs/figures.md has the measurements.
"""

import io
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from matplotlib.textpath import TextToPath
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation

from pathstrata.plots.figure import Plot, TableSource, fit_figure
from pathstrata.plots.panel import LABEL_PAD, RULE, TICK, TICK_PAD, Entry, Panel, round_ticks, tick_labels
from pathstrata.plots.style import FONT, LEADING, SIZE, SMALL, advance, families, font, height, house_style, width

_DPI = 300
_MOST_PIXELS = 25e6  # a tree of hundreds of leaves gets a coarser PNG
_SVG_FONTS = f"Arial, Helvetica, 'Liberation Sans', '{FONT}', sans-serif"
_KEY, _KEY_GAP = 12, 4
_SHARE_BEFORE = {"left": 0.0, "center": 0.5, "right": 1.0, "top": 0.0, "bottom": 1.0}
_BASELINE = 0.86  # below the top of a line, in font sizes


def save_figure(plot: Plot, table: TableSource, title: str, stem: Path) -> tuple[str, float]:
    """Write a figure as PNG and SVG. Returns the SVG and its width in inches."""
    stream = io.StringIO()
    with house_style():
        figure = FigureCanvasAgg(Figure(dpi=72)).figure
        ax = figure.add_axes((0, 0, 1, 1))
        fit_figure(figure, ax, plot.draw(table, _QuickPanel(ax), title))
        dpi = min(_DPI, (_MOST_PIXELS / figure.get_figwidth() / figure.get_figheight()) ** 0.5)
        # Without metadata, a rerun gives the same bytes.
        figure.savefig(stem.with_suffix(".png"), dpi=dpi, metadata={"Software": None}, pil_kwargs={"compress_level": 1})
        figure.savefig(stream, format="svg", dpi=dpi, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = stream.getvalue().replace(f"font-family: '{FONT}'", f"font-family: {_SVG_FONTS}")
    stem.with_suffix(".svg").write_text(svg, encoding="utf-8", newline="")
    return svg, figure.get_figwidth()


class _QuickText(Text):
    """Plain text, level or upright, placed from the widths of its characters and drawn from their cached outlines."""

    def get_window_extent(self, renderer: RendererBase | None = None, dpi: float | None = None) -> Bbox:
        text, size = self.get_text(), float(self.get_fontsize())
        extent = np.array([width(text, size, self._is_bold), -height(text, size)])
        start = -extent * [_SHARE_BEFORE[self.get_horizontalalignment()], _SHARE_BEFORE[self.get_verticalalignment()]]
        corners = self._to_pixels().transform(np.array([start, start + extent]))
        return Bbox(np.sort(corners, axis=0))

    def draw(self, renderer: RendererBase) -> None:
        text, as_outlines = self.get_text(), isinstance(renderer, RendererAgg)
        if as_outlines and not all(map(_stands_alone, text)):
            super().draw(renderer)  # other scripts need other fonts, and may join their letters
            return
        size, to_pixels, colour = float(self.get_fontsize()), self._to_pixels(), to_rgba(self.get_color())
        context = renderer.new_gc()
        context.set_foreground(colour, isRGBA=True)
        context.set_linewidth(0)
        context.set_snap(False)
        top = height(text, size) * _SHARE_BEFORE[self.get_verticalalignment()]
        for row, line in enumerate(text.split("\n")):
            if not line.strip():
                continue
            x = -width(line, size, self._is_bold) * _SHARE_BEFORE[self.get_horizontalalignment()]
            y = top - size * (LEADING * row + _BASELINE)
            if as_outlines:
                place = Affine2D(to_pixels.get_matrix() @ [[size, 0, x], [0, size, y], [0, 0, 1]])
                renderer.draw_path(context, _outline(line, self._is_bold), place, colour)
            else:
                x, y = to_pixels.transform((x, y))
                y = renderer.get_canvas_width_height()[1] - y
                renderer.draw_text(context, x, y, line, self.get_fontproperties(), self.get_rotation(), False, self)
        context.restore()

    @property
    def _is_bold(self) -> bool:
        return self.get_fontweight() == "bold"

    def _to_pixels(self) -> Affine2D:
        """From points along and across the text, measured from its anchor."""
        x, y = self.get_transform().transform(self.get_position())
        scale = self.figure.dpi / 72
        cos, sin = (0, scale) if self.get_rotation() else (scale, 0)
        return Affine2D.from_values(cos, sin, -sin, cos, x, y)


class _QuickPanel(Panel):
    """Its ticks, title and legend are plain lines and text."""

    text_type = _QuickText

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
            for text, key in (entries[row] for row in rows.tolist()):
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
            self.line(along, [0, 0, *zeros], transform=self.at("x"), marker=TICKDOWN, markevery=marked, **rule)
            for tick, name in zip(ticks, names, strict=True):
                self.text(name, tick, 0, self.at("x", 0, -gap), va="top", size=SMALL)
            self.text(label, 0.5, 0, self.at("axes", 0, -gap - height("", SMALL) - LABEL_PAD), va="top")
        else:
            self.line([0, 0, *zeros], along, transform=self.at("y"), marker=TICKLEFT, markevery=marked, **rule)
            for tick, name in zip(ticks, names, strict=True):
                self.text(name, 0, tick, self.at("y", -gap), ha="right", size=SMALL)
            gap += width("\n".join(names), SMALL) + LABEL_PAD
            self.text(label, 0, 0.5, self.at("axes", -gap), va="bottom", upright=True)


@cache
def _stands_alone(character: str) -> bool:
    return families(character) == (FONT,) and unicodedata.bidirectional(character) not in ("R", "AL", "NSM")


def _outline(line: str, bold: bool) -> Outline:
    """Of a line of size 1."""
    glyphs = [_glyph(character, bold) for character in line]
    starts = np.cumsum([0, *(advance(character, bold) for character in line[:-1])])
    points = np.concatenate([glyph.vertices for glyph in glyphs])
    points[:, 0] += np.repeat(starts, [len(glyph) for glyph in glyphs])
    return Outline(points, np.concatenate([np.asarray(glyph.codes) for glyph in glyphs]))


@cache
def _glyph(character: str, bold: bool) -> Outline:
    points, codes = TextToPath().get_text_path(font(SIZE, bold), character)
    return Outline(np.reshape(points, (-1, 2)) / TextToPath.FONT_SCALE, np.array(codes, Outline.code_type))
