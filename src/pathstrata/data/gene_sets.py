"""Named sets of genes, and their match to the genes of a data set."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from sys import intern
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pathstrata.arrays import Ints
from pathstrata.data.cells import as_text
from pathstrata.data.genes import current_symbol
from pathstrata.errors import InputError, listing

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type SetsLike = Mapping[str, Iterable[str]]


@dataclass(frozen=True, eq=False)
class Membership:
    """Which measured genes are in which set. `dropped` gives the measured size of each set that was left out."""

    sets: pd.Index
    genes: pd.Index
    matrix: "csr_array[np.float64]"  # sets x genes, 1 for a member
    dropped: "pd.Series[int]"

    @property
    def sizes(self) -> Ints:
        return np.diff(self.matrix.indptr).astype(np.intp)

    def rows_of(self, name: str) -> Ints:
        """The positions in `genes` of one set's members."""
        row = self.sets.get_indexer(pd.Index([name]))[0]
        return self.matrix.indices[self.matrix.indptr[row] : self.matrix.indptr[row + 1]].astype(np.intp)


class GeneSets(Mapping[str, tuple[str, ...]]):
    """A read-only mapping from the name of a set to its genes, as they were written.

    `read_gene_sets` gives the built-in sets, and those of a file.

    Parameters
    ----------
    sets : mapping of str to list of str
        The genes of each set. A repeat counts once.
    descriptions : mapping of str to str, optional
        By name of set. Reports show these where the names are only ids.
    name : str, default "custom gene sets"
        What reports and messages call the collection.
    checksum : str, optional
        The SHA-256 of the file that they came from.

    Examples
    --------
    >>> import pathstrata as ps
    >>> sets = ps.GeneSets({"T cell": ["CD3D", "CD3E", "CD3D"], "B cell": ["CD19", "CD79A"]}, name="markers")
    >>> list(sets), sets["T cell"]
    (['T cell', 'B cell'], ('CD3D', 'CD3E'))
    """

    def __init__(
        self,
        sets: SetsLike,
        descriptions: Mapping[str, str] | None = None,
        *,
        name: str = "custom gene sets",
        checksum: str | None = None,
    ) -> None:
        if not isinstance(sets, Mapping) or any(isinstance(genes, str) for genes in sets.values()):
            raise InputError(
                "Gene sets must map each name to a list of genes. For a name or a file, use read_gene_sets."
            )
        self._sets = {str(key): tuple(dict.fromkeys(map(intern, map(as_text, genes)))) for key, genes in sets.items()}
        self._descriptions = dict(descriptions or {})
        self.name = name
        self.checksum = checksum
        self.origin: Path | str | None = None  # the file or the name that they were read from

    @classmethod
    def of(cls, sets: SetsLike) -> GeneSets:
        return sets if isinstance(sets, GeneSets) else cls(sets)

    def __getitem__(self, name: str) -> tuple[str, ...]:
        return self._sets[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sets)

    def __len__(self) -> int:
        return len(self._sets)

    def __repr__(self) -> str:
        return f"GeneSets({self.name!r}: {len(self):,} sets)"

    @property
    def descriptions(self) -> Mapping[str, str]:
        return MappingProxyType(self._descriptions)

    def match(self, genes: pd.Index, min_size: int = 1, max_size: int | None = None) -> Membership:
        """Find each set's members among the measured genes, and keep the sets whose size is then within limits."""
        matrix = self.incidence(genes)
        names = pd.Index(list(self), name="pathway")
        sizes = pd.Series(np.diff(matrix.indptr), names, name="measured_genes").astype(int)
        # A set of all the genes has no others to be compared with.
        kept = sizes.between(max(min_size, 1), min(max_size or len(genes), len(genes) - 1)).to_numpy()
        if not matrix.nnz:
            raise InputError(
                f"None of the measured genes ({listing(genes, 4)}) is in {self.name} ({listing(self._pairs[2], 4)}). "
                "If the rows are probes, give their genes with --features FILE, or their platform, as in "
                "--features GPL570; if they are samples, transpose the table."
            )
        if not kept.any():
            raise InputError(
                f"No set of {self.name} has a usable size: they hold {sizes.min()} to {sizes.max()} of the "
                f"{len(genes):,} measured genes. Change --min-size or --max-size, or use other gene sets."
            )
        return Membership(sizes.index[kept], genes, matrix[np.flatnonzero(kept)], sizes[~kept])

    def incidence(self, genes: pd.Index) -> "csr_array[np.float64]":
        """Every set x these genes, with 1 for a member."""
        from scipy.sparse import csr_array  # slow to import, and predictions do without

        set_rows, member_codes, members = self._pairs
        positions = locate_genes(members, genes)[member_codes]
        found = positions >= 0
        matrix = csr_array((np.ones(found.sum()), (set_rows[found], positions[found])), shape=(len(self), len(genes)))
        matrix.data[:] = 1  # two names for one gene count once
        return matrix

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, list[str]]:
        codes, members = pd.factorize(np.array([gene for genes in self.values() for gene in genes], dtype=object))
        return np.repeat(np.arange(len(self)), [len(genes) for genes in self.values()]), codes, list(members)


def locate_genes(wanted: Iterable[str], genes: pd.Index) -> Ints:
    """The position of each wanted gene, or -1: by its name, without regard to case, or by its current symbol."""
    wanted = list(wanted)
    names = genes if genes.inferred_type == "string" else genes.map(as_text)
    positions = names.get_indexer(pd.Index(wanted, dtype=object)) if names.is_unique else np.full(len(wanted), -1)
    if len(missed := np.flatnonzero(positions < 0)):
        upper = _by_upper_case(tuple(names.tolist()))
        positions[missed] = [
            upper[key] if (key := wanted[n].upper()) in upper else upper.get((current_symbol(key) or key).upper(), -1)
            for n in missed.tolist()
        ]
    return positions.astype(np.intp)


@lru_cache(maxsize=16)  # every fold of an analysis asks about the same genes
def _by_upper_case(names: tuple[str, ...]) -> dict[str, int]:
    positions = {name: position for position, name in enumerate(names)}
    return {name.strip().upper(): positions[name] for name in sorted(positions, reverse=True)}
