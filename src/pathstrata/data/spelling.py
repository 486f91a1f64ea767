"""Help with a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(word: object, choices: Iterable[object]) -> str:
    """A question to put in a message, after a space, if a choice is spelt much like the word."""
    spelling = {str(choice).casefold(): choice for choice in choices}
    close = get_close_matches(str(word).casefold(), spelling, 1, 0.7)
    return f" Did you mean {spelling[close[0]]!r}?" if close else ""
