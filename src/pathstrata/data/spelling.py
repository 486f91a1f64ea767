"""Whether two labels may be one value, written in two ways."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import pandas as pd

from pathstrata.data.cells import has_any_value, has_value

YES = frozenset(["1", "true", "t", "yes", "y"])
NO = frozenset(["0", "false", "f", "no", "n"])
_SAME_SENSE = (YES | {"+", "pos", "positive", "present"}, NO | {"-", "neg", "negative", "absent"})
_NEGATION = re.compile(r"\b(no|non|not|without)\b|^(non|un)")
_COUNTER = re.compile(r"\d+|\b(?:iv|i{1,3})(?=[abc]?\b)")  # what tells stage II from III, and class1 from class2


def spelling(label: str) -> str:
    """Without case or punctuation, but for the sign of ER+, ER- or -1, a comparison, and a decimal point."""
    return re.sub(r"(?!^-|-$|-[/ ]|(?<=\d)[-.]\d|[+<>=])[\W_]", "", label.casefold())


def are_alike(first: str, second: str) -> bool:
    """One is the other shortened, qualified, misspelt or in other words: AD, adeno, lung adenocarcinoma."""
    short, long = sorted((first.casefold(), second.casefold()), key=len)
    a, b = spelling(short), spelling(long)
    if a == b or any({a, b} <= words for words in _SAME_SENSE):
        return True
    if not a or not b or _COUNTER.findall(short) != _COUNTER.findall(long):
        return False
    if bool(_NEGATION.search(short)) != bool(_NEGATION.search(long)):
        return False
    if b.startswith(a) or (len(a) > 2 and re.search(rf"(?<![\w-]){re.escape(short)}", long.replace("_", " "))):
        return True
    if len(a) < 5 and re.match(".*".join(map(re.escape, a)), b):
        return True
    # Luminal A is not luminal B.
    return a[0] == b[0] and a[:-1] != b[:-1] and SequenceMatcher(None, a, b).ratio() >= 0.8


def other_spellings(
    labels: Mapping[str, "pd.Series[Any]"], values: Sequence[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Given each cohort's distinct labels: a cohort, one of the values, and its labels that may mean that value.

    A label that stands beside the value in some cohort is another value, unless only punctuation parts them.
    """
    for value in values:
        with_value = {name for name, own in labels.items() if has_value(own, value).any()}
        distinct = {spelling(label) for name in with_value for label in labels[name]}
        for name, own in labels.items():
            others = sorted(own[~has_any_value(own, values)])
            unseen = [label for label in others if spelling(label) not in distinct]
            found = [label for label in others if spelling(label) == spelling(value)]
            if len(others) == len(own):
                found = found or [label for label in unseen if are_alike(label, value)]
            # LUAD and LUSC, where the others have adeno and squamous
            if not found and with_value and len(unseen) == len(own) > 1:
                found = unseen
            if found:
                yield name, value, found
