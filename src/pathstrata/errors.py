"""The error that stands for a mistake in the input."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be used as given. The message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text if len(text) <= 60 else text[:57] + "..." for text in texts[:most]) + rest or "none"
