"""Mistakes in a study, gathered so that all are reported at once."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pathstrata.errors import InputError

_MOST_SHOWN = 50


@dataclass
class Mistakes:
    """Each goes by its key in `file`. A study made from flags has no file, and no keys to show."""

    file: Path | None = None
    found: list[tuple[str, str]] = field(default_factory=list)

    def add(self, key: Iterable[object], message: str) -> None:
        self.found.append((dotted(key), message))

    @contextmanager
    def at(self, *key: object) -> Iterator[None]:
        """An InputError in the block is put down to this key, and the work goes on after the block."""
        try:
            yield
        except InputError as error:
            self.add(key, str(error))

    def report(self) -> None:
        lines = list(dict.fromkeys(f"{key}: {text}" if self.file else text for key, text in self.found))
        if lines:
            title = [f"{self.file} has {len(lines):,} mistake{'s' * (len(lines) > 1)}."] if self.file else []
            rest = [f"... and {len(lines) - _MOST_SHOWN:,} more."] if len(lines) > _MOST_SHOWN else []
            raise InputError("\n  ".join([*title, *lines[:_MOST_SHOWN], *rest]))


def dotted(key: Iterable[object]) -> str:
    """A key as TOML writes it. Positions in a list are left out, since the message quotes the item."""
    parts = [part for part in key if isinstance(part, str)]
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else json.dumps(part, ensure_ascii=False) for part in parts)
