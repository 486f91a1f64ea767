"""An axes with the few ways of drawing that all figures share, and a grid of small plots on one.

Sizes and offsets are in points.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator, NullLocator, ScalarFormatter
from matplotlib.transforms import ScaledTranslation, Transform
from numpy.typing import ArrayLike

from pathstrata.arrays import Floats
from pathstrata.plots.style import FONT, GREY, SIZE, SMALL, families, fitted, font, height

type Size = tuple[float, float]
# A name in a legend, perhaps with a remark to go under it, and the properties of the line beside it.
type Key = tuple[str | tuple[str, str], Mapping[str, Any]]
type Entry = tuple[str, Mapping[str, Any] | None]  # a heading has no line
Frame = Literal["data", "axes", "x", "y"]  # "x": x is in data units, and y a share of the height
USUAL: Size = 190, 150
SQUARE: Size = 160, 160
UNIT_RANGE = -0.02, 1.02
RULE = 0.6  # the width of axes and outlines
_MOST_STEPS = 6
_STEPS = [1, 2, 5, 10]
TICK, TICK_PAD, LABEL_PAD = 3.0, 2.0, 3.0
_MOST_LINES_IN_A_COLUMN = 48
_GRID_COLUMNS = 4
_CELL_WIDTH, _CELL_HEIGHT, _CELL_GAP, _CELL_TICK = 104, 70, 18, 2.5


def swatch(colour: str) -> dict[str, Any]:
    return dot(colour, "s") | {"markersize": 7}


def dot(colour: str, marker: str = "o") -> dict[str, Any]:
    return {"color": colour, "marker": marker, "linestyle": "none", "markersize": 5, "markeredgewidth": 0}


def round_ticks(low: float, high: float, most: int = _MOST_STEPS, *, whole: bool = False) -> list[float]:
    slack = 1e-9 * (high - low)
    ticks = MaxNLocator(most, steps=_STEPS, integer=whole).tick_values(low, high)
    return [float(tick) for tick in ticks if low - slack <= tick <= high + slack]


def tick_labels(ticks: ArrayLike) -> list[str]:
    """Evenly spaced ticks get the same number of decimals."""
    values = np.asarray(ticks, float).round(10)
    decimals = [len(f"{value:.10f}".rstrip("0").partition(".")[2]) for value in values]
    if np.allclose(np.diff(values, 2), 0):
        decimals = [max(decimals, default=0)] * len(values)
    return [f"{value:z,.{n}f}".replace("-", "\N{MINUS SIGN}") for value, n in zip(values, decimals, strict=True)]


def padded(values: ArrayLike, share: float = 0.05) -> tuple[float, float]:
    """Limits a little beyond the finite values."""
    finite = np.asarray(values, float)[np.isfinite(np.asarray(values, float))]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    margin = share * (high - low) or 0.5
    return low - margin, high + margin


class Panel:
    """Its ticks, text and legend are matplotlib's own, so that users can change them afterwards."""

    text_type = Text

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.headroom = 0.0  # taken above the axes, under any title
        self._shifted: dict[tuple[Frame, float, float], Transform] = {}
        for spine in ax.spines.values():
            spine.set(visible=False, linewidth=RULE, edgecolor="black")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_visible(False)

    def at(self, on: Frame, dx: float = 0, dy: float = 0) -> Transform:
        """Those coordinates, shifted by so many points."""
        if (on, dx, dy) not in self._shifted:
            ax = self.ax
            frames = {"data": ax.transData, "axes": ax.transAxes}
            base = frames.get(on) or (ax.get_xaxis_transform() if on == "x" else ax.get_yaxis_transform())
            shift = ScaledTranslation(dx / 72, dy / 72, ax.figure.dpi_scale_trans)
            self._shifted[on, dx, dy] = base + shift if dx or dy else base
        return self._shifted[on, dx, dy]

    def text(
        self,
        text: str,
        x: float,
        y: float,
        transform: Transform | None = None,
        *,
        ha: Literal["left", "center", "right"] = "center",
        va: Literal["top", "center", "bottom"] = "center",
        size: float = SIZE,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """Upright text reads upwards, and is aligned as if the page were turned with it."""
        artist = self.text_type(
            x,
            y,
            text,
            horizontalalignment=ha,
            verticalalignment=va,
            rotation=90 if upright else 0,
            rotation_mode="anchor",
            **_plain(text, size, bold),
        )
        artist.set_transform(transform or self.ax.transData)
        artist.set_clip_on(False)
        self.ax.add_artist(artist)

    def line(self, x: ArrayLike, y: ArrayLike, **properties: Any) -> None:
        self.ax.add_artist(Line2D(x, y, **properties))

    def segments(self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, **properties: Any) -> None:
        """Many straight lines as one artist."""
        ends = np.array(np.broadcast_arrays(x0, x1, np.nan, y0, y1, np.nan), float).reshape(6, -1)
        defaults = {"color": "black", "linewidth": RULE, "solid_capstyle": "butt"}
        self.line(ends[:3].T.ravel(), ends[3:].T.ravel(), **defaults | properties)

    def guide(self, x0: float, y0: float, x1: float, y1: float, on: Frame = "data") -> None:
        """The dashed line of chance."""
        self.segments(x0, y0, x1, y1, color=GREY, linewidth=0.8, linestyle="dashed", transform=self.at(on), zorder=1)

    def shapes(self, corners: Any, **properties: Any) -> None:
        properties.setdefault("linewidth", 0)
        self.ax.add_collection(PolyCollection(corners, **properties), autolim=False)

    def boxes(self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, **properties: Any) -> None:
        corners = np.array(np.broadcast_arrays(x0, y0, x1, y0, x1, y1, x0, y1), float).reshape(4, 2, -1)
        self.shapes(corners.transpose(2, 0, 1), **properties)

    def band(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str) -> None:
        """An interval, left out where it is not known."""
        points = np.column_stack([x, lower, upper])
        known = np.isfinite(points).all(axis=1)
        runs = [run[np.isfinite(run).all(axis=1)] for run in np.split(points, np.flatnonzero(~known))]
        outlines = [np.vstack([run[:, :2], run[::-1, ::2]]) for run in runs if len(run)]
        self.shapes(outlines, facecolor=colour, alpha=0.15)

    def x_axis(self, label: str, limits: tuple[float, float], ticks: Sequence[float] | None = None) -> None:
        self.ax.set_xlim(limits)
        self._axis(self.ax.xaxis, fitted(label, 200, 2), ticks)

    def y_axis(self, label: str, limits: tuple[float, float], ticks: Sequence[float] | None = None) -> None:
        self.ax.set_ylim(limits)
        self._axis(self.ax.yaxis, fitted(label, 150, 2), ticks)

    def rows(self, names: Sequence[object], room: float) -> float:
        """Name the rows at y = 0, 1, ... from the top. Returns the height that they need."""
        labels = [fitted(name, room, 2, SMALL) for name in names]
        for row, label in enumerate(labels):
            self.text(label, 0, row, self.at("y", -5), ha="right", size=SMALL)
        self.ax.set_ylim(len(labels) - 0.4, -0.6)
        return (len(labels) + 0.2) * (3 + max(height(label, SMALL) for label in labels))

    def diagram(self, across: float, down: float) -> Size:
        """Make the axes a blank of this size, measured in points from its top left."""
        self.ax.set_xlim(0, across)
        self.ax.set_ylim(down, 0)
        return across, down

    def note(self, text: str) -> None:
        self.text(text, 0.5, 1, self.at("axes", 0, 2), va="bottom")
        self.headroom = height(text) + 2

    def title(self, title: str, room: float) -> None:
        self._title(fitted(title, room, 2, bold=True))

    def legend(self, *sections: tuple[str, Sequence[Key]]) -> None:
        """Beside the axes. Each section has a heading, which may be empty."""
        entries: list[Entry] = []
        for heading, keys in sections:
            if heading:
                entries.append((fitted(heading, 130, 2, SMALL, True), None))
            for name, key in keys:
                parts = [name] if isinstance(name, str) else name
                entries.append(("\n".join(fitted(part, 130, 2, SMALL) for part in parts), key))
        self._legend(entries, 1 + sum(text.count("\n") + 1 for text, _ in entries) // (_MOST_LINES_IN_A_COLUMN + 1))

    def _title(self, text: str) -> None:
        self.ax.set_title(text, y=1, pad=self.headroom + 6, **_plain(text, SIZE, True))

    def _legend(self, entries: Sequence[Entry], columns: int) -> None:
        handles = [Line2D([], [], **key) if key else Line2D([], [], visible=False) for _, key in entries]
        # Set afterwards, the names cannot be taken for formulas or, by a leading underscore, be left out.
        names = ["name"] * len(entries)
        legend = self.ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)
        for artist, (text, key) in zip(legend.get_texts(), entries, strict=True):
            artist.set(text=text, **_plain(text, SMALL, key is None))

    def _axis(self, axis: Axis, label: str, ticks: Sequence[float] | None) -> None:
        side = "bottom" if axis is self.ax.xaxis else "left"
        self.ax.spines[side].set_visible(True)
        axis.set_visible(True)
        axis.grid(False)
        axis.set_major_locator(MaxNLocator(_MOST_STEPS, steps=_STEPS) if ticks is None else FixedLocator(ticks))
        axis.set_major_formatter(ScalarFormatter(False) if ticks is None else FixedFormatter(tick_labels(ticks)))
        axis.set_minor_locator(NullLocator())
        marks: dict[str, Any] = {side: True, "direction": "out", "length": TICK, "width": RULE, "pad": TICK_PAD}
        axis.set_tick_params(**marks, colors="black", labelsize=SMALL, labelfontfamily=FONT)
        axis.set_label_text(label, **_plain(label, SIZE, False))
        axis.labelpad = LABEL_PAD


class Grid:
    """Small plots with the same limits. Each has a name and a line of notes above it."""

    def __init__(
        self,
        panel: Panel,
        headings: Sequence[tuple[str, str]],
        x_axis: tuple[str, tuple[float, float]],
        y_axis: tuple[str, tuple[float, float]],
    ) -> None:
        (x_label, self._x_limits), (y_label, self._y_limits) = x_axis, y_axis
        titles = [f"{fitted(name, _CELL_WIDTH + 4, 3, SMALL)}\n{note}".strip() for name, note in headings]
        columns = min(len(titles), _GRID_COLUMNS)
        pitch = _CELL_HEIGHT + max(height(title, SMALL) for title in titles) + 12
        row, column = np.divmod(np.arange(len(titles)), columns)
        self._left, self._bottom = column * (_CELL_WIDTH + _CELL_GAP), (row + 1) * pitch
        self.size = panel.diagram(self._left.max() + _CELL_WIDTH, self._bottom.max())
        x_ticks, y_ticks = round_ticks(*self._x_limits, 4), round_ticks(*self._y_limits, 3)
        rules = []
        for cell, (title, left, bottom) in enumerate(zip(titles, self._left, self._bottom, strict=True)):
            panel.text(title, left + _CELL_WIDTH / 2, bottom - _CELL_HEIGHT - 2, va="bottom", size=SMALL)
            rules += [(left, bottom, left + _CELL_WIDTH, bottom), (left, bottom, left, bottom - _CELL_HEIGHT)]
            for tick, x in zip(tick_labels(x_ticks), self.x(cell, x_ticks), strict=True):
                rules.append((x, bottom, x, bottom + _CELL_TICK))
                if cell + columns >= len(titles):
                    panel.text(tick, x, bottom + 4, va="top", size=SMALL)
            for tick, y in zip(tick_labels(y_ticks), self.y(cell, y_ticks), strict=True):
                rules.append((left, y, left - _CELL_TICK, y))
                if not column[cell]:
                    panel.text(tick, left - 4, y, ha="right", size=SMALL)
        panel.segments(*np.transpose(rules), clip_on=False)
        panel.text(x_label, 0.5, 0, panel.at("axes", 0, -16), va="top")
        panel.text(y_label, -28, (pitch - _CELL_HEIGHT + self._bottom.max()) / 2, va="bottom", upright=True)

    def x(self, cell: int, values: ArrayLike) -> Floats:
        return np.asarray(self._left[cell] + _CELL_WIDTH * _share(values, *self._x_limits))

    def y(self, cell: int, values: ArrayLike) -> Floats:
        return np.asarray(self._bottom[cell] - _CELL_HEIGHT * _share(values, *self._y_limits))


def _share(values: ArrayLike, low: float, high: float) -> Floats:
    return np.asarray((np.asarray(values, float) - low) / (high - low))


def _plain(text: str, size: float, bold: bool) -> dict[str, Any]:
    """A name with dollar signs is not a formula."""
    return {"fontproperties": font(size, bold, families(text)), "color": "black", "parse_math": False, "usetex": False}
