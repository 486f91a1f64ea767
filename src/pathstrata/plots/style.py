"""The look of all figures: matplotlib's settings, colours, fonts and labels. Sizes are in points."""

import math
import re
import unicodedata
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import matplotlib
from matplotlib.colors import is_color_like, to_hex, to_rgb
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import LoadFlags

from pathstrata.errors import InputError
from pathstrata.wording import p_phrase

BLUE, RED, INK, GREY, PALE = "#2166AC", "#B2182B", "#333333", "#BBBBBB", "#E6E6E6"

# Each kind of group has its own colours and markers, so that no cohort passes for a subtype.
# Subtypes have Okabe and Ito's palette. The other two were searched for colours that lie apart, from each other and
# from those, under simulated protanopia, deuteranopia and tritanopia (Machado et al. 2009).
_COLOURS = {
    "subtype": ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#E6D72A"),
    "class": ("#332288", "#DDAA77", "#AA3388", "#777755", "#8899FF", "#772200", "#997733", "#663344"),
    "cohort": ("#005566", "#EE99FF", "#8C510A", "#8877AA", "#EE8855", "#6666CC", "#886666", "#443377"),
}
_MARKERS = {"subtype": "oP", "class": "^v", "cohort": "sD"}
_NAMED = {"low": BLUE, "high": RED, "overall": "#000000", "other": GREY}
# For each further round through a palette: its share of white (of black, if negative or for a light colour).
_SHADES = (0, 0.5, -0.45, 0.75, -0.7, 0.25, -0.2)
_LINES = ("solid", "dashed", "dotted", "dashdot")

FONT = "DejaVu Sans"  # comes with matplotlib, and is wider than what a browser or a journal puts in its place
SIZE, SMALL = 8.0, 7.0
LEADING = 1.2

_SETTINGS = {
    "font.family": [FONT],
    "legend.borderaxespad": 0.8,
    "legend.borderpad": 0,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.4,
    "lines.linewidth": 1.2,
    "image.composite_image": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pathstrata",
}
# The user's own settings of these kinds must not reach our figures.
_RESET = ("axes", "figure", "font", "image", "legend", "lines", "markers", "patch", "path", "savefig", "svg", "text")
_DEFAULTS = {name: value for name, value in matplotlib.rcParamsDefault.items() if name.split(".")[0] in _RESET}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings inside the block, and the user's again after it."""
    wanted: dict[Any, Any] = _DEFAULTS | _SETTINGS
    changes = {name: value for name, value in wanted.items() if matplotlib.rcParams[name] != value}
    with matplotlib.rc_context(changes), warnings.catch_warnings():
        # The page shows the SVG, whose text the browser sets in a font that has these characters.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str = "o"
    line: Any = "solid"


def look_of(style: str) -> Look:
    """The look of a cell of a table's `style` column."""
    if entry := re.fullmatch(rf"({'|'.join(_COLOURS)}) ([1-9]\d*)", style):
        colours, markers = _COLOURS[entry[1]], _MARKERS[entry[1]]
        turn, place = divmod(int(entry[2]) - 1, len(colours))
        parts = to_rgb(colours[place])
        shade = _SHADES[turn % len(_SHADES)] * (-1 if sum(parts) > 1.7 else 1)
        towards = 1 if shade > 0 else 0
        red, green, blue = (part + abs(shade) * (towards - part) for part in parts)
        return Look(to_hex((red, green, blue)), markers[turn % len(markers)], _LINES[turn % len(_LINES)])
    if style in _NAMED or is_color_like(style):
        return Look(_NAMED.get(style) or to_hex(style))
    raise InputError(
        f"The style {style!r} is not known. Give a colour such as #0072B2, one of {', '.join(_NAMED)}, or a kind of "
        f"group ({', '.join(_COLOURS)}) and a number, such as 'cohort 2'."
    )


@cache
def font(size: float, bold: bool = False, families: tuple[str, ...] = (FONT,)) -> FontProperties:
    return FontProperties(family=list(families), weight="bold" if bold else "normal", size=size)


def families(text: str) -> tuple[str, ...]:
    """Our font, then installed ones for the characters that it lacks."""
    return tuple(dict.fromkeys([FONT, *map(_family_with, text)]))


@cache
def advance(character: str, bold: bool = False) -> float:
    """The width of a character of size 1. One that no font here has will be set by the reader's browser."""
    face = get_font(findfont(font(SIZE, bold, (_family_with(character),))))
    if not face.get_char_index(ord(character)):
        return 1.2
    face.set_size(100, 72)
    return face.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


def width(text: str, size: float = SIZE, bold: bool = False) -> float:
    return size * max(sum(advance(character, bold) for character in line) for line in text.split("\n"))


def height(text: str, size: float = SIZE) -> float:
    return size * LEADING * (text.count("\n") + 1)


def fitted(name: object, room: float, lines: int = 1, size: float = SIZE, bold: bool = False) -> str:
    """A name in so many lines of that width. A longer one loses its middle, as names often differ at the end."""
    printable = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in str(name))
    rest, done = " ".join(printable.split()), list[str]()

    def fitting(text: str, space: float) -> int:
        return bisect_right(list(accumulate(advance(c, bold) for c in text)), space / size)

    while (end := fitting(rest, room)) < len(rest) and len(done) < lines - 1:
        gap = max(rest.rfind(" ", 0, end + 1), *(rest.rfind(mark, 0, end) for mark in "_-/")) + 1
        end = gap if gap > end // 3 else max(end, 1)
        done.append(rest[:end].strip())
        rest = rest[end:].strip()
    if end < len(rest):
        room -= width("…", size, bold)
        rest = rest[: fitting(rest, 0.55 * room)] + "…" + rest[len(rest) - fitting(rest[::-1], 0.45 * room) :]
    return "\n".join([*done, rest])


def time_label(unit: str) -> str:
    return f"Time ({unit})" if unit else "Time"


def p_note(p_value: float) -> str:
    """Empty if there was no test."""
    return "" if math.isnan(p_value) else p_phrase(p_value)


@cache
def _family_with(character: str) -> str:
    if character.isascii():
        return FONT
    regular = (entry for entry in fontManager.ttflist if entry.weight == 400 and entry.style == "normal")
    for entry in sorted(regular, key=lambda entry: (entry.name != FONT, "Sans" not in entry.name, entry.name)):
        with suppress(OSError, RuntimeError):  # a font that was removed, or that has no outlines
            # The Last Resort font has a placeholder for every character.
            if not entry.name.startswith(("Last", ".Last")) and get_font(entry.fname).get_char_index(ord(character)):
                return entry.name
    return FONT
