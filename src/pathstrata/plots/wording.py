"""Names and P values as figures and conclusions both write them. Conclusions do without matplotlib."""


def shorten(name: object, width: int) -> str:
    """A name on one line, cut with an ellipsis if it is longer."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else text[: width - 1] + "…"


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
