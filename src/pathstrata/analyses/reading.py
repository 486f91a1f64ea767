"""Cohorts, from a path, an accession or a built-in name."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from pathstrata import progress
from pathstrata.analyses.paths import PathLike, Source, anchored, locate
from pathstrata.data import EMBEDDED
from pathstrata.data.cohort import AnnData, Cohort, anndata_tables, distinct_names
from pathstrata.errors import InputError, listing
from pathstrata.io.cohort_files import Tables, cohort_files, read_tables, with_clinical_files
from pathstrata.io.files import checksum, file_of
from pathstrata.io.formats import read_features
from pathstrata.io.layout import Decimal
from pathstrata.io.matrix import SamplesIn
from pathstrata.parameters import Scale
from pathstrata.sources import geo, xena
from pathstrata.sources.download import Downloads

DEMO = "demo:leukaemia"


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
    if not isinstance(path, str | Path | AnnData):
        raise InputError(
            "read_cohort takes a path, an accession or an AnnData object. For tables, use Cohort(expression)."
        )
    data = locate(path, is_cohort_name) if isinstance(path, str | Path) else path
    options: dict[str, Any] = {
        "clinical": [Path(file).expanduser() for file in given],
        "features": locate(features, geo.PLATFORM.fullmatch) if features else None,
        "scale": scale,
        "keep_symbols": keep_symbols,
        "samples_in": samples_in,
        "decimal": decimal,
    }
    cohort = read_source(data, name or usual_name(data), **options)
    return cohort.read_with(anchored({"data": data, **options})) if isinstance(data, str | Path) else cohort


def read_source(
    data: Source | AnnData,
    name: str,
    *,
    clinical: Sequence[Path],
    features: Source | None,
    scale: Scale | None,
    keep_symbols: bool,
    samples_in: SamplesIn | None,
    decimal: Decimal | None,
) -> Cohort:
    """`read_cohort`, once it is settled what is a path and what a name."""
    data = EMBEDDED / "leukaemia" if isinstance(data, str) and data == DEMO else data
    feature_file = features if isinstance(features, Path) else None
    downloads = Downloads()
    with ThreadPoolExecutor(1) as hashing:
        checksums = hashing.submit(file_checksums, source_files(data, clinical, features))
        if isinstance(data, Path):
            with progress.step(f"Reading {name}"):
                tables = read_tables(cohort_files(data, clinical, feature_file), samples_in, decimal)
        else:
            own = (
                accession_tables(data, downloads, not features)
                if isinstance(data, str)
                else Tables(*anndata_tables(data, "The AnnData object"))
            )
            tables = with_clinical_files(own, clinical, decimal)
            tables = replace(tables, features=read_features(feature_file)) if feature_file else tables
        if isinstance(features, str):
            tables = replace(tables, features=geo.platform_table(features, downloads))
        cohort = Cohort(
            tables.values,
            tables.clinical,
            tables.features,
            name=name,
            scale=scale or tables.scale,
            keep_symbols=keep_symbols,
            copy=not isinstance(data, Path),
        )
        digests = checksums.result()
    notes = [f"Downloaded on {item['date']} from {item['address']}" for item in downloads.origins]
    digests |= {item["file"]: item["sha256"] for item in downloads.origins}
    return cohort.annotated(notes=[*tables.notes, *notes], checksums=digests)


def source_files(data: object, clinical: Sequence[Path], features: Source | None) -> list[Path]:
    """The user's files that a cohort is read from."""
    feature_file = features if isinstance(features, Path) else None
    if isinstance(data, Path):
        return cohort_files(data, clinical, feature_file).all
    return [*clinical, *filter(None, [feature_file])]


def file_checksums(paths: Sequence[Path]) -> dict[str, str]:
    files = list(dict.fromkeys(map(file_of, paths)))
    return dict(zip(distinct_names([file.name for file in files]), map(checksum, files), strict=True))


def is_cohort_name(text: str) -> bool:
    """Upper case only, so that a folder `gse31210` that is not there is a mistake and not a download."""
    return text == DEMO or any(pattern.fullmatch(text) for pattern in (geo.SERIES, geo.DATA_SET, xena.COHORT))


def usual_name(data: Source | AnnData) -> str:
    if not isinstance(data, Path):
        return data.removeprefix("demo:") if isinstance(data, str) else "cohort"
    if data.is_dir():
        return data.resolve().name or "cohort"
    stem = file_of(data).name.partition(".")[0].removesuffix("_series_matrix")
    # A file called expression.tsv says less about the cohort than its folder does.
    return (file_of(data).absolute().parent.name if stem == "expression" else stem) or "cohort"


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
    return read_cohort(DEMO)
