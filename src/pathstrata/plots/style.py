"""One look for all figures, safe for colour-blind readers."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # conclusions use this file's wording of P, and do without matplotlib
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# Okabe and Ito's palette, with grey in place of its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#AAAAAA"
_LINES = ("solid", "dashed", "dotted", "dashdot")

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "pathstrata",
    "text.parse_math": False,  # a name with dollar signs is not a formula
}


def colour(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def line_style(group: int) -> Any:
    return _LINES[group // len(COLOURS) % len(_LINES)]


def shorten(name: object, width: int = 40, lines: int = 1) -> str:
    """A name broken into at most so many lines, and cut with an ellipsis if it is longer."""
    text = " ".join(str(name).split())
    parts = textwrap.wrap(text, width) if lines > 1 else [text]
    last = " ".join(parts[lines - 1 :])
    return "\n".join([*parts[: lines - 1], last if len(last) <= width else last[: width - 1] + "…"]).strip()


def legend_beside(ax: "Axes", handles: "Sequence[Artist]", labels: Sequence[object], title: str | None = None) -> None:
    names = [shorten(label, 28, 2) for label in labels]
    ax.legend(
        handles,
        names,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        alignment="left",
        ncols=1 + len(names) // 18,
    )


def format_p(p: float) -> str:
    """A P value for people: two figures, and never 0."""
    if p != p:
        return "not estimable"
    return (
        "< 1e-300"
        if p < 1e-300
        else f"{p:.1e}".replace("e-0", "e-")
        if p < 0.0009
        else f"{p:#.2g}"
        if p < 0.04 or p > 0.06
        else f"{p:.4f}"
    )


def p_phrase(p: float) -> str:
    text = format_p(p)
    return f"P = {text}" if text[0].isdigit() else f"P {text}"
