"""Text for figures that go straight to files. Laying out and rendering text is most of what matplotlib spends."""

import unicodedata
from functools import cache
from typing import Any

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from pathstrata.plots.text import FONT, LEADING, SIZE, advance, families, font, height, width

_SHARE_BEFORE = {"left": 0.0, "center": 0.5, "right": 1.0, "top": 0.0, "bottom": 1.0}
_BASELINE = 0.86  # below the top of a line, in font sizes


class QuickText(Text):
    """Plain text, level or upright, placed from the known widths of its characters."""

    def get_window_extent(self, renderer: RendererBase | None = None, dpi: float | None = None) -> Bbox:
        text, size = self.get_text(), float(self.get_fontsize())
        extent = np.array([width(text, size, self._is_bold), -height(text, size)])
        start = -extent * [_SHARE_BEFORE[self.get_horizontalalignment()], _SHARE_BEFORE[self.get_verticalalignment()]]
        corners = self._to_pixels().transform(np.array([start, start + extent]))
        return Bbox(np.sort(corners, axis=0))

    def draw(self, renderer: RendererBase) -> None:
        text, size, to_pixels = self.get_text(), float(self.get_fontsize()), self._to_pixels()
        context, colour, properties = renderer.new_gc(), to_rgba(self.get_color()), self.get_fontproperties()
        context.set_foreground(colour, isRGBA=True)
        context.set_linewidth(0)
        context.set_snap(False)
        top = height(text, size) * _SHARE_BEFORE[self.get_verticalalignment()]
        for row, line in enumerate(text.split("\n")):
            y, before = top - size * (LEADING * row + _BASELINE), _SHARE_BEFORE[self.get_horizontalalignment()]
            x = -width(line, size, self._is_bold) * before
            if not line.strip():
                continue
            if isinstance(renderer, RendererAgg):
                if all(map(_stands_alone, line)):
                    place = Affine2D(to_pixels.get_matrix() @ [[size, 0, x], [0, size, y], [0, 0, 1]])
                    renderer.draw_path(context, _outline(line, self._is_bold), place, colour)  # type: ignore[no-untyped-call]
                    continue
                # Other scripts may join their letters, which only the renderer can do and measure.
                x = -renderer.get_text_width_height_descent(line, properties, False)[0]  # type: ignore[no-untyped-call]
                x *= before * 72 / renderer.dpi
            x, y = to_pixels.transform((x, y))
            y = renderer.get_canvas_width_height()[1] - y
            renderer.draw_text(context, x, y, line, properties, self.get_rotation(), False, self)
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


@cache
def _stands_alone(character: str) -> bool:
    return families(character) == (FONT,) and unicodedata.bidirectional(character) not in ("R", "AL", "NSM")


def _outline(line: str, bold: bool) -> Outline:
    glyphs = [_glyph(character, bold) for character in line]
    starts = np.cumsum([0, *(advance(character, bold) for character in line[:-1])])
    points = np.concatenate([points for points, _ in glyphs])
    points[:, 0] += np.repeat(starts, [len(codes) for _, codes in glyphs])
    return Outline(points, np.concatenate([codes for _, codes in glyphs]))


@cache
def _glyph(character: str, bold: bool) -> tuple[Any, Any]:
    points, codes = text_to_path.get_text_path(font(SIZE, bold), character)
    return np.reshape(points, (-1, 2)) / text_to_path.FONT_SCALE, np.array(codes, Outline.code_type)
