"""The look of a group. Each kind of group has its own colours and marker, so that no cohort passes for a subtype."""

import re
from dataclasses import dataclass
from typing import Any

from matplotlib.colors import is_color_like, to_hex, to_rgb

from pathstrata.errors import InputError

BLUE, RED, INK, GREY, PALE = "#2166AC", "#B2182B", "#333333", "#BBBBBB", "#E6E6E6"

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


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str = "o"
    line: Any = "solid"


def look(style: str) -> Look:
    """The look of a cell of a table's `style` column."""
    if entry := re.fullmatch(rf"({'|'.join(_COLOURS)}) ([1-9]\d*)", style):
        colours, markers = _COLOURS[entry[1]], _MARKERS[entry[1]]
        turn, place = divmod(int(entry[2]) - 1, len(colours))
        parts = to_rgb(colours[place])
        shade = _SHADES[turn % len(_SHADES)] * (-1 if sum(parts) > 1.7 else 1)
        red, green, blue = (part + abs(shade) * ((shade > 0) - part) for part in parts)
        return Look(to_hex((red, green, blue)), markers[turn % len(markers)], _LINES[turn % len(_LINES)])
    if style in _NAMED or is_color_like(style):
        return Look(_NAMED.get(style) or to_hex(style))
    raise InputError(
        f"The style {style!r} is not known. Give a colour such as #0072B2, one of {', '.join(_NAMED)}, or a kind of "
        f"group ({', '.join(_COLOURS)}) and a number, such as 'cohort 2'."
    )
