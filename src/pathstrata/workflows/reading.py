"""Cohorts and gene sets, from a path or a built-in name."""

from pathlib import Path
from typing import TypeAlias

from pathstrata.data import EMBEDDED
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import GeneSets, SetsLike
from pathstrata.errors import InputError, listing
from pathstrata.io.cohort_files import cohort_files, read_cohort_files
from pathstrata.io.gmt import read_gmt
from pathstrata.parameters import DEFAULT_GENE_SETS, Scale

PathLike: TypeAlias = str | Path

_BUILT_IN_SETS = {
    "reactome": "Reactome (release 85)",
    "hallmark": "Hallmark (MSigDB 7.5.1)",
    "wikipathways": "WikiPathways (MSigDB 7.5.1)",
}


def read_cohort(
    path: PathLike,
    *,
    clinical: PathLike | None = None,
    features: PathLike | None = None,
    name: str | None = None,
    scale: Scale | None = None,
    keep_symbols: bool = False,
) -> Cohort:
    """Read a folder with `expression.*` and optional `clinical.*` and `features.*` tables, or one expression file."""
    source = Path(path).expanduser()
    files = cohort_files(source, *(Path(file).expanduser() if file else None for file in (clinical, features)))
    stem = source.name.partition(".")[0]
    # A file called expression.tsv says less about the cohort than its folder does.
    usual_name = (
        source.absolute().parent.name if stem == "expression" else source.resolve().name if source.is_dir() else stem
    )
    return read_cohort_files(files, name or usual_name or "cohort", scale, keep_symbols)


def demo_cohort() -> Cohort:
    """128 adults with acute lymphoblastic leukaemia (Chiaretti et al. 2004), with lineage, fusion and relapse."""
    return read_cohort(EMBEDDED / "leukaemia")


def read_gene_sets(source: PathLike = DEFAULT_GENE_SETS) -> GeneSets:
    """Read `reactome`, `hallmark`, `wikipathways`, or a GMT file."""
    key = source.lower() if isinstance(source, str) else None
    if key in _BUILT_IN_SETS:
        return read_gmt(EMBEDDED / f"{key}.gmt.gz", _BUILT_IN_SETS[key])
    path = Path(source).expanduser()
    if not path.exists():
        kegg = " KEGG's licence does not let it be built in." if key == "kegg" else ""
        raise InputError(
            f"There are no gene sets {str(source)!r}.{kegg} Give a GMT file, or one of: {listing(_BUILT_IN_SETS)}."
        )
    return read_gmt(path)


def as_gene_sets(gene_sets: SetsLike | PathLike) -> GeneSets:
    return read_gene_sets(gene_sets) if isinstance(gene_sets, str | Path) else GeneSets.of(gene_sets)
