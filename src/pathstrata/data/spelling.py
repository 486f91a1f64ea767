"""Whether two labels may be one value, written in two ways."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import pandas as pd

from pathstrata.data.cells import commonest_first, has_any_value
from pathstrata.data.stages import among_steps, read_step, read_steps

YES = frozenset(["1", "true", "t", "yes", "y"])
NO = frozenset(["0", "false", "f", "no", "n"])
_SAME_SENSE = (YES | {"+", "pos", "positive", "present"}, NO | {"-", "neg", "negative", "absent"})
# The two sides of a question, each in its spellings.
_SIDES = (
    ("yes y true t + pos positive p present", "no n false f - neg negative absent"),
    ("male m man men", "female f woman women"),
    ("mutant mutated mutation mut mt m", "wildtype wild wt unmutated nonmutated notmutated"),
    ("high hi h", "low lo l"),
    ("dead deceased died d", "alive living a"),
    ("msi msih msihigh", "mss"),
    ("dmmr deficient", "pmmr proficient"),
    ("left l", "right r"),
    ("sensitive s", "resistant r"),
)
_SIDE_SETS = [(frozenset(first.split()), frozenset(second.split())) for first, second in _SIDES]
_BETWEEN = frozenset(["equivocal", "borderline", "intermediate", "medium", "bilateral", "other"])
_FILLER = re.compile(r"\b(cell|carcinoma|cancer|tumou?r|nos|type|subtype|disease|status|group)\b")
# What makes another value of a word: adenosquamous, CHOP-like, cisplatin + etoposide.
_ANOTHER = re.compile(r"squamous|sarcoma|radi|immun|oid\b|(?<!basal)(?<!basal\W)like|\W*([+/|&]|\b(and|plus)\b) ?\w")
_RESPONSES = frozenset(["cr", "pr", "sd", "pd"])
_NEGATION = re.compile(r"\b(no|non|not|without)\b|^(non|un)")
_COUNTER = re.compile(r"\d+|\b(?:iv|i{1,3})(?=[abc]?\b)")  # what tells stage II from III, and class1 from class2


def spelling(label: str) -> str:
    """Without case or punctuation, but for the sign of ER+, ER- or -1, a comparison, and a decimal point."""
    return re.sub(r"(?!^-|-$|-[/ ]|(?<=\d)[-.]\d|[+<>=])[\W_]", "", label.casefold())


def words_of(text: str) -> list[str]:
    """Its runs of letters in lower case, parted also as in lastFollowUp."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def is_negative(label: str) -> bool:
    """Whether it says in words that something is absent."""
    word = spelling(label)
    return len(word) > 1 and (word in _SIDE_SETS[0][1] | _SIDE_SETS[2][1] or bool(_NEGATION.search(label.lower())))


def has_both_sides(labels: Iterable[str]) -> bool:
    """As with positive and negative, ER+ and ER-, or amplified and not amplified."""
    words = set(map(spelling, labels))
    if len(words) > 4:  # among many, a letter is just a name
        words = {word for word in words if len(word) > 1 or not word.isalpha()}
    if any(words & first and words & second for first, second in _SIDE_SETS):
        return True
    opposites = {f"{prefix}{word}" for word in words for prefix in ("no", "non", "not", "un")}
    for yes, no in (("+", "-"), ("positive", "negative"), ("pos", "neg"), ("high", "low")):
        opposites |= {word.replace(yes, no) for word in words if yes in word}
    return bool(words & opposites)


def meanings(labels: Iterable[str]) -> dict[str, str]:
    """A key for each label, the same for those that are certainly one value: Y and yes, M and male, Pos and +."""
    # Among digits, or where it may be an operator, punctuation has a meaning.
    words = {x: x.casefold() if re.search(r"[\d!~*?^|&]", x) else spelling(x) or x for x in labels}
    keys, used = dict(words), {word for word in words.values() if not word.isdecimal()} - _BETWEEN
    for number, sides in reversed(list(enumerate(_SIDE_SETS))):
        # A letter has a meaning only if the whole column answers this question. T beside N or P is a tumour.
        letters = {word for word in used if len(word) == 1 and word.isalpha()}
        is_whole = used <= sides[0] | sides[1] and letters != {"t", "n"} and all(len(letters & x) < 2 for x in sides)
        for side, spellings in enumerate(sides):
            own = [x for x, word in words.items() if word in spellings and (is_whole or not word.isalpha() or word[1:])]
            keys |= dict.fromkeys(own, f"\0{number}.{side}")
    return keys


def one_spelling(labels: "pd.Series[Any]") -> "pd.Series[Any]":
    """With each value in the fullest of its spellings."""
    keys = meanings(commonest_first(labels).index)
    names: dict[str, str] = {}
    for label in sorted(keys, key=len, reverse=True):
        names.setdefault(keys[label], label)
    if len(keys) > len(names) == 2 and all(name.istitle() or name.islower() for name in names.values()):
        names = {key: name.lower() for key, name in names.items()}  # not "Yes vs no"
    return labels.map({label: names[key] for label, key in keys.items()}).astype(object)


def is_among(labels: "pd.Series[Any]", values: Sequence[str]) -> "pd.Series[float]":
    """1 for one of the values in any spelling, or a substage of one. NaN for what may be one, or is missing."""
    distinct = list(labels.dropna().unique())
    keys = meanings([*distinct, *values])
    wanted = {keys[value] for value in values}
    found = dict.fromkeys(distinct, 0.0) | among_steps(labels, values) | {x: 1.0 for x in distinct if keys[x] in wanted}
    return labels.map(found).astype(float).mask(has_any_value(labels, values), 1.0)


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
    """Given each cohort's labels: a cohort, one of the values, and its other labels that may mean that value.

    A label that stands beside the value in some cohort must be much more like it than one that stands in its place.
    """
    rest = {name: sorted(own[is_among(own, values) == 0].unique()) for name, own in labels.items()}
    # One who names a number beside a word has said what the numbers mean.
    are_codes_told = len({value.isdecimal() for value in values}) > 1
    for value in values:
        with_value = {name for name, own in labels.items() if (is_among(own, [value]) == 1).any()}
        distinct = {spelling(label) for name in with_value for label in labels[name].dropna().unique()}
        for name, own in labels.items():
            if read_step(value) and read_steps(own):
                continue
            unseen = [label for label in rest[name] if spelling(label) not in distinct]
            found = [label for label in rest[name] if _may_be_the_same(value, label)]
            found += [label for label in rest[name] if not are_codes_told and _may_be_its_code(value, label)]
            if len(rest[name]) == own.nunique():
                found = found or [label for label in unseen if are_alike(label, value)]
            # LUAD and LUSC, where the others have adeno and squamous
            if not found and with_value and len(unseen) == own.nunique() > 1:
                found = unseen
            if found:
                yield name, value, found


def _may_be_its_code(first: str, second: str) -> bool:
    """Studies differ on whether 1 or 2 is yes, or male."""
    code, word = sorted((spelling(first), spelling(second)), key=lambda text: not text.isdecimal())
    (yes, no), (male, female) = _SIDE_SETS[:2]
    if word in male | female:
        return code in ("0", "1", "2")
    return (word in yes - {"t", "p", "+"} and code == "1") or (word in no - {"-"} and code in ("0", "2"))


def _may_be_the_same(value: str, label: str) -> bool:
    """Of two labels of one column: a shortening, or a slip of the hand."""
    own, other = spelling(value), spelling(label)
    if own == other and not re.fullmatch(r"[\d\W]*", own):
        return True
    if own in ("pos", "positive") and re.fullmatch(r"[1-3]?\++|.*pos(itive)?", other):
        return not _NEGATION.search(label.lower())
    if any({own, other} <= side for sides in _SIDE_SETS for side in sides) and max(len(own), len(other)) > 1:
        return True
    short, long = sorted((value, label), key=lambda text: len(spelling(text)))
    if not are_alike(short, long) or not re.search(r"\w", short):
        return False
    first, second = words_of(short.lower()), words_of(long.lower())
    if _FILLER.sub("", " ".join(first)).split() == _FILLER.sub("", " ".join(second)).split() and first != second:
        return True
    if long.lower().startswith(short.lower()):
        ending = long[len(short) :].lower()
        if _ANOTHER.match(long.lower(), len(short)) or _ANOTHER.match(long.lower(), len(short) + 1):
            return False
        # A word cut short is the word. Further words make another value, unless they only explain a yes or no.
        if ending[:1].isalpha():
            return len(long) > 3 and not long.isupper() and spelling(short) not in _RESPONSES
        return short == value and own in YES | NO and len(own) > 1
    if short.isupper() and len(spelling(short)) < 5 and not long.isupper():  # CR for complete response
        return spelling(short) == "".join(word[0] for word in second) or (len(second) == 1 and len(long) > 7)
    slips = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    return len(first) == len(second) and len(slips) == 1 and _is_slip(*sorted(slips[0], key=len))


def _is_slip(short: str, long: str) -> bool:
    """Letters swapped, or one left out. One that is changed may be meant: micro and macro."""
    shortened = (long[:at] + long[at + 1 :] for at in range(1, len(long)))
    return len(long) > 4 and (sorted(short) == sorted(long) or short in shortened)
