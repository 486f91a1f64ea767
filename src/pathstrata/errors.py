"""The error that stands for a mistake in the input, and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be used as given. The message names the cause and the remedy.

    It is a `ValueError`. The command prints the message, and exits with status 2.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.demo_cohort().where("lineage", "NK")
    Traceback (most recent call last):
        ...
    pathstrata.errors.InputError: No sample of leukaemia has lineage = NK. Choose from: B, T.
    """


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text if len(text) <= 60 else text[:57] + "..." for text in texts[:most]) + rest or "none"


def suggestion(word: object, choices: Iterable[object]) -> str:
    """A question to put in a message, after a space, if a choice is spelt much like the word."""
    given = str(word).casefold()
    # Slips seldom hit the first letter, and "age" is no help to someone who wants "stage".
    spelling = {text: choice for choice in choices if (text := str(choice).casefold())[:1] == given[:1]}
    close = get_close_matches(given, spelling, 1, 0.7)
    return f" Did you mean {spelling[close[0]]!r}?" if close else ""
