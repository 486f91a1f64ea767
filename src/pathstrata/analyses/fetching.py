"""Public data as ordinary files, with a record of where they came from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pathstrata import progress
from pathstrata.analyses.checks import prepare_call
from pathstrata.analyses.reading import PathLike, accession_tables
from pathstrata.analyses.results import Output, save_output, versions
from pathstrata.analyses.specification import FetchSpec
from pathstrata.data.cohort import distinct_names
from pathstrata.data.gene_sets import GeneSets
from pathstrata.errors import InputError
from pathstrata.io.cohort_files import write_tables
from pathstrata.io.gene_lists import write_gmt
from pathstrata.io.geo import read_series
from pathstrata.io.tables import write_table
from pathstrata.notes import Note
from pathstrata.sources import gene_sets, geo, xena
from pathstrata.sources.download import Downloads, NotFoundError, origin, refreshing


@dataclass(frozen=True)
class Fetched:
    """The result of `fetch`.

    Attributes
    ----------
    folder : Path
        The folder that was written.
    notes : tuple of Note
        What it holds, and the terms of use.
    sources : tuple of dict
        The `file`, `address`, `date` and `sha256` of each download.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.read_gene_sets(ps.fetch("reactome").folder)  # doctest: +SKIP
    """

    folder: Path
    notes: tuple[Note, ...]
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
    """Download a public cohort, gene sets or a chip's files into a folder, as ordinary files.

    Parameters
    ----------
    name : str
        A GEO accession (GSE31210, GSE4412-GPL96, GDS507, GPL570), a TCGA cohort (TCGA-LUAD), `kegg`, `reactome`,
        `wikipathways`, `hallmark`, `msigdb:COLLECTION`, `hgnc`, or an Affymetrix chip (HG-U133_Plus_2).
    out : str or Path, optional
        The folder to write. By default, `name`.
    raw : bool, default False
        Also get a series' raw files, such as CEL files.
    release : str, optional
        That of MSigDB, such as "2024.1.Hs".
    refresh : bool, default False
        Download again what is in the cache.
    force : bool, default False
        Replace an earlier result.

    Returns
    -------
    Fetched

    Examples
    --------
    >>> import pathstrata as ps
    >>> cohort = ps.read_cohort(ps.fetch("GSE31210").folder)  # doctest: +SKIP
    """
    spec, _ = prepare_call(FetchSpec, {"name": name, "raw": raw, "release": release})
    download = run_fetch(spec)
    with refreshing(refresh):
        folder = save_output(download, out or spec.name.replace(":", "-"), force)
    return Fetched(folder, download.notes, tuple(download.downloads.origins))


def run_fetch(spec: FetchSpec, name: str = FetchSpec.TYPE) -> Download:
    """Nothing is downloaded until the result is saved. `name` is that of the analysis in a study file."""
    if spec.raw and not geo.SERIES.fullmatch(spec.name.upper()):
        raise InputError(f"--raw is for GEO series, such as GSE31210, and {spec.name} is not one.")
    if spec.name.lower().startswith(("msigdb", "hallmark")):
        spec = spec.changed(release=spec.release or gene_sets.MSIGDB_RELEASE)
    elif spec.release:
        raise InputError(f"--release is for MSigDB. {spec.name} comes in its current release only.")
    downloads = Downloads()
    return Download(_writer(spec.name, downloads, spec.raw, spec.release or ""), downloads, name, specification=spec)


@dataclass(frozen=True, eq=False)
class Download(Output):
    """Downloads go straight into their folder, so the notes and checksums are known only once that is written."""

    write_files: Callable[[Path], list[Note]]
    downloads: Downloads
    analysis_name: str
    specification: FetchSpec = field(kw_only=True)
    _notes: list[Note] = field(default_factory=list)

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(self._notes)

    def _write(self, staged: Path) -> Mapping[str, Any]:
        self._notes[:] = self.write_files(staged)
        if recorded := self.specification.recorded:
            recorded.require_unchanged(self._checksums(), ("analyses", self.analysis_name))
        return {"fetched": self.specification.name, "sources": self.downloads.origins, "versions": versions()}

    def _checksums(self) -> dict[str, str]:
        sources = self.downloads.origins
        names = distinct_names([source["file"] for source in sources])
        return {name: source["sha256"] for name, source in zip(names, sources, strict=True)}


def _writer(name: str, downloads: Downloads, raw: bool, release: str) -> Callable[[Path], list[Note]]:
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
        return lambda folder: [_write_sets(sets[source](), folder / file), _terms(source)]
    if key == "hgnc":
        return lambda folder: [_write_features(gene_sets.hgnc(downloads), folder), _terms(key)]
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


def _terms(source: str) -> Note:
    return Note("terms_of_use", gene_sets.TERMS[source])


def _write_sets(sets: GeneSets, path: Path) -> Note:
    write_gmt(sets, path)
    return Note("fetched", f"{path.name}: {len(sets):,} gene sets, for --gene-sets.")


def _write_features(table: pd.DataFrame, folder: Path) -> Note:
    write_table(table, folder / "features.tsv")
    return Note("fetched", f"features.tsv: the genes of {len(table):,} ids, for --features.")


def _write_cohort(name: str, folder: Path, downloads: Downloads) -> list[Note]:
    tables = accession_tables(name, downloads)
    with progress.step(f"Writing {name}"):
        write_tables(tables, folder)
    features, samples = tables.values.shape
    return [Note("fetched", f"{name}: {features:,} features in {samples:,} samples."), *tables.notes]


def _write_series(accession: str, folder: Path, downloads: Downloads, raw: bool) -> list[Note]:
    parts, notes = geo.series_parts(accession), []
    if len(parts) > 1:
        text = f"The series has {len(parts)} platforms. Each is a cohort, in a folder of its own."
        notes.append(Note("several_platforms", text))
    for part in parts:
        own = folder / part if len(parts) > 1 else folder
        own.mkdir(exist_ok=True)
        matrix = geo.series_matrix(part, downloads)
        try:
            notes += _write_cohort(part, own, downloads)
        except NotFoundError as error:
            write_table(read_series(matrix).clinical, own / "clinical.tsv")
            notes.append(Note("no_expression", f"{part}: only clinical.tsv was written. {error}", "serious"))
    if raw:
        geo.unpack_raw_files(accession.partition("-")[0], folder / "raw", downloads)
        unpacked = len(list((folder / "raw").iterdir()))
        notes.append(Note("fetched", f"raw/: {unpacked:,} files. `pathstrata cel` reads CEL files."))
    return notes


def _write_chip(name: str, folder: Path, downloads: Downloads) -> list[Note]:
    from pathstrata.sources.affymetrix import fetch_chip

    downloads.origins.extend(origin(url, path) for url, path in fetch_chip(name, folder).items())
    text = f"The layout and probe sequences of {name}. `pathstrata cel` now finds them in the cache."
    return [Note("fetched", text)]
