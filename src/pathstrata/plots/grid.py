"""Small panels side by side within one axes, which is far quicker than an axes each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pathstrata.arrays import Floats
from pathstrata.plots.panel import Panel, round_ticks, tick_labels
from pathstrata.plots.text import SMALL, fitted, height

_COLUMNS, _WIDTH, _HEIGHT, _GAP, _TICK = 4, 104, 70, 18, 2.5


class Grid:
    """Panels with the same limits. Each has a name and a line of notes above it."""

    def __init__(
        self,
        panel: Panel,
        headings: Sequence[tuple[str, str]],
        x_axis: tuple[str, tuple[float, float]],
        y_axis: tuple[str, tuple[float, float]],
    ) -> None:
        (x_label, self._x_limits), (y_label, self._y_limits) = x_axis, y_axis
        titles = [f"{fitted(name, _WIDTH + 4, 3, SMALL)}\n{note}".strip() for name, note in headings]
        columns, pitch = min(len(titles), _COLUMNS), _HEIGHT + max(height(title, SMALL) for title in titles) + 12
        row, column = np.divmod(np.arange(len(titles)), columns)
        self._left, self._bottom = column * (_WIDTH + _GAP), (row + 1) * pitch
        self.size = panel.diagram(self._left.max() + _WIDTH, self._bottom.max())
        x_ticks, y_ticks = round_ticks(*self._x_limits, 4), round_ticks(*self._y_limits, 3)
        rules = []
        for cell, (title, left, bottom) in enumerate(zip(titles, self._left, self._bottom, strict=True)):
            panel.text(title, left + _WIDTH / 2, bottom - _HEIGHT - 2, va="bottom", size=SMALL)
            rules += [(left, bottom, left + _WIDTH, bottom), (left, bottom, left, bottom - _HEIGHT)]
            for tick, x in zip(tick_labels(x_ticks), self.x(cell, x_ticks), strict=True):
                rules.append((x, bottom, x, bottom + _TICK))
                if cell + columns >= len(titles):
                    panel.text(tick, x, bottom + 4, va="top", size=SMALL)
            for tick, y in zip(tick_labels(y_ticks), self.y(cell, y_ticks), strict=True):
                rules.append((left, y, left - _TICK, y))
                if not column[cell]:
                    panel.text(tick, left - 4, y, ha="right", size=SMALL)
        panel.segments(*np.transpose(rules), clip_on=False)
        panel.text(x_label, 0.5, 0, panel.at("axes", 0, -16), va="top")
        panel.text(y_label, -28, (pitch - _HEIGHT + self._bottom.max()) / 2, va="bottom", upright=True)

    def x(self, cell: int, values: ArrayLike) -> Floats:
        return np.asarray(self._left[cell] + _WIDTH * _share(values, *self._x_limits))

    def y(self, cell: int, values: ArrayLike) -> Floats:
        return np.asarray(self._bottom[cell] - _HEIGHT * _share(values, *self._y_limits))


def _share(values: ArrayLike, low: float, high: float) -> Floats:
    return np.asarray((np.asarray(values, float) - low) / (high - low))
