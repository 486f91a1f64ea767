"""Public data as ordinary files, with a record of where they came from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pathstrata import progress
from pathstrata.analyses.paths import PathLike
from pathstrata.analyses.provenance import versions
from pathstrata.analyses.reading import accession_tables
from pathstrata.analyses.studies.recipe import Recipe
from pathstrata.analyses.studies.saving import Output, save_output
from pathstrata.data.cohort import distinct_names
from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import InputError
from pathstrata.io.cohort_files import write_tables
from pathstrata.io.geo import read_series
from pathstrata.io.gmt import write_gmt
from pathstrata.io.tables import write_table
from pathstrata.sources import gene_sets, geo, xena
from pathstrata.sources.download import Downloads, NotFoundError, origin, refreshing


@dataclass(frozen=True)
class Fetched:
    """The folder that was written, what it holds in words, and the address, date and checksum of each download."""

    folder: Path
    notes: tuple[str, ...]
    sources: tuple[dict[str, str], ...]


def fetch(
    name: str,
    out: PathLike | None = None,
    *,
    raw: bool = False,
    release: str | None = None,
    refresh: bool = False,
    force: bool = False,
) -> Fetched:
    """Download a GEO accession, a TCGA cohort, gene sets, `hgnc` or an Affymetrix chip's files into a folder.

    `raw` adds a series' raw files, `release` picks MSigDB's, and `refresh` downloads again what is in the cache.
    """
    download = download_of(name, raw, release)
    with refreshing(refresh):
        folder = save_output(download, out or name.strip().replace(":", "-"), force)
    return Fetched(folder, tuple(download.notes), tuple(download.downloads.origins))


@dataclass(frozen=True, eq=False)
class Download(Output):
    """Downloads go straight into their folder, so the notes and checksums are known only once that is written."""

    write_files: Callable[[Path], list[str]]
    downloads: Downloads
    check: Callable[[Mapping[str, str]], None]
    notes: list[str] = field(default_factory=list)

    def _write(self, staged: Path) -> Mapping[str, Any]:
        self.notes[:] = self.write_files(staged)
        sources = self.downloads.origins
        names = distinct_names([source["file"] for source in sources])
        self.recipe.checksums.update(zip(names, (source["sha256"] for source in sources), strict=True))
        self.check(self.recipe.checksums)
        return {
            "fetched": self.recipe.analysis["name"],
            "notes": self.notes,
            "sources": sources,
            "versions": versions(),
        }


def download_of(
    name: str, raw: bool, release: str | None, check: Callable[[Mapping[str, str]], None] = lambda _: None
) -> Download:
    """`check` is shown the checksums of the downloads, and may refuse them."""
    name = name.strip()
    if raw and not geo.SERIES.fullmatch(name.upper()):
        raise InputError(f"--raw is for GEO series, such as GSE31210, and {name} is not one.")
    if name.lower().startswith(("msigdb", "hallmark")):
        release = release or gene_sets.MSIGDB_RELEASE
    elif release:
        raise InputError(f"--release is for MSigDB. {name} comes in its current release only.")
    downloads, recipe = Downloads(), Recipe({"type": "fetch", "name": name, "raw": raw, "release": release})
    return Download(_writer(name, downloads, raw, release or ""), downloads, check, recipe=recipe)


def _writer(name: str, downloads: Downloads, raw: bool, release: str) -> Callable[[Path], list[str]]:
    from pathstrata.sources.affymetrix import is_chip

    accession, key = name.upper(), name.lower().replace("hallmark", "msigdb:h.all")
    source, _, collection = key.partition(":")
    sets: dict[str, Callable[[], GeneSets]] = {
        "kegg": lambda: gene_sets.kegg(downloads),
        "reactome": lambda: gene_sets.reactome(downloads),
        "wikipathways": lambda: gene_sets.wikipathways(downloads),
        "msigdb": lambda: gene_sets.msigdb(downloads, collection or "h.all", release),
    }
    if source in sets and (source == "msigdb" or not collection):
        file = re.sub(r"\W", "_", name.lower()) + ".gmt"
        return lambda folder: [_write_sets(sets[source](), folder / file), gene_sets.TERMS[source]]
    if key == "hgnc":
        return lambda folder: [_write_features(gene_sets.hgnc(downloads), folder), gene_sets.TERMS[key]]
    if geo.PLATFORM.fullmatch(accession):
        return lambda folder: [_write_features(geo.platform_table(accession, downloads), folder)]
    if geo.SERIES.fullmatch(accession):
        return lambda folder: _write_series(accession, folder, downloads, raw)
    if geo.DATA_SET.fullmatch(accession) or xena.COHORT.fullmatch(accession):
        return lambda folder: _write_cohort(accession, folder, downloads)
    if is_chip(name):
        return lambda folder: _write_chip(name, folder, downloads)
    raise InputError(
        f"Cannot fetch {name!r}. Give a GEO accession (GSE31210, GDS507, GPL570), a TCGA cohort (TCGA-LUAD), kegg, "
        "reactome, wikipathways, hallmark, msigdb:COLLECTION, hgnc, or an Affymetrix chip (HG-U133_Plus_2)."
    )


def _write_sets(sets: GeneSets, path: Path) -> str:
    write_gmt(sets, path)
    return f"{path.name}: {len(sets):,} gene sets, for --gene-sets."


def _write_features(table: pd.DataFrame, folder: Path) -> str:
    write_table(table, folder / "features.tsv")
    return f"features.tsv: the genes of {len(table):,} ids, for --features."


def _write_cohort(name: str, folder: Path, downloads: Downloads) -> list[str]:
    tables = accession_tables(name, downloads)
    with progress.step(f"Writing {name}"):
        write_tables(tables, folder)
    return [f"{name}: {len(tables.values):,} features in {tables.values.shape[1]:,} samples.", *tables.notes]


def _write_series(accession: str, folder: Path, downloads: Downloads, raw: bool) -> list[str]:
    parts, notes = geo.series_parts(accession), []
    if len(parts) > 1:
        notes.append(f"The series has {len(parts)} platforms. Each is a cohort, in a folder of its own.")
    for part in parts:
        own = folder / part if len(parts) > 1 else folder
        own.mkdir(exist_ok=True)
        matrix = geo.series_matrix(part, downloads)
        try:
            notes += _write_cohort(part, own, downloads)
        except NotFoundError as error:
            write_table(read_series(matrix).clinical, own / "clinical.tsv")
            notes.append(f"{part}: only clinical.tsv was written. {error}")
    if raw:
        geo.unpack_raw_files(accession.partition("-")[0], folder / "raw", downloads)
        notes.append(f"raw/: {len(list((folder / 'raw').iterdir())):,} files. `pathstrata cel` reads CEL files.")
    return notes


def _write_chip(name: str, folder: Path, downloads: Downloads) -> list[str]:
    from pathstrata.sources.affymetrix import fetch_chip

    downloads.origins.extend(origin(url, path) for url, path in fetch_chip(name, folder).items())
    return [f"The layout and probe sequences of {name}. `pathstrata cel` now finds them in the cache."]
