"""Mistakes in what was asked for, gathered so that all are reported at once."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ValidationError

from pathstrata.errors import InputError, listing, suggestion
from pathstrata.parameters import unknown_parameter, wrong_value
from pathstrata.wording import count

_MOST_SHOWN = 50
_WORDING = {
    "missing": "This key is needed. Add it.",
    "too_short": "This is empty. Fill it in.",
    **dict.fromkeys(["dict_type", "model_type"], "Give a table: a [heading] in single brackets, or { key = value }."),
}


@dataclass(frozen=True)
class Mistakes:
    """Each goes by its key in `file`. Flags and keywords have no file, and their mistakes are shown without keys."""

    file: Path | None = None
    key: tuple[str, ...] = ()  # of the table that is being checked
    found: list[tuple[tuple[str, ...], str]] = field(default_factory=list)

    def under(self, *key: str) -> Self:
        """The same list, seen from a key within this table."""
        return replace(self, key=(*self.key, *key))

    @property
    def were_made(self) -> bool:
        """Whether there are any at this key or under it."""
        return any(key[: len(self.key)] == self.key for key, _ in self.found)

    def add(self, message: str, *key: str) -> None:
        self.found.append(((*self.key, *key), message))

    def add_unknown(self, known: Sequence[str], *key: str) -> None:
        if self.file:
            self.add(f"Unknown key.{suggestion(key[-1], known) or f' Choose from: {listing(known, 60)}.'}", *key)
        else:
            self.add(unknown_parameter(key[-1], known), *key)

    def add_wrong(self, value: object, reason: str, *key: str) -> None:
        self.add(f"This cannot be {value!r}. {reason}." if self.file else wrong_value(key[-1], value, reason), *key)

    @contextmanager
    def at(self, *key: str) -> Iterator[None]:
        """An InputError in the block is put down to this key, and the work goes on after the block."""
        try:
            yield
        except InputError as error:
            self.add(str(error), *key)

    def parsed[Parsed: BaseModel](
        self, kind: type[Parsed], table: Mapping[str, Any], context: object = None
    ) -> Parsed | None:
        """The table as an object of its kind; or else None, with all that pydantic found put into our words."""
        try:
            return kind.model_validate(table, context=context)
        except ValidationError as error:
            for problem in error.errors():
                # Positions in a list are left out, since the message quotes the item.
                key = [part for part in problem["loc"] if isinstance(part, str)]
                if problem["type"] == "extra_forbidden":
                    self.add_unknown(_known_keys(kind, key[:-1]), *key)
                elif problem["type"] == "value_error":
                    self.add(str(problem["ctx"]["error"]), *key)
                elif self.file and problem["type"] in _WORDING:
                    self.add(_WORDING[problem["type"]], *key)
                elif problem["type"] == "missing":
                    self.add(f"Give {key[-1]}, which cannot be None.", *key)
                else:
                    self.add_wrong(problem["input"], problem["msg"], *key)
        return None

    def report(self) -> None:
        """Raise them, if there are any."""
        lines = list(dict.fromkeys(f"{dotted(key)}: {text}" if self.file else text for key, text in self.found))
        if not lines:
            return
        shown = lines[:_MOST_SHOWN]
        if len(lines) > _MOST_SHOWN:
            shown.append(f"... and {len(lines) - _MOST_SHOWN:,} more.")
        if self.file:
            shown.insert(0, f"{self.file} has {count(len(lines), 'mistake')}.")
        raise InputError("\n  ".join(shown))


def dotted(key: Iterable[str]) -> str:
    """A key as TOML writes it."""
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else json.dumps(part, ensure_ascii=False) for part in key)


def _known_keys(kind: type[BaseModel], place: Sequence[str]) -> list[str]:
    """The keys of the table at a place within a table of this kind."""
    fields = {field.alias or name: field for name, field in kind.model_fields.items()}
    return _known_keys(next(_tables_within(fields[place[0]].annotation)), ()) if place else list(fields)


def _tables_within(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _tables_within(part)
