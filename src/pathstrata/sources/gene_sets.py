"""Current gene sets from KEGG, Reactome, WikiPathways and MSigDB, and gene names from HGNC."""

import re
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from pathstrata import progress
from pathstrata.data import limits
from pathstrata.data.gene_sets import GeneSets
from pathstrata.data.genes import current_symbol, is_current_symbol
from pathstrata.errors import InputError, listing
from pathstrata.io.files import open_text, parsing
from pathstrata.io.gene_lists import read_gmt
from pathstrata.io.tables import read_table
from pathstrata.sources.download import Downloads, cached_path, download

MSIGDB_RELEASE = "2025.1.Hs"
TERMS = {
    "kegg": "KEGG is free for academic use only, and may not be passed on: see https://www.kegg.jp/kegg/legal.html",
    "reactome": "Reactome is under CC0.",
    "wikipathways": "WikiPathways is under CC0.",
    "msigdb": "MSigDB is under CC BY 4.0, with further terms for its KEGG and BioCarta sets.",
    "hgnc": "HGNC is under CC0.",
}

_KEGG = "https://rest.kegg.jp"


def kegg(downloads: Downloads) -> GeneSets:
    """Human pathways by their id, such as hsa00010, with their titles as descriptions."""

    def pairs(operation: str, line: str) -> list[tuple[str, str]]:
        def read(path: Path) -> list[tuple[str, str]]:
            with open_text(path) as stream:
                found = [re.fullmatch(line, row.rstrip("\n")) for row in stream if row.strip()]
            if not found or not all(found):
                raise InputError(f"It is not KEGG's {operation}, or was cut short. Try again later.")
            return [(match[1], match[2]) for match in found if match]

        return read(downloads.get(f"{_KEGG}/{operation}", read))

    with progress.step(f"Reading KEGG. {TERMS['kegg']}"):
        titles = dict(pairs("list/pathway/hsa", r"(?:path:)?([a-z]+\d{5})\t(.+?)(?: - Homo sapiens \(human\))?"))
        links = pairs("link/hsa/pathway", r"(?:path:)?([a-z]+\d{5})\thsa:(\d+)")
        names = dict(pairs("list/hsa", r"hsa:(\d+)\t(?:.*\t)?(.*)"))
    sets = defaultdict(list)
    for pathway, gene in links:
        if pathway in titles and gene in names:
            sets[pathway].append(_kegg_symbol(gene, names[gene]))
    if not sets:
        for operation in ("list/pathway/hsa", "link/hsa/pathway", "list/hsa"):
            cached_path(f"{_KEGG}/{operation}").unlink()
        raise InputError(
            f"KEGG's lists of pathways ({listing(titles, 2)}), links ({listing(links, 1)}) and genes "
            f"({listing(names, 2)}) have no ids in common, and were not kept. Try again later, or give a GMT file."
        )
    source = downloads.origins[-2]
    return GeneSets(sets, titles, name=f"KEGG (of {source['date']})", checksum=source["sha256"])


def reactome(downloads: Downloads) -> GeneSets:
    def read(path: Path) -> GeneSets:
        with parsing(path, "a zip archive"), zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            member = next(item for item in archive.infolist() if item.filename.endswith(".gmt"))
            if member.file_size > limits.MOST_TABLE_BYTES:
                raise InputError("It is too large to be Reactome's gene sets.")
            with archive.open(member) as source, Path(folder, "reactome.gmt").open("wb") as target:
                shutil.copyfileobj(source, target)
            return _gmt(Path(folder, "reactome.gmt"))

    return _read(downloads, "https://reactome.org/download/current/ReactomePathways.gmt.zip", read)


def wikipathways(downloads: Downloads) -> GeneSets:
    """Named by title and id, and with symbols in place of Entrez ids."""

    def newest(listing: Path) -> str:
        names: list[str] = re.findall(r"wikipathways-\d{8}-gmt-Homo_sapiens\.gmt", listing.read_text(errors="replace"))
        if not names:
            raise InputError("It lists no human gene sets. Try again later.")
        return max(names)

    folder = "https://data.wikipathways.org/current/gmt/"
    given = _read(downloads, folder + newest(download(folder, check=newest)), _gmt)
    titles = {name: re.sub(r"%.*%(WP\d+)%.*", r" (\1)", name) for name in given}
    return GeneSets({titles[name]: [current_symbol(gene) or gene for gene in genes] for name, genes in given.items()})


def msigdb(downloads: Downloads, collection: str, release: str) -> GeneSets:
    """A collection such as `h.all` or `c2.cp.reactome`."""
    if not re.fullmatch(r"\w[\w.]*", collection) or not re.fullmatch(r"\w[\w.]*", release):
        raise InputError(
            f"MSigDB's collections are named like msigdb:c2.cp.reactome, and its releases like {MSIGDB_RELEASE}."
        )
    name = f"{collection if '.' in collection else f'{collection}.all'}.v{release}.symbols.gmt"
    return _read(downloads, f"https://data.broadinstitute.org/gsea-msigdb/msigdb/release/{release}/{name}", _gmt)


def hgnc(downloads: Downloads) -> pd.DataFrame:
    """A feature table: each symbol, id, previous symbol and alias that stands for one gene, with its symbol."""
    ranked = ["symbol", "entrez_id", "ensembl_gene_id", "prev_symbol", "alias_symbol"]

    def read(path: Path) -> pd.DataFrame:
        table = read_table(path, as_text=True)
        if not set(ranked) <= set(table.columns):
            raise InputError(f"It lacks some of the columns {listing(ranked)}.")
        return table

    url = "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt"
    table = read(downloads.get(url, read)).dropna(subset="symbol")
    genes: dict[str, set[str]] = defaultdict(set)
    for column in ranked[1:]:
        for symbol, cell in table[["symbol", column]].dropna().to_numpy():
            for name in cell.split("|"):
                genes[name].add(symbol)
    names = {name: symbols.pop() for name, symbols in genes.items() if len(symbols) == 1}
    names |= {symbol: symbol for symbol in table["symbol"]}
    return pd.DataFrame(sorted(names.items()), columns=["feature", "symbol"])


def _read(downloads: Downloads, url: str, read: Callable[[Path], GeneSets]) -> GeneSets:
    return read(downloads.get(url, read))


def _gmt(path: Path) -> GeneSets:
    with open_text(path) as stream:
        if stream.readline().count("\t") < 2:
            raise InputError("It is not a GMT file.")
    return read_gmt(path)


def _kegg_symbol(entrez: str, names: str) -> str:
    """`names` is `symbols; description`. A symbol newer than ours would not match data that were mapped with ours."""
    symbol = names.partition(";")[0].partition(",")[0].strip() if ";" in names else ""
    return symbol if is_current_symbol(symbol) else current_symbol(entrez) or symbol or entrez
