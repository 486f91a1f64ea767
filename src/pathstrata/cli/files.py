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
    """The DATA cohorts, then the further ones. --clinical and --features serve every cohort that is a bare file."""
    paths = [*options.data, *further]
    scales = options.scale or [None]
    if len(scales) not in (1, len(paths)):
        raise InputError(
            f"--scale was given {len(scales)} times for {len(paths)} cohorts. Give it once, or once for each."
        )
    cohorts = []
    for number, path in enumerate(paths):
        own_files = not path.is_dir() or (number == 0 and len(options.data) == 1)
        files = {"clinical": options.clinical, "features": options.features} if own_files else {}
        if number >= len(options.data) and not filter_further:
            files.pop("clinical", None)
        cohorts.append(
            ps.read_cohort(path, scale=scales[number % len(scales)], keep_symbols=options.keep_symbols, **files)
        )
    if len(options.data) > 1 and (options.clinical or options.features) and all(path.is_dir() for path in paths):
        raise InputError("With several cohort folders, put each one's clinical and features table in its own folder.")
    count = len(paths) if filter_further else len(options.data)
    return [*_filtered(cohorts[:count], options.where), *cohorts[count:]]


def _filtered(cohorts: list["Cohort"], conditions: Sequence[str]) -> list["Cohort"]:
    from pathstrata.data.cells import as_labels, has_value
    from pathstrata.data.question import split_assignment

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
    from pathstrata.io.cohort_files import cohort_files
    from pathstrata.io.output import check_file

    check_file(options.out, options.force)
    cohorts = [*options.data, *([options.reference] if options.reference else [])]
    read = [file for path in cohorts for file in cohort_files(path).values()] + [
        options.clinical,
        options.features,
        *inputs,
    ]
    if options.out.exists() and any(path and Path(path).exists() and options.out.samefile(path) for path in read):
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
