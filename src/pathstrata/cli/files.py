"""The files that a command reads and writes."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pathstrata as ps
from pathstrata.errors import InputError

if TYPE_CHECKING:
    from pathstrata.data.cohort import Cohort

_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".h5ad", ".rds", ".json", ".zip", ".bz2", ".xz")


def cohort_tables(options: Namespace, further: Sequence[Path] = (), *, judged: bool = True) -> dict[str, Any]:
    """How to read the DATA cohorts and then the further ones, by name. Only `judged` ones take a clinical table."""
    from pathstrata.analyses.paths import locate
    from pathstrata.analyses.reading import is_cohort_name, usual_name
    from pathstrata.data.cohort import distinct_names

    paths = [*options.data, *further]
    sources = [locate(path, is_cohort_name) for path in paths]
    scales = options.scale or [None]
    if len(scales) not in (1, len(paths)):
        raise InputError(
            f"--scale was given {len(scales)} times for {len(paths)} cohorts. Give it once, or once for each."
        )
    count = len(paths) if judged else len(options.data)
    clinical = _dealt(options.clinical, sources[:count], len(options.data)) + [[]] * (len(paths) - count)
    features = _dealt(options.features, sources, len(options.data))
    if any(len(own) > 1 for own in features):
        raise InputError("Give --features once, or once for each expression file.")
    return {
        name: {
            "data": paths[number],
            "clinical": clinical[number],
            "features": next(iter(features[number]), None),
            "scale": scales[number % len(scales)],
            **{key: getattr(options, key) for key in ("keep_symbols", "samples_in", "decimal")},
        }
        for number, name in enumerate(distinct_names(list(map(usual_name, sources))))
    }


def filters_of(options: Namespace) -> dict[str, str]:
    from pathstrata.data.cells import split_assignment

    filters = dict(split_assignment(condition, "--where") for condition in options.where)
    if len(filters) < len(options.where):
        raise InputError("--where names a column twice. For either of two values, give COLUMN=VALUE,VALUE.")
    return filters


def read_data(options: Namespace, reference: Path | None = None) -> list["Cohort"]:
    """For a command that writes no folder: the DATA cohorts, filtered, then any reference."""
    from pathstrata.analyses.filters import filtered

    tables = cohort_tables(options, [reference] if reference else [], judged=False)
    read = [ps.read_cohort(table.pop("data"), name=name, **table) for name, table in tables.items()]
    cohorts = whole = read[: len(options.data)]
    for column, wanted in filters_of(options).items():
        cohorts = filtered(cohorts, column, wanted, whole)
    return [*cohorts, *read[len(whole) :]]


def _dealt(tables: list[Path] | None, sources: Sequence[Path | str], data_count: int) -> list[list[Path]]:
    """Tables go to the cohorts that are bare files, or to a lone DATA: one each if as many, and else all to each."""
    takers = [
        number
        for number, source in enumerate(sources)
        if (isinstance(source, Path) and not source.is_dir()) or (number == 0 and data_count == 1)
    ]
    if tables and not takers:
        raise InputError("With several cohort folders, put each one's clinical and features table in its own folder.")
    tables = tables or []
    paired = len(tables) == len(takers)
    return [([tables[takers.index(n)]] if paired else tables) if n in takers else [] for n in range(len(sources))]


def check_out_file(options: Namespace, *inputs: Path | str | None) -> None:
    """Refuse an --out that exists, and never let it be one of the inputs."""
    from pathstrata.io.cohort_files import cohort_files
    from pathstrata.io.files import file_of
    from pathstrata.io.output import check_file

    if options.out.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            f"{options.out}: tables are written as text. End the name with .tsv or .csv, which Excel opens."
        )
    check_file(options.out, options.force)
    if not options.out.exists():
        return
    cohorts = [*options.data, *([options.reference] if options.reference else [])]
    read = [file for path in cohorts if file_of(path).exists() for file in cohort_files(path).all]
    read += [*(options.clinical or []), *(options.features or []), *(Path(path) for path in inputs if path)]
    if any(file.exists() and options.out.samefile(file) for file in map(file_of, read)):
        raise InputError(f"{options.out} is one of the inputs. Give --out another name.")


def read_with_reference(options: Namespace) -> "tuple[Cohort, Cohort | None]":
    if options.reference == options.data[0] and not options.where and len(options.scale or []) < 2:
        (cohort,) = read_data(options)
        return cohort, cohort
    cohort, *reference = read_data(options, options.reference)
    return cohort, reference[0] if reference else None
