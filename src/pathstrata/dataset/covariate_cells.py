"""What the cells of a covariate mean: a measurement, a stage, a category, or a code for "unknown"."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.samples import plain_name, sexes
from pathstrata.errors import InputError, listing

MOST_LEVELS = 20
MOST_NUMBERED_LEVELS = 10
_OLDEST = 125
_ENOUGH_TO_JUDGE = 30  # values, of what a column can hold
_CODE = re.compile(r"-?(9|(9{2,}|99+[78]|98|8{2,}|7{2,})(\.9+)?)")
_UNKNOWN = re.compile(
    r"tbd|pending|inconnue?|unbekannt|desconocido|un(k|kn|known|classified|staged|graded|determined|specified|assessable|evaluable|available)|indetermina(te|ble)|"
    r"no(data|information|record)|(stage|grade)?(unknown|missing)(stage|grade)?|"
    r"(not|cannotbe)(staged|graded|known|done|assess(ed|able)|determined|evalua(ted|ble)|specified|stated|recorded|given|classified)"
)
_SHORT_FOR_UNKNOWN = frozenset(("u", "uk", "nk", "nd"))  # or for a place, or a mutation status
# What may be a step of its own, though it is not read as one.
_LIKE_A_STEP = re.compile(
    r"\d|\b(stage)?(i{1,3}|iv)[abc]?\b|\b[ypc]*t?(is|a)\b|situ|cis\b|occult|high|low|intermediate|differentiated|"
    r"anaplastic|borderline|benign|normal|early|late|advanced|local|regional|distant|metasta|limited|extensive|"
    r"well|mod|poor|gbm|oma\b|control|healthy|placebo|recurr|\bgb\b|\b[a-d]\b|\bms\b|\bivs\b",
    re.IGNORECASE,
)
_TWO_SIDES = ("y", "n", "yes", "no", "true", "false", "0", "1", "pos", "neg", "positive", "negative", "p")
_IF_MONTHS = " If the ages are in months or days, say so in the name of the column, as in age_months."
_AGE = re.compile(r"(?<![a-z])(age|AGE)|Age|^(dx|diag|diagnosis|pt|patient)age|^(?i:alter|edad)$")
_ORDERED_NAME = re.compile(r".*(stag(e|ing)|grad(e|ing)|differentiation).*|(path(ologic)?|clin(ical)?|p|c)?[tnm]")
_STEP = re.compile(
    r"(?:ajcc|figo|who)?(?:stage|grade)?(?:[ypc]{0,2}(?P<letter>[tnmg]))?(?P<main>iv|i{1,3}|v|\d{1,2}|x)"
    r"(?P<part>[abc][1-3]?|mi)?"
)
_ROMAN = ("0", "i", "ii", "iii", "iv", "v")
_GRADES = {"well": "1", "moderate": "2", "moderately": "2", "poor": "3", "poorly": "3"}
_NUMBER = re.compile(
    r"(?P<sign>[<>≤≥]=?|over|above|under|below)? ?(?P<number>[-+]?\d+(?:\.\d+)?) ?\+? ?"
    r"(?P<unit>y|yrs?|years?(?: old)?|%|[cm]m|kg)? ?(?:(?:or|and|&) (?:older|over|above|more|younger|under|less))?",
    re.IGNORECASE,
)


class Step(NamedTuple):
    """Stage IIIA has the `main` step 3 and the `part` a. `name` is that of the main step as written: III, T3 or 3."""

    main: float
    part: str
    name: str

    def named_like(self, other: "Step") -> str:
        """Its name in the style of the other's, as cohorts may write one stage in several ways."""
        if self.main not in range(len(_ROMAN)) or other.name in _GRADES:
            return self.name
        letter, number = other.name[0] * (other.name[0] in "TNMG"), int(self.main)
        return f"{letter}{number if other.name[-1].isdecimal() else _ROMAN[number].upper()}"


@dataclass(frozen=True, eq=False)
class Cells:
    """One cohort's column. `values` are floats, or else labels; `unknown` are the cells that were taken as missing."""

    values: "pd.Series[Any]"
    unknown: "pd.Series[Any]"

    @property
    def are_numbers(self) -> bool:
        return self.values.dtype == float


def read_cells(name: str, column: "pd.Series[Any]", cohort: str) -> Cells:
    """A value that cannot be, and is no usual code for unknown, is refused."""
    written = as_labels(column)
    labels = written.mask(written.isin([cell for cell in written.dropna().unique() if _says_unknown(cell)]))
    labels = labels.mask(labels.isin(_unlisted_codes(name, labels)))
    if (steps := read_steps(name, labels)) is not None:
        labels = labels.mask(labels.isin([label for label, step in steps.items() if np.isnan(step.main)]))
    numbers, text = parse_numbers(column if pd.api.types.is_numeric_dtype(column) else labels)
    _refuse(name, cohort, written[np.isinf(numbers)], "no finite number")
    if len(text):
        numbers, text = _with_units_and_bounds(numbers, text)
    if text.empty or _is_measurement(numbers, text):
        _refuse(name, cohort, text, "no number, among numbers")
        values = numbers.mask(numbers.isin(_codes(name, numbers.dropna().to_numpy())))
        if _AGE.search(name):
            _refuse(name, cohort, written[_impossible_ages(name, values)], "no possible age", _IF_MONTHS)
        _refuse(name, cohort, written[_stray_negatives(values)], "a negative number far from all the others")
    else:
        numbered = numbers.dropna()
        codes = {number for number in numbered if number < 0 or _CODE.fullmatch(f"{number:g}")}
        values = labels.mask(numbers.isin(codes)) if steps or codes == set(numbered) else labels
    return Cells(values, written[written.notna() & values.isna()])


def read_steps(name: str, labels: "pd.Series[Any]") -> dict[str, Step] | None:
    """The step of each label that is one, if the column is a stage or grade. X, "cannot be assessed", has NaN."""
    steps = {label: step for label in labels.dropna().unique() if (step := _step(label))}
    letters = {step.name[0] for step in steps.values()} & set("TNM")
    are_words = any(not step.name.isdecimal() or step.part for step in steps.values())
    is_ordered = are_words or _ORDERED_NAME.fullmatch(plain_name(name))
    return steps if is_ordered and len(letters) < 2 and labels.isin(steps).sum() > 0.7 * labels.count() else None


def _step(label: str) -> Step | None:
    if re.search(r"^-|\w[-/.]\d|[iv][-/]i|[abc][-/][iv]", label, re.IGNORECASE):  # a range, such as I-II
        return None
    word = plain_name(label).removesuffix("differentiated")
    if not (found := _STEP.fullmatch(f"g{_GRADES[word]}" if word in _GRADES else word)):
        return None
    main = found["main"]
    number = np.nan if main == "x" else _ROMAN.index(main) if main in _ROMAN else int(main)
    return Step(number, found["part"] or "", word if word in _GRADES else f"{found['letter'] or ''}{main}".upper())


def _says_unknown(label: str) -> bool:
    return set(label) == {"?"} or _UNKNOWN.fullmatch(plain_name(label)) is not None


def _unlisted_codes(name: str, labels: "pd.Series[Any]") -> list[str]:
    """Among stages or grades, whatever names none. As a level, it would hide the stage that the genes then tell."""
    distinct = list(labels.dropna().unique())
    if len(distinct) > 5 * MOST_LEVELS:
        return []
    odd = [label for label in distinct if not _step(label) and not _LIKE_A_STEP.search(label)]
    rest = labels.mask(labels.isin(odd))
    is_plain = _ORDERED_NAME.fullmatch(plain_name(name)) or (rest.nunique() > 2 and rest.count() > labels.count() / 2)
    if odd and rest.nunique() > 1 and is_plain and read_steps(name, rest):
        return odd
    short = [label for label in distinct if plain_name(label) in _SHORT_FOR_UNKNOWN]
    others = labels.mask(labels.isin(short)).dropna()
    are_two_sided = sexes(others).notna().all() or others.map(plain_name).isin(_TWO_SIDES).all()
    return short if short and are_two_sided and others.nunique() > 1 else []


def _is_measurement(numbers: "pd.Series[float]", text: "pd.Series[Any]") -> bool:
    ordinary = [number for number in numbers.dropna().unique() if not _CODE.fullmatch(f"{number:g}")]
    many = len(ordinary) > MOST_NUMBERED_LEVELS or max(ordinary, default=0) > MOST_LEVELS
    return many and numbers.count() > len(text)


def _with_units_and_bounds(
    numbers: "pd.Series[float]", text: "pd.Series[Any]"
) -> "tuple[pd.Series[float], pd.Series[Any]]":
    """`65 years` is 65, unless other cells have another unit. `>89` is 90, unless the cells are groups such as <60."""
    found = {label: parts for label in text.unique() if (parts := _NUMBER.fullmatch(label))}
    if len({parts["unit"][0].lower() for parts in found.values() if parts["unit"]}) > 1:
        return numbers, text
    values = {
        label: float(parts["number"]) + ((parts["sign"] or "").lower() in (">", "over", "above") and "." not in label)
        for label, parts in found.items()
    }
    exact = [label for label, parts in found.items() if not parts["sign"] and label.endswith(parts["unit"] or "\0")]
    for wanted in (exact, list(found)):
        numbers, text = numbers.fillna(text[text.isin(wanted)].map(values).astype(float)), text[~text.isin(wanted)]
        if not _is_measurement(numbers, text):
            break
    return numbers, text


def _codes(name: str, values: Floats) -> list[float]:
    """The numbers that stand for unknown: those of the usual shapes, if they lie apart from all the others."""
    distinct, counts = np.unique(values, return_counts=True)
    usual = np.array([_CODE.fullmatch(f"{value:g}") is not None for value in distinct], bool)
    if _ORDERED_NAME.fullmatch(plain_name(name)) and 0 <= np.max(distinct[~usual], initial=-1) <= 5:
        return list(distinct[usual | (distinct < 0)])
    if len(distinct) < 3 or usual.all():
        return []
    codes: list[float] = []
    is_age = _AGE.search(name) is not None
    for at in sorted(np.flatnonzero(usual).tolist(), key=lambda at: abs(distinct[at])):
        size = abs(distinct[at])
        rest = ~usual | ((np.abs(distinct) < size) & ~np.isin(distinct, codes))
        reach, edge = np.abs(distinct[rest]).max(), counts[rest][-1] / counts[rest].sum()
        # Counts such as nodes have a thin tail, in which one far value is real. A scale ends abruptly.
        is_far = size > (1.5 if counts[at] > 1 or edge > 0.05 else 3 if size == 9 else 2) * reach
        neighbours = counts[np.abs(distinct - distinct[at]) <= 0.05 * size].sum() - counts[at]
        is_heap = size >= 99 and counts[at] >= max(3 if size > reach else 5, 3 * neighbours)
        # 9 stands for unknown among the steps of a scale, not among sizes; and a percentage may well heap at 99.
        is_percentage = 90 <= reach <= 100 and len(distinct) > MOST_LEVELS and not is_age
        is_likely = (size == 9 and (distinct % 1).any()) or (size == 99 and is_percentage)
        if (is_far or is_heap) and rest.sum() > 1 and not is_likely:
            codes.append(distinct[at])
    left = distinct[~np.isin(distinct, codes)]
    negative = left[left < 0]
    # -1, 0, 1 and -2 to 2 are scales, as of copy number.
    is_scale = 0 in left and -1 in left and (-2 in left or left.max() <= 2)
    if len(negative) <= 2 and len(left) - len(negative) > 1 and not is_scale:
        whole = [value for value in negative if value in range(-9, 0) or _CODE.fullmatch(f"{value:g}")]
        codes += whole if len(whole) == len(negative) or is_age else []
    if is_age and 0 in left and np.min(left[left > 0], initial=np.inf) > 17 and np.sum(left > 0) > 5:
        codes.append(0)
    return codes


def _impossible_ages(name: str, ages: "pd.Series[float]") -> "pd.Series[bool]":
    """Ages in days or months are mostly above any in years. Many are negative if they are centred, or count back."""
    if (ages < 0).sum() > 0.2 * ages.count():
        return ages > np.inf
    in_years = not re.search("day|week|month", name, re.IGNORECASE) and (ages > _OLDEST).mean() < 0.1
    return (ages < 0) | (ages > (_OLDEST if in_years else _OLDEST * 366))


def _stray_negatives(values: "pd.Series[float]") -> "pd.Series[bool]":
    """In a column that is otherwise an amount, such as a size."""
    low, high = values.quantile([0.25, 0.75]) if values.count() >= _ENOUGH_TO_JUDGE else (np.nan, np.nan)
    is_amount = high > low and (values < 0).sum() <= 2 and (values[values < 0] < low - high).all()
    return (values < 0) & bool(is_amount)


def _refuse(name: str, cohort: str, cells: "pd.Series[Any]", what: str, hint: str = "") -> None:
    if len(cells):
        raise InputError(
            f"Column {name!r} of {cohort} has {what}: {named_cells(cells)}. Put the right number there, or leave "
            f"the cell empty.{hint}"
        )


def named_cells(cells: "pd.Series[Any]") -> str:
    return "; ".join(
        f"{'samples' if len(own) > 1 else 'sample'} {listing(own.index)} {'have' if len(own) > 1 else 'has'} '{value}'"
        for value, own in list(cells.groupby(cells.to_numpy(), sort=False))[:8]
    )
