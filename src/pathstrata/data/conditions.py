"""A condition on a clinical column, such as `age>=49`. Filters and classes are both written so."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from pathstrata.data.cells import as_labels, as_list, as_text, has_any_value, is_missing
from pathstrata.data.ordering import compare
from pathstrata.data.spelling import is_among, other_spellings
from pathstrata.data.unknowns import known_labels
from pathstrata.errors import InputError, listing, suggestion

if TYPE_CHECKING:
    from pathstrata.data.cohort import Cohort

_OPERATORS = {sign: sign for sign in ("=", "!=", "<", "<=", ">", ">=")} | {"==": "=", "<>": "!="}
_OPERATORS |= {"\N{NOT EQUAL TO}": "!=", "\N{LESS-THAN OR EQUAL TO}": "<=", "\N{GREATER-THAN OR EQUAL TO}": ">="}
_OPERATOR = "|".join(sorted(_OPERATORS, key=len, reverse=True))
# Column names match without regard to punctuation, but for what might be meant as an operator.
_SIGNS = re.compile(r"[<>=!~^|&\u00ac\u2200-\u22ff\u2a7d\u2a7e\uff01-\uff1e]|^[-+*/\\]|[-+*/\\:?]$")
_JOINED = re.compile(r"[<>=!~|&]|\b(and|or|not)\b", re.IGNORECASE)
_HOW = (
    "Write a column, one of = != < <= > >=, and a value, in quotes: 'age>=49'. Give each condition by itself, and "
    "part the values of a filter with commas: 'stage=I,II'."
)


@dataclass(frozen=True)
class Condition:
    """`value` is text as it was typed, whose commas may part several values; or else those values.

    A table's `age = ">=49"` has no `operator` until the cells show whether that is a value or a comparison.
    """

    column: str
    operator: str | None
    value: str | tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """A name may hold a comparison, as in `age>60=yes`, and so may a value, as in `group=<60`."""
        found = re.fullmatch(rf"([^=]*?)({_OPERATOR})(.*)", text, re.DOTALL)
        if found and found[2][0] in "<>" and re.match(r"[^=<>!]+!?=", found[3]):
            found = re.fullmatch(r"(.*?[^=<>!])(!=|==?)(?![^=]*=)(.*)", text, re.DOTALL) or found
        if not found or not found[1].strip() or not found[3].strip():
            raise InputError(f"{text!r} is not a condition such as COLUMN=VALUE. {_HOW}")
        return cls(found[1].strip(), _OPERATORS[found[2]], found[3].strip())

    @classmethod
    def of(cls, key: str, value: object) -> Self:
        """From an entry of a table. The operator may end the key, or begin the value."""
        wanted = as_text(value) if pd.api.types.is_scalar(value) else tuple(map(as_text, as_list(value)))
        if found := re.fullmatch(rf"(.+?)\s*({_OPERATOR})\s*", key):
            return cls(found[1], _OPERATORS[found[2]], wanted)
        return cls(key, None if isinstance(wanted, str) and re.match(_OPERATOR, wanted) else "=", wanted)

    @property
    def values(self) -> tuple[str, ...]:
        return (self.value,) if isinstance(self.value, str) else self.value

    @property
    def key(self) -> str:
        """With `value`, the reverse of `of`."""
        is_plain = self.of(self.column, self.value) == self
        return self.column if is_plain else f"{self.column}{self.operator}"

    def __str__(self) -> str:
        return " ".join(filter(None, [self.column, self.operator, listing(self.values)]))

    def cells(self, cohort: "Cohort") -> "pd.Series[Any]":
        found = cohort.find_column(self.column)
        if not set(_SIGNS.findall(self.column)) <= set("" if found is None else str(found.name)):
            raise InputError(f"{cohort.name} has no clinical column {self.column!r}. {_HOW} {cohort.column_hint()}")
        return cohort.column(self.column)

    def with_operator(self, cohorts: Sequence["Cohort"]) -> Self:
        """`>=49` is a value if some cell holds just that, and else a comparison."""
        if self.operator:
            return self
        if self._is_written(self.values[0], cohorts):
            return replace(self, operator="=")
        return replace(self.parse(f"column{self.value}"), column=self.column)

    def with_values(self, cohorts: Sequence["Cohort"]) -> Self:
        """With text split at its commas, but for those within what some cell holds."""
        if not isinstance(self.value, str) or self.operator not in ("=", "!="):
            return self
        parts, values = self.value.split(","), []
        while parts:
            runs = (n for n in range(len(parts), 1, -1) if self._is_written(",".join(parts[:n]), cohorts))
            length = next(runs, 1)
            values.append(",".join(parts[:length]).strip())
            parts = parts[length:]
        return replace(self, value=tuple(values))

    def require_values(self, cohorts: Sequence["Cohort"]) -> None:
        """Each value must occur in some cohort."""
        if self.operator in ("=", "!=") and (absent := [x for x in self.values if not self.occurs(x, cohorts)]):
            known = sorted({label for cohort in cohorts for label in as_labels(self.cells(cohort)).dropna()})
            advice = f" {_HOW}" if _JOINED.search(absent[0]) else suggestion(absent[0], known)
            if is_missing(absent[0]):
                advice = " A missing cell meets no condition, so name the values to keep."
            raise InputError(
                f"No sample has {self.column} = {listing(absent)}.{advice} Choose from: {listing(known, 20)}."
            )

    def require_one_spelling(self, cohorts: Sequence["Cohort"]) -> None:
        """Samples whose value is written otherwise would land on the wrong side."""
        if self.operator not in ("=", "!="):
            return
        labels = {cohort.name: known_labels(self.cells(cohort)) for cohort in cohorts}
        for cohort, value, others in other_spellings(labels, self.values):
            both = f"{self.column}{self.operator}{','.join([*self.values, others[0]])}"
            raise InputError(
                f"{cohort} has {self.column} = {listing(others)}, where {value} may be written another way. If so, "
                f"name each, as in '{both}', or give it one spelling, in the clinical table or under the cohort in a "
                f'study file: columns.{self.column}.values = {{ "{value}" = ["SPELLING"] }}. If not, give those '
                "samples a label there that is unlike it, or that the other cohorts use."
            )

    def holds(self, cohort: "Cohort") -> "pd.Series[float]":
        """1 where it does, 0 where it does not, and NaN where the cell does not tell."""
        cells = self.cells(cohort)
        if self.operator not in ("=", "!="):
            if not self.operator:
                return self.with_operator([cohort]).holds(cohort)
            if len(self.values) > 1:
                raise InputError(f"{self} has several limits. {_HOW}")
            return compare(cells, self.operator, self.values[0], cohort.name)
        # A code for unknown is a value to one who asks for it, and then stands for nothing else.
        labels = known_labels(cells)
        values = [value for value in self.values if not has_any_value(cells[labels.isna()], [value]).any()]
        named = is_among(labels, values).mask(has_any_value(cells, self.values), 1.0)
        return named if self.operator == "=" else 1 - named

    def occurs(self, value: str, cohorts: Sequence["Cohort"]) -> bool:
        """In any spelling, or as a substage."""
        columns = (known_labels(self.cells(cohort)) for cohort in cohorts)
        return self._is_written(value, cohorts) or any((is_among(own, [value]) == 1).any() for own in columns)

    def _is_written(self, value: str, cohorts: Sequence["Cohort"]) -> bool:
        return any(has_any_value(cells, [value]).any() for cells in [self.cells(cohort) for cohort in cohorts])


def is_condition(text: str) -> bool:
    """Whether it has an operator, and so is more than the name of a column."""
    return re.search(_OPERATOR, text) is not None


def parse_conditions(given: object) -> tuple[Condition, ...]:
    """From text, a table of columns and values, or a list of either."""
    if isinstance(given, str):
        return (Condition.parse(given),)
    if isinstance(given, Mapping):
        return tuple(each for key, value in given.items() for each in _from_entry(str(key), value))
    if not isinstance(given, Iterable):
        raise InputError(f"{given!r} is not a condition. {_HOW}")
    return tuple(each for item in given for each in ([item] if isinstance(item, Condition) else parse_conditions(item)))


def conditions_as_key(conditions: Sequence[Condition]) -> object:
    """The reverse of `parse_conditions`: a table for plain values, and else a list."""
    table = {condition.key: condition.value for condition in conditions}
    if list(table) == [condition.column for condition in conditions]:
        return table
    return [_as_item(condition) for condition in conditions]


def _as_item(condition: Condition) -> object:
    text = f"{condition.column}{condition.operator}{condition.value}"
    reads_back = condition.operator and condition.value and Condition.parse(text) == condition
    return text if reads_back else {condition.key: condition.value}


def _from_entry(key: str, value: object) -> list[Condition]:
    if isinstance(value, Mapping) and set(value) <= set(_OPERATORS):  # age = { ">=" = 40, "<" = 60 }
        return [each for operator, limit in value.items() for each in _from_entry(f"{key}{operator}", limit)]
    if not (values := as_list(value)):
        raise InputError(f"The list for {key} is empty, so no sample would be left. Give a value, or remove the key.")
    if isinstance(value, Mapping) or not all(map(pd.api.types.is_scalar, values)):
        raise InputError(f"For {key}, give text in quotes, a number, true or false, or a list of them; not {value}.")
    return [Condition.of(key, value)]
