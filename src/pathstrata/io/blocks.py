"""Writing large tables of numbers, a block of rows on each core."""

import csv
import io
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from pathstrata.io.tables import delimiter_for, harmless
from pathstrata.parallel import parallel_stream

_VALUES_PER_BLOCK = 2**18


def write_in_blocks(
    path: Path, ids: pd.Index, samples: pd.Index, values: Callable[[slice], NDArray[Any]], corner: str = "feature"
) -> None:
    """`values` gives a block of rows. The name of the file decides on gzip and on commas."""
    delimiter, size = delimiter_for(path), max(1, _VALUES_PER_BLOCK // len(samples))

    def quoted(cells: list[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(map(harmless, cells))
        return line.getvalue()[:-1]

    def packed(text: str) -> bytes:
        if path.suffix != ".gz":
            return text.encode()
        # Gzip files that are joined end to end are one gzip file. Digits seldom repeat, so no time goes on looking.
        gzip = zlib.compressobj(1, wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
        return gzip.compress(text.encode()) + gzip.flush()

    def lines(block: tuple[pd.Index, NDArray[Any]]) -> bytes:
        cells = pa.array(block[1].ravel(), from_pandas=True).cast(pa.string()).fill_null("")
        rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, len(samples), dtype=np.int32), cells)
        joined = compute.binary_join(rows, delimiter).to_pylist()
        return packed(
            "".join(f"{quoted([name])}{delimiter}{row}\n" for name, row in zip(block[0], joined, strict=True))
        )

    blocks = ((ids[start : start + size], values(slice(start, start + size))) for start in range(0, len(ids), size))
    with path.open("wb") as stream:
        stream.write(packed(quoted([corner, *samples]) + "\n"))
        stream.writelines(parallel_stream(lines, blocks))
