"""Raw Affymetrix CEL files as a cohort."""

import platform
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pathstrata import progress
from pathstrata.affy.cel_files import find_cel_files, rows_by_array, sample_ids, study_of_each
from pathstrata.affy.gcrma import FEWEST_PROBES, Affinities
from pathstrata.affy.layout import ChipLayout, check_layout
from pathstrata.affy.pipeline import ABSENT, Measured, measure
from pathstrata.affy.quality import array_quality, quality_notes
from pathstrata.analyses.cel_result import CelResult
from pathstrata.analyses.paths import PathLike, anchored
from pathstrata.analyses.provenance import as_json, provenance
from pathstrata.analyses.studies.recipe import Recipe, parameter_table
from pathstrata.data.features import feature_labels
from pathstrata.errors import InputError, listing
from pathstrata.io.files import checksum
from pathstrata.io.formats import read_clinical, read_features
from pathstrata.io.output import scratch_in
from pathstrata.parameters import Preset
from pathstrata.parameters.cel import CelParameters
from pathstrata.sources.affymetrix import chip_file, load_layout, load_sequences

Table: TypeAlias = PathLike | pd.DataFrame


def read_cel(
    files: PathLike | Iterable[PathLike],
    *,
    cdf: PathLike | None = None,
    probes: PathLike | None = None,
    features: Table | None = None,
    clinical: Table | None = None,
    studies: Table | None = None,
    chip: str | None = None,
    work_folder: PathLike | None = None,
    preset: Preset = "default",
    **parameters: Any,
) -> CelResult:
    """Detection calls, GCRMA or RMA, and quality figures, from CEL files, folders of them, or GEO's _RAW.tar.

    `cdf` (the layout) and `probes` (the sequences) default to what `fetch_chip` got; nothing is downloaded here.
    `features` gives each probe set its gene, and `clinical` is joined by sample id or file name.
    `studies` gives each file its study, and has ComBat remove the differences between those. `chip` picks one chip
    type among several. `work_folder` takes the temporary files. Other keywords are the fields of `CelParameters`.
    """
    settings = CelParameters.resolve(preset, **parameters)
    paths = [Path(path).expanduser() for path in ([files] if isinstance(files, str | Path) else files)]
    arrays, header, passed_over = find_cel_files(paths, chip)
    samples = sample_ids(arrays)
    table = pd.DataFrame(index=samples)
    if clinical is not None:
        table = rows_by_array(_table(clinical), arrays, _title(clinical, "clinical"))
    study = None if studies is None else study_of_each(_table(studies), arrays, _title(studies, "studies"))

    sources = {"cdf": chip_file(header.chip, "cdf", _path(cdf))}
    layout = load_layout(sources["cdf"])
    check_layout(layout, sources["cdf"], header, arrays[0].read()[0], arrays[0])
    if settings.drop_absent and (layout.mm < 0).all():
        raise InputError(f"This layout of {header.chip} has no mismatch probes, so no calls. Set --drop-absent 0.")
    ids = pd.Index(layout.probe_sets, dtype=object, name="feature")
    genes = None
    if features is not None:
        labels = feature_labels(_table(features, read_features), ids, _title(features, "feature"))
        genes = pd.DataFrame({"symbol": labels}, ids)
    notes = [
        f"Chip type: {header.chip}. Arrays: {len(arrays):,}. Probe sets: {len(ids):,}. Method: "
        f"{settings.method.upper()}."
    ]
    if passed_over:
        notes.append(f"{passed_over:,} files of other chip types were left out.")
    if clinical is not None and table.shape[1] and len(bare := samples[table.isna().all(axis=1)]):
        notes.append(f"{len(bare):,} samples have no clinical data: {listing(bare)}.")
    affinities = None
    if settings.method == "gcrma":
        sources["probes"] = chip_file(header.chip, "probes", _path(probes))
        affinities = _affinities(layout, sources["probes"])
        if unknown := np.sum(~affinities.known):
            notes.append(f"{unknown:,} probes have no sequence, and were given the median background.")

    with _scratch(_path(work_folder)) as scratch:
        measured = measure(arrays, layout, affinities, scratch)
    quality = array_quality(measured, arrays, study)
    notes += quality_notes(quality)
    expression = pd.DataFrame(measured.expression, ids, samples, copy=False)
    if settings.drop_absent:
        expression = _without_absent(expression, measured, settings.drop_absent)
        notes.append(
            f"Kept {len(expression):,} probe sets that are absent in under {settings.drop_absent:.1%} of the arrays."
        )
    detection_p, calls = pd.DataFrame(measured.detection_p, ids, samples, copy=False), measured.calls
    del measured  # which frees the unfiltered values before ComBat makes its copy
    if study is not None:
        expression, further_notes = _without_study_effects(expression, study)
        notes += further_notes
    notes.append(_gene_note(genes, expression.index))

    own = quality[["file", *(["study"] if study is not None else []), "outlier"]]
    own = own.rename(columns={"file": "cel_file", "outlier": "qc_outlier"})
    tables = {"features": features, "clinical": clinical, "studies": studies}
    inputs = [
        {"role": "arrays", "sha256": dict(zip(quality["file"], quality["sha256"], strict=True))},
        *_described({**sources, **tables}),
    ]
    summary = {
        "chip": header.chip,
        "samples": len(samples),
        "probe_sets": len(expression),
        "outliers": list(samples[quality["outlier"]]),
        "notes": notes,
        **provenance([], settings.model_dump()),
        "inputs": inputs,
    }
    table = table.rename(columns={name: f"original_{name}" for name in ("sample", *own.columns)}).join(own)
    genes = None if genes is None else genes.loc[expression.index]
    recipe = _recipe(paths, chip, {"cdf": cdf, "probes": probes, **tables}, settings, inputs)
    return CelResult(
        header.chip,
        expression,
        detection_p,
        quality,
        table,
        genes,
        tuple(notes),
        as_json(summary),
        calls,
        recipe=recipe,
    )


def _recipe(
    paths: list[Path], chip: str | None, tables: Mapping[str, Table | None], settings: CelParameters, inputs: list[Any]
) -> Recipe:
    files = {role: _path(table) for role, table in tables.items() if not isinstance(table, pd.DataFrame)}
    in_memory = [role for role in tables if role not in files] or None
    analysis = {"type": "cel", "files": paths, "chip": chip, **files, "in_memory": in_memory}
    checksums = {f"{item['role']}: {name}": digest for item in inputs for name, digest in item["sha256"].items()}
    return Recipe(anchored(analysis) | parameter_table(settings), checksums=checksums)


def _affinities(layout: ChipLayout, probes: Path) -> Affinities:
    if (layout.mm < 0).any():
        raise InputError("GCRMA needs a mismatch for every probe, which this chip's layout lacks. Use --method rma.")
    known, bases = load_sequences(probes).of_pairs(layout, probes)
    if len(bases) < FEWEST_PROBES:
        raise InputError(f"GCRMA needs {FEWEST_PROBES} probes with a sequence, not {len(bases)}. Use --method rma.")
    return Affinities.of(known, bases)


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    parent = parent or Path(tempfile.gettempdir())
    try:
        with scratch_in(parent, parent / f"arrays on {platform.node()}") as scratch:
            yield scratch
    except OSError as error:
        raise InputError(
            f"Cannot keep temporary files in {parent}: {error.strerror or error}. They take "
            "up to 20 MB for each array. Free some space, or give another --work-folder."
        ) from error


def _without_absent(expression: pd.DataFrame, measured: Measured, share: float) -> pd.DataFrame:
    keep = np.asarray(np.mean(measured.calls == ABSENT, axis=1) < share)
    if not keep.any():
        raise InputError(
            f"Every probe set is absent in {share:.1%} of the arrays or more. Raise --drop-absent, or set 0."
        )
    return pd.DataFrame(measured.expression[keep], expression.index[keep], expression.columns, copy=False)


def _without_study_effects(expression: pd.DataFrame, study: "pd.Series[Any]") -> tuple[pd.DataFrame, list[str]]:
    from pathstrata.dataset.combat import combat  # loads numba, which nothing else here needs

    with progress.step("Correcting study effects"):
        adjusted = combat(expression, study)
    notes = [f"ComBat corrected {study.nunique()} studies."]
    if passed := adjusted.attrs.pop("passed_through"):
        notes.append(f"{len(passed):,} probe sets do not vary in some study and are uncorrected: {listing(passed)}.")
    return adjusted, notes


def _gene_note(genes: pd.DataFrame | None, kept: pd.Index) -> str:
    if genes is None:
        return (
            "The rows are probe sets, and pathway analyses need their genes: give --features FILE, or put that table "
            "in the cohort folder as features.tsv. `pathstrata fetch GPL...` gets it, by the chip's GEO platform."
        )
    return f"The feature table names a gene for {np.sum(genes.loc[kept, 'symbol'] != ''):,} probe sets."


def _described(inputs: Mapping[str, Table | None]) -> Iterator[dict[str, Any]]:
    for role, source in inputs.items():
        if isinstance(source, str | Path):
            yield {"role": role, "sha256": {Path(source).name: checksum(Path(source).expanduser())}}


def _path(path: PathLike | None) -> Path | None:
    return Path(path).expanduser() if path else None


def _table(source: Table, read: Callable[[Path], pd.DataFrame] = read_clinical) -> pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else read(Path(source).expanduser())


def _title(source: Table, role: str) -> str:
    return f"the {role} table" if isinstance(source, pd.DataFrame) else str(source)
