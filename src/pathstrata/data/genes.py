"""Gene identifiers of any kind to current human symbols."""

import gzip
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from pathstrata.data import EMBEDDED
from pathstrata.data.cells import is_missing
from pathstrata.errors import listing

# Symbols that a spreadsheet turns into dates: 2-Sep, 02-Sep-23, Sep-02.
_DATE = re.compile(r"(?:(\d\d?)[-. ](SEP|MAR|DEC|OCT)[T.]?(?:[-. ]\d{2,4})?|(SEP|MAR|DEC|OCT)[-. ](\d\d?))")
_ENSEMBL = re.compile(r"(ENSG\d{11})(?:\.\d+)?")


@dataclass(frozen=True)
class GeneMapping:
    """The gene of each id, None where it has none, and what was done, in words."""

    genes: list[str | None]
    notes: list[str]


def current_symbol(identifier: str) -> str | None:
    """The symbol of a symbol, former symbol, Entrez id or Ensembl id. None if unknown or ambiguous."""
    symbols, others = _tables()
    key = identifier.strip().upper()
    if key in symbols:
        return symbols[key]
    if key in others:
        return others[key]
    if ensembl := _ENSEMBL.fullmatch(key):
        return others.get(ensembl[1])
    if "///" in key:
        genes = {current_symbol(part) for part in key.split("///")}
        return genes.pop() if len(genes) == 1 else None
    if "|" in key:
        return next(filter(None, map(current_symbol, reversed(key.split("|")))), None)
    if date := _DATE.fullmatch(key):
        return _symbol_of_date(date[2] or date[3], int(date[1] or date[4]))
    if "." in key:  # R's make.names turns HLA-DRA into HLA.DRA
        dashed = key.replace(".", "-")
        return symbols.get(dashed) or others.get(dashed)
    return None


def map_genes(identifiers: Iterable[str], *, update: bool = True) -> GeneMapping:
    """Name the gene of each row of a table. An id that is not recognised is kept as it is written."""
    ids = [identifier.strip() for identifier in identifiers]
    named = [name for name in dict.fromkeys(ids) if not is_missing(name) and name not in ("---", "?")]
    found = _updated_names(named) if update else {}
    dates = [name for name in named if _DATE.fullmatch(name.upper())]
    shared = [name for name in named if "///" in name]
    genes = {name: found.get(name, name) for name in named}
    for name in dates + shared:
        if name not in found:
            del genes[name]

    notes = []
    if renamed := [f"{old} to {new}" for old, new in found.items() if old != new and old not in dates]:
        notes.append(f"{len(renamed):,} gene ids were changed to current symbols ({listing(renamed, 3)}).")
    if restored := [f"{name} to {found[name]}" for name in dates if name in found]:
        notes.append(f"Symbols that a spreadsheet had turned into dates were restored: {listing(restored, 30)}.")
    if lost := [name for name in dates if name not in found]:
        notes.append(f"These dates could be several genes and were left out: {listing(lost)}.")
    return GeneMapping([genes.get(name) for name in ids], notes)


def _updated_names(names: list[str]) -> dict[str, str]:
    numeric = [name for name in names if name.isdecimal()]
    if not _are_entrez_ids(numeric):
        names = [name for name in names if not name.isdecimal()]
    found = {name: symbol for name in names if (symbol := current_symbol(name))}
    # Two symbols in one table were two genes when it was made: an alias must not merge them.
    claims = Counter(
        symbol for _, symbol in {(name.upper(), symbol) for name, symbol in found.items() if _is_symbol(name)}
    )
    return {
        name: symbol
        for name, symbol in found.items()
        if claims[symbol] < 2 or name.upper() == symbol.upper() or not _is_symbol(name)
    }


def _is_symbol(name: str) -> bool:
    return not (name.isdecimal() or name.startswith("ENSG") or "|" in name or "///" in name)


def _are_entrez_ids(numeric: list[str]) -> bool:
    # Row numbers and clone ids often hit Entrez ids by chance, but not nearly always, and Entrez ids have gaps.
    values = [int(name[:18]) for name in numeric]
    if len(values) > 5 and max(values) - min(values) < len(values):
        return False
    return sum(name in _tables()[1] for name in numeric) >= 0.85 * len(numeric)


def _symbol_of_date(month: str, day: int) -> str | None:
    if month == "MAR":  # MARC1 and MARC2 give the same dates as MARCH1 and MARCH2
        return current_symbol(f"MARCH{day}") if day > 2 else None
    return current_symbol(f"SEPT{day}" if month == "SEP" and day < 15 else f"{month}{day}")


@cache
def _tables() -> tuple[dict[str, str], dict[str, str]]:
    """Current symbols, and every other unambiguous name, each by its upper-case form."""
    symbols, others = {}, {}
    for line in gzip.decompress((EMBEDDED / "genes.tsv.gz").read_bytes()).decode().splitlines()[1:]:
        symbol, _, names = line.partition("\t")
        symbols[symbol.upper()] = symbol
        for name in names.upper().replace("\t", "|").split("|"):
            others[name] = symbol
    del others[""]
    return symbols, others
