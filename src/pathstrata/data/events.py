"""Which cells of a status column are events, which are censored, and which are unknown."""

import re
from typing import Any

import pandas as pd

from pathstrata.data.cells import as_labels, as_list, as_text, has_any_value, has_value, stated_labels
from pathstrata.data.samples import plain_name
from pathstrata.data.spelling import NO, YES, are_alike, spelling
from pathstrata.errors import InputError, listing

# Without case or punctuation.
_DEATH = {"dead", "deceased", "died", "death", "dod", "deadofdisease", "deadwithtumor"}
_RELAPSE = {"relapse", "relapsed", "recurred", "recurrence", "progressed", "progression", "recurredprogressed"}
_NO_EVENT = {
    *("alive", "living", "censored", "censor", "noevent", "ned", "diseasefree", "aliveordeadtumorfree"),
    *("norelapse", "notrelapsed", "norecurrence", "notrecurred", "noprogression", "progressionfree", "relapsefree"),
}
_ANSWERS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
_WORDS = dict.fromkeys([*_DEATH, *_RELAPSE, "event"], 1.0) | dict.fromkeys(_NO_EVENT, 0.0)
_CODE = re.compile(r"([01])(?:\.0+|\s*[:=(]\s*(.*))")  # 1.0, or cBioPortal's 1:DECEASED
# Under such a name, some studies write 1 for a death and others for its absence.
_TWO_FACED_NAME = re.compile(r".*(cens(or|ored|oring)?|alive|living|survived)(status|flag)?")
_CAUSE_SPECIFIC_NAME = re.compile(r".*(dss|css|specific|cause).*")

# What a label says, by the first pattern that is found in its words.
_DIED = r"(dead|died|death|deceased|expired|exitus)"
_NEGATION = r"\b(no|not|non|never|without|un) ?"
_RELAPSED = r"(relaps|recur|progress)"
_SENSES = {
    "none": rf"{_NEGATION}({_DIED}|event)|^alive or dead",
    "death": rf"^{_DIED}$",
    "disease death": rf"^dod$|^{_DIED} (of|from|due to) (the )?(disease|cancer|tumou?r)$",
    "other death": rf"^(doc|dooc|dwd|dwod)$|\b{_DIED}",
    "free": rf"(relapse|recurrence|progression|disease|event) ?free|{_NEGATION}(.* )?{_RELAPSED}|^ned$",
    "relapse": _RELAPSED,
    "alive": r"alive|living|^awd$|censor|\blost\b|^ltfu?$|^lfu$",
}
_NOT_EVENTS = ("none", "free", "alive")
_DEATHS = ("death", "disease death", "other death")


def read_events(
    column: "pd.Series[Any]",
    event_value: object,
    cohort: str,
    *,
    censored_value: object = None,
    in_study_file: bool = False,
) -> "pd.Series[float]":
    """1 for an event, 0 for none, NaN where unknown.

    `event_value` and `censored_value` are each one value or a list. Without the first, the column's own words must
    say which is which. With both, any other value is unknown.

    Flags and keywords word the remedy as `--event-value`, and count other spellings of it as events too. A cohort's
    entry in a study file passes `in_study_file`: its remedies name the keys `event_value` and `censored_value`, and
    since it has the second, it must use it wherever several other values remain.
    """
    if event_value is not None and in_study_file:  # a study file accounts for every mark itself
        labels = as_labels(column)
    else:
        labels = stated_labels(column)
        labels = labels.mask(labels.isin([] if "+" in set(labels) else ["-"]))
    values = sorted(labels.dropna().unique())
    subject = f"{column.name!r}" if in_study_file else f"Column {column.name!r} of {cohort}"
    key = "event_value" if in_study_file else "--event-value"
    name = plain_name(column.name)

    if event_value is None:
        if (meanings := _plain_meanings(values, name)) is None:
            rest = "" if in_study_file else "; all others then count as censored"
            raise InputError(
                f"{subject} holds {listing(values)}, so it is not clear which value is the event. "
                f"Say which with {key}{rest}."
            )
        return labels.map(meanings).astype(float)

    wanted = [as_text(value) for value in as_list(event_value)]
    if censored_value is None and len(wanted) == 1:
        meanings = _meanings_beside(wanted[0], values, name, subject)
        if 1 not in meanings.values() and len(values) > 1 and not all(_sense(x) in _NOT_EVENTS for x in values):
            raise never_held(subject, wanted[0], values, key)
        is_event, labels = (events := labels.map(meanings)) == 1, labels.where(events.notna())
    else:
        for value, given in zip(wanted, as_list(event_value), strict=True):
            if values and not has_value(labels, value).any():
                raise never_held(subject, given, values, key)
        is_event = has_any_value(labels, wanted)
    if censored_value is None:
        if in_study_file and len(others := sorted(labels[~is_event].dropna().unique())) > 1:
            raise InputError(
                f"{subject} also holds {listing(others)}. List those that mean no event as censored_value; any others "
                "then count as unknown."
            )
        return is_event.astype(float).where(labels.notna())
    is_censored = has_any_value(labels, as_list(censored_value))
    if (is_event & is_censored).any():
        raise InputError("A value is both an event_value and a censored_value. Keep it in one.")
    if missed := [x for x in labels[~is_event & ~is_censored].dropna().unique() if _says(x, wanted)]:
        raise InputError(f"{subject} also holds {listing(missed)}. Add that to event_value, or to censored_value.")
    return is_event.astype(float).where(is_event | is_censored)


def never_held(subject: str, value: object, values: list[str], key: str = "--event-value") -> InputError:
    return InputError(
        f"{subject} never holds the event value {value!r}. Give {key} one of: {listing(values)}. Cohorts that code it "
        "differently each take their own in a study file."
    )


def records_deaths(column: "pd.Series[Any]") -> bool:
    """By its words or its name, as against relapses."""
    senses = {_sense(label) for label in as_labels(column).dropna().unique()}
    by_name = re.search(r"vital|dea(d|th)|died|^os|^overallsurv", plain_name(column.name))
    return "relapse" not in senses and bool(by_name or senses.intersection(_DEATHS))


def _plain_meanings(values: list[str], name: str) -> dict[str, float | None] | None:
    """None unless the words say by themselves which is the event."""
    meanings = {value: _meaning(value, not _TWO_FACED_NAME.fullmatch(name)) for value in values}
    words = set(map(plain_name, values))
    return None if None in meanings.values() or (words & _DEATH and words & _RELAPSE) else meanings


def _meaning(value: str, trust_answers: bool) -> float | None:
    if code := _CODE.fullmatch(value):
        if code[2]:
            return float(code[1]) if _WORDS.get(plain_name(code[2])) in (None, float(code[1])) else None
        value = code[1]
    return _WORDS.get(plain_name(value), _ANSWERS.get(value.lower()) if trust_answers else None)


def _meanings_beside(event: str, values: list[str], name: str, subject: str) -> dict[str, float | None]:
    """The event in any spelling is 1, a code for unknown is None, and the rest is 0."""
    labels, sense = pd.Series(values, dtype=object), _sense(event)
    exact = set(labels[has_value(labels, event)])
    events = exact | {value for value in values if _says(value, [event])}
    # Merged cohorts, or one of several, may write 1 and 0 where the others have words, or the reverse.
    rest = [value for value in values if value not in events]
    is_code = event.lstrip("-").isdigit() or event.lower() in (*_ANSWERS, "event")
    if sense in ("death", "relapse"):
        answers = [value for value in rest if _ANSWERS.get(value.lower()) is not None]
        is_plain = not _TWO_FACED_NAME.fullmatch(name) and all(x in answers or not x.isdigit() for x in rest)
        unclear = [] if is_plain or not events else [value for value in rest if value.isdigit()]
        events |= {value for value in answers if is_plain and _ANSWERS[value.lower()]}
    elif is_code and not events and all(map(_sense, values)):
        return _plain_meanings(values, name) or dict.fromkeys(values, 0.0)
    else:
        unclear = [value for value in rest if is_code and _sense(value) in _DEATHS and not _CODE.fullmatch(value)]
    if sense in ("disease death", "other death"):
        unclear += [value for value in rest if events and _sense(value) == "death"]
    if sense == "death" and _CAUSE_SPECIFIC_NAME.fullmatch(name):
        unclear += [value for value in events if _sense(value) == "other death"]
    if not is_code:  # such as D, or Deda
        unread = (None,) if sense else (None, *_DEATHS)
        unclear += [x for x in rest if _sense(x) in unread and x not in events and _is_garbled(x, event)]
    if unclear:
        raise InputError(
            f"{subject} holds {listing(sorted(unclear))} beside the event value {event!r}, and that may be an "
            "event too. Give each outcome one spelling, or list them as event_value and censored_value in a study file."
        )
    codes = {value for value in rest if re.fullmatch(r"-?9+", value) or (value == "-1" and "0" in values)}
    return {value: 1.0 if value in events else None if value in codes and len(rest) > 1 else 0.0 for value in values}


def _says(label: str, events: list[str]) -> bool:
    """Whether it is one of the events in other words. A death of any cause is a death."""
    for event in events:
        sense, code = _sense(event), _CODE.fullmatch(label)
        same = {"death": _DEATHS, "disease death": ("disease death",)}.get(sense or "", ())
        if spelling(label) == spelling(event) or _sense(label) in same:
            return True
        # Any relapse is a relapse, but a distant one is not a local one.
        if plain_name(event) in _RELAPSE and re.search(_RELAPSED, words := _words(label)):
            return not re.search(_SENSES["free"], words)
        own = code[1] if code and _sense(label) not in _NOT_EVENTS else label.lower()
        if any({own, event.lower()} <= words for words in (YES, NO)):
            return True
    return False


def _is_garbled(label: str, event: str) -> bool:
    words = [event, *(["dead", "deceased"] if _sense(event) == "death" else [])]
    return any(sorted(spelling(label)) == sorted(spelling(word)) or are_alike(label, word) for word in words)


def _sense(label: str) -> str | None:
    words = _words(label)
    return next((sense for sense, pattern in _SENSES.items() if re.search(pattern, words)), None)


def _words(label: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()))
