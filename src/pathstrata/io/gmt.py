"""Gene sets in GMT format: a name, a description, then the genes."""

from pathlib import Path

from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import InputError
from pathstrata.io.files import checksum, open_text
from pathstrata.io.layout import find_delimiter, split_rows


def read_gmt(path: Path, name: str | None = None) -> GeneSets:
    with open_text(path) as stream:
        lines = list(stream)
    sets: dict[str, list[str]] = {}
    descriptions = {}
    for line, (title, *rest) in split_rows(lines, find_delimiter(lines[:100]), path):
        genes = [gene for gene in rest[1:] if gene]
        if not genes or title.startswith("#"):
            continue
        if not title or set(sets.setdefault(title, genes)) != set(genes):
            raise InputError(
                f"{path}, line {line}: the name {title!r} is empty or already taken. Give each set its own."
            )
        if rest[0].lower() not in ("", "na", title.lower()) and "://" not in rest[0]:
            descriptions[title] = rest[0]
    if not sets:
        raise InputError(
            f"{path} holds no gene set. Each line needs a name, a description and genes, separated by tabs."
        )
    return GeneSets(sets, descriptions, name=name or path.name, checksum=checksum(path))
