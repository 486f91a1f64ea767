"""Gene sets, from a file or a name."""

from pathlib import Path

from pathstrata.analyses.paths import PathLike, Source, anchored
from pathstrata.data import EMBEDDED
from pathstrata.data.gene_sets import GeneSets, SetsLike
from pathstrata.errors import InputError, listing
from pathstrata.io.files import file_of
from pathstrata.io.gmt import read_gmt
from pathstrata.parameters import DEFAULT_GENE_SETS
from pathstrata.sources.download import Downloads
from pathstrata.sources.gene_sets import kegg

_BUILT_IN_SETS = {
    "reactome": "Reactome (release 85)",
    "hallmark": "Hallmark (MSigDB 7.5.1)",
    "wikipathways": "WikiPathways (MSigDB 7.5.1)",
}


def read_gene_sets(source: PathLike = DEFAULT_GENE_SETS) -> GeneSets:
    """Read gene sets, by name or from a file.

    Parameters
    ----------
    source : str or Path, default "reactome"
        `reactome`, `hallmark` or `wikipathways`, which are built in; `kegg`, which is downloaded; a GMT file, or the
        folder that `fetch` wrote one to; or a table of sets and genes.

    Returns
    -------
    GeneSets

    Examples
    --------
    >>> import pathstrata as ps
    >>> len(ps.read_gene_sets("hallmark"))
    50
    """
    return read_located_sets(locate_gene_sets(source))


def locate_gene_sets(source: PathLike, base: Path = Path()) -> Source:
    key = source.lower() if isinstance(source, str) else None
    if key in _BUILT_IN_SETS:
        return key
    path = base / Path(source).expanduser()
    fetched = list(path.glob("*.gmt"))
    if len(fetched) == 1 or (file_of(path).exists() and not path.is_dir()):
        return fetched[0] if fetched else path
    if key == "kegg":
        return key
    raise InputError(
        f"There are no gene sets {str(source)!r}. Give a GMT file, or one of: {listing([*_BUILT_IN_SETS, 'kegg'])}."
    )


def read_located_sets(source: Source) -> GeneSets:
    if isinstance(source, Path):
        sets = read_gmt(source)
    elif source in _BUILT_IN_SETS:
        sets = read_gmt(EMBEDDED / f"{source}.gmt.gz", _BUILT_IN_SETS[source])
    else:
        sets = kegg(Downloads())
    sets.origin = anchored(source)
    return sets


def as_gene_sets(gene_sets: SetsLike | PathLike) -> GeneSets:
    return read_gene_sets(gene_sets) if isinstance(gene_sets, str | Path) else GeneSets.of(gene_sets)
