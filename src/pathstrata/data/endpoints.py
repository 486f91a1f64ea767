"""Survival endpoints, read from a clinical table: their times, dates and events."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cells import as_labels, as_list, has_any_value, has_value, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.data.samples import is_tcga, plain_name
from pathstrata.errors import InputError, listing
from pathstrata.stats.kaplan_meier import kaplan_meier

_Column: TypeAlias = "pd.Series[Any]"
_Times: TypeAlias = "tuple[pd.Series[float], str | None]"  # with their unit
_PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
_UNIT_WORDS = {word: unit for unit in _PER_YEAR for word in (unit, unit[:-1])} | {"yrs": "years", "mos": "months"}
_SPELLED_OUT = {
    "os": ("overallsurvival",),
    "rfs": ("relapsefreesurvival", "recurrencefreesurvival"),
    "dfs": ("diseasefreesurvival",),
    "pfs": ("progressionfreesurvival",),
    "dss": ("diseasespecificsurvival",),
}
_TIME_ENDINGS = [middle + word for word in _UNIT_WORDS for middle in ("", "time", "in", "timein")]
_EVENT_ENDINGS = ("event", "status", "ind", "bin", "censor")
_TOO_LONG_FOR_MONTHS = 600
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

# Three numbers or words, before any time of day. What they mean is left to pandas.
_DATE_FIELDS = r"^(\d++|[a-z]{3})([-/. ]*)(\d++|[a-z]{3})[-/., ]*(\d++)(?:[ t].*)?$"
_LAST_SHORT_YEAR = 2050  # 51 is 1951, where pandas would say 2051


@dataclass(frozen=True, eq=False)
class Endpoint:
    """Time and event per sample, both NaN unless both are known. Time is in years if its unit is known."""

    name: str
    time: Floats
    event: Floats
    in_years: bool

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        time, event = np.concatenate([p.time for p in parts]), np.concatenate([p.event for p in parts])
        return cls(parts[0].name, time, event, all(part.in_years for part in parts))

    @classmethod
    def unknown(cls, name: str, samples: int) -> Self:
        return cls(name, np.full(samples, np.nan), np.full(samples, np.nan), in_years=True)

    @property
    def unit(self) -> str:
        return "years" if self.in_years else "time units"

    @property
    def events(self) -> int:
        return int(np.sum(self.event == 1))

    @property
    def median_follow_up(self) -> float:
        """By the reverse Kaplan-Meier curve (Schemper and Smith 1996). NaN if it is not reached."""
        curve = kaplan_meier(self.time, 1 - self.event)
        return float(curve.loc[curve["survival"] <= 0.5 + 1e-12, "time"].min())

    def unit_conflict(self, cohorts: Sequence[str]) -> str:
        """Why the times cannot be pooled over the samples' cohorts; empty if they can."""
        if self.in_years:
            return ""
        medians = pd.Series(self.time).groupby(list(cohorts)).median().dropna()
        if not medians.max() > 5 * medians.min():
            return ""
        found = listing(f"{median:g} in {name}" for name, median in medians.items())
        return (
            f"The times of {self.name} may be in different units: their median is {found}. Name the columns with "
            "their unit, such as os_days or os_months, so that they can be converted."
        )

    def is_in_unit(self, in_years: bool, median_time: float | None) -> bool:
        """Whether these times are on the scale of a model's training times."""
        if in_years != self.in_years or not self.events:
            return False
        # Where no unit is named, times of another size are probably in another.
        usual = median_time or 0
        return in_years or bool(usual / 3 < np.nanmedian(self.time) < usual * 3)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])


class MissingEndpointError(InputError):
    """A cohort lacks an endpoint. A study file has a remedy of its own for that."""

    cohort: Cohort
    name: str


def find_endpoint(cohort: Cohort, name: str, event_value: object = None) -> Endpoint | None:
    """Read `os` from columns such as `os_days` and `os_event`, `TIME:EVENT` or `START:END:EVENT`. None if absent."""
    parts = re.split(r":(?!ch\d)", name)  # GEOquery ends its column names with :ch1
    time_columns, event_columns = _columns_named(cohort, parts) if len(parts) > 1 else endpoint_columns(cohort, name)
    if not time_columns or not event_columns:
        return None
    times, unit = _pooled_times(time_columns, cohort)
    events = read_events(event_columns[0], event_value, cohort.name)
    for column in event_columns[1:]:  # merged cohorts each bring their own columns
        if (gaps := events.isna() & times.notna()).any():
            events = events.fillna(read_events(column.where(gaps), event_value, cohort.name))
    known = times.notna() & events.notna()
    return Endpoint(name, times.where(known).to_numpy(), events.where(known).to_numpy(), unit is not None)


def read_endpoint(cohort: Cohort, name: str, event_value: object = None) -> Endpoint:
    """`find_endpoint`, for an endpoint that must be there."""
    endpoint = find_endpoint(cohort, name, event_value)
    if endpoint is None:
        needed = " and ".join(name.split(":")) if ":" in name else f"{name}_days (or _months, _years) and {name}_event"
        others = f" It has {listing(found)}." if (found := endpoint_names(cohort)) else ""
        error = MissingEndpointError(
            f"{cohort.name} lacks the endpoint {name!r}, which needs the clinical columns {needed}.{others} "
            f"--survival TIME:EVENT names any two columns. {cohort.column_hint()}"
        )
        error.cohort, error.name = cohort, name
        raise error
    return endpoint


def endpoint_names(cohort: Cohort) -> list[str]:
    """What `--survival` could name in this cohort. Failing names such as `os`, the one likely TIME:EVENT pair."""
    short = {long: name for name, spellings in _SPELLED_OUT.items() for long in spellings}
    plain = {column: plain_name(column) for column in cohort.clinical.columns}
    stems = [
        name.removesuffix(end) for name in plain.values() for end in (*_EVENT_ENDINGS, "time") if name.endswith(end)
    ]
    stems = list(dict.fromkeys(short.get(stem, stem) for stem in ["os", *stems] if stem))
    if names := [stem for stem in stems if all(endpoint_columns(cohort, stem))]:
        return names
    times = [c for c, name in plain.items() if re.fullmatch(r"(surv(ival)?|followup|fu|time)(time)?(in)?(\w+s)?", name)]
    events = [
        c for c, name in plain.items() if re.fullmatch(r"(surv(ival)?|vital|fu)?(stat(us)?|event)|dea(d|th)", name)
    ]
    times = [column for column in times if column not in events]
    return [f"{times[0]}:{events[0]}"] if len(times) == len(events) == 1 else []


def endpoint_columns(cohort: Cohort, name: str) -> tuple[list[_Column], list[_Column]]:
    """The columns that may hold the times of a named endpoint, and those for its events, best first."""
    stems = [plain_name(name), *_SPELLED_OUT.get(plain_name(name), ())]
    by_name: dict[str, list[_Column]] = {}
    for label, column in cohort.clinical.items():
        by_name.setdefault(plain_name(label), []).append(column)

    def ending(endings: Iterable[str], stems: Iterable[str] = stems) -> list[_Column]:
        return [column for stem in stems for end in endings for column in by_name.get(stem + end, [])]

    times, events, bare = ending([*_TIME_ENDINGS, "time"]), ending(_EVENT_ENDINGS), ending([""])
    # Xena's OS is the event beside OS.time, but its older _OS is the time beside _OS_IND.
    if times and (ending(["time"]) or not events):
        flags = [column for column in bare if not str(column.name).startswith("_")]
        events = events + flags if ending(["event", "status"]) else flags + events
    if not times and (starts := ending(["start", "startdate"])) and (ends := ending(["end", "enddate"])):
        times = [_days(starts[0], ends[0], cohort)]
    times = times or bare
    if stems[0] == "os":
        events = events or ending(["vitalstatus"], [""])
        death, last = ending(["death"], ["daysto"]), ending(["lastfollowup"], ["daysto"])
        if not times and death and last:
            times = [death[0].where(as_labels(death[0]).notna(), last[0])]
    return times, events


def read_events(
    column: _Column, event_value: object, cohort: str, *, censored_value: object = None, in_study_file: bool = False
) -> "pd.Series[float]":
    """1 for an event, 0 for none, NaN where unknown.

    `event_value` and `censored_value` are each one value or a list. Without the first, the column's own words must
    say which is which. With both, any other value is unknown.

    Flags and keywords word the remedy as `--event-value`, and count every other value as censored. A cohort's entry
    in a study file passes `in_study_file`: its remedies name the keys `event_value` and `censored_value`, and since
    it has the second, it must use it wherever several other values remain.
    """
    labels = as_labels(column)
    if event_value is None or not in_study_file:  # a study file accounts for these marks itself
        labels = labels.mask(labels.isin(["?"] if "+" in set(labels) else ["?", "-"]))
    values = sorted(labels.dropna().unique())
    subject = f"{column.name!r}" if in_study_file else f"Column {column.name!r} of {cohort}"
    key = "event_value" if in_study_file else "--event-value"

    if event_value is None:
        meanings = {value: _meaning(value, not _TWO_FACED_NAME.fullmatch(plain_name(column.name))) for value in values}
        words = set(map(plain_name, values))
        if None in meanings.values() or (words & _DEATH and words & _RELAPSE):
            rest = "" if in_study_file else "; all others then count as censored"
            raise InputError(
                f"{subject} holds {listing(values)}, so it is not clear which value is the event. "
                f"Say which with {key}{rest}."
            )
        return labels.map(meanings).astype(float)

    for value in as_list(event_value):
        if values and not has_value(labels, value).any():
            raise InputError(f"{subject} never holds the event value {value!r}. Give {key} one of: {listing(values)}.")
    is_event = has_any_value(labels, as_list(event_value))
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
    return is_event.astype(float).where(is_event | is_censored)


def _meaning(value: str, trust_answers: bool) -> float | None:
    if code := _CODE.fullmatch(value):
        if code[2]:
            return float(code[1]) if _WORDS.get(plain_name(code[2])) in (None, float(code[1])) else None
        value = code[1]
    return _WORDS.get(plain_name(value), _ANSWERS.get(value.lower()) if trust_answers else None)


def _columns_named(cohort: Cohort, names: list[str]) -> tuple[list[_Column], list[_Column]]:
    if len(names) > 3:
        raise InputError(f"--survival takes NAME, TIME:EVENT or START:END:EVENT, not {':'.join(names)!r}.")
    columns = [column for name in names if (column := cohort.find_column(name)) is not None]
    if len(columns) < len(names):
        return [], []
    return [_days(columns[0], columns[1], cohort) if len(columns) == 3 else columns[0]], columns[-1:]


def _pooled_times(columns: list[_Column], cohort: Cohort) -> _Times:
    """The first column, in years if its unit is known. Samples that it lacks get their time from the others."""
    times, unit = _times(columns[0], cohort)
    for column in columns[1:]:
        if (times.isna() & as_labels(column).notna()).any():
            more, other_unit = _times(column, cohort)
            if unit is None or other_unit is None:
                raise InputError(
                    f"{cohort.name} has some times in {columns[0].name!r} and others in {column.name!r}, whose units "
                    "are not both known. Name the columns with their unit, or choose one with --survival TIME:EVENT."
                )
            times = times.fillna(more)
    return times, unit


def _times(column: _Column, cohort: Cohort) -> _Times:
    times, text = parse_numbers(column)
    wrong = text if len(text) else column[(times < 0) | np.isinf(times)]
    if len(wrong):
        raise InputError(
            f"Column {column.name!r} of {cohort.name} must hold times of 0 or more, but sample {wrong.index[0]} has "
            f"'{wrong.iloc[0]}'. Correct that cell, or leave it empty. Two columns of dates go as START:END:EVENT."
        )
    unit = _unit(str(column.name), times, cohort)
    # Rounded so that equal times in two units stay tied.
    return (times / _PER_YEAR[unit]).round(12) if unit else times, unit


def _unit(name: str, times: "pd.Series[float]", cohort: Cohort) -> str | None:
    stated = cohort.find_column(f"{name}_unit")
    text = name if stated is None else " ".join(as_labels(stated).dropna().unique())
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    if units := {_UNIT_WORDS[word] for word in words if word in _UNIT_WORDS}:
        return "days" if name.startswith("days from ") else units.pop() if len(units) == 1 else None
    # Xena's columns are in days, but other tables borrow their names.
    if re.fullmatch(r"[a-z]+\.time|_[a-z_]+", name.lower()):
        as_served = all(map(is_tcga, cohort.samples)) and (times.dropna() % 1 == 0).all()
        return "days" if as_served or times.max() > _TOO_LONG_FOR_MONTHS else None
    return None


def _days(start: _Column, end: _Column, cohort: Cohort) -> _Column:
    return _days_between(start, end, cohort.name).rename(f"days from {start.name} to {end.name}")


def _days_between(start: _Column, end: _Column, cohort: str) -> "pd.Series[float]":
    """Both columns are read in one convention. 03/04/2010 is refused unless another date shows which that is."""
    if all(_are_serial_dates(column) for column in (start, end)):
        return parse_numbers(end)[0] - parse_numbers(start)[0]
    cells = pd.concat([as_labels(start), as_labels(end)], keys=[start.name, end.name])
    best, other = sorted(_date_readings(cells), key=lambda days: -days.count())
    if len(wrong := cells[cells.notna() & best.isna()]):
        problem = "is not a date in the form of the others, or is out of range"
    elif other.count() == cells.count() and len(wrong := cells[(best - other).abs() > 0]):
        problem = "could have the day or the month first"
    else:
        days = best.to_numpy()
        return pd.Series(days[len(start) :] - days[: len(start)], start.index)
    column, sample = wrong.index[0]
    raise InputError(
        f"Column {column!r} of {cohort}, sample {sample}: '{wrong.iloc[0]}' {problem}. Write dates as 2010-03-25."
    )


def _are_serial_dates(column: "pd.Series[Any]") -> bool:
    """Spreadsheets count days from 1900, and R from 1970. A year by itself is neither."""
    values, text = parse_numbers(column)
    return text.empty and bool(values.dropna().between(3000, 80_000).all())


def _date_readings(cells: _Column) -> "list[pd.Series[float]]":
    """Day numbers with the day first, and with the month first.

    The formats are given, since pandas' own inference swaps day and month cell by cell, and makes up a missing day.
    """
    text = cells.fillna("").str.lower().str.replace(r"(?<=[a-z]{3})[a-z]+", "", regex=True)  # Sept is Sep
    fields = text.str.replace(r"^(\d{4})(\d\d)(\d\d)", r"\1-\2-\3", regex=True).str.extract(_DATE_FIELDS).fillna("")
    plain = fields[0] + " " + fields[2] + " " + fields[3]
    certain = _day_numbers(plain, "%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
    day_first, month_first = _day_numbers(plain, "%d %m %Y", "%d %m %y"), _day_numbers(plain, "%m %d %Y", "%m %d %y")
    dotted = fields[1].str.startswith(".")  # where dates have dots, the day comes first
    return [certain.fillna(day_first), certain.fillna(day_first.where(dotted, month_first))]


def _day_numbers(texts: "pd.Series[str]", *formats: str) -> "pd.Series[float]":
    """By the first format that fits, and NaN if none does."""
    days = pd.Series(np.nan, texts.index)
    for form in formats:
        dates = pd.to_datetime(texts, format=form, errors="coerce")
        if form.endswith("%y"):
            dates = dates.mask(dates.dt.year > _LAST_SHORT_YEAR, dates - pd.DateOffset(years=100))
        days = days.fillna(pd.Series(pd.DatetimeIndex(dates).to_julian_date(), texts.index))
    return days
