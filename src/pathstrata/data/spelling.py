"""Help with a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(word: object, choices: Iterable[object]) -> str:
    """A question to put in a message, after a space, if a choice is spelt much like the word."""
    given = str(word).casefold()
    # Slips seldom hit the first letter, and "age" is no help to someone who wants "stage".
    spelling = {text: choice for choice in choices if (text := str(choice).casefold())[:1] == given[:1]}
    close = get_close_matches(given, spelling, 1, 0.7)
    return f" Did you mean {spelling[close[0]]!r}?" if close else ""
