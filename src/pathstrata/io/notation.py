"""How numbers are written: with a decimal point or comma, and with or without thousands separators."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from pathstrata.data.cells import NO_NUMBER
from pathstrata.errors import InputError

Decimal: TypeAlias = Literal["point", "comma"]


def _number(mark: str, group: str) -> re.Pattern[str]:
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    grouped = rf"(?!0)\d{{1,3}}(?:[{group} '\u202f]\d{{3}})+(?:[{mark}]\d*)?"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:{plain}|{grouped}|(?a:inf(?:inity)?))", re.IGNORECASE)


_NUMBER = {"point": _number(".", ","), "comma": _number(",", ".")}
_PLAIN = {
    "point": str.maketrans("\N{MINUS SIGN}", "-", ", '\u202f"),
    "comma": str.maketrans("\N{MINUS SIGN},", "-.", ". '\u202f"),
}


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER["point"].fullmatch(cell) or _NUMBER["comma"].fullmatch(cell))


def read_number(cell: str, decimal: Decimal) -> float | None:
    """NaN for a way to write missing, and None for any other text."""
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_PLAIN[decimal]))
    return np.nan if cell.lower() in NO_NUMBER else None


def shown_decimal(cells: Iterable[str]) -> Decimal | None:
    """The mark of most of the numbers that can be read in only one way, such as 0,5 or 1,234.5."""
    point, comma = _NUMBER["point"].fullmatch, _NUMBER["comma"].fullmatch
    votes = [vote for cell in cells if (vote := bool(point(cell)) - bool(comma(cell)))]
    return None if not votes else "point" if sum(votes) >= 0 else "comma"


def assumed_decimal(cells: Iterable[str], delimiter: str, place: object) -> Decimal:
    """The mark where no number shows it. 1,234 is then refused, unless semicolons separate the cells."""
    numbers = [cell for cell in cells if looks_numeric(cell)]
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    if commas and delimiter == ";":
        return "comma"
    if commas or (points and delimiter == ";" and any(re.fullmatch(r"\d{3}", cell) for cell in numbers)):
        raise InputError(
            f"{place}: the {'comma' if commas else 'point'} in '{(commas or points)[0]}' could mark decimals or "
            "thousands. Say which mark is the decimal one, with --decimal point or --decimal comma."
        )
    return "point"
