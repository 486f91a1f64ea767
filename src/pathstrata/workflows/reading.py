"""Cohorts and gene sets, from a path, an accession or a built-in name."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from pathstrata import progress
from pathstrata.data import EMBEDDED
from pathstrata.data.anndata import AnnData, anndata_tables
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets, SetsLike
from pathstrata.errors import InputError, listing
from pathstrata.io.cohort_files import Tables, read_tables, with_clinical_files
from pathstrata.io.files import checksum, file_of
from pathstrata.io.folders import cohort_files
from pathstrata.io.formats import read_features
from pathstrata.io.gmt import read_gmt
from pathstrata.io.notation import Decimal
from pathstrata.io.orientation import SamplesIn
from pathstrata.parameters import DEFAULT_GENE_SETS, Scale
from pathstrata.sources import geo, xena
from pathstrata.sources.download import Downloads
from pathstrata.sources.gene_sets import kegg

PathLike: TypeAlias = str | Path

_BUILT_IN_SETS = {
    "reactome": "Reactome (release 85)",
    "hallmark": "Hallmark (MSigDB 7.5.1)",
    "wikipathways": "WikiPathways (MSigDB 7.5.1)",
}


def read_cohort(
    path: PathLike | AnnData,
    *,
    clinical: PathLike | Sequence[PathLike] | None = None,
    features: PathLike | None = None,
    name: str | None = None,
    scale: Scale | None = None,
    keep_symbols: bool = False,
    samples_in: SamplesIn | None = None,
    decimal: Decimal | None = None,
) -> Cohort:
    """Read a cohort folder, an expression file, an AnnData object, or an accession such as GSE31210 or TCGA-LUAD.

    `clinical` is one table or several, and `features` a table or a platform such as GPL570. An accession is downloaded
    unless a file has its name. `samples_in` and `decimal` settle what an ambiguous table leaves open.
    """
    given = [clinical] if isinstance(clinical, str | Path) else clinical or []
    clinical_files = [Path(file).expanduser() for file in given]
    platform = _accession(features, geo.PLATFORM)
    feature_file = Path(features).expanduser() if features and not platform else None
    downloads = Downloads()
    if isinstance(path, str | Path) and not is_accession(path):
        files = cohort_files(Path(path).expanduser(), clinical_files, feature_file)
        read, name = files.all, name or _usual_name(Path(path).expanduser())
    else:
        files, read = None, [*clinical_files, *filter(None, [feature_file])]
        name = name or (str(path) if isinstance(path, str | Path) else "cohort")
    with ThreadPoolExecutor(1) as hashing:
        checksums = {file_of(file).name: hashing.submit(checksum, file) for file in read}
        if files:
            with progress.step(f"Reading {name}"):
                tables = read_tables(files, samples_in, decimal)
        else:
            tables = with_clinical_files(_own_tables(path, downloads, not features), clinical_files, decimal)
            tables = replace(tables, features=read_features(feature_file)) if feature_file else tables
        if platform:
            tables = replace(tables, features=geo.platform_table(platform, downloads))
        cohort = Cohort(
            tables.values,
            tables.clinical,
            tables.features,
            name=name,
            scale=scale or tables.scale,
            keep_symbols=keep_symbols,
            copy=files is None,
        )
        digests = {file: digest.result() for file, digest in checksums.items()}
    notes = [f"Downloaded on {item['date']} from {item['address']}" for item in downloads.origins]
    digests |= {item["file"]: item["sha256"] for item in downloads.origins}
    return cohort.annotated(notes=[*tables.notes, *notes], checksums=digests)


def is_accession(source: PathLike) -> bool:
    """Whether this names a public cohort, and no file."""
    return _accession(source, geo.SERIES, geo.DATA_SET, xena.COHORT) is not None


def accession_tables(accession: str, downloads: Downloads, annotate: bool = True) -> Tables:
    if xena.COHORT.fullmatch(accession):
        return xena.tcga_tables(accession, downloads)
    if geo.DATA_SET.fullmatch(accession):
        return geo.data_set_tables(accession, downloads)
    parts = geo.series_parts(accession)
    if len(parts) > 1:
        raise InputError(f"{accession} has several platforms, and each is a cohort. Choose from: {listing(parts, 20)}.")
    return geo.series_tables(geo.series_matrix(parts[0], downloads), downloads, annotate=annotate)


def demo_cohort() -> Cohort:
    """128 adults with acute lymphoblastic leukaemia (Chiaretti et al. 2004), with lineage, fusion and relapse."""
    return read_cohort(EMBEDDED / "leukaemia")


def read_gene_sets(source: PathLike = DEFAULT_GENE_SETS) -> GeneSets:
    """Read `reactome`, `hallmark`, `wikipathways`, a GMT file or a table of sets and genes; or download `kegg`."""
    key = source.lower() if isinstance(source, str) else None
    if key in _BUILT_IN_SETS:
        return read_gmt(EMBEDDED / f"{key}.gmt.gz", _BUILT_IN_SETS[key])
    path = Path(source).expanduser()
    fetched = list(path.glob("*.gmt"))
    if len(fetched) == 1 or (file_of(path).exists() and not path.is_dir()):
        return read_gmt(fetched[0] if fetched else path)
    if key == "kegg":
        return kegg(Downloads())
    raise InputError(
        f"There are no gene sets {str(source)!r}. Give a GMT file, or one of: {listing([*_BUILT_IN_SETS, 'kegg'])}."
    )


def as_gene_sets(gene_sets: SetsLike | PathLike) -> GeneSets:
    return read_gene_sets(gene_sets) if isinstance(gene_sets, str | Path) else GeneSets.of(gene_sets)


def _accession(source: PathLike | None, *patterns: re.Pattern[str]) -> str | None:
    """Upper case only, so that a folder `gse31210` that is not there is a mistake and not a download."""
    fits = source is not None and any(pattern.fullmatch(str(source)) for pattern in patterns)
    return str(source) if fits and not Path(str(source)).exists() else None


def _own_tables(source: PathLike | AnnData, downloads: Downloads, annotate: bool) -> Tables:
    if isinstance(source, str | Path):
        return accession_tables(str(source), downloads, annotate)
    if not isinstance(source, AnnData):
        raise InputError(
            "read_cohort takes a path, an accession or an AnnData object. For tables, use Cohort(expression)."
        )
    return Tables(*anndata_tables(source, "The AnnData object"))


def _usual_name(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name or "cohort"
    stem = file_of(path).name.partition(".")[0].removesuffix("_series_matrix")
    # A file called expression.tsv says less about the cohort than its folder does.
    return (file_of(path).absolute().parent.name if stem == "expression" else stem) or "cohort"
