"""The files that a command reads and writes."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pathstrata as ps
from pathstrata.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

    from pathstrata.data.cohort import Cohort


def read_data(options: Namespace, further: Sequence[Path] = (), *, filter_further: bool = True) -> list["Cohort"]:
    """The DATA cohorts, then the further ones."""
    paths = [*options.data, *further]
    scales = options.scale or [None]
    if len(scales) not in (1, len(paths)):
        raise InputError(
            f"--scale was given {len(scales)} times for {len(paths)} cohorts. Give it once, or once for each."
        )
    count = len(paths) if filter_further else len(options.data)
    clinical = _dealt(options.clinical, paths[:count], len(options.data)) + [[]] * (len(paths) - count)
    features = _dealt(options.features, paths, len(options.data))
    if any(len(own) > 1 for own in features):
        raise InputError("Give --features once, or once for each expression file.")
    cohorts = [
        ps.read_cohort(
            path,
            clinical=clinical[number],
            features=next(iter(features[number]), None),
            scale=scales[number % len(scales)],
            keep_symbols=options.keep_symbols,
            samples_in=options.samples_in,
            decimal=options.decimal,
        )
        for number, path in enumerate(paths)
    ]
    return [*_filtered(cohorts[:count], options.where), *cohorts[count:]]


def _dealt(tables: list[Path] | None, paths: Sequence[Path], data_count: int) -> list[list[Path]]:
    """Tables go to the cohorts that are bare files, or to a lone DATA: one each if as many, and else all to each."""
    from pathstrata.workflows.reading import is_accession

    takers = [
        number
        for number, path in enumerate(paths)
        if not (path.is_dir() or is_accession(path)) or (number == 0 and data_count == 1)
    ]
    if tables and not takers:
        raise InputError("With several cohort folders, put each one's clinical and features table in its own folder.")
    tables = tables or []
    paired = len(tables) == len(takers)
    return [([tables[takers.index(n)]] if paired else tables) if n in takers else [] for n in range(len(paths))]


def _filtered(cohorts: list["Cohort"], conditions: Sequence[str]) -> list["Cohort"]:
    from pathstrata.data.cells import as_labels, has_value, split_assignment

    for condition in conditions:
        column, text = split_assignment(condition, "--where")
        cells = [cohort.column(column) for cohort in cohorts]

        def occurs(value: str, cells: Any = cells) -> bool:
            return any(has_value(part, value).any() for part in cells)

        values = [text] if occurs(text) else [value.strip() for value in text.split(",")]
        if absent := [value for value in values if not occurs(value)]:
            known = sorted({label for part in cells for label in as_labels(part).dropna()})
            raise InputError(f"No sample has {column} = {listing(absent)}. Choose from: {listing(known, 20)}.")
        cohorts = [cohort.where(column, values) for cohort in cohorts]
    return cohorts


def check_out_file(options: Namespace, *inputs: Path | str | None) -> None:
    """Refuse an --out that exists, and never let it be one of the inputs."""
    from pathstrata.io.files import file_of
    from pathstrata.io.folders import cohort_files
    from pathstrata.io.output import check_file

    check_file(options.out, options.force)
    if not options.out.exists():
        return
    cohorts = [*options.data, *([options.reference] if options.reference else [])]
    read = [file for path in cohorts if file_of(path).exists() for file in cohort_files(path).all]
    read += [*(options.clinical or []), *(options.features or []), *(Path(path) for path in inputs if path)]
    if any(file.exists() and options.out.samefile(file) for file in map(file_of, read)):
        raise InputError(f"{options.out} is one of the inputs. Give --out another name.")


def check_out_folder(options: Namespace) -> None:
    from pathstrata.io.output import check_folder

    check_folder(options.out, options.force)


def write_out_file(options: Namespace, table: "pd.DataFrame") -> None:
    from pathstrata.io.output import output_file
    from pathstrata.io.tables import write_table

    with output_file(options.out, options.force) as path:
        write_table(table, path)


def read_with_reference(options: Namespace) -> "tuple[Cohort, Cohort | None]":
    cohort, *reference = read_data(options, [options.reference] if options.reference else [], filter_further=False)
    return cohort, reference[0] if reference else None
