"""Writing tables of features x samples, which can be too large to copy."""

import csv
import gzip
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from pathstrata.io.tables import harmless

_VALUES_PER_BLOCK = 2**21


def write_in_blocks(
    path: Path, ids: pd.Index, samples: pd.Index, values: Callable[[slice], NDArray[Any]], corner: str = "feature"
) -> None:
    """Gzipped and tab-separated. `values` gives a block of rows."""
    header = io.StringIO()
    csv.writer(header, delimiter="\t", lineterminator="\n").writerow(map(harmless, [corner, *samples]))
    quoting = "needed" if ids.str.contains('["\t\r\n]').any() else "none"
    options = arrow_csv.WriteOptions(include_header=False, delimiter="\t", quoting_style=quoting)
    size = max(1, _VALUES_PER_BLOCK // len(samples))
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as stream:
        stream.write(header.getvalue().encode())
        for rows in (slice(start, start + size) for start in range(0, len(ids), size)):
            columns = [pa.array(map(harmless, ids[rows]))]
            columns += [pa.array(column, from_pandas=True) for column in values(rows).T.copy()]
            arrow_csv.write_csv(pa.table(columns, names=[""] * len(columns)), stream, options)
