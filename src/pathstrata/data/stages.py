"""Which cells are stages or grades, and how they lie to each other."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from pathstrata.data.samples import plain_name

_ORDERED_NAME = re.compile(r".*(stag(e|ing)|grad(e|ing)|differentiation).*|(path(ologic)?|clin(ical)?|p|c)?[tnm]")
_STEP = re.compile(
    r"(?:ajcc|figo|who|annarbor)?(?:(?P<word>stage|grade)|(?P<g>g))?(?:[ypc]{0,2}(?P<letter>[tnm]))?"
    r"(?P<main>(?<=t)is|(?<=t)a|iv|i{1,3}|v|^\d\d$|\d|x)"
    r"(?:(?P<sub>[a-d])(?P<further>[1-3])?|(?P<micro>mic?))?"
    r"(?P<marks>(?:[esx]{1,3}|\((?:i[-+]|mol[-+]|sn|[fmse])\))*)(?:nos)?"
)
_ROMAN = ("0", "i", "ii", "iii", "iv", "v")
_BEFORE_T1 = {"a": 0.5, "is": 0.75}
_GRADES = {"well": "1", "moderate": "2", "moderately": "2", "poor": "3", "poorly": "3"}
# Words for some stage or grade, though not for which.
_VAGUE = re.compile(
    r"\d|\b(stage)?(i{1,3}|iv)[a-e]?\b|high|low|\b[hl]g\b|intermediate|diff|anaplas|early|late|advanced|local|regional|"
    r"distant|\bmet(s|a\w*)?\b|dissem|limited|extensive|\b[le][sd]\b|well|mod|poor|\bgbm?\b|oma\b|\b[a-d]\b|"
    r"\+|pos|neg|\b(yes|no)\b",
    re.IGNORECASE,
)
_LATE = re.compile(r"\b(met(s|a\w*)?|distant|advanced|late|dissem\w+|undiff\w*|anaplas\w+|gbm)\b", re.IGNORECASE)
# States that lie beside the scale. Neuroblastoma's 4S is no part of stage 4.
_APART = re.compile(
    r"\b[ypc]*t?(is|a)\b|situ|cis\b|occult|borderline|\blmp\b|benign|normal|control|healthy|placebo|recurr|relaps|"
    r"refractory|\b(ms|(4|iv) ?s)\b",
    re.IGNORECASE,
)
_MOST_LABELS = 100


class Step(NamedTuple):
    """Stage IIIA has the `main` step 3 and the `part` a. `name` is that of the main step as written: III, T3 or 3.

    It reaches from `low` up to but without `high`: IIIB1 is 321. A range such as I-II has no `name`, and X, "cannot be
    assessed", has NaN for its numbers. `marks`, such as the E of IIE, do not move it. `scale` is such as the T of T2.
    """

    main: float
    part: str
    name: str
    low: float = math.nan
    high: float = math.nan
    scale: str = ""
    marks: frozenset[str] = frozenset()

    def named_like(self, other: Step) -> str:
        """Its name in the style of the other's, as cohorts may write one stage in several ways."""
        if self.main not in range(len(_ROMAN)) or other.name in _GRADES:
            return self.name
        letter, number = other.name[0] * (other.name[0] in "TNMG"), int(self.main)
        return f"{letter}{_ROMAN[number].upper() if other.name[-1] in 'IV' else number}"


def is_named_as_steps(name: object) -> bool:
    return _ORDERED_NAME.fullmatch(plain_name(name)) is not None


def may_be_a_step(label: str) -> bool:
    """Whether a label among stages or grades tells something of the disease, as `Mets` and `Occult` do."""
    return bool(read_step(label) or _VAGUE.search(label) or _APART.search(label))


@lru_cache(4096)
def read_step(label: str) -> Step | None:
    """A stage or grade, or a range of them."""
    text = re.sub(
        r"(?<=stage|grade)[-:.]|[\s_]|,(?=\s*nos)|[.;]$|\.0$", "", unicodedata.normalize("NFKC", label).lower()
    )
    if nodes := re.fullmatch(r"[ypc]{0,2}n([-+])", text):
        text = "n0" if nodes[1] == "-" else "n1-n3"
    first, *rest = ends = [_one_step(part) for part in re.split(r"(?<=[\da-dixv])[-/\u2013](?!\))", text)]
    if not (first and rest):
        return first
    if len(steps := [end for end in ends if end]) < len(ends):
        return None
    return Step(first.main, "", "", min(x.low for x in steps), max(x.high for x in steps), first.scale)


def read_steps(labels: "pd.Series[Any]") -> dict[str, Step]:
    """The step of each label that is one. Empty unless the column holds stages or grades."""
    if len(distinct := labels.dropna().unique()) > _MOST_LABELS:
        return {}
    steps = {label: step for label in distinct if (step := read_step(label))}
    if not is_named_as_steps(labels.name):  # 10 is a Gleason score, but may be a hospital
        steps = {label: step for label, step in steps.items() if not step.main > 9}
    if len({step.scale for step in steps.values()} & set("tnm")) > 1:
        return {}
    are_words = any(step.name and not math.isnan(step.main) and not x.isdecimal() for x, step in steps.items())
    share = labels.isin(steps).sum() / max(labels.count(), 1)
    if is_named_as_steps(labels.name):
        others = [label for label in distinct if label not in steps]
        return steps if share > 0.7 or not any(re.search(r"\d", label) for label in others) else {}
    return steps if are_words and share > 0.7 else {}


def among_steps(labels: "pd.Series[Any]", values: Sequence[str]) -> dict[str, float]:
    """1 for the labels that lie within these stages, and NaN for those that may: III for IIIA, or `Mets` for IV."""
    steps = read_steps(labels)
    wanted = [step for step in map(read_step, values) if step and not math.isnan(step.main)]
    if not steps or not wanted:
        return {}
    found = {}
    for label in labels.dropna().unique():
        if step := steps.get(label):
            own = [x for x in wanted if x.marks <= step.marks and len({x.scale, step.scale} - {""}) < 2]
            reached = step.low
            for each in sorted(own, key=lambda each: each.low):
                reached = max(reached, each.high) if each.low <= reached else reached
            if reached >= step.high:
                found[label] = 1.0
            elif any(each.low < step.high and step.low < each.high for each in own):
                found[label] = math.nan
        elif is_named_as_steps(labels.name) and _VAGUE.search(label) and not _APART.search(label):
            are_early = all(each.main < (1 if each.scale in ("n", "m") else 2) for each in wanted)
            found[label] = 0.0 if are_early and _LATE.search(label) else math.nan
    return found


def _one_step(text: str) -> Step | None:
    word = re.sub(r"-?diff(erentiated)?$", "", text)
    if not (found := _STEP.fullmatch(f"g{_GRADES[word]}" if word in _GRADES else text)):
        return None
    main, letter = found["main"], found["letter"] or found["g"] or ""
    if main in ("4", "iv") and found["marks"] == "s" and not found["sub"]:
        return None
    number = math.nan if main == "x" else _ROMAN.index(main) if main in _ROMAN else _BEFORE_T1.get(main) or int(main)
    low = 100 * number + 10 * " abcd".index(found["sub"] or " ") + int(found["further"] or 0)
    # Ta and Tis lie between T0 and T1.
    whole = 25 if main in _BEFORE_T1 else 50 if number == 0 and letter == "t" else 100
    width = 1 if found["further"] else 10 if found["sub"] or found["micro"] else whole
    marks = frozenset(re.findall(r"\(.*?\)|.", found["marks"]))
    part = "".join(filter(None, [found["sub"], found["further"], found["micro"] and "mi", *sorted(marks)]))
    name = word if word in _GRADES else f"T{main}" if main in _BEFORE_T1 else f"{letter}{main}".upper()
    return Step(number, part, name, low, low + width, letter or (found["word"] or "")[:1], marks)
