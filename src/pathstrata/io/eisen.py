"""The formats of Cluster and TreeView: PCL and CDT."""

from pathlib import Path

from pathstrata.io.files import kind_of
from pathstrata.io.layout import Decimal, Layout
from pathstrata.io.matrix import Matrix, decimal_of
from pathstrata.io.numbers import Body

_ROWS_ABOUT_SAMPLES = {"AID", "EWEIGHT", "EORDER", "FGCOLOR", "BGCOLOR"}
_COLUMNS_ABOUT_GENES = {"NAME", "GWEIGHT", "GORDER", "FGCOLOR", "BGCOLOR"}


def is_eisen(path: Path, layout: Layout) -> bool:
    return kind_of(path) in (".pcl", ".cdt") or "GWEIGHT" in map(str.upper, layout.header[:20])


def read_eisen(path: Path, layout: Layout, decimal: Decimal | None) -> Matrix:
    """The values start after the column GWEIGHT and the row EWEIGHT. GID only places a gene in the tree."""
    names = [name.upper() for name in layout.header]
    ids = int(names[0] == "GID")
    last = max(n for n, name in enumerate(names) if n == ids or name in _COLUMNS_ABOUT_GENES)
    above = max(
        (n for n, cells in enumerate(layout.rows[:20], 1) if cells[0].upper() in _ROWS_ABOUT_SAMPLES), default=0
    )
    layout = layout.after(above)
    numbers = [n for n in range(last + 1, len(names)) if names[n]]
    text = [n for n in range(ids, last + 1) if n == ids or names[n] not in _COLUMNS_ABOUT_GENES - {"NAME"}]
    return Matrix(*Body(path, layout, text, numbers, decimal or decimal_of(path, layout, numbers)).read())
