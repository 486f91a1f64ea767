"""The fonts of figures, and names made to fit. Sizes are in points."""

import unicodedata
from bisect import bisect_right
from contextlib import suppress
from functools import cache
from itertools import accumulate

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import LoadFlags

FONT = "DejaVu Sans"  # comes with matplotlib, and is wider than what a browser or a journal puts in its place
SIZE, SMALL = 8.0, 7.0
LEADING = 1.2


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
