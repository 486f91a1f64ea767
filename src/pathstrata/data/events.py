"""Which cells of a status column mean that the event happened."""

import re
from typing import Any

import pandas as pd

from pathstrata.data.cells import as_labels, has_value
from pathstrata.data.samples import plain_name
from pathstrata.errors import InputError, listing

# Without case or punctuation.
_DEATH = {"dead", "deceased", "died", "death", "dod", "deadofdisease", "deadwithtumor"}
_RELAPSE = {"relapse", "relapsed", "recurred", "recurrence", "progressed", "progression", "recurredprogressed"}
_NO_EVENT = {
    *("alive", "living", "censored", "censor", "noevent", "ned", "diseasefree", "aliveordeadtumorfree"),
    *("norelapse", "notrelapsed", "norecurrence", "notrecurred", "noprogression", "progressionfree", "relapsefree"),
}
_ANSWERS = dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0) | dict.fromkeys(["0", "false", "f", "no", "n"], 0.0)
_WORDS = dict.fromkeys([*_DEATH, *_RELAPSE, "event"], 1.0) | dict.fromkeys(_NO_EVENT, 0.0)
_CODE = re.compile(r"([01])(?:\.0+|\s*[:=(]\s*(.*))")  # 1.0, or cBioPortal's 1:DECEASED
# Under such a name, some studies write 1 for a death and others for its absence.
_TWO_FACED_NAME = re.compile(r".*(cens(or|ored|oring)?|alive|living|survived)(status|flag)?")


def read_events(column: "pd.Series[Any]", event_value: object, cohort: str) -> "pd.Series[float]":
    """1 for an event, 0 for none, NaN where unknown."""
    labels = as_labels(column)
    labels = labels.mask(labels.isin(["?"] if "+" in set(labels) else ["?", "-"]))
    values = sorted(labels.dropna().unique())
    if event_value is not None:
        is_event = has_value(labels, event_value)
        if values and not is_event.any():
            raise InputError(
                f"Column {column.name!r} of {cohort} never holds the event value {event_value!r}. "
                f"Give --event-value one of: {listing(values)}."
            )
        return is_event.astype(float).where(labels.notna())
    meanings = {value: _meaning(value, not _TWO_FACED_NAME.fullmatch(plain_name(column.name))) for value in values}
    words = set(map(plain_name, values))
    if None in meanings.values() or (words & _DEATH and words & _RELAPSE):
        raise InputError(
            f"Column {column.name!r} of {cohort} holds {listing(values)}, so it is not clear which value is the "
            "event. Say which with --event-value; all others then count as censored."
        )
    return labels.map(meanings).astype(float)


def _meaning(value: str, trust_answers: bool) -> float | None:
    if code := _CODE.fullmatch(value):
        if code[2]:
            return float(code[1]) if _WORDS.get(plain_name(code[2])) in (None, float(code[1])) else None
        value = code[1]
    return _WORDS.get(plain_name(value), _ANSWERS.get(value.lower()) if trust_answers else None)
